#include <weir/runtime/connectors/kafka/kafka_source.hpp>

#include <weir/actors/contracts/replay.hpp>
#include <weir/runtime/connectors/kafka/topic_partition.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// Finds where `start = "latest"` begins. An attempt that looked for that anew would skip what came
/// since the one before it, so until a checkpoint has the offsets, the consumer group keeps them.
/// Their note says whose they are and how many partitions the topic had; offsets that are shared
/// after a checkpoint have none.
class latest_starts {
public:
  explicit latest_starts(topic_session& session)
      : session_{session}, mark_{fmt::format("start:{}:", session.context.job_id)} {}

  std::int64_t of(std::int32_t partition, offset_range held, std::int32_t partitions) {
    kafka_consumer& group = *session_.consumer;
    const std::optional<group_entry> own = group.recall(partition);
    if (own && own->note.starts_with(mark_)) return own->offset;
    const std::optional<group_entry> first = partition == 0 ? own : group.recall(0);
    if (first && first->note.starts_with(mark_))
      partitions = std::stoi(first->note.substr(mark_.size()));
    if (partition >= partitions) return held.first;

    const std::string refusal =
        group.remember(partition, {held.end, mark_ + std::to_string(partitions)});
    if (refusal.empty() || std::exchange(session_.warned_of_group, true)) return held.end;
    session_.context.warn(fmt::format("'{}': cannot tell the consumer group its offsets: {}; a "
                                      "failure before the first checkpoint would skip to the "
                                      "latest records again",
                                      session_.context.name, refusal));
    return held.end;
  }

private:
  topic_session& session_;
  std::string mark_;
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
    topic_position at = position ? topic_position::decode(*position) : first_position(number, held);
    if (!session_->options.until_end) {
      at.stop = INT64_MAX;
    } else if (at.stop == INT64_MAX) {
      at.stop = std::max(at.next, held.end);
    }
    return read_topic_partition(session_, number, at, held);
  }

private:
  topic_position first_position(std::int32_t partition, offset_range held) {
    constexpr std::int64_t offsets_searched = 16;
    topic_position at{lmdb::checksum_of(session_->options.topic), start_of(partition, held)};
    if (at.next <= held.first) return at;
    const offset_range before{std::max(held.first, at.next - offsets_searched),
                              std::min(at.next, held.end)};
    read_range(
        *session_->consumer, partition, before, session_->options.timeout,
        [&](const kafka_record& record, std::string_view /*stamp*/) { at.note_last(record); });
    return at;
  }

  std::int64_t start_of(std::int32_t partition, offset_range held) {
    const auto& start = session_->options.start;
    if (const auto* time = std::get_if<timestamp>(&start))
      return session_->consumer->offset_at(partition, *time).value_or(held.end);
    // All of a partition that was added since the job first started is new.
    const bool skips = std::get<kafka_start>(start) == kafka_start::latest && partition < at_first_;
    return skips ? latest_starts{*session_}.of(partition, held, at_first_) : held.first;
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
    return read_topic_partition(session_, number, spans_.at(number),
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
    if (!ended || endless()) {
      require_same_topic(context, stored);
      return true;
    }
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
  /// Tells `weir check` too. The readers look at every partition, whenever the broker answers.
  void require_same_topic(const connector_context& context,
                          std::span<const partition_position> stored) const {
    const auto furthest = std::ranges::max_element(stored, {}, [](const partition_position& each) {
      return topic_position::decode(each.position).next;
    });
    if (furthest == stored.end()) return;
    try {
      const auto session = session_for(context);
      const std::int32_t partitions = session->consumer->partitions();
      if (partitions < std::ssize(stored)) {
        throw error{
            errc::incompatible_state,
            fmt::format("topic '{}' had {} partitions and has {}, so it was made anew or is "
                        "that of another cluster; read it afresh with --reset-state {}",
                        topic_->options().topic, stored.size(), partitions, context.name)};
      }
      require_same_partition(session, std::stoi(furthest->name),
                             topic_position::decode(furthest->position));
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) throw;
      context.warn(fmt::format("'{}' could not be checked: {}", context.name, cause.what()));
    }
  }

  [[nodiscard]] std::shared_ptr<topic_session> session_for(const connector_context& context) const {
    const std::string group = fmt::format("weir-{}-{:.8}", context.name, context.job_id);
    return std::make_shared<topic_session>(
        topic_session{topic_->options(), context, topic_->consumer(group), decoding_(context)});
  }

  std::shared_ptr<const kafka_topic> topic_;
  kafka_decoding decoding_;
};

} // namespace

std::shared_ptr<const source_connector> make_kafka_source(std::shared_ptr<const kafka_topic> topic,
                                                          kafka_decoding decoding) {
  return std::make_shared<topic_source>(std::move(topic), std::move(decoding));
}

} // namespace weir
