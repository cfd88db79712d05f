#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>

namespace weir {
namespace rdkafka {
namespace {

using configuration = owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using error_text = std::array<char, 512>;

void set_all(const configuration& to, const properties& values) {
  for (const auto& [name, value] : values) {
    const auto result = rd_kafka_conf_set(to.get(), name.c_str(), value.c_str(), nullptr, 0);
    if (result == RD_KAFKA_CONF_OK) continue;
    // librdkafka's own message would quote the value, which may be a secret.
    throw error{errc::invalid_job,
                result == RD_KAFKA_CONF_UNKNOWN
                    ? fmt::format("librdkafka has no property '{}'", name)
                    : fmt::format("librdkafka does not take that value for '{}'", name)};
  }
}

std::string too_old() {
  return fmt::format("; librdkafka {} and this broker have no version of the request in common, so "
                     "run weir with a newer librdkafka",
                     rd_kafka_version_str());
}

std::pair<errc, std::string> judge(rd_kafka_resp_err_t code) {
  switch (code) {
  case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    return {errc::bad_input, "; raise max.message.bytes on the topic"};
  case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    return {errc::invalid_job, "; grant the access, or name another user in `properties`"};
  case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
  case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE: return {errc::invalid_job, too_old()};
  case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    return {errc::invalid_job, "; lower transaction.timeout.ms in `properties`"};
  case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION: return {errc::invalid_job, ""};
  default: return {errc::unavailable, ""};
  }
}

/// Empty unless the broker has said no, as opposed to nothing. The words are librdkafka's own.
std::string remedy_for_login(std::string_view reason, std::string_view mechanism) {
  constexpr int mended_scram = 0x02060100;
  const auto says = [&](std::string_view words) { return reason.find(words) != reason.npos; };
  if (says("certificate verify failed"))
    return "; name the broker's certificate authority in the property ssl.ca.location";
  if (says("Unsupported SASL mechanism")) return "; choose one of those as sasl.mechanism";
  if (says("not supported by broker") || says("Required feature not supported")) return too_old();
  if (!says("SASL authentication error")) return {};
  if (!mechanism.starts_with("SCRAM") || rd_kafka_version() >= mended_scram)
    return "; check sasl.username and sasl.password";
  return fmt::format(
      "; even with the right password, Kafka 4 refuses the SCRAM login of "
      "librdkafka {}, which is too old. Run weir with 2.6.1 or later, or use another "
      "sasl.mechanism",
      rd_kafka_version_str());
}

/// A negative count means no limit.
duration limit_of(std::string_view milliseconds) {
  std::int64_t count = -1;
  std::from_chars(milliseconds.data(), milliseconds.data() + milliseconds.size(), count);
  if (count < 0 || count >= INT64_MAX / 1'000'000) return duration::max();
  return std::chrono::milliseconds{count};
}

topic_rules rules_in(std::span<const rd_kafka_ConfigEntry_t*> entries) {
  topic_rules rules{.most_ahead = duration::max()};
  for (const rd_kafka_ConfigEntry_t* entry : entries) {
    const std::string_view name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    if (name == "cleanup.policy") rules.cleanup_policy = value;
    if (name == "max.message.bytes") rules.most_batch_bytes = std::strtoul(value, nullptr, 10);
    if (name == "retention.ms") rules.retention = limit_of(value);
    const bool both = name == "message.timestamp.difference.max.ms";
    if (both || name == "message.timestamp.before.max.ms")
      rules.most_behind = std::min(rules.most_behind, limit_of(value));
    if (both || name == "message.timestamp.after.max.ms")
      rules.most_ahead = std::min(rules.most_ahead, limit_of(value));
  }
  if (rules.cleanup_policy == "compact") rules.retention = duration::max();
  return rules;
}

class topic_on_librdkafka final : public kafka_topic {
public:
  explicit topic_on_librdkafka(kafka_options options) { access_->options = std::move(options); }

  [[nodiscard]] const kafka_options& options() const override { return access_->options; }

  [[nodiscard]] std::unique_ptr<kafka_consumer> consumer(const std::string& group) const override {
    return make_consumer(access_, group);
  }

  [[nodiscard]] std::unique_ptr<kafka_producer> producer(const std::string& id,
                                                         std::size_t batch_bytes) const override {
    return make_producer(access_, id, batch_bytes);
  }

  [[nodiscard]] std::optional<group_entry> receipt(const std::string& id,
                                                   bool settled) const override {
    return read_receipt(access_, id, settled);
  }

private:
  std::shared_ptr<topic_access> access_ = std::make_shared<topic_access>();
};

} // namespace

int milliseconds_of(duration span) {
  const std::int64_t count = std::chrono::ceil<std::chrono::milliseconds>(span).count();
  return static_cast<int>(std::min<std::int64_t>(count, INT32_MAX / 4));
}

void check_properties(const properties& given) {
  const properties needed{{"isolation.level", "read_committed"}, {"auto.offset.reset", "error"},
                          {"enable.auto.commit", "false"},       {"enable.partition.eof", "true"},
                          {"enable.idempotence", "true"},        {"partitioner", "murmur2_random"}};
  for (const auto& [name, value] : needed) {
    if (const auto found = given.find(name); found != given.end() && found->second != value) {
      throw error{
          errc::invalid_job,
          fmt::format("weir needs the property '{}' to be '{}'; leave it out", name, value)};
    }
  }
  set_all(configuration{rd_kafka_conf_new()}, given);
}

handle::handle(rd_kafka_type_t type, shared_access access, const properties& defaults,
               const properties& fixed)
    : access_{std::move(access)}, timeout_{milliseconds_of(access_->options.timeout)} {
  const kafka_options& options = access_->options;
  configuration settings{rd_kafka_conf_new()};
  set_all(settings, {{"bootstrap.servers", options.brokers},
                     {"client.id", "weir"},
                     {"allow.auto.create.topics", "false"},
                     {"socket.keepalive.enable", "true"},
                     {"socket.nagle.disable", "true"},
                     {"reconnect.backoff.max.ms", "2000"}});
  for (const properties* layer : {&defaults, &options.properties, &fixed})
    set_all(settings, *layer);
  rd_kafka_conf_set_log_cb(settings.get(), nullptr);

  // Both are called only from within this handle's own calls, so they need no lock.
  rd_kafka_conf_set_opaque(settings.get(), this);
  rd_kafka_conf_set_error_cb(
      settings.get(), [](rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
        static_cast<handle*>(self)->note_trouble(static_cast<rd_kafka_resp_err_t>(code), reason);
      });
  if (type == RD_KAFKA_PRODUCER) {
    rd_kafka_conf_set_dr_msg_cb(
        settings.get(), [](rd_kafka_t* /*client*/, const rd_kafka_message_t* sent, void* self) {
          static_cast<handle*>(self)->note_delivery(*sent);
        });
  }

  error_text reason{};
  client_.reset(rd_kafka_new(type, settings.get(), reason.data(), reason.size()));
  if (!client_)
    throw error{errc::invalid_job, fmt::format("cannot set up a Kafka client: {}", reason.data())};
  std::ignore = settings.release();
  topic_.reset(rd_kafka_topic_new(client(), options.topic.c_str(), nullptr));
  if (!topic_) {
    throw error{errc::invalid_job, fmt::format("cannot use the topic '{}': {}", options.topic,
                                               rd_kafka_err2str(rd_kafka_last_error()))};
  }
}

void handle::destroy(rd_kafka_t* client) {
  if (rd_kafka_type(client) == RD_KAFKA_PRODUCER)
    rd_kafka_purge(client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void handle::note_trouble(rd_kafka_resp_err_t code, std::string_view reason) {
  ++interruptions_;
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || !hopeless_.empty()) return;
  trouble_ = reason;
  if (!access_->admitted) hopeless_ = remedy_for_login(reason, setting("sasl.mechanisms"));
}

void handle::note_delivery(const rd_kafka_message_t& sent) {
  // Once one batch has failed, the others are purged, and may be reported first.
  const auto is_echo = [](rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
  };
  if (sent.err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (undelivered_.records == 0 || (is_echo(undelivered_.code) && !is_echo(sent.err)))
    undelivered_ = {sent.err, sent.partition, reinterpret_cast<std::uintptr_t>(sent._private)};
  if (sent.err == undelivered_.code && sent.partition == undelivered_.partition)
    ++undelivered_.records;
}

std::string handle::setting(const char* name) const {
  std::array<char, 512> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(client()), name, text.data(), &size);
  return text.data();
}

partition_list handle::list_of(std::int32_t partition, const group_entry& entry) const {
  partition_list list{rd_kafka_topic_partition_list_new(1)};
  rd_kafka_topic_partition_t* added =
      rd_kafka_topic_partition_list_add(list.get(), topic_name(), partition);
  added->offset = entry.offset;
  if (entry.note.empty()) return list;
  added->metadata_size = entry.note.size();
  added->metadata = rd_kafka_mem_malloc(client(), entry.note.size());
  std::memcpy(added->metadata, entry.note.data(), entry.note.size());
  return list;
}

std::uint64_t handle::interruptions() {
  rd_kafka_poll(client(), 0);
  return interruptions_;
}

topic_rules handle::rules() {
  constexpr std::string_view action = "describe the configuration";
  const std::int32_t leader = metadata()->topics->partitions->leader;
  if (leader < 0) fail(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, action);
  const owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic_name())};
  const owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> how{
      rd_kafka_AdminOptions_new(client(), RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS)};
  rd_kafka_AdminOptions_set_request_timeout(how.get(), timeout_, nullptr, 0);
  rd_kafka_AdminOptions_set_broker(how.get(), leader, nullptr, 0);
  const owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue{rd_kafka_queue_new(client())};
  rd_kafka_ConfigResource_t* asked = resource.get();
  rd_kafka_DescribeConfigs(client(), &asked, 1, how.get(), queue.get());
  const owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{
      rd_kafka_queue_poll(queue.get(), 2 * timeout_)};
  if (!answer) fail(RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  const rd_kafka_resp_err_t outcome = rd_kafka_event_error(answer.get());
  if (outcome == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) return {};
  check(outcome, action);

  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** described = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  if (count != 1) fail(RD_KAFKA_RESP_ERR__BAD_MSG, action);
  const rd_kafka_resp_err_t verdict = rd_kafka_ConfigResource_error(*described);
  if (verdict == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return {.denied = true};
  check(verdict, action);
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*described, &count);
  return rules_in({entries, count});
}

std::optional<group_entry> handle::recall(std::int32_t partition) {
  const partition_list asked = list_of(partition, {});
  rd_kafka_resp_err_t code = rd_kafka_committed(client(), asked.get(), timeout_);
  const rd_kafka_topic_partition_t& found = *asked->elems;
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = found.err;
  if (code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) return std::nullopt;
  check(code, "read the offsets of the group " + setting("group.id"));
  if (found.metadata == nullptr) return group_entry{found.offset};
  return group_entry{found.offset, {static_cast<const char*>(found.metadata), found.metadata_size}};
}

owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> handle::metadata() {
  constexpr std::string_view action = "list the partitions";
  const rd_kafka_metadata_t* answer = nullptr;
  rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__TRANSPORT;
  // In slices while no broker is connected, so that a refused login is told at once.
  constexpr int slice = 200;
  for (int left = timeout_, wait = std::min(slice, left); left > 0 && hopeless_.empty();) {
    code = rd_kafka_metadata(client(), 0, topic(), &answer, wait);
    rd_kafka_poll(client(), 0);
    if (code != RD_KAFKA_RESP_ERR__TRANSPORT && code != RD_KAFKA_RESP_ERR__TIMED_OUT) break;
    left -= wait;
    wait = code == RD_KAFKA_RESP_ERR__TIMED_OUT ? left : std::min(slice, left);
  }
  check(code, action);
  owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  access_->admitted = true;
  trouble_.clear();
  hopeless_.clear();
  if (metadata->topic_cnt == 1) check(metadata->topics->err, action);
  if (metadata->topic_cnt != 1 || metadata->topics->partition_cnt == 0)
    fail(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, action);
  return metadata;
}

void handle::check(rd_kafka_resp_err_t code, std::string_view action) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, action);
}

void handle::fail(rd_kafka_resp_err_t code, std::string_view action) {
  rd_kafka_poll(client(), 0);
  if (code == RD_KAFKA_RESP_ERR__FATAL) code = rd_kafka_fatal_error(client(), nullptr, 0);
  const auto text = [&](std::string_view reason, std::string_view remedy) {
    return fmt::format("Kafka topic '{}' at {}: cannot {}: {}{}", topic_name(),
                       access_->options.brokers, action, reason, remedy);
  };
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    throw missing_topic{text("there is no such topic", "; create it, or correct its name")};
  if (code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED)
    throw fenced_producer{text("another producer has started with its transactional id", "")};
  if (!hopeless_.empty()) throw error{errc::invalid_job, text(trouble_, hopeless_)};
  const auto [kind, remedy] = judge(code);
  const bool by_trouble = kind == errc::unavailable && !trouble_.empty();
  throw error{kind, text(by_trouble ? trouble_ : rd_kafka_err2str(code), remedy)};
}

} // namespace rdkafka

std::shared_ptr<const kafka_topic> open_kafka_topic(kafka_options options) {
  if (options.brokers.empty() || options.topic.empty())
    throw error{errc::invalid_job, "Kafka needs 'brokers' and a 'topic', and neither may be empty"};
  if (options.timeout <= duration::zero())
    throw error{errc::invalid_job, "Kafka's 'timeout' must be above zero"};
  rdkafka::check_properties(options.properties);
  return std::make_shared<rdkafka::topic_on_librdkafka>(std::move(options));
}

} // namespace weir
