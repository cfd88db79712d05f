#pragma once

#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>
#include <weir/tests/support/child_process.hpp>
#include <weir/tests/support/reserved_port.hpp>

#include <librdkafka/rdkafka_mock.h>

namespace weir::test {

/// A real server on a loopback port of its own.
class postgres_server {
public:
  static constexpr const char* password = "sesame-4711";

  postgres_server();
  ~postgres_server();
  postgres_server(const postgres_server&) = delete;
  postgres_server& operator=(const postgres_server&) = delete;

  /// Waits until it answers.
  void start();

  /// Without a word to its clients, and so that it has to recover.
  void crash();

  [[nodiscard]] std::string url(const std::string& secret = password) const;

  [[nodiscard]] std::uint16_t port() const { return static_cast<std::uint16_t>(port_.number()); }

  /// A line for each row, with commas between its values.
  std::string query(const std::string& sql) const;

private:
  scratch_folder folder_;
  reserved_port port_;
  std::optional<child_process> process_;
};

/// librdkafka's mock cluster on loopback.
class kafka_cluster {
public:
  kafka_cluster();

  [[nodiscard]] const std::string& brokers() const { return brokers_; }
  [[nodiscard]] rd_kafka_mock_cluster_t* mock() const { return mock_.get(); }

  /// Returns its name.
  std::string make_topic(const std::string& name, int partitions) const;

  /// Runs kcat on a topic, and returns what it prints.
  std::string kcat(const std::string& topic, std::vector<std::string> flags,
                   const std::string& input = {}) const;

  /// The sum over the first `partitions`.
  std::int64_t group_offsets(const std::string& group, const std::string& topic,
                             int partitions) const;

private:
  rdkafka::owned<rd_kafka_t, rd_kafka_destroy> client_;
  rdkafka::owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> mock_;
  std::string brokers_;
};

} // namespace weir::test
