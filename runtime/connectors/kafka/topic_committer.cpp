// librdkafka cannot resume a transaction, so nothing is sent until the checkpoint that holds the
// rows is durable. They then go out in a transaction, each stamped with its number, and with a
// receipt that has the last number. Whenever the fate of a transaction is unknown, a new producer
// fences off the old one, the receipt or else the last stamp is read, and only the rest is sent.
//
// The broker fences off producers in the order in which they start, and an earlier attempt may
// start one last. So an attempt first commits a receipt without records, and every producer reads
// the receipt after it has started: one that finds a later attempt stops before it sends anything.
// One that is fenced off and finds none starts again.

#include <weir/runtime/connectors/kafka/topic_committer.hpp>

#include <weir/actors/contracts/fencing.hpp>
#include <weir/runtime/connectors/kafka/record_stamp.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* size_remedy = "raise max.message.bytes on the topic";
constexpr const char* keyless_reason =
    "its key is null, and a compacted topic takes no such record";

/// The records of a transaction, in an order that is the same in every replay. Where the stream
/// allows, that is by event time: the newest of a key is then the one that compaction keeps, and a
/// reader finds the records no further out of order than the sink did.
class outgoing_records {
public:
  using item = net_changes::change;

  outgoing_records(const change_layout& layout, const sink_transaction& transaction) {
    if (layout.changes) {
      items_ = net_.emplace(layout, transaction).all();
    } else {
      take_events(transaction);
    }
    const auto earlier = [&](const item& one, const item& other) {
      if (one.time != other.time || layout.changes || layout.key.empty())
        return one.time < other.time;
      return events_.records[one.place].rank < events_.records[other.place].rank;
    };
    const bool may_sort = !layout.key.empty() || !layout.in_order;
    if (may_sort && !std::ranges::is_sorted(items_, earlier))
      std::ranges::stable_sort(items_, earlier);
  }

  [[nodiscard]] const std::vector<item>& all() const { return items_; }

private:
  void take_events(const sink_transaction& transaction) {
    batch_builder rows;
    transaction.for_each_batch([&](std::span<const record> given) {
      for (const record& each : given) rows.add(each);
    });
    events_ = rows.take();
    items_.reserve(events_.records.size());
    for (const record& each : events_.records)
      items_.push_back({.row = each.row(), .place = items_.size(), .time = each.time});
  }

  std::optional<net_changes> net_;
  batch events_;
  std::vector<item> items_;
};

/// Dates records by their event time, as far as the topic allows. Retention counts from that date,
/// so an old event keeps at least half of it.
class record_dates {
public:
  record_dates(const topic_rules& rules, timestamp now, bool by_event_time) : now_{now} {
    const duration reach = std::min(rules.retention, rules.most_behind);
    oldest_ = timestamp{std::chrono::milliseconds{1}};
    if (reach != duration::max()) oldest_ = std::max(oldest_, shifted(now, -reach / 2));
    newest_ = std::max(oldest_, shifted(now, rules.most_ahead / 2));
    if (!by_event_time) oldest_ = newest_ = now;
  }

  void date(timestamp event_time, kafka_record& record) const {
    constexpr duration margin = std::chrono::days{1};
    const bool has_time = event_time > start_of_time + margin && event_time < end_of_time - margin;
    record.time = std::chrono::floor<std::chrono::milliseconds>(
        has_time ? std::clamp(event_time, oldest_, newest_) : now_);
    record.event_time.reset();
    // A tombstone has no other place for its time, and a topic may replace timestamps.
    if (!record.value || (has_time && record.time != event_time))
      record.event_time = has_time ? event_time : start_of_time;
  }

private:
  timestamp now_;
  timestamp oldest_;
  timestamp newest_;
};

std::int64_t end_of_rows(const sink_transaction& transaction) {
  return static_cast<std::int64_t>(transaction.first_row + transaction.rows);
}

class topic_committer final : public sink_committer {
public:
  topic_committer(std::shared_ptr<topic_destination> to, connector_context context)
      : to_{std::move(to)}, topic_{*to_->topic}, context_{std::move(context)},
        id_{fmt::format("weir-{}-{}", context_.name, context_.job_id)}, stamps_{context_},
        encoder_{to_->encoding(to_->layout)} {}

  void recover(const sink_transaction& restored) override {
    if (restored.id == 0 && !context_.fresh)
      stamps_.refuse_earlier_records(topic_, *topic_.consumer({}));
    restored_end_ = end_of_rows(restored);
    publish(restored);
  }

  void commit(const sink_transaction& transaction) override { publish(transaction); }

private:
  using cause = refused_transaction::cause;

  void publish(const sink_transaction& transaction) {
    try {
      if (!producer_) take_over(transaction);
      if (context_.now() > shifted(learned_at_, std::chrono::minutes{1})) learn(producer_->rules());
      if (transaction.rows == 0 || transaction.published) return;
      if (committed_ >= end_of_rows(transaction)) return;
      const outgoing_records records{to_->layout, transaction};
      while (!try_to_send(records.all(), transaction)) take_over(transaction);
    } catch (const fenced_producer&) {
      producer_.reset();
      if (writes_receipts_) refuse_if_ahead(receipt(false).value_or(record_stamp{}), transaction);
      throw;
    } catch (const error& failure) {
      if (producer_ && failure.code() == errc::bad_input) producer_->abort();
      producer_.reset();
      throw;
    }
  }

  void take_over(const sink_transaction& transaction) {
    // Looks first, so as not to fence off a run that has the better right.
    if (has_run_ && writes_receipts_)
      refuse_if_ahead(receipt(false).value_or(record_stamp{}), transaction);
    producer_.reset();
    learn(topic_.consumer({})->rules());
    start_producer();
    has_run_ = true;

    // A receipt counts if it reaches this transaction. One that does not is from before a time in
    // which the user had no right to write them.
    const std::optional<record_stamp> noted = receipt(true);
    record_stamp last = noted.value_or(record_stamp{});
    refuse_if_ahead(last, transaction);
    has_receipt_ = has_receipt_ || last.attempt > 0;
    const auto first = static_cast<std::int64_t>(transaction.first_row);
    const std::int64_t known = transaction.published ? end_of_rows(transaction) : first;
    // Nobody can have written yet, or this attempt is overtaken and will never get a row.
    const bool is_untouched = context_.attempt == 1 && transaction.id == 0;
    if (!is_untouched && (last.attempt == 0 || last.number + 1 < known)) {
      const record_stamp found = stamps_.last_in(topic_);
      if (found.number > last.number) last = found;
    }
    refuse_if_ahead(last, transaction);
    committed_ = std::max(committed_, last.number + 1);
    if (noted && writes_receipts_ && !has_claimed_) claim(transaction);
  }

  void claim(const sink_transaction& transaction) {
    try {
      commit_before({context_.attempt, producer_->partitions(), committed_});
    } catch (const refused_transaction& refusal) {
      if (refusal.why != cause::receipt) throw;
      producer_->abort();
      adapt_to(refusal, {});
      take_over(transaction);
    }
  }

  void start_producer() {
    producer_.reset();
    batch_bytes_ = std::min(batch_bytes_for(rules_), batch_ceiling_);
    producer_ = topic_.producer(id_, batch_bytes_);
  }

  void learn(topic_rules heard) {
    rules_ = std::move(heard);
    learned_at_ = context_.now();
    to_->learn(rules_);
  }

  /// Nothing if the user may not read it.
  std::optional<record_stamp> receipt(bool settled) {
    const std::optional<group_entry> found = topic_.receipt(id_, settled);
    if (!found) return std::nullopt;
    const std::optional<record_stamp> stamp = stamps_.parse(found->note);
    // Another job has been given this transactional id.
    if (!stamp && !found->note.empty() && has_claimed_) throw overtaken();
    return stamp.value_or(record_stamp{});
  }

  [[nodiscard]] error overtaken() const {
    return taken_over(fmt::format("topic '{}'", topic_.options().topic));
  }

  void refuse_if_ahead(const record_stamp& last, const sink_transaction& transaction) const {
    if (last.attempt > context_.attempt) throw overtaken();
    const bool is_own = last.attempt == context_.attempt;
    if (last.number < (is_own ? end_of_rows(transaction) : restored_end_)) return;
    throw error{errc::incompatible_state,
                fmt::format("topic '{}' has records from a later run of this job than its state "
                            "knows of. If the state is from a backup, give the sink a new name to "
                            "go on, and expect those records again",
                            topic_.options().topic)};
  }

  /// False if the broker has refused something that can be done in another way.
  bool try_to_send(std::span<const outgoing_records::item> items,
                   const sink_transaction& transaction) {
    try {
      send_all(items, transaction);
      return true;
    } catch (const refused_transaction& refusal) {
      producer_->abort();
      adapt_to(refusal, items);
      return false;
    }
  }

  void adapt_to(const refused_transaction& refusal, std::span<const outgoing_records::item> items) {
    if (refusal.why == cause::time) {
      if (!std::exchange(by_event_time_, false)) throw error{errc::unavailable, refusal.what()};
    } else if (refusal.why == cause::receipt) {
      const std::string right = fmt::format("the right to read the consumer group that is named "
                                            "like its transactional id, by default {}",
                                            id_);
      // An earlier receipt would else be taken for the last.
      if (has_receipt_) throw error{errc::invalid_job, "the sink has lost " + right};
      writes_receipts_ = false;
      context_.warn(fmt::format("'{}': without {}, rows are written again if retention or "
                                "compaction removes them while a crashed job is down",
                                context_.name, right));
    } else if (refusal.records > 1 && batch_bytes_ > 1) {
      // Smaller batches pass, or end in one that has only the record at fault.
      batch_ceiling_ = std::max<std::size_t>(batch_bytes_ / 8, 1);
    } else {
      const outgoing_records::item& item = items[refusal.tag];
      batch_ceiling_ = SIZE_MAX;
      if (refusal.why == cause::content) {
        // If this tells why, the next try finds all such rows at once.
        const bool is_keyless = !encoder_->key(item.row);
        if (is_keyless && !rules_.known() && !std::exchange(needs_key_, true)) return;
      }
      const std::string reason = refusal.why == cause::size
                                     ? fmt::format("the broker finds it too large; {}", size_remedy)
                                     : "the broker finds its record invalid";
      throw rows_rejected{{{item.place, reason}}};
    }
  }

  void send_all(std::span<const outgoing_records::item> items,
                const sink_transaction& transaction) {
    // Records without a key stay with one partition for a while, so that batches fill.
    constexpr std::int64_t run_length = 256;
    constexpr std::int64_t records_between_looks = 16;
    record_limits limits{topic_.options(), rules_};
    limits.needs_key = limits.needs_key || needs_key_;
    const record_dates dates{rules_, context_.now(), by_event_time_};
    const std::int32_t partitions = producer_->partitions();
    const auto first = static_cast<std::int64_t>(transaction.first_row);
    record_stamp stamp{context_.attempt, partitions, std::max(first, committed_)};
    const std::int64_t end = first + std::ssize(items);
    // In place of a rejected change, an older one of its key may now lie among those that were
    // committed as a part. Only sending them again keeps every key right.
    if (to_->layout.changes && !transaction.skipped.empty() && stamp.number < end)
      stamp.number = first;
    std::vector<rejection> rejected;
    kafka_record record;
    bool is_open = false;
    for (; stamp.number < end; ++stamp.number) {
      const auto index = static_cast<std::size_t>(stamp.number - first);
      const outgoing_records::item& item = items[index];
      try {
        limits.encode(*encoder_, item.row, item.deletes, record);
      } catch (const error& failure) {
        if (failure.code() != errc::bad_input) throw;
        rejected.push_back({item.place, failure.what()});
      }
      if (!rejected.empty()) continue;
      if (is_open && stamp.number % records_between_looks == 0 && producer_->overdue())
        commit_before(stamp);
      dates.date(item.time, record);
      record.partition = record.key
                             ? producer_->partition_of(*record.key, partitions)
                             : static_cast<std::int32_t>(stamp.number / run_length % partitions);
      producer_->send(record, stamps_.text_of(stamp), index);
      is_open = true;
    }
    needs_key_ = false;
    if (!rejected.empty()) {
      std::ranges::sort(rejected, {}, &rejection::place);
      throw rows_rejected{std::move(rejected)};
    }
    stamp.number = end_of_rows(transaction);
    if (is_open) commit_before(stamp);
  }

  void commit_before(record_stamp next) {
    const std::int64_t end = next.number--;
    if (writes_receipts_) producer_->add_receipt({end, std::string{stamps_.text_of(next)}});
    producer_->commit();
    has_claimed_ = has_receipt_ = writes_receipts_;
    committed_ = end;
  }

  std::shared_ptr<topic_destination> to_;
  const kafka_topic& topic_;
  connector_context context_;
  std::string id_;
  sink_stamps stamps_;
  std::unique_ptr<kafka_encoder> encoder_;
  std::unique_ptr<kafka_producer> producer_;

  bool has_run_ = false;

  /// A receipt of this attempt has been committed.
  bool has_claimed_ = false;

  /// Earlier attempts can have sent only the records before this number.
  std::int64_t restored_end_ = 0;

  /// The records before this number are known to be in the topic.
  std::int64_t committed_ = 0;

  topic_rules rules_;
  timestamp learned_at_ = start_of_time;
  std::size_t batch_bytes_ = 0;

  // What the broker's refusals have taught.
  std::size_t batch_ceiling_ = SIZE_MAX;
  bool needs_key_ = false;
  bool by_event_time_ = true;
  bool writes_receipts_ = true;
  bool has_receipt_ = false;
};

} // namespace

void record_limits::encode(kafka_encoder& encoder, row_view row, bool deletes,
                           kafka_record& into) const {
  into.key = encoder.key(row);
  if (!into.key && needs_key) throw error{errc::bad_input, keyless_reason};
  into.value.reset();
  if (!deletes) into.value = encoder.value(row);
  const std::size_t bytes =
      into.key.value_or("").size() + into.value.value_or("").size() + record_overhead;
  if (bytes <= most_bytes) return;
  throw error{errc::bad_input,
              fmt::format("its record needs {} bytes, and the limit is {}; {}, and "
                          "message.max.bytes if `properties` has it",
                          bytes, most_bytes, size_remedy)};
}

std::unique_ptr<sink_committer> make_topic_committer(std::shared_ptr<topic_destination> to,
                                                     const connector_context& context) {
  return std::make_unique<topic_committer>(std::move(to), context);
}

} // namespace weir
