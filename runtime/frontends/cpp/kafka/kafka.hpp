#pragma once

// Kafka topics as sources, sinks and mirrors. Link weir::kafka.

#include <weir/runtime/connectors/kafka/kafka_options.hpp>
#include <weir/runtime/execution/run_options.hpp>
#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {

/// A topic of rows or Debezium events, in JSON or Avro. As a sink it is exactly once for readers of
/// committed records.
class kafka {
public:
  explicit kafka(kafka_options options);

  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const;
  [[nodiscard]] std::shared_ptr<const sink_connector> as_sink(const sink_request& request) const;

private:
  kafka_options options_;
};

namespace detail {

std::shared_ptr<const source_connector>
decoded_kafka_source(const kafka_options& options, const row_format& rows,
                     std::function<bool(const kafka_record&, byte_buffer&)> decode);

} // namespace detail

/// A source whose records are in an encoding of the user's own, such as Cap'n Proto.
template <storable T>
class decoded_kafka {
public:
  using record_type = T;

  /// Returns nothing to skip a record, and throws if it is bad. The value that it gets is aligned
  /// to 8 bytes. Each instance calls a copy of its own.
  using decoder = std::function<std::optional<T>(const kafka_record&)>;

  decoded_kafka(kafka_options options, decoder decode)
      : options_{std::move(options)}, decode_{std::move(decode)} {}

  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const {
    return detail::decoded_kafka_source(
        options_, request.rows, [decode = decode_](const kafka_record& record, byte_buffer& to) {
          const std::optional<T> value = decode(record);
          if (value) write_record(*value, to);
          return value.has_value();
        });
  }

private:
  kafka_options options_;
  decoder decode_;
};

/// For `run_options::mirror`: a topic with `cleanup.policy=compact` that only this job uses.
std::shared_ptr<const checkpoint_mirror> kafka_mirror(kafka_options options);

} // namespace weir
