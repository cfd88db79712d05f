#pragma once

// All that weir asks of Kafka, so that tests can put a model of a broker in its place. A broker
// that does not answer is an `unavailable` error. One thread at a time uses each object.

#include <weir/runtime/connectors/kafka/kafka_options.hpp>
#include <weir/serialization/base/error.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace weir {

struct offset_range {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// What a topic's configuration says of its records. The defaults are Kafka's.
struct topic_rules {
  /// Empty if the broker does not tell.
  std::string cleanup_policy = {};
  std::size_t most_batch_bytes = 1'048'588;

  /// `duration::max()` if records do not expire.
  duration retention = std::chrono::days{7};

  /// How far a timestamp may be from the broker's clock.
  duration most_behind = duration::max();
  duration most_ahead = std::chrono::hours{1};

  /// The user may not ask.
  bool denied = false;

  [[nodiscard]] bool known() const { return !cleanup_policy.empty(); }
  [[nodiscard]] bool compacts() const {
    return cleanup_policy.find("compact") != std::string::npos;
  }
};

/// What a consumer group holds for one partition.
struct group_entry {
  std::int64_t offset = -1;
  std::string note = {};
};

/// The broker answers, and has no such topic yet.
struct missing_topic : error {
  explicit missing_topic(const std::string& message) : error{errc::unavailable, message} {}
};

/// Another producer has started with the same id. The broker fences off whichever started first, so
/// this does not tell which of them has the better right.
struct fenced_producer : error {
  explicit fenced_producer(const std::string& message) : error{errc::unavailable, message} {}
};

/// The broker will not take a transaction as it is.
struct refused_transaction : error {
  enum class cause : std::uint8_t { size, content, time, receipt };

  refused_transaction(cause what, const std::string& message, std::uint64_t first_tag = 0,
                      std::size_t count = 0)
      : error{errc::bad_input, message}, why{what}, tag{first_tag}, records{count} {}

  cause why;

  /// The broker refuses whole batches: the first record of one, and how many it had at most.
  std::uint64_t tag;
  std::size_t records;
};

enum class fetch_outcome : std::uint8_t {
  record,
  nothing, ///< Nothing came in time.
  end,     ///< No committed record is left before the offset given.
  gone,    ///< The partition does not have the offset that is next.
  damaged, ///< The next batch fails its checksum, or cannot be unpacked.
};

/// Reads the committed records of one partition. Its consumer must outlive it. After an error,
/// `gone` or `damaged` it must be replaced, since it may have moved past records.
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

  virtual topic_rules rules() = 0;

  /// The cluster's id; empty if it has none.
  virtual std::string cluster() = 0;

  /// Rises whenever a connection breaks.
  virtual std::uint64_t interruptions() = 0;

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

  /// Nothing if the user may not read the group.
  virtual std::optional<group_entry> recall(std::int32_t partition) = 0;

  /// Waits until the group has it. Returns why the group refuses, if it does.
  virtual std::string remember(std::int32_t partition, const group_entry& entry) = 0;

  /// Throws `unavailable`, with whatever is known of the cause.
  [[noreturn]] virtual void fail(const std::string& action) = 0;
};

/// After any error it must be replaced, which also ends its transaction.
class kafka_producer {
public:
  virtual ~kafka_producer() = default;

  virtual std::int32_t partitions() = 0;
  virtual topic_rules rules() = 0;

  /// As Kafka's Java client chooses it.
  virtual std::int32_t partition_of(std::string_view key, std::int32_t partitions) = 0;

  /// Begins a transaction if none is open. A `refused_transaction` names the record by `tag`.
  virtual void send(const kafka_record& record, std::string_view stamp, std::uint64_t tag = 0) = 0;

  /// The open transaction should be committed now, to stay clear of its timeout.
  [[nodiscard]] virtual bool overdue() const = 0;

  /// Begins a transaction if none is open, and makes this a part of it, for `kafka_topic::receipt`.
  virtual void add_receipt(const group_entry& receipt) = 0;

  /// If this throws `unavailable`, the transaction may or may not have been committed.
  virtual void commit() = 0;

  /// Tries to end the open transaction now, so that it does not hold readers up until it times out.
  virtual void abort() = 0;
};

class kafka_topic {
public:
  virtual ~kafka_topic() = default;

  [[nodiscard]] virtual const kafka_options& options() const = 0;

  /// Without a `group`, it cannot share offsets.
  [[nodiscard]] virtual std::unique_ptr<kafka_consumer>
  consumer(const std::string& group) const = 0;

  /// Fences off every earlier producer with this id, and ends the transaction that it left. A
  /// producer that has been fenced off throws `fenced_producer`. A record that is larger than
  /// `batch_bytes` travels alone.
  [[nodiscard]] virtual std::unique_ptr<kafka_producer> producer(const std::string& id,
                                                                 std::size_t batch_bytes) const = 0;

  /// The last that producers with this id have committed, which a consumer group keeps whatever
  /// becomes of the records. Nothing if the user may not read that group. With `settled`, it waits
  /// for a transaction that is being ended.
  [[nodiscard]] virtual std::optional<group_entry> receipt(const std::string& id,
                                                           bool settled) const = 0;
};

/// On librdkafka. Checks the options, and does not connect yet.
std::shared_ptr<const kafka_topic> open_kafka_topic(kafka_options options);

/// A bound on what a record and its batch take beyond the key and the value.
inline constexpr std::size_t record_overhead = 256;

/// The most bytes that a record may have, overhead included.
std::size_t most_record_bytes(const kafka_options& options, const topic_rules& rules);

/// The most bytes of records that may share a batch.
std::size_t batch_bytes_for(const topic_rules& rules);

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
