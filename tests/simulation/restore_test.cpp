#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/testing.hpp>
#include <weir/tests/simulation/sample_jobs.hpp>
#include <weir/tests/support/simulate.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(restores)

using namespace std::chrono_literals;

struct tick {
  std::int64_t id = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(tick, (), (id, at))

namespace {

/// Says of each record whether the watermark is where the last one left it, or further.
struct watermark_witness {
  weir::value_state<weir::timestamp> seen{"seen"};

  void on_record(const tick& /*each*/, weir::process_context<int, std::string>& context) const {
    const bool kept = context.watermark() >= seen.get(context).value_or(weir::start_of_time);
    seen.set(context, context.watermark());
    context.emit(kept ? "kept" : "went back");
  }
};

} // namespace

// A frame's rows come before its watermark, so the first rows after a restore meet the stored one.
BOOST_AUTO_TEST_CASE(an_operators_watermark_never_goes_back) {
  constexpr int count = 40;
  std::vector<tick> ticks;
  ticks.reserve(count);
  for (int id = 0; id < count; ++id) ticks.push_back({id, weir::timestamp{id * 1s}});
  weir::graph job{"witness"};
  job.source("ticks", weir::testing::records<tick>{ticks}, weir::event_time(&tick::at, 0s))
      .key_by([](const tick&) { return 0; })
      .process<std::string>("witness", watermark_witness{}, {.ordered = false})
      .sink("out", weir::testing::recorded{});

  weir::testing::simulator runs{job};
  BOOST_TEST(runs.fault_free().lines("out") == std::vector<std::string>(count, "kept"));
  const weir::testing::verdict verdict = runs.campaign(20);
  BOOST_TEST(verdict.passed, verdict.report);
}

// Each instance of the filter hears one of the source, so those of the empty partitions have seen
// the end of time. At another parallelism they get the busy partition.
BOOST_AUTO_TEST_CASE(a_partition_that_moves_meets_no_watermark_of_another) {
  namespace sim = weir::simulation;
  weir::memory_file_system files;
  files.put("/table.csv", "k,v,t\n");
  const std::string text = R"(
    source.table = { path = 'table.csv', key = 'k', time = 't', time_unit = 's', max_delay = '0s', columns = ['k', 'v', 't'] }
    op.some = { type = 'filter', from = 'table', where = [['v', '>=', 3]] }
    op.count = { type = 'aggregate', from = 'some', aggregates = { n = 'count' } }
    sink.out = { from = 'count', path = 'out' })";
  weir::plan job = weir::load_job({text, "/job.toml"}, files).graph;
  std::vector<sim::input_partition> partitions(3);
  for (int second = 0; second < 40; ++second) {
    const std::string cell = std::to_string(second);
    partitions[2].entries.emplace_back(
        sim::text_row(weir::timestamp{second * 1s}, {std::to_string(second % 7), cell, cell}));
  }
  std::get<weir::source_spec>(job.at(0).spec).connector = sim::memory_source(partitions);
  std::get<weir::sink_spec>(job.at(job.stages().size() - 1).spec).connector = sim::recorder();
  weir::test::check_seeds(sim::simulator{job}, 300);
}

BOOST_AUTO_TEST_SUITE_END()
