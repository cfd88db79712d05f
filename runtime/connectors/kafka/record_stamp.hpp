#pragma once

// Each record of a sink has the header `1:WRITER:ATTEMPT:PARTITIONS:NUMBER:SINK`, where 1 is its
// version. WRITER is a hash of the job and the sink, and SINK one of the sink's name alone. The
// receipt of a transaction is one more such stamp.

#include <weir/actors/contracts/context.hpp>
#include <weir/runtime/connectors/kafka/kafka_client.hpp>

namespace weir {

struct record_stamp {
  std::int64_t attempt = 0;

  /// How many the topic had.
  std::int64_t partitions = 0;

  /// Records are committed in the order of their numbers, so one vouches for all before it.
  std::int64_t number = -1;
};

/// Writes and finds the stamps of one sink.
class sink_stamps {
public:
  explicit sink_stamps(const connector_context& context);

  /// Valid until the next call.
  std::string_view text_of(const record_stamp& stamp);

  /// Nothing if it is not of this sink and job.
  [[nodiscard]] std::optional<record_stamp> parse(std::string_view text) const;

  /// The highest number and attempt in the topic. Waits for open transactions, which may hide them.
  [[nodiscard]] record_stamp last_in(const kafka_topic& topic) const;

  /// For a job without a checkpoint, whose state may have been lost. Throws `incompatible_state` if
  /// a sink of this name in another job wrote one of the topic's last records.
  void refuse_earlier_records(const kafka_topic& topic, kafka_consumer& consumer) const;

private:
  std::string name_;
  std::string writer_;
  std::string sink_;
  std::string text_;
};

} // namespace weir
