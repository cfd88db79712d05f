#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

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

std::pair<errc, const char*> judge(rd_kafka_resp_err_t code) {
  switch (code) {
  case RD_KAFKA_RESP_ERR__FENCED:
  case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    return {errc::incompatible_state, "; another run of this job has taken over, or this one was "
                                      "frozen for longer than transaction.timeout.ms"};
  case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
  case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    return {errc::bad_input, "; raise message.max.bytes in `properties` and on the topic"};
  case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    return {errc::bad_input, "; a compacted topic takes only records with a key"};
  case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
  case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    return {errc::invalid_job, "; grant the access, or name another user in `properties`"};
  case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
  case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT: return {errc::invalid_job, ""};
  case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    return {errc::unavailable, "; create the topic, or correct its name"};
  default: return {errc::unavailable, ""};
  }
}

class topic_on_librdkafka final : public kafka_topic {
public:
  explicit topic_on_librdkafka(kafka_options options) : options_{std::move(options)} {}

  [[nodiscard]] const kafka_options& options() const override { return options_; }

  [[nodiscard]] std::unique_ptr<kafka_consumer> consumer(const std::string& group) const override {
    return make_consumer(options_, group);
  }

  [[nodiscard]] std::unique_ptr<kafka_producer> producer(const std::string& id) const override {
    return make_producer(options_, id);
  }

private:
  kafka_options options_;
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

handle::handle(rd_kafka_type_t type, const kafka_options& options, const properties& defaults,
               const properties& fixed)
    : brokers_{options.brokers}, timeout_{milliseconds_of(options.timeout)} {
  configuration settings{rd_kafka_conf_new()};
  set_all(settings, {{"bootstrap.servers", options.brokers},
                     {"client.id", "weir"},
                     {"socket.keepalive.enable", "true"},
                     {"socket.nagle.disable", "true"},
                     {"reconnect.backoff.max.ms", "2000"}});
  for (const properties* layer : {&defaults, &options.properties, &fixed})
    set_all(settings, *layer);
  rd_kafka_conf_set_log_cb(settings.get(), nullptr);

  // Both are called only from within this handle's own calls, so they need no lock.
  rd_kafka_conf_set_opaque(settings.get(), this);
  rd_kafka_conf_set_error_cb(settings.get(),
                             [](rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
                               if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
                                 static_cast<handle*>(self)->trouble_ = reason;
                             });
  if (type == RD_KAFKA_PRODUCER) {
    rd_kafka_conf_set_dr_msg_cb(
        settings.get(), [](rd_kafka_t* /*client*/, const rd_kafka_message_t* sent, void* self) {
          rd_kafka_resp_err_t& first = static_cast<handle*>(self)->undelivered_;
          if (first == RD_KAFKA_RESP_ERR_NO_ERROR) first = sent->err;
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

std::int32_t handle::first_leader() {
  const std::int32_t leader = metadata()->topics->partitions->leader;
  if (leader < 0) fail(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "find the leader");
  return leader;
}

owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> handle::metadata() {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd_kafka_metadata(client(), 0, topic(), &answer, timeout_), "list the partitions");
  owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  rd_kafka_poll(client(), 0);
  trouble_.clear();
  if (metadata->topic_cnt == 1) check(metadata->topics->err, "list the partitions");
  if (metadata->topic_cnt != 1 || metadata->topics->partition_cnt == 0)
    fail(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, "list the partitions");
  return metadata;
}

void handle::check(rd_kafka_resp_err_t code, std::string_view action) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, action);
}

void handle::fail(rd_kafka_resp_err_t code, std::string_view action) {
  rd_kafka_poll(client(), 0);
  if (code == RD_KAFKA_RESP_ERR__FATAL) code = rd_kafka_fatal_error(client(), nullptr, 0);
  const auto [kind, remedy] = judge(code);
  const bool by_trouble = kind == errc::unavailable && !trouble_.empty();
  throw error{kind, fmt::format("Kafka topic '{}' at {}: cannot {}: {}{}", topic_name(), brokers_,
                                action, by_trouble ? trouble_ : rd_kafka_err2str(code), remedy)};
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
