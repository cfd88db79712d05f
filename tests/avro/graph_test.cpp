// A C++ graph writes Avro and another reads it, on librdkafka's mock cluster.

#include <weir/kafka.hpp>
#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>
#include <weir/tests/support/scratch_folder.hpp>
#include <weir/weir.hpp>

#include <boost/test/unit_test.hpp>
#include <httplib.h>
#include <librdkafka/rdkafka_mock.h>

#include <future>

namespace weir::test {

struct parcel {
  int id = 0;
  std::optional<std::string> to;
  double weight = 0;
  bool urgent = false;
  timestamp at;

  bool operator==(const parcel&) const = default;
};
BOOST_DESCRIBE_STRUCT(parcel, (), (id, to, weight, urgent, at))

namespace {

/// Holds the one schema that is registered, under the id 1.
class tiny_registry {
public:
  tiny_registry() {
    const auto handle = [this](const httplib::Request& request, httplib::Response& response) {
      const std::lock_guard lock{mutex_};
      if (request.method == "POST" && request.path.ends_with("-value/versions")) {
        schema_ = request.body;
        response.body = R"({"id":1})";
      } else if (request.path == "/schemas/ids/1") {
        response.body = schema_;
      } else {
        response.status = 404;
        response.body = R"({"error_code":40401})";
      }
    };
    server_.Get(".*", handle).Post(".*", handle);
    port_ = server_.bind_to_any_port("127.0.0.1");
    serving_ = std::async(std::launch::async, [this] { server_.listen_after_bind(); });
    httplib::Client{url()}.Get("/");
  }

  ~tiny_registry() { server_.stop(); }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

private:
  std::mutex mutex_;
  std::string schema_;
  httplib::Server server_;
  int port_ = 0;
  std::future<void> serving_;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_struct_goes_through_a_topic_as_avro) {
  const rdkafka::owned<rd_kafka_t, rd_kafka_destroy> host{
      rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0)};
  const rdkafka::owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.get(), 1)};
  rd_kafka_mock_topic_create(cluster.get(), "parcels", 1, 1);
  setenv("no_proxy", "*", 1);
  tiny_registry registry;
  const kafka topic{{.brokers = rd_kafka_mock_cluster_bootstraps(cluster.get()),
                     .topic = "parcels",
                     .until_end = true,
                     .format = kafka_format::avro,
                     .registry = {.url = registry.url()}}};
  const std::vector<parcel> parcels{{-1, "Oslo", 0.1, true, from_nanos(1'700'000'000'000'001'000)},
                                    {2, {}, 1e100, false, from_nanos(1'700'000'001'000'000'000)}};
  const scratch_folder folder;

  graph writing{"writing"};
  input<parcel> feed;
  writing.source("given", feed, event_time(&parcel::at, duration::zero())).sink("topic", topic);
  running_job writer{writing, {.state_dir = folder / "writing", .parallelism = 1}};
  auto given = feed.partition();
  for (const parcel& each : parcels) given.push(each);
  given.close();
  writer.wait();

  graph reading{"reading"};
  std::vector<parcel> found;
  reading.source("topic", topic, event_time(&parcel::at))
      .sink("found", on_result{[&](const parcel& each) { found.push_back(each); }});
  running_job{reading, {.state_dir = folder / "reading", .parallelism = 1}}.wait();
  BOOST_TEST((found == parcels));
}

} // namespace weir::test
