#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>
#include <weir/runtime/connectors/kafka/kafka_encoding.hpp>

#include <mutex>

namespace weir {

/// What the committer and the instances of one Kafka sink share.
class topic_destination {
public:
  topic_destination(std::shared_ptr<const kafka_topic> to, change_layout rows, kafka_encoding how)
      : topic{std::move(to)}, layout{std::move(rows)}, encoding{std::move(how)} {}

  /// As this process has last heard them.
  [[nodiscard]] topic_rules rules() const {
    const std::lock_guard lock{mutex_};
    return rules_;
  }

  void learn(topic_rules heard) {
    const std::lock_guard lock{mutex_};
    rules_ = std::move(heard);
  }

  const std::shared_ptr<const kafka_topic> topic;
  const change_layout layout;
  const kafka_encoding encoding;

private:
  mutable std::mutex mutex_;
  topic_rules rules_;
};

/// What a topic is sure to reject.
struct record_limits {
  record_limits(const kafka_options& options, const topic_rules& rules)
      : most_bytes{most_record_bytes(options, rules)}, needs_key{rules.compacts()} {}

  /// Sets the key and the value. Throws `bad_input` if the topic would not take the record.
  void encode(kafka_encoder& encoder, row_view row, bool deletes, kafka_record& into) const;

  std::size_t most_bytes;
  bool needs_key;
};

std::unique_ptr<sink_committer> make_topic_committer(std::shared_ptr<topic_destination> to,
                                                     const connector_context& context);

} // namespace weir
