#include <weir/runtime/connectors/kafka/topic_partition.hpp>

#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/wire/connector_state.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// What starts with a zero, as Avro does, is binary, and only hexadecimal digits keep it whole.
std::string shown_as_text(std::string_view bytes) {
  if (!bytes.starts_with('\0')) return repaired_utf8(bytes);
  byte_buffer value;
  write_tagged(column_type::bytea, bytes, value);
  return to_string(row_view{value.view()}[0]);
}

std::uint64_t digest_of_record(const kafka_record& record) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  auto digest = static_cast<std::uint64_t>(to_nanos(record.time.value_or(timestamp{})));
  for (const std::optional<std::string_view>& part : {record.key, record.value})
    digest = digest * odd + (part ? lmdb::checksum_of(*part) : 0);
  return digest | 1U;
}

class topic_partition_reader final : public partition_reader {
public:
  topic_partition_reader(std::shared_ptr<topic_session> session, std::int32_t partition,
                         topic_position at)
      : session_{std::move(session)}, consumer_{*session_->consumer},
        partition_{partition}, at_{at} {}

  void start_within(offset_range held) {
    backlog_end_ = held.end;
    if (at_.next < at_.stop) require_within(held);
  }

  read_status read(read_result& into, std::size_t most_rows) override {
    // Meanwhile the topic may have been made anew, and have grown past this position.
    topic_session& session = *session_;
    if (session.context.now() > shifted(session.read_at, longest_pause)) ++session.pauses;
    const std::uint64_t gaps = session.pauses + consumer_.interruptions();
    if (std::exchange(gaps_, gaps) != gaps) cursor_.reset();
    try {
      last_status_ = read_on(into, most_rows);
    } catch (const error&) {
      cursor_.reset();
      throw;
    }
    session.read_at = session.context.now();
    return last_status_;
  }

  /// Waits until it is known that this is the partition that was read before.
  void confirm() {
    open_cursor();
    for (kafka_record record; doubtful_;) {
      const fetch_outcome outcome = cursor_->next(record, session_->options.timeout);
      if (outcome == fetch_outcome::gone && at_.next < at_.stop) explain_absence();
      if (outcome != fetch_outcome::record && outcome != fetch_outcome::end) return;
      compare(outcome, record);
    }
  }

  std::string position() override { return at_.encode(); }

  void committed(const std::string& position) override {
    const std::int64_t next = topic_position::decode(position).next;
    // Repeated now and then, since a group takes any offset, also from an attempt that wakes late.
    const timestamp now = session_->context.now();
    if (next == shared_ && now < shifted(shared_at_, std::chrono::minutes{1})) return;
    shared_ = next;
    shared_at_ = now;
    const std::string refusal = consumer_.share_offset(partition_, next);
    if (refusal.empty() || std::exchange(session_->warned_of_group, true)) return;
    session_->context.warn(fmt::format("'{}': cannot tell the consumer group its offsets: {}; only "
                                       "lag tools are affected",
                                       session_->context.name, refusal));
  }

  [[nodiscard]] std::string label() const override {
    return fmt::format("{}[{}]", session_->options.topic, partition_);
  }

private:
  static constexpr duration longest_pause = std::chrono::seconds{5};

  read_status read_on(read_result& into, std::size_t most_rows) {
    constexpr std::size_t most_bytes = std::size_t{1} << 20U;
    kafka_record record;
    for (std::size_t rows = 0, bytes = 0; at_.next < at_.stop; ++rows) {
      if (rows >= most_rows || bytes >= most_bytes) return read_status::more;
      if (!cursor_) open_cursor();
      // What the partition held at the start is waited for, like a disk. To report that nothing is
      // there would end a --once run, or let a join go ahead of its table.
      const bool behind =
          at_.next < backlog_end_ || (doubtful_ && last_status_ == read_status::more);
      const duration patience = behind && rows == 0 ? session_->options.timeout : duration::zero();
      const fetch_outcome outcome = cursor_->next(record, patience);
      if (doubtful_) compare(outcome, record);
      switch (outcome) {
      case fetch_outcome::record:
        if (record.offset < at_.next) break;
        if (record.offset < at_.stop) take(record, into);
        bytes += record.value.value_or("").size();
        at_.next = std::min(record.offset + 1, at_.stop);
        break;
      case fetch_outcome::end: at_.next = std::clamp(record.offset, at_.next, at_.stop); break;
      case fetch_outcome::nothing:
        if (behind && rows == 0) consumer_.fail(fmt::format("read partition {}", partition_));
        return behind ? read_status::more : read_status::waiting;
      case fetch_outcome::gone:
        explain_absence();
        cursor_.reset();
        return read_status::more;
      case fetch_outcome::damaged: give_up_or_retry();
      }
    }
    cursor_.reset();
    return read_status::ended;
  }

  void open_cursor() {
    const std::string id = consumer_.cluster();
    cluster_ = id.empty() ? 0 : lmdb::checksum_of(id);
    doubtful_ = at_.last_digest != 0;
    if (!doubtful_) trust_if_same_cluster();
    cursor_ = consumer_.open(partition_, doubtful_ ? at_.last_offset : at_.next);
  }

  /// Of the offset at which a cursor stands. Returns only if just the last record has expired.
  void explain_absence() {
    const offset_range held = consumer_.offsets(partition_);
    require_within(held);
    if (!doubtful_ || at_.last_offset >= held.first)
      consumer_.fail(fmt::format("find offset {} of partition {}", at_.next, partition_));
    trust_if_same_cluster();
  }

  /// Gets what a cursor finds that was opened at the last record.
  void compare(fetch_outcome outcome, const kafka_record& found) {
    const bool is_record = outcome == fetch_outcome::record;
    if (!is_record && (outcome != fetch_outcome::end || found.offset <= at_.last_offset)) return;
    if (is_record && found.offset < at_.next) {
      if (found.offset != at_.last_offset || digest_of_record(found) != at_.last_digest)
        refuse(fmt::format("its record at offset {} is not the one that was read", found.offset));
      // A copy that keeps offsets is as good as the original.
      at_.cluster = cluster_;
    } else if (const topic_rules rules = consumer_.rules(); rules.known() && !rules.compacts()) {
      refuse(fmt::format("it lacks the record that was read at offset {}", at_.last_offset));
    } else {
      trust_if_same_cluster();
    }
    doubtful_ = false;
  }

  void trust_if_same_cluster() {
    if (at_.next > 0 && at_.cluster != 0 && cluster_ != 0 && at_.cluster != cluster_)
      refuse("its cluster has another id");
    at_.cluster = cluster_;
    at_.last_digest = 0;
  }

  [[noreturn]] void refuse(const std::string& finding) const {
    const bool has_moved = at_.cluster != 0 && at_.cluster != cluster_;
    throw error{errc::incompatible_state,
                fmt::format("{}: {}, so {}, and the stored offsets do not fit it. {} from `start` "
                            "with --reset-state {}",
                            label(), finding,
                            has_moved ? "this is a topic of another cluster"
                                      : "the topic was made anew or has lost records",
                            has_moved ? "Name the earlier brokers, or read this one" : "Read it",
                            session_->context.name)};
  }

  /// The damage may have come about on the way, or be only that of one replica.
  [[noreturn]] void give_up_or_retry() {
    constexpr int most_tries = 3;
    tries_ = std::exchange(damaged_at_, at_.next) == at_.next ? tries_ + 1 : 1;
    // Lasting damage to a record that has been read need not keep the job from those after it.
    if (doubtful_ && tries_ == most_tries) {
      trust_if_same_cluster();
      tries_ = 0;
    }
    throw error{tries_ < most_tries ? errc::unavailable : errc::bad_input,
                fmt::format("{}: the records from offset {} on fail their checksum or cannot be "
                            "unpacked; let a sound replica lead the partition, or restore its "
                            "files. To go on without them, set `start` to a time after them and "
                            "run with --reset-state {}",
                            label(), at_.next, session_->context.name)};
  }

  void take(const kafka_record& record, read_result& into) {
    std::string problem = session_->decode(record, into.rows);
    at_.note_last(record);
    if (problem.empty()) return;
    into.bad.push_back({static_cast<std::uint64_t>(record.offset), std::move(problem),
                        shown_as_text(record.value.value_or(record.key.value_or("")))});
  }

  void require_within(offset_range held) const {
    const std::string& name = session_->context.name;
    if (at_.next < held.first) {
      throw error{errc::bad_input,
                  fmt::format("{}: {} offsets, from {} to {}, expired before they were read. Raise "
                              "the topic's retention. To go on without them, run with "
                              "--reset-state {}, which reads every partition from `start` again",
                              label(), held.first - at_.next, at_.next, held.first - 1, name)};
    }
    // The committed end of a partition can step back for a moment when its leader changes.
    if (at_.next <= held.end) return;
    const std::int64_t end = consumer_.written_end(partition_);
    if (at_.next <= end) return;
    throw error{
        errc::bad_input,
        fmt::format("{}: it ends at offset {}, but was read up to {}, so the topic has lost "
                    "records or was made anew; read it afresh with --reset-state {}",
                    label(), end, at_.next, name)};
  }

  std::shared_ptr<topic_session> session_;
  kafka_consumer& consumer_;
  std::int32_t partition_;
  topic_position at_;
  std::int64_t backlog_end_ = 0;
  std::int64_t shared_ = -1;
  timestamp shared_at_ = start_of_time;
  std::unique_ptr<kafka_cursor> cursor_;

  /// The cursor has yet to show the last record again.
  bool doubtful_ = false;
  std::uint64_t cluster_ = 0;
  std::uint64_t gaps_ = 0;
  read_status last_status_ = read_status::waiting;

  std::int64_t damaged_at_ = -1;
  int tries_ = 0;
};

} // namespace

void topic_position::note_last(const kafka_record& record) {
  last_offset = record.offset;
  last_digest = digest_of_record(record);
}

std::string topic_position::encode() const {
  return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
    auto to = root.initTopic();
    to.setNameHash(topic);
    to.setNext(next);
    to.setStop(stop);
    to.setClusterHash(cluster);
    to.setLastOffset(last_offset);
    to.setLastDigest(last_digest);
  });
}

topic_position topic_position::decode(std::string_view stored) {
  return wire::read_connector_state(
      wire::ConnectorState::TOPIC, stored, [](wire::ConnectorState::Reader root) {
        const auto from = root.getTopic();
        return topic_position{from.getNameHash(),    from.getNext(),       from.getStop(),
                              from.getClusterHash(), from.getLastOffset(), from.getLastDigest()};
      });
}

std::unique_ptr<partition_reader> read_topic_partition(std::shared_ptr<topic_session> session,
                                                       std::int32_t partition, topic_position at,
                                                       offset_range held) {
  auto reader = std::make_unique<topic_partition_reader>(std::move(session), partition, at);
  reader->start_within(held);
  return reader;
}

void require_same_partition(std::shared_ptr<topic_session> session, std::int32_t partition,
                            topic_position at) {
  topic_partition_reader{std::move(session), partition, at}.confirm();
}

} // namespace weir
