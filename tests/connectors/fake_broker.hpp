#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>
#include <weir/runtime/simulation/random_source.hpp>

namespace weir::test {

/// A model of one topic, for the simulator: transactions that hide their records until they commit,
/// markers that take up offsets, fencing, and compaction.
class fake_broker final : public kafka_topic, public std::enable_shared_from_this<fake_broker> {
public:
  enum class fate : std::uint8_t { open, committed, aborted };

  struct entry {
    std::optional<std::string> key;
    std::optional<std::string> value;
    std::string stamp;
    timestamp time;
    std::optional<timestamp> event_time;

    /// Null for a marker, or a record that compaction has removed.
    std::shared_ptr<fate> transaction;

    [[nodiscard]] bool visible() const { return transaction && *transaction == fate::committed; }
  };

  struct partition_log {
    std::vector<entry> entries;
    std::int64_t first = 0;
  };

  explicit fake_broker(std::size_t partitions, std::uint64_t seed = 0);

  [[nodiscard]] const kafka_options& options() const override { return settings; }
  [[nodiscard]] std::unique_ptr<kafka_consumer> consumer(const std::string& group) const override;
  [[nodiscard]] std::unique_ptr<kafka_producer> producer(const std::string& id,
                                                         std::size_t batch_bytes) const override;
  [[nodiscard]] std::optional<group_entry> receipt(const std::string& id,
                                                   bool settled) const override;

  /// Appends a record of another producer. Returns its transaction, to be ended by assignment.
  std::shared_ptr<fate> append(std::size_t partition, std::string value,
                               fate outcome = fate::committed, timestamp time = {});

  /// The committed records that have a stamp, by partition and offset.
  [[nodiscard]] std::vector<entry> stamped() const;

  /// Keeps each key's last committed record, unless that is a tombstone.
  void compact();

  kafka_options settings{.topic = "model"};
  std::vector<partition_log> logs;
  topic_rules rules{.cleanup_policy = "delete"};
  std::string cluster = "one";
  bool allows_groups = true;

  /// A transaction is overdue after this many records.
  std::size_t records_in_time = SIZE_MAX;

  /// One request in this many fails, a commit either before or after it takes effect; 0 for none.
  std::uint64_t failure_odds = 0;

  /// Now and then, other producers hold transactions open, and the topic gains a partition.
  bool crowded = false;

  std::map<std::int32_t, group_entry> group_offsets;

  std::function<void()> before_request;

private:
  class cursor;
  class reader;
  class writer;

  struct producer_state {
    std::uint64_t epoch = 0;
    std::shared_ptr<fate> transaction;
    group_entry receipt;
  };

  /// Lets the rest of the world move on, and may fail.
  void request();
  void end_transaction(producer_state& producer, fate outcome);
  [[nodiscard]] std::int64_t stable_end(std::int32_t partition) const;
  [[nodiscard]] std::shared_ptr<fake_broker> self() const;

  simulation::random_source random_;
  std::map<std::string, producer_state> producers_;
  std::shared_ptr<fate> foreign_;
};

} // namespace weir::test
