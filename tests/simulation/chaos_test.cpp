#include <weir/tests/simulation/sample_jobs.hpp>

#include <weir/testing.hpp>
#include <weir/tests/support/child_process.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

namespace weir::test {

struct chaos_folder {
  struct result {
    int status = 0;
    std::string output;
    std::string errors;
  };

  chaos_folder() {
    std::string rows = "id,user,at\n";
    for (int id = 0; id < 60; ++id) rows += fmt::format("{},u{},{}\n", id, id % 7, id);
    folder.write("rows.csv", rows);
    const std::string source = "path = 'rows.csv'\ntime = 'at'\ntime_unit = 's'\nmax_delay = '0s'";
    folder.write("job.toml", fmt::format(R"(
      [source.a]
      {0}
      [source.b]
      {0}
      follow = true
      rate = 1
      [op.pairs]
      type = "interval_join"
      left = "a"
      right = "b"
      on = "user"
      lower = "-10s"
      upper = "0s"
      [sink.report]
      from = "pairs"
      path = "out"
      [sink.screen]
      from = "pairs"
      path = "-")",
                                         source));
  }

  [[nodiscard]] result chaos(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {WEIR_COMMAND, "chaos", "job.toml"});
    child_process child{std::move(flags), {.folder = folder.path()}};
    return {child.wait(), child.output(), child.errors()};
  }

  scratch_folder folder;
};

BOOST_FIXTURE_TEST_SUITE(chaos_command, chaos_folder)

BOOST_AUTO_TEST_CASE(a_pass_counts_the_faults_and_leaves_no_trace) {
  const result done = chaos({"--seeds", "10", "--rows", "40"});
  BOOST_TEST(done.status == 0, done.errors);
  BOOST_TEST(done.output.starts_with("10 runs passed"), done.output);
  BOOST_TEST(mentions(done.errors, "b: the first 40 rows"));
  BOOST_TEST(mentions(done.output, "Not tested: sink 'screen', replaced by a recorder"));
  BOOST_TEST(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 2);
}

BOOST_AUTO_TEST_CASE(a_job_file_runs_on_simulated_workers) {
  const result done = chaos({"--cluster", "--seeds", "10", "--rows", "40"});
  BOOST_TEST(done.status == 0, done.output);
  BOOST_TEST(mentions(done.output, "partition"));
}

BOOST_AUTO_TEST_CASE(a_view_that_is_written_as_upserts_is_judged_by_its_final_table) {
  folder.write("job.toml", R"toml(
    source.a = { path = "rows.csv", time = "at", time_unit = "s", max_delay = "0s" }
    op.sums = { type = "aggregate", from = "a", by = "user", aggregates = { total = "sum(id)" } }
    op.best = { type = "top", from = "sums", highest = "total", limit = 2 }
    op.latest = { type = "table", from = "best", key = "user" }
    sink.out = { from = "latest", path = "out" })toml");
  const result done = chaos({"--seeds", "10"});
  BOOST_TEST(done.output.starts_with("10 runs passed"), done.output << done.errors);
}

BOOST_AUTO_TEST_CASE(a_trace_is_the_same_in_every_process) {
  const result first = chaos({"--seed", "7", "--trace-all", "--rows", "40"});
  BOOST_TEST(mentions(first.output, "file rename"));
  BOOST_TEST((first.output == chaos({"--seed", "7", "--trace-all", "--rows", "40"}).output));
  BOOST_TEST((first.output != chaos({"--seed", "8", "--trace-all", "--rows", "40"}).output));
}

BOOST_AUTO_TEST_CASE(bad_input_fails_before_any_seed_and_a_wrong_flag_is_refused) {
  BOOST_TEST(chaos({"--seeds", "0"}).status == 2);
  BOOST_TEST(mentions(chaos({"--unrepeatable", "reprot", "--rows", "9"}).errors, "'report'"));
  folder.append("rows.csv", "60,u1,never\n");
  const result done = chaos({"--rows", "61"});
  BOOST_TEST(done.status == 1);
  BOOST_TEST(mentions(done.output, "the run without faults failed"));
  BOOST_TEST(mentions(done.output, "rows.csv:62"));
}

BOOST_AUTO_TEST_CASE(a_program_has_the_command_too_and_its_callbacks_are_not_called) {
  const auto status_of = [](auto function) {
    graph job{"program"};
    job.table<int>("numbers", testing::records<int>{{1, 2, 3, 4, 5, 6, 7, 8, 9}})
        .map("changed", function)
        .sink("out", on_result([](int) { BOOST_FAIL("chaos has called the application"); }));
    const std::array words{"program", "chaos", "--seeds", "10"};
    return weir::main(job, words.size(), words.data());
  };
  BOOST_TEST(status_of([](int number) { return number * 2; }) == 0);
  BOOST_TEST(status_of([sum = 0](int number) mutable { return sum += number; }) == 1);
}

/// A queue without end, from which an ack would delete a message.
struct live_queue {
  int read = 0;

  void next(spout_context<int>& out) { out.emit(read++); }
  static void ack(std::uint64_t /*id*/) { BOOST_FAIL("chaos has acked a real message"); }
  [[nodiscard]] int save() const { return read; }
  void restore(int saved) { read = saved; }
};

BOOST_AUTO_TEST_CASE(a_topology_runs_on_a_copy_of_its_spouts_tuples) {
  const auto status_of = [](guarantee promised) {
    std::set<int> seen;
    const auto add_up = [&seen, sum = 0](int number, bolt_context<int>& out) mutable {
      seen.insert(number);
      out.emit(sum += number);
    };
    topology job{"program", promised, {.max_pending = 8}};
    job.bolt<int>("sum", add_up, job.spout<int>("queue", live_queue{}).global())
        .records()
        .sink("out", testing::recorded{});
    const std::array words{"program", "chaos", "--seeds", "20", "--rows", "30"};
    const int status = weir::main(job, words.size(), words.data());
    BOOST_TEST(seen.size() == 30U);
    return status;
  };
  // The sum is outside the state, which only a job that promises exact rows is held to.
  BOOST_TEST(status_of(guarantee::at_least_once) == 0);
  BOOST_TEST(status_of(guarantee::exactly_once) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
