#include <weir/runtime/connectors/kafka/kafka_source.hpp>

#include <weir/actors/contracts/replay.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/wire/connector_state.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace weir {
namespace {

struct topic_position {
  /// A hash of the name, which may come from a variable and so must not be stored.
  std::uint64_t topic = 0;
  std::int64_t next = 0;

  /// Where a source with `until_end` stops.
  std::int64_t stop = INT64_MAX;

  [[nodiscard]] std::string encode() const {
    return wire::write_connector_state([&](wire::ConnectorState::Builder root) {
      auto to = root.initTopic();
      to.setNameHash(topic);
      to.setNext(next);
      to.setStop(stop);
    });
  }

  static topic_position decode(std::string_view stored) {
    return wire::read_connector_state(
        wire::ConnectorState::TOPIC, stored, [](wire::ConnectorState::Reader root) {
          const auto from = root.getTopic();
          return topic_position{from.getNameHash(), from.getNext(), from.getStop()};
        });
  }
};

/// Where partitions started that no checkpoint holds yet. An attempt that looked for the latest
/// offset anew would skip what came since the one before it.
class unsaved_starts {
public:
  std::int64_t first_or(std::int32_t partition, std::int64_t offset) {
    const std::lock_guard lock{mutex_};
    return offsets_.try_emplace(partition, offset).first->second;
  }

  void forget(std::int32_t partition) {
    const std::lock_guard lock{mutex_};
    offsets_.erase(partition);
  }

private:
  std::mutex mutex_;
  std::map<std::int32_t, std::int64_t> offsets_;
};

/// What the partitions of one instance share.
struct topic_session {
  kafka_options options;
  connector_context context;
  std::unique_ptr<kafka_consumer> consumer;
  kafka_decoder decode;
  std::shared_ptr<unsaved_starts> starts;
  bool warned_of_group = false;
};

class topic_partition_reader final : public partition_reader {
public:
  topic_partition_reader(std::shared_ptr<topic_session> session, std::int32_t partition,
                         topic_position at, offset_range held)
      : session_{std::move(session)}, partition_{partition}, at_{at}, backlog_end_{held.end} {
    if (at_.next < at_.stop) require_within(held);
  }

  read_status read(read_result& into, std::size_t most_rows) override {
    constexpr std::size_t most_bytes = std::size_t{1} << 20U;
    if (!cursor_ && at_.next < at_.stop) cursor_ = session_->consumer->open(partition_, at_.next);
    kafka_record record;
    for (std::size_t rows = 0, bytes = 0; at_.next < at_.stop; ++rows) {
      if (rows >= most_rows || bytes >= most_bytes) return read_status::more;
      // What the partition held at the start is waited for, like a disk. To report that nothing is
      // there would end a --once run, or let a join go ahead of its table.
      const bool behind = at_.next < backlog_end_;
      const duration patience = behind && rows == 0 ? session_->options.timeout : duration::zero();
      switch (cursor_->next(record, patience)) {
      case fetch_outcome::record:
        if (record.offset < at_.stop) take(record, into);
        bytes += record.value.value_or("").size();
        at_.next = std::min(record.offset + 1, at_.stop);
        break;
      case fetch_outcome::end: at_.next = std::clamp(record.offset, at_.next, at_.stop); break;
      case fetch_outcome::nothing:
        if (behind && rows == 0)
          session_->consumer->fail(fmt::format("read partition {}", partition_));
        return behind ? read_status::more : read_status::waiting;
      case fetch_outcome::gone:
        cursor_.reset();
        require_within(session_->consumer->offsets(partition_));
        session_->consumer->fail(
            fmt::format("find offset {} of partition {}", at_.next, partition_));
      }
    }
    cursor_.reset();
    return read_status::ended;
  }

  std::string position() override { return at_.encode(); }

  void committed(const std::string& position) override {
    const std::int64_t next = topic_position::decode(position).next;
    if (std::exchange(shared_, next) == next) return;
    session_->starts->forget(partition_);
    const std::string refusal = session_->consumer->share_offset(partition_, next);
    if (refusal.empty() || std::exchange(session_->warned_of_group, true)) return;
    session_->context.warn(fmt::format("'{}': cannot tell the consumer group its offsets: {}; only "
                                       "lag tools are affected",
                                       session_->context.name, refusal));
  }

  [[nodiscard]] std::string label() const override {
    return fmt::format("{}[{}]", session_->options.topic, partition_);
  }

private:
  void take(const kafka_record& record, read_result& into) {
    std::string problem = session_->decode(record, into.rows);
    if (problem.empty()) return;
    into.bad.push_back({static_cast<std::uint64_t>(record.offset), std::move(problem),
                        repaired_utf8(record.value.value_or(""))});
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
    const std::int64_t end = session_->consumer->written_end(partition_);
    if (at_.next <= end) return;
    throw error{
        errc::bad_input,
        fmt::format("{}: it ends at offset {}, but was read up to {}, so the topic has lost "
                    "records or was made anew; read it afresh with --reset-state {}",
                    label(), end, at_.next, name)};
  }

  std::shared_ptr<topic_session> session_;
  std::int32_t partition_;
  topic_position at_;
  std::int64_t backlog_end_;
  std::int64_t shared_ = -1;
  std::unique_ptr<kafka_cursor> cursor_;
};

class topic_reader final : public source_reader {
public:
  topic_reader(std::shared_ptr<topic_session> session, std::size_t stored_partitions)
      : session_{std::move(session)}, known_{static_cast<std::int32_t>(stored_partitions)} {}

  std::vector<partition> partitions() override {
    const kafka_options& options = session_->options;
    const timestamp now = session_->context.now();
    const bool due = now >= shifted(listed_at_, options.discover_every) || now < listed_at_;
    if (due && !(options.until_end && known_ > 0)) {
      const std::int32_t listed = session_->consumer->partitions();
      if (known_ == 0) at_first_ = listed;
      known_ = std::max(known_, listed);
      listed_at_ = now;
    }
    std::vector<partition> all;
    for (std::uint32_t index = 0; index < static_cast<std::uint32_t>(known_); ++index)
      all.push_back({std::to_string(index), index});
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& position) override {
    const auto number = static_cast<std::int32_t>(which.ordinal);
    const offset_range held = session_->consumer->offsets(number);
    topic_position at = position ? topic_position::decode(*position)
                                 : topic_position{lmdb::checksum_of(session_->options.topic),
                                                  start_of(number, held)};
    if (!session_->options.until_end) {
      at.stop = INT64_MAX;
    } else if (at.stop == INT64_MAX) {
      at.stop = std::max(at.next, held.end);
    }
    return std::make_unique<topic_partition_reader>(session_, number, at, held);
  }

private:
  std::int64_t start_of(std::int32_t partition, offset_range held) {
    const auto& start = session_->options.start;
    if (const auto* time = std::get_if<timestamp>(&start))
      return session_->consumer->offset_at(partition, *time).value_or(held.end);
    // All of a partition that was added since the job first started is new.
    const bool skips = std::get<kafka_start>(start) == kafka_start::latest && partition < at_first_;
    return skips ? session_->starts->first_or(partition, held.end) : held.first;
  }

  std::shared_ptr<topic_session> session_;
  std::int32_t known_;

  /// How many partitions a job without state found at its start; 0 in one that has resumed.
  std::int32_t at_first_ = 0;
  timestamp listed_at_ = start_of_time;
};

/// Reads each partition from `start` to the offset that a checkpoint has.
class topic_rereader final : public source_reader {
public:
  topic_rereader(std::shared_ptr<topic_session> session, std::span<const partition_position> stored,
                 std::uint64_t rows)
      : session_{std::move(session)} {
    const auto* time = std::get_if<timestamp>(&session_->options.start);
    if (time == nullptr && std::get<kafka_start>(session_->options.start) == kafka_start::latest) {
      throw error{errc::incompatible_state,
                  "with start = \"latest\" it is not known where the job began"};
    }
    std::uint64_t left = 0;
    for (const partition_position& each : stored) {
      const std::int32_t number = std::stoi(each.name);
      const std::int64_t stop = topic_position::decode(each.position).next;
      const std::int64_t first = time != nullptr
                                     ? session_->consumer->offset_at(number, *time).value_or(stop)
                                     : session_->consumer->offsets(number).first;
      spans_[number] = {.next = std::min(first, stop), .stop = stop};
      left += static_cast<std::uint64_t>(stop - spans_[number].next);
    }
    if (left < rows) {
      throw error{errc::incompatible_state,
                  fmt::format("at least {} of the {} records that the job has read have expired",
                              rows - left, rows)};
    }
  }

  std::vector<partition> partitions() override {
    std::vector<partition> all;
    all.reserve(spans_.size());
    for (const auto& entry : spans_)
      all.push_back({std::to_string(entry.first), static_cast<std::uint32_t>(entry.first)});
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& /*position*/) override {
    const auto number = static_cast<std::int32_t>(which.ordinal);
    return std::make_unique<topic_partition_reader>(session_, number, spans_.at(number),
                                                    session_->consumer->offsets(number));
  }

private:
  std::shared_ptr<topic_session> session_;
  std::map<std::int32_t, topic_position> spans_;
};

class topic_source final : public rereadable_source {
public:
  topic_source(std::shared_ptr<const kafka_topic> topic, kafka_decoding decoding)
      : topic_{std::move(topic)}, decoding_{std::move(decoding)} {}

  [[nodiscard]] bool endless() const override { return !topic_->options().until_end; }
  [[nodiscard]] bool local() const override { return false; }

  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    bool ended = true;
    for (const partition_position& each : stored) {
      const topic_position at = topic_position::decode(each.position);
      ended = ended && at.next >= at.stop;
      if (at.topic == lmdb::checksum_of(topic_->options().topic)) continue;
      throw error{errc::incompatible_state,
                  fmt::format("source '{0}' has so far read another topic than '{1}'; undo the "
                              "change, or drop its offsets with --reset-state {0}",
                              context.name, topic_->options().topic)};
    }
    if (!ended || endless()) return true;
    const auto consumer = topic_->consumer({});
    return consumer->partitions() > std::ssize(stored) ||
           std::ranges::any_of(stored, [&](const partition_position& each) {
             return consumer->offsets(std::stoi(each.name)).end >
                    topic_position::decode(each.position).stop;
           });
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> stored) const override {
    return std::make_unique<topic_reader>(session_for(context), stored.size());
  }

  [[nodiscard]] std::unique_ptr<source_reader> reread(const connector_context& context,
                                                      std::span<const partition_position> stored,
                                                      std::uint64_t rows) const override {
    return std::make_unique<topic_rereader>(session_for(context), stored, rows);
  }

private:
  [[nodiscard]] std::shared_ptr<topic_session> session_for(const connector_context& context) const {
    const std::string group = fmt::format("weir-{}-{:.8}", context.name, context.job_id);
    return std::make_shared<topic_session>(topic_session{
        topic_->options(), context, topic_->consumer(group), decoding_(context), starts_});
  }

  std::shared_ptr<const kafka_topic> topic_;
  kafka_decoding decoding_;
  std::shared_ptr<unsaved_starts> starts_ = std::make_shared<unsaved_starts>();
};

} // namespace

std::shared_ptr<const source_connector> make_kafka_source(std::shared_ptr<const kafka_topic> topic,
                                                          kafka_decoding decoding) {
  return std::make_shared<topic_source>(std::move(topic), std::move(decoding));
}

} // namespace weir
