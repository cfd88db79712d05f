#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/graphs/sorted_lines.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

namespace weir::test {
namespace {

/// A job over followed files, which each run reads to their present end.
struct changing_job {
  static std::string source(const std::string& name, const std::string& more = "") {
    return fmt::format("source.{0} = {{ path = '{0}.csv', time = 't', time_unit = 's', "
                       "max_delay = '0s', follow = true{1} }}\n",
                       name, more);
  }

  static std::string op(const std::string& name, const std::string& keys) {
    return fmt::format("op.{} = {{ {} }}\n", name, keys);
  }

  static std::string sink(const std::string& name, const std::string& from,
                          const std::string& more = "") {
    return fmt::format("sink.{0} = {{ from = '{1}', path = 'out/{0}.csv'{2} }}\n", name, from,
                       more);
  }

  static std::string counts(const std::string& name, const std::string& size,
                            const std::string& from = "a") {
    return op(name, fmt::format("type = 'window', from = '{}', by = 'k', size = '{}', "
                                "aggregates = {{ n = 'count' }}",
                                from, size));
  }

  job_definition load(const std::string& toml, const std::vector<std::string>& reset) {
    job_definition job = load_job({toml, folder / "job.toml"}, real_file_system());
    job.options.once = true;
    job.options.parallelism = 1 + runs % 3;
    job.options.reset_state = reset;
    job.options.log = [](log_level, const std::string&) {};
    return job;
  }

  void run(const std::string& toml, const std::vector<std::string>& reset = {}) {
    ++runs;
    const job_definition job = load(toml, reset);
    execution{job.graph, job.options}.wait();
  }

  std::string verdicts(const std::string& toml, const std::vector<std::string>& reset = {}) {
    constexpr std::array words{"kept", "upgraded", "added", "reset", "refused", "backfilled"};
    const job_definition job = load(toml, reset);
    std::vector<std::string> found;
    for (const state_change& each : check_job(job.graph, job.options))
      found.push_back(each.name + " " + words.at(static_cast<std::size_t>(each.what)));
    std::ranges::sort(found);
    return fmt::format("{}", fmt::join(found, ", "));
  }

  [[nodiscard]] std::string written(const std::string& name) const {
    return fmt::format("{}", fmt::join(sorted_lines(folder.read("out/" + name + ".csv")), " "));
  }

  scratch_folder folder;
  std::size_t runs = 0;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(changed_jobs, changing_job)

BOOST_AUTO_TEST_CASE(check_gives_each_operator_its_own_verdict_and_a_refusal_alters_nothing) {
  folder.write("a.csv", "k,x,t\np,1,1\n");
  const auto dedup = [](const std::string& name) {
    return op(name, "type = 'dedup', from = 'a', on = 'k', within = '5s'");
  };
  const std::string narrow = source("a", ", columns = ['k']");
  const std::string before =
      narrow + counts("w", "10s") + dedup("d") + dedup("old") + sink("w", "w");
  run(before);

  const std::string after =
      source("a") + counts("w", "20s") + dedup("d") + dedup("young") + sink("w", "w");
  BOOST_TEST(verdicts(after) == "a kept, d upgraded, old refused, w refused, young backfilled");
  BOOST_TEST(verdicts(after, {"w", "old"}) ==
             "a kept, d upgraded, old reset, w reset, young backfilled");
  BOOST_CHECK_THROW(run(after), error);
  BOOST_CHECK_THROW(run(after, {"w", "olf"}), error);

  BOOST_TEST(verdicts(before) == "a kept, d kept, old kept, w kept");
  folder.append("a.csv", "p,1,2\np,1,30\n");
  run(before);
  BOOST_TEST(written("w") == "p,0,10,2");
}

BOOST_AUTO_TEST_CASE(a_reset_operator_forgets_its_rows_once_and_its_neighbour_does_not) {
  const std::string rest =
      source("a") + counts("same", "10s") + sink("same", "same") + sink("w", "w");
  folder.write("a.csv", "k,t\np,1\np,2\n");
  run(rest + counts("w", "10s"));
  folder.append("a.csv", "p,3\n");
  run(rest + counts("w", "20s"), {"w"});
  folder.append("a.csv", "p,4\np,30\n");
  run(rest + counts("w", "20s"));
  BOOST_TEST(written("w") == "p,0,20,2");
  BOOST_TEST(written("same") == "p,0,10,4");
}

BOOST_AUTO_TEST_CASE(resetting_a_table_join_resets_all_its_stages) {
  const std::string job = source("a", ", key = 'id'") + source("b", ", key = 'k'") +
                          op("j", "type = 'table_join', left = 'a', right = 'b', on = 'k'") +
                          sink("j", "j", ", columns = ['_op', 'id', 'name']");
  folder.write("a.csv", "id,k,t\n1,p,1\n");
  folder.write("b.csv", "k,name,t\np,old,1\n");
  run(job);
  BOOST_TEST(verdicts(job, {"j"}) == "a kept, b kept, j reset, j/left reset, j/right reset");
  folder.append("a.csv", "2,p,2\n");
  folder.append("b.csv", "p,new,2\n");
  run(job, {"j"});
  BOOST_TEST(written("j") == "+,1,old +,2,new");
}

BOOST_AUTO_TEST_CASE(a_filter_on_a_changelog_cannot_change_or_come_between_stored_stages) {
  const auto above = [](const std::string& name, const std::string& from, int least) {
    return op(name,
              fmt::format("type = 'filter', from = '{}', where = [['t', '>', {}]]", from, least));
  };
  const std::string table = source("a", ", key = 'id'");
  folder.write("a.csv", "id,t\n1,0\n2,2\n3,2\n3,2\n");
  run(table + above("f", "a", 1) + sink("o", "f"));
  BOOST_TEST(written("o") == "2,2,false 3,2,false 3,2,false");
  BOOST_TEST(verdicts(table + above("f", "a", 2) + sink("o", "f")) ==
             "a kept, f refused, o/live kept");
  BOOST_TEST(verdicts(table + above("f", "a", 1) + above("g", "f", 2) + sink("o", "g")) ==
             "a kept, f kept, g refused, o/live kept");
}

BOOST_AUTO_TEST_CASE(a_reset_source_is_read_again_and_what_its_operators_have_passed_is_late) {
  const std::string job =
      source("a") + counts("w", "10s") + sink("w", "w") + sink("late", "a.late");
  folder.write("a.csv", "k,t\np,1\np,12\n");
  run(job);
  folder.write("a.csv", "k,t\nq,2\nq,13\nq,30\n");
  run(job, {"a"});
  BOOST_TEST(written("w") == "p,0,10,1 p,10,20,1 q,10,20,1");
  BOOST_TEST(written("late") == "q,2");
}

BOOST_AUTO_TEST_CASE(a_new_filter_source_and_sink_apply_from_where_the_job_is) {
  folder.write("a.csv", "k,t\np,1\np,11\nq,12\n");
  run(source("a") + counts("w", "10s") + sink("w", "w"));

  folder.append("a.csv", "q,13\np,14\np,30\n");
  folder.write("b.csv", "k,t\np,5\np,15\np,30\n");
  const std::string grown =
      source("a") + source("b") + op("u", "type = 'union', from = ['a', 'b']") +
      op("f", "type = 'filter', from = 'u', where = [['k', '!=', 'q']]") + counts("w", "10s", "f") +
      sink("w", "w") + sink("copy", "a") + sink("late", "b.late");
  BOOST_TEST(verdicts(grown) == "a kept, b added, w kept");
  run(grown);
  BOOST_TEST(written("w") == "p,0,10,1 p,10,20,3 q,10,20,1");
  BOOST_TEST(written("copy") == "p,14 p,30 q,13");
  BOOST_TEST(written("late") == "p,5");
}

BOOST_AUTO_TEST_CASE(a_row_that_no_longer_passes_a_filter_leaves_the_table_that_a_join_reads) {
  folder.write("a.csv", "k,t\np,2\np,4\np,6\nq,20\n");
  folder.write("b.csv", "k,plan,t\np,gold,1\np,free,3\np,gold,5\nq,free,20\n");
  run(source("a") + source("b", ", key = 'k'") +
      op("f", "type = 'filter', from = 'b', where = [['plan', '==', 'gold']]") +
      op("g", "type = 'filter', from = 'f', where = [['t', '>', 0]]") +
      op("j", "type = 'temporal_join', left = 'a', right = 'g', on = 'k'") + sink("j", "j") +
      sink("g", "g"));
  BOOST_TEST(written("j") == "p,2,gold,1 p,6,gold,5");
  BOOST_TEST(written("g") == "p,free,3,true p,gold,1,false p,gold,5,false");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
