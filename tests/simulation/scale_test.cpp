// What crosses the network in a large cluster. WEIR_WORKERS sets its size, and prints the counts.

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/tests/simulation/sample_jobs.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <cstdlib>

BOOST_AUTO_TEST_SUITE(cluster_at_scale)

using namespace weir::simulation;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t clicks_per_worker = 4000;
constexpr std::size_t clicks_per_sale = 4;

/// Each worker has a partition with every `step`th click.
weir::stream_id add_events(weir::plan& job, const std::string& name, std::size_t workers,
                           std::size_t step) {
  std::vector<input_partition> partitions(workers);
  for (std::size_t number = 0; number < workers * clicks_per_worker / step; ++number) {
    const std::size_t click = number * step;
    partitions[number % workers].entries.emplace_back(
        text_row(weir::timestamp{1ms * static_cast<int>(click / workers)},
                 {std::to_string(click), fmt::format("{}-{:060}", name, number)}));
  }
  return add_source(
      job, {.name = name, .columns = {{"key"}, {name}}},
      {.connector = memory_source(std::move(partitions), true), .time = {.max_delay = 1s}});
}

/// A join that keeps all its rows, between sources and a sink that are like Kafka's.
subject attribution(std::size_t workers) {
  subject made;
  const weir::stream_id joined =
      add_interval_join(made.job, "join",
                        {.left = add_events(made.job, "sales", workers, clicks_per_sale),
                         .right = add_events(made.job, "clicks", workers, 1),
                         .left_on = {"key"},
                         .right_on = {"key"}},
                        -1h, 1h);
  const auto topic = std::make_shared<recording>();
  add_sink(made.job, "touches", joined, {.connector = recorder(topic, false)});
  made.destinations["touches"] = [topic](weir::memory_file_system&) { return topic->published; };
  made.until = [workers](const outputs& published) {
    return published.at("touches").size() == workers * clicks_per_worker / clicks_per_sale;
  };
  return made;
}

struct tally {
  std::size_t count = 0;
  std::size_t bytes = 0;
};

struct traffic {
  /// By whether it passes the coordinator, and by kind.
  std::map<std::pair<bool, std::string_view>, tally> kinds;
  run_result result;

  [[nodiscard]] double coordinators_share() const {
    std::array<double, 2> bytes{};
    for (const auto& [kind, sum] : kinds) bytes.at(kind.first) += static_cast<double>(sum.bytes);
    return bytes[1] / (bytes[0] + bytes[1]);
  }
};

traffic traffic_of(std::size_t workers, bool with_bucket) {
  traffic seen;
  simulation_options options{.cluster = true, .standbys = with_bucket, .patience = 1h};
  options.workers = workers;
  options.meter = [&seen](const transfer& each) {
    tally& sum = seen.kinds[{each.passes_coordinator, each.kind}];
    ++sum.count;
    sum.bytes += each.bytes;
  };
  // All processes take turns on one thread, so virtual time grows with the number of channels.
  options.adjust = [workers](conditions& picked) {
    picked = {.limits = {.batch_rows = 1024,
                         .lead_rows = 1024,
                         .silence_limit = 30s,
                         .join_patience = 1h},
              .parallelism = workers,
              .checkpoint_every = 1ms * static_cast<int>(workers * workers) / 2,
              .checkpoint_timeout = 1h};
  };
  seen.result = simulator{[workers] { return attribution(workers); }, options}.run({}, 0);
  BOOST_TEST_REQUIRE(seen.result.problem == "");
  BOOST_TEST(seen.result.status.recoveries == 0U);
  BOOST_TEST(seen.result.published.at("touches").size() ==
             workers * clicks_per_worker / clicks_per_sale);
  return seen;
}

} // namespace

BOOST_AUTO_TEST_CASE(with_a_bucket_neither_rows_nor_blocks_pass_the_coordinator) {
  const char* asked = secure_getenv("WEIR_WORKERS");
  const std::size_t workers = asked == nullptr ? 6 : std::stoul(asked);
  const traffic seen = traffic_of(workers, true);
  BOOST_TEST(seen.coordinators_share() < 0.05);
  if (asked == nullptr) {
    BOOST_TEST(traffic_of(workers, false).coordinators_share() > 0.3);
    return;
  }
  fmt::print("{} workers, {} checkpoints: {:.2f}% of the bytes pass the coordinator\n", workers,
             seen.result.status.checkpoints.completed, 100 * seen.coordinators_share());
  for (const auto& [kind, sum] : seen.kinds) {
    fmt::print("{:12} {:22} {:9} times {:12} bytes\n", kind.first ? "coordinator" : "elsewhere",
               kind.second, sum.count, sum.bytes);
  }
}

BOOST_AUTO_TEST_SUITE_END()
