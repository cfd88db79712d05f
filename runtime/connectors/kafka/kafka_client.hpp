#pragma once

// All that weir asks of Kafka, so that tests can put a model of a broker in its place. A broker
// that does not answer is an `unavailable` error. One thread at a time uses each object.

#include <weir/runtime/connectors/kafka/kafka_options.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace weir {

struct offset_range {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

enum class fetch_outcome : std::uint8_t {
  record,
  nothing, ///< Nothing came in time.
  end,     ///< No committed record is left before the offset given.
  gone,    ///< The partition does not have the offset that is next.
};

/// Reads the committed records of one partition. Its consumer must outlive it.
class kafka_cursor {
public:
  virtual ~kafka_cursor() = default;

  /// `into` is valid until the next call.
  virtual fetch_outcome next(kafka_record& into, duration patience) = 0;

  /// The header `weir` of the last record; empty if it has none.
  virtual std::string_view stamp() = 0;
};

class kafka_consumer {
public:
  virtual ~kafka_consumer() = default;

  virtual std::int32_t partitions() = 0;

  /// The topic's `cleanup.policy`; nothing if the broker has no request that tells.
  virtual std::optional<std::string> cleanup_policy() = 0;

  /// Ends at the first record of a transaction that is still open.
  virtual offset_range offsets(std::int32_t partition) = 0;

  /// Where the partition ends, open transactions included.
  virtual std::int64_t written_end(std::int32_t partition) = 0;

  /// Of the first record at or after `time`, if there is one.
  virtual std::optional<std::int64_t> offset_at(std::int32_t partition, timestamp time) = 0;

  /// A partition has at most one cursor at a time.
  virtual std::unique_ptr<kafka_cursor> open(std::int32_t partition, std::int64_t offset) = 0;

  /// Tells the consumer group, without waiting. Returns why an earlier call failed, if one did.
  virtual std::string share_offset(std::int32_t partition, std::int64_t offset) = 0;

  /// Throws `unavailable`, with whatever is known of the cause.
  [[noreturn]] virtual void fail(const std::string& action) = 0;
};

/// After any error it must be replaced, which also ends its transaction.
class kafka_producer {
public:
  virtual ~kafka_producer() = default;

  virtual std::int32_t partitions() = 0;

  /// As Kafka's Java client chooses it.
  virtual std::int32_t partition_of(std::string_view key, std::int32_t partitions) = 0;

  /// Begins a transaction if none is open. Uses the record's partition, key and value.
  virtual void send(const kafka_record& record, std::string_view stamp) = 0;

  /// If this throws, the transaction may or may not have been committed.
  virtual void commit() = 0;
};

class kafka_topic {
public:
  virtual ~kafka_topic() = default;

  [[nodiscard]] virtual const kafka_options& options() const = 0;

  /// Without a `group`, it cannot share offsets.
  [[nodiscard]] virtual std::unique_ptr<kafka_consumer>
  consumer(const std::string& group) const = 0;

  /// Fences off every earlier producer with this id, and ends the transaction that it left. A
  /// producer that has been fenced off throws `incompatible_state`.
  [[nodiscard]] virtual std::unique_ptr<kafka_producer> producer(const std::string& id) const = 0;
};

/// On librdkafka. Checks the options, and does not connect yet.
std::shared_ptr<const kafka_topic> open_kafka_topic(kafka_options options);

/// Gets a record and its stamp.
using kafka_visitor = std::function<void(const kafka_record&, std::string_view)>;

/// Visits the committed records in `range`, and waits for open transactions there to end.
void read_range(kafka_consumer& from, std::int32_t partition, offset_range range, duration patience,
                const kafka_visitor& visit);

/// Visits `range` in growing slices from its end, each from old to new, until `done` after a slice.
void search_backwards(kafka_consumer& from, std::int32_t partition, offset_range range,
                      duration patience, const kafka_visitor& visit,
                      const std::function<bool()>& done);

} // namespace weir
