#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>

#include <librdkafka/rdkafka.h>

#include <atomic>

namespace weir::rdkafka {

template <auto Destroy>
struct destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

template <class T, auto Destroy>
using owned = std::unique_ptr<T, destroyer<Destroy>>;

using properties = std::map<std::string, std::string>;

using partition_list =
    owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline constexpr const char* stamp_header = "weir";

/// Nanoseconds since 1970, in decimal.
inline constexpr const char* time_header = "weir-time";

/// What the clients of one topic share.
struct topic_access {
  kafka_options options;

  /// A broker has let one of them in. From then on a refused login may pass, and is waited out.
  mutable std::atomic<bool> admitted = false;
};

using shared_access = std::shared_ptr<const topic_access>;

int milliseconds_of(duration span);

/// One librdkafka client, for one topic.
class handle {
public:
  /// The user's properties override `defaults`, and `fixed` overrides those.
  handle(rd_kafka_type_t type, shared_access access, const properties& defaults,
         const properties& fixed);

  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

  [[nodiscard]] rd_kafka_t* client() const { return client_.get(); }
  [[nodiscard]] rd_kafka_topic_t* topic() const { return topic_.get(); }
  [[nodiscard]] const char* topic_name() const { return rd_kafka_topic_name(topic()); }
  [[nodiscard]] int timeout() const { return timeout_; }

  /// Empty if librdkafka has no such property.
  [[nodiscard]] std::string setting(const char* name) const;

  [[nodiscard]] partition_list list_of(std::int32_t partition, const group_entry& entry) const;

  /// The first record that could not be delivered, and how many of its partition failed alike.
  struct failed_delivery {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    std::int32_t partition = 0;
    std::uint64_t tag = 0;
    std::size_t records = 0;
  };

  [[nodiscard]] const failed_delivery& undelivered() const { return undelivered_; }

  std::uint64_t interruptions();

  std::int32_t partitions() { return metadata()->topics->partition_cnt; }

  topic_rules rules();

  /// What the client's consumer group holds; nothing if the user may not read that.
  std::optional<group_entry> recall(std::int32_t partition);

  /// Throws unless `code` is success: `unavailable` if trying again can help.
  void check(rd_kafka_resp_err_t code, std::string_view action);

  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view action);

private:
  static void destroy(rd_kafka_t* client);

  void note_trouble(rd_kafka_resp_err_t code, std::string_view reason);
  void note_delivery(const rd_kafka_message_t& sent);

  /// Has the one topic, with at least one partition.
  owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata();

  shared_access access_;
  int timeout_;

  /// What librdkafka last said of its connections. A request's own error is mostly "timed out".
  std::string trouble_;

  /// The remedy, if that trouble is one that waiting does not cure.
  std::string hopeless_;
  std::uint64_t interruptions_ = 0;
  failed_delivery undelivered_;

  owned<rd_kafka_t, destroy> client_;
  owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

/// Throws `invalid_job` for one that librdkafka does not take, or that weir must set itself.
void check_properties(const properties& given);

std::unique_ptr<kafka_consumer> make_consumer(const shared_access& access,
                                              const std::string& group);
std::unique_ptr<kafka_producer> make_producer(const shared_access& access, const std::string& id,
                                              std::size_t batch_bytes);
std::optional<group_entry> read_receipt(const shared_access& access, const std::string& id,
                                        bool settled);

} // namespace weir::rdkafka
