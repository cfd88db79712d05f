#include <weir/testing.hpp>
#include <weir/tests/simulation/sample_jobs.hpp>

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

BOOST_AUTO_TEST_SUITE_END()
