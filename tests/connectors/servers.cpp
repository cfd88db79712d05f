#include <weir/tests/connectors/servers.hpp>

#include <weir/runtime/connectors/postgres/postgres_connection.hpp>

#include <fmt/format.h>

#include <csignal>

namespace weir::test {
namespace {

constexpr int broker_patience = 30'000;

rd_kafka_t* plain_client(rd_kafka_type_t type, const rdkafka::properties& values) {
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  for (const auto& [name, value] : values)
    rd_kafka_conf_set(settings, name.c_str(), value.c_str(), nullptr, 0);
  rd_kafka_conf_set_log_cb(settings, nullptr);
  return rd_kafka_new(type, settings, nullptr, 0);
}

} // namespace

postgres_server::postgres_server() { start(); }

postgres_server::~postgres_server() {
  try {
    crash();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "PostgreSQL did not stop: {}\n", failure.what());
  }
}

void postgres_server::start() {
  // Tests end processes and not the machine, so nothing needs to reach the disk.
  process_.emplace(std::vector<std::string>{WEIR_POSTGRES_SERVER, folder_.path(),
                                            std::to_string(port_.number()), "-c", "fsync=off"},
                   child_options{.environment = {{"PGPASSWORD", password}}});
  const auto answers = [&] {
    if (!process_->running()) throw std::runtime_error{process_->errors()};
    return process_->errors().find("ready to accept ") != std::string::npos;
  };
  wait_until(answers, "PostgreSQL to start");
}

void postgres_server::crash() {
  process_->signal(SIGQUIT);
  process_->wait();
}

std::string postgres_server::url(const std::string& secret) const {
  return fmt::format("postgresql://weir:{}@{}/postgres", secret, port_.address());
}

std::string postgres_server::query(const std::string& sql) const {
  std::string text;
  for (const auto& row : postgres_connection{url()}.run(sql))
    text += fmt::format("{}\n", fmt::join(row, ","));
  return text;
}

kafka_cluster::kafka_cluster()
    : client_{plain_client(RD_KAFKA_PRODUCER, {})}, mock_{rd_kafka_mock_cluster_new(client_.get(),
                                                                                    1)},
      brokers_{rd_kafka_mock_cluster_bootstraps(mock())} {}

std::string kafka_cluster::make_topic(const std::string& name, int partitions) const {
  rd_kafka_mock_topic_create(mock(), name.c_str(), partitions, 1);
  return name;
}

std::string kafka_cluster::kcat(const std::string& topic, std::vector<std::string> flags,
                                const std::string& input) const {
  flags.insert(flags.begin(),
               {"kcat", "-q", "-b", brokers_, "-t", topic, "-X", "fetch.wait.max.ms=10"});
  child_process client{flags, {.input = input}};
  if (client.wait() != 0) throw std::runtime_error{"kcat failed: " + client.errors()};
  return client.output();
}

std::int64_t kafka_cluster::group_offsets(const std::string& group, const std::string& topic,
                                          int partitions) const {
  const rdkafka::owned<rd_kafka_t, rd_kafka_destroy> member{
      plain_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers_}, {"group.id", group}})};
  const rdkafka::owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list{
      rd_kafka_topic_partition_list_new(partitions)};
  rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, partitions - 1);
  rd_kafka_committed(member.get(), list.get(), broker_patience);
  std::int64_t sum = 0;
  for (int index = 0; index < partitions; ++index) sum += list->elems[index].offset;
  return sum;
}

} // namespace weir::test
