// Spouts and bolts, and the command `chaos` of a user's program.

#include <weir/tests/diagnosis/connectors.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

namespace shop {
BOOST_AUTO_TEST_SUITE(topologies)

struct order_spout {
  int skipped_on_restore = 0;
  int read = 0;

  bool next(weir::spout_context<order>& out) {
    if (read >= 24) return false;
    out.emit(order_at(read++));
    return true;
  }

  [[nodiscard]] int save() const { return read; }
  void restore(int saved) { read = saved > 0 ? saved + skipped_on_restore : 0; }
};

struct counting_bolt {
  bool uses_state = false;
  std::map<std::string, int> counts = {};
  weir::value_state<int> count{"count"};

  void execute(const order& o, weir::bolt_context<std::string>& out) {
    count.set(out, count.get(out).value_or(0) + 1);
    out.emit(o.user + " " + std::to_string(uses_state ? count.get(out).value() : ++counts[o.user]));
  }
};

weir::topology counted(int skipped_on_restore, bool uses_state,
                       weir::guarantee promised = weir::guarantee::exactly_once) {
  weir::topology job{"shop", promised};
  const auto pass_on = [](const order& o, weir::bolt_context<order>& out) { out.emit(o); };
  const auto orders = job.spout<order>("orders", order_spout{skipped_on_restore});
  const auto checked = job.bolt<order>("check", pass_on, orders.shuffle());
  job.bolt<std::string>("count", counting_bolt{uses_state}, checked.fields(&order::user))
      .records()
      .sink("out", testing::recorded{});
  return job;
}

BOOST_AUTO_TEST_CASE(a_bolt_that_counts_in_a_member) {
  expect_blame(campaign_of(counted(0, false)), cause::state_outside_checkpoint, "count",
               {"key: user = ", " 1 (2 times)", "2 of the 24 input rows"});
  expect_pass(campaign_of(counted(0, true)));
}

BOOST_AUTO_TEST_CASE(a_spout_that_skips_a_tuple) {
  expect_blame(campaign_of(counted(1, true)), cause::source_does_not_resume, "orders",
               {"read on: 2,cy", "opened again: 3,ann"});
}

BOOST_AUTO_TEST_CASE(a_spout_that_skips_a_tuple_at_least_once) {
  const auto judged = [](int skipped_on_restore) {
    const auto make = [=] {
      const auto nothing_is_missing = [](const testing::output& out, bool ended) {
        return ended && out.lines("out").size() < 24 ? "tuples are missing" : "";
      };
      return testing::scenario{
          .job = counted(skipped_on_restore, false, weir::guarantee::at_least_once),
          .invariant = nothing_is_missing};
    };
    return campaign_of(make, {.unrepeatable = {"out"}});
  };
  expect_blame(judged(1), cause::source_does_not_resume, "orders", {"tuples are missing"});
  expect_pass(judged(0));
}

BOOST_AUTO_TEST_CASE(a_bolt_of_which_every_instance_answers) {
  weir::topology job{"shop", weir::guarantee::exactly_once};
  const auto echo = [](const order& o, weir::bolt_context<std::int64_t>& out) { out.emit(o.id); };
  job.bolt<std::int64_t>("echo", echo, job.spout<order>("orders", order_spout{}).all())
      .records()
      .sink("out", testing::recorded{});
  expect_blame(campaign_of(job), cause::parallelism, "echo", {"2 instances: 0 (2 times)"});
}

BOOST_AUTO_TEST_CASE(a_window_over_the_times_that_a_spout_takes_from_the_clock) {
  weir::topology job{"shop", weir::guarantee::exactly_once};
  job.spout<order>("orders", order_spout{})
      .records()
      .key_by(&order::user)
      .window("recent", weir::tumbling(2ms), weir::count_rows())
      .map("counts", [](const auto& each) { return each.value; })
      .sink("out", testing::recorded{});
  expect_blame(campaign_of(job), cause::impure_code, "recent", {"no event time of their own"});
}

/// Runs the command in this process, and checks its status and what it prints.
void expect_of_chaos(const weir::graph& job, int status, const std::vector<std::string>& phrases) {
  const weir::scratch_folder folder;
  std::fflush(stdout);
  const int terminal = dup(STDOUT_FILENO);
  const int file = creat((folder / "printed").c_str(), 0600);
  dup2(file, STDOUT_FILENO);
  const std::array words{"shop", "chaos", "--seeds", "40"};
  const int ended_with = weir::main(job, words.size(), words.data());
  std::fflush(stdout);
  dup2(terminal, STDOUT_FILENO);
  close(terminal);
  close(file);
  BOOST_TEST(ended_with == status);
  std::ifstream printed{folder / "printed"};
  expect_phrases({std::istreambuf_iterator<char>{printed}, {}}, phrases);
}

BOOST_AUTO_TEST_CASE(chaos_names_a_bolt) {
  expect_of_chaos(counted(0, false), 1,
                  {"Cause: state outside the checkpoint, in 'count'", "2 of the 24 input rows",
                   "Replay it with: shop chaos --seed"});
  expect_of_chaos(counted(0, true), 0, {"40 runs passed"});
}

BOOST_AUTO_TEST_CASE(chaos_tries_how_a_users_source_resumes_or_says_that_it_has_not) {
  expect_of_chaos(counted(1, true), 1, {"does not resume where it stopped, in 'orders'"});
  expect_of_chaos(log_to_database(source_bug::forgets_offset, sink_bug::none), 1,
                  {"does not resume where it stopped, in 'log'"});
  expect_of_chaos(counted(1, true, weir::guarantee::at_least_once), 0,
                  {"Not tested: how source 'orders' resumes", "Not compared: the rows of sink"});
}

BOOST_AUTO_TEST_CASE(chaos_runs_a_testable_sink) {
  expect_of_chaos(log_to_database(source_bug::none, sink_bug::appends_on_recovery), 1,
                  {"Cause: a sink that is not idempotent, in 'db'"});
  expect_of_chaos(log_to_database(source_bug::none, sink_bug::none), 0, {"40 runs passed"});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace shop
