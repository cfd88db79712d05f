// This uses librdkafka's consumer of single partitions. Each has a bounded queue of its own, so one
// that is not read is paused, and no group ever moves a partition between instances.

#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>

#include <charconv>

namespace weir::rdkafka {
namespace {

std::optional<std::string_view> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view{static_cast<const char*>(data), size};
}

/// librdkafka stops fetching when a partition's queue is full, and looks again only a second later.
/// That would cap a backlog at one queue a second. Newer releases can be told to look sooner.
constexpr const char* refill_pause = "fetch.queue.backoff.ms";

bool has_refill_pause() {
  static const bool known = [] {
    const owned<rd_kafka_conf_t, rd_kafka_conf_destroy> probe{rd_kafka_conf_new()};
    return rd_kafka_conf_set(probe.get(), refill_pause, "1", nullptr, 0) == RD_KAFKA_CONF_OK;
  }();
  return known;
}

struct queue_load {
  std::size_t records = 0;
  std::size_t bytes = 0;
};

class partition_cursor final : public kafka_cursor {
public:
  partition_cursor(handle& client, std::int32_t partition, std::int64_t offset, bool wants_times)
      : client_{client}, partition_{partition}, wants_times_{wants_times} {
    if (rd_kafka_consume_start(client.topic(), partition, offset) != 0)
      client.fail(rd_kafka_last_error(), "read");
  }

  ~partition_cursor() override {
    last_.reset();
    rd_kafka_consume_stop(client_.topic(), partition_);
  }

  partition_cursor(const partition_cursor&) = delete;
  partition_cursor& operator=(const partition_cursor&) = delete;

  fetch_outcome next(kafka_record& into, duration patience) override {
    take(duration::zero());
    if (!last_) end_refill_pause();
    if (!last_ && patience > duration::zero()) take(patience);
    if (!last_) return fetch_outcome::nothing;
    ++taken_.records;
    taken_.bytes += last_->len;
    into.partition = partition_;
    into.offset = last_->offset;
    if (last_->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return fetch_outcome::end;
    if (last_->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return fetch_outcome::gone;
    if (last_->err == RD_KAFKA_RESP_ERR__BAD_MSG ||
        last_->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION)
      return fetch_outcome::damaged;
    client_.check(last_->err, "read");
    into.key = bytes_at(last_->key, last_->key_len);
    into.value = bytes_at(last_->payload, last_->len);
    const std::int64_t time = rd_kafka_message_timestamp(last_.get(), nullptr);
    into.time.reset();
    if (time >= 0 && time < INT64_MAX / 1'000'000)
      into.time = timestamp{std::chrono::milliseconds{time}};
    into.event_time = wants_times_ || !into.value ? noted_time() : std::nullopt;
    return fetch_outcome::record;
  }

  std::string_view stamp() override { return header(stamp_header); }

private:
  std::string_view header(const char* name) {
    rd_kafka_headers_t* headers = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    if (rd_kafka_message_headers(last_.get(), &headers) == RD_KAFKA_RESP_ERR_NO_ERROR)
      rd_kafka_header_get_last(headers, name, &value, &size);
    return bytes_at(value, size).value_or("");
  }

  std::optional<timestamp> noted_time() {
    const std::string_view digits = header(time_header);
    std::int64_t nanos = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), nanos).ec != std::errc{})
      return std::nullopt;
    return from_nanos(nanos);
  }

  void take(duration patience) {
    last_.reset(rd_kafka_consume(client_.topic(), partition_, milliseconds_of(patience)));
  }

  /// Any request to the partition's leader does that. The answer does not matter.
  void end_refill_pause() {
    const queue_load since_empty = std::exchange(taken_, {});
    const bool was_full = since_empty.records >= full_.records || since_empty.bytes >= full_.bytes;
    if (!was_full || has_refill_pause()) return;
    rd_kafka_offsets_for_times(client_.client(),
                               client_.list_of(partition_, {RD_KAFKA_OFFSET_END}).get(), 1);
  }

  handle& client_;
  std::int32_t partition_;
  bool wants_times_;
  queue_load full_{std::stoul(client_.setting("queued.min.messages")),
                   std::stoul(client_.setting("queued.max.messages.kbytes")) * 1000};

  /// Since the queue was last empty.
  queue_load taken_;
  owned<rd_kafka_message_t, rd_kafka_message_destroy> last_;
};

properties consumer_defaults(const std::string& group) {
  properties defaults{{"queued.max.messages.kbytes", "16384"},
                      {"fetch.wait.max.ms", "100"},
                      {"check.crcs", "true"}};
  if (has_refill_pause()) defaults[refill_pause] = "10";
  if (!group.empty()) defaults["group.id"] = group;
  return defaults;
}

class consumer final : public kafka_consumer {
public:
  consumer(const shared_access& access, const std::string& group)
      : access_{access}, client_{RD_KAFKA_CONSUMER,
                                 access,
                                 consumer_defaults(group),
                                 {{"isolation.level", "read_committed"},
                                  {"auto.offset.reset", "error"},
                                  {"enable.auto.commit", "false"},
                                  {"enable.auto.offset.store", "false"},
                                  {"enable.partition.eof", "true"}}},
        answers_{rd_kafka_queue_new(client_.client())} {}

  /// Gives the last offsets a moment to reach the group.
  ~consumer() override { collect_answers(std::min(client_.timeout(), 2000)); }

  consumer(const consumer&) = delete;
  consumer& operator=(const consumer&) = delete;

  std::int32_t partitions() override { return client_.partitions(); }

  topic_rules rules() override { return client_.rules(); }
  std::uint64_t interruptions() override { return client_.interruptions(); }

  std::string cluster() override {
    char* id = rd_kafka_clusterid(client_.client(), client_.timeout());
    std::string copy = id == nullptr ? "" : id;
    rd_kafka_mem_free(client_.client(), id);
    return copy;
  }

  offset_range offsets(std::int32_t partition) override { return offsets_by(client_, partition); }

  std::int64_t written_end(std::int32_t partition) override {
    // What a client is told of a partition's end depends on its isolation level.
    if (!uncommitted_) {
      uncommitted_.emplace(RD_KAFKA_CONSUMER, access_, properties{},
                           properties{{"isolation.level", "read_uncommitted"}});
    }
    return offsets_by(*uncommitted_, partition).end;
  }

  std::optional<std::int64_t> offset_at(std::int32_t partition, timestamp time) override {
    const auto since_1970 = std::chrono::ceil<std::chrono::milliseconds>(time.time_since_epoch());
    const partition_list asked =
        client_.list_of(partition, {std::max<std::int64_t>(since_1970.count(), 0)});
    client_.check(rd_kafka_offsets_for_times(client_.client(), asked.get(), client_.timeout()),
                  "find the start time");
    client_.check(asked->elems->err, "find the start time");
    return asked->elems->offset < 0 ? std::nullopt : std::optional{asked->elems->offset};
  }

  std::unique_ptr<kafka_cursor> open(std::int32_t partition, std::int64_t offset) override {
    return std::make_unique<partition_cursor>(client_, partition, offset,
                                              access_->options.record_time);
  }

  std::string share_offset(std::int32_t partition, std::int64_t offset) override {
    constexpr std::size_t most_unanswered = 4096;
    collect_answers(0);
    if (unanswered_ >= most_unanswered) return "the group's coordinator does not answer";
    const rd_kafka_resp_err_t refused =
        rd_kafka_commit_queue(client_.client(), client_.list_of(partition, {offset}).get(),
                              answers_.get(), nullptr, nullptr);
    if (refused != RD_KAFKA_RESP_ERR_NO_ERROR) return rd_kafka_err2str(refused);
    ++unanswered_;
    return std::exchange(refusal_, {});
  }

  std::optional<group_entry> recall(std::int32_t partition) override {
    return client_.recall(partition);
  }

  std::string remember(std::int32_t partition, const group_entry& entry) override {
    constexpr std::string_view action = "tell the consumer group where the job starts";
    const owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue{
        rd_kafka_queue_new(client_.client())};
    client_.check(rd_kafka_commit_queue(client_.client(), client_.list_of(partition, entry).get(),
                                        queue.get(), nullptr, nullptr),
                  action);
    const owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{
        rd_kafka_queue_poll(queue.get(), client_.timeout())};
    const auto code = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    // The second is the answer of a group that has members.
    if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
        code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
      return rd_kafka_err2str(code);
    client_.check(code, action);
    return {};
  }

  [[noreturn]] void fail(const std::string& action) override {
    client_.fail(RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  }

private:
  static offset_range offsets_by(handle& client, std::int32_t partition) {
    offset_range range;
    client.check(rd_kafka_query_watermark_offsets(client.client(), client.topic_name(), partition,
                                                  &range.first, &range.end, client.timeout()),
                 "find the offsets");
    return range;
  }

  void collect_answers(int patience) {
    for (; unanswered_ > 0; --unanswered_) {
      const owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{
          rd_kafka_queue_poll(answers_.get(), patience)};
      if (!answer) return;
      if (const auto code = rd_kafka_event_error(answer.get())) refusal_ = rd_kafka_err2str(code);
    }
  }

  shared_access access_;
  handle client_;
  std::optional<handle> uncommitted_;

  owned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers_;
  std::size_t unanswered_ = 0;
  std::string refusal_;
};

} // namespace

std::unique_ptr<kafka_consumer> make_consumer(const shared_access& access,
                                              const std::string& group) {
  return std::make_unique<consumer>(access, group);
}

} // namespace weir::rdkafka
