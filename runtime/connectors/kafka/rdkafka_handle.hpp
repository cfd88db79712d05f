#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>

#include <librdkafka/rdkafka.h>

namespace weir::rdkafka {

template <auto Destroy>
struct destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

template <class T, auto Destroy>
using owned = std::unique_ptr<T, destroyer<Destroy>>;

using properties = std::map<std::string, std::string>;

inline constexpr const char* stamp_header = "weir";

int milliseconds_of(duration span);

/// One librdkafka client, for one topic.
class handle {
public:
  /// The user's properties override `defaults`, and `fixed` overrides those.
  handle(rd_kafka_type_t type, const kafka_options& options, const properties& defaults,
         const properties& fixed);

  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

  [[nodiscard]] rd_kafka_t* client() const { return client_.get(); }
  [[nodiscard]] rd_kafka_topic_t* topic() const { return topic_.get(); }
  [[nodiscard]] const char* topic_name() const { return rd_kafka_topic_name(topic()); }
  [[nodiscard]] int timeout() const { return timeout_; }

  /// Why the first record that could not be delivered was not.
  [[nodiscard]] rd_kafka_resp_err_t undelivered() const { return undelivered_; }

  std::int32_t partitions() { return metadata()->topics->partition_cnt; }

  /// The broker that leads the first of the topic's partitions.
  std::int32_t first_leader();

  /// Throws unless `code` is success: `unavailable` if trying again can help.
  void check(rd_kafka_resp_err_t code, std::string_view action);

  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view action);

private:
  static void destroy(rd_kafka_t* client);

  /// Has the one topic, with at least one partition.
  owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata();

  std::string brokers_;
  int timeout_;

  /// What librdkafka last said of its connections. A request's own error is mostly "timed out".
  std::string trouble_;
  rd_kafka_resp_err_t undelivered_ = RD_KAFKA_RESP_ERR_NO_ERROR;

  owned<rd_kafka_t, destroy> client_;
  owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

/// Throws `invalid_job` for one that librdkafka does not take, or that weir must set itself.
void check_properties(const properties& given);

std::unique_ptr<kafka_consumer> make_consumer(const kafka_options& options,
                                              const std::string& group);
std::unique_ptr<kafka_producer> make_producer(const kafka_options& options, const std::string& id);

} // namespace weir::rdkafka
