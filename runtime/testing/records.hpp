#pragma once

// The input and output of a job under test.

#include <weir/runtime/frontends/cpp/endpoint.hpp>

#include <map>

namespace weir::simulation {
struct memory_input;
} // namespace weir::simulation

namespace weir::testing {

/// What `records` of all types share.
class record_log {
public:
  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const;

  /// Promises that no later record of the partition is older; those that are will be late.
  void add_watermark(timestamp watermark, std::size_t partition = 0) const;

protected:
  explicit record_log(std::size_t partitions);
  void add_encoded(std::string_view cells, std::size_t partition) const;

private:
  std::shared_ptr<simulation::memory_input> input_;
};

/// A source endpoint that reads records from memory. Copies share them.
template <storable T>
class records : public record_log {
public:
  using record_type = T;

  /// Deals `values` out to the partitions in turn.
  explicit records(const std::vector<T>& values = {}, std::size_t partitions = 1)
      : record_log{partitions} {
    for (std::size_t index = 0; index < values.size(); ++index)
      add(values[index], index % partitions);
  }

  void add(const T& value, std::size_t partition = 0) const {
    byte_buffer cells;
    write_record(value, cells);
    add_encoded(cells.view(), partition);
  }
};

/// A sink endpoint that stands for any exactly-once destination.
struct recorded {
  [[nodiscard]] static std::shared_ptr<const sink_connector> as_sink(const sink_request& request);
};

/// What the sinks of a job have published. Asking for one that it lacks throws `invalid_job`.
class output {
public:
  struct sink_rows {
    /// Empty if the rows are lines of text.
    schema columns;
    std::vector<std::string> encoded;
  };

  output() = default;
  explicit output(std::map<std::string, sink_rows> sinks) : sinks_{std::move(sinks)} {}

  /// In the order in which they were published. Throws `invalid_job` if the sink has another type,
  /// writes files, or has a `destination`.
  template <storable T>
  [[nodiscard]] std::vector<T> records(const std::string& sink) const {
    std::vector<T> values;
    record_reader<T> read;
    for (const std::string& row : rows_like(sink, columns_of<T>()))
      values.push_back(read(row_view{row}));
    return values;
  }

  /// Sorted. A record's fields are joined by commas; a CSV file's header is left out.
  [[nodiscard]] std::vector<std::string> lines(const std::string& sink) const;

private:
  [[nodiscard]] const sink_rows& find(const std::string& sink) const;
  [[nodiscard]] const std::vector<std::string>& rows_like(const std::string& sink,
                                                          const schema& columns) const;

  std::map<std::string, sink_rows> sinks_;
};

} // namespace weir::testing
