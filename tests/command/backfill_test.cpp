#include <weir/tests/command/command_fixture.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <random>

namespace weir {
namespace {

/// A job over the followed file `a.csv`, whose rows come out of order, and some of them late.
struct growing_job : command_fixture {
  struct event {
    unsigned key = 0;
    int time = 0;
  };

  static constexpr int max_delay = 3;

  growing_job() { folder.write("a.csv", "k,t\n"); }

  void add_rows(int count) {
    std::string text;
    for (; count > 0; --count) {
      const event next{static_cast<unsigned>(random() % 5), ++now - static_cast<int>(random() % 6)};
      text += fmt::format("{},{}\n", next.key, next.time);
      if (next.time >= newest - max_delay) punctual.push_back(next);
      newest = std::max(newest, next.time);
    }
    folder.append("a.csv", text);
  }

  /// The counts by key of the windows that the watermark has closed.
  [[nodiscard]] row_lines closed_windows(int size) const {
    std::map<std::pair<unsigned, int>, int> counts;
    for (const event& each : punctual) ++counts[{each.key, each.time / size * size}];
    row_lines rows;
    for (const auto& [window, count] : counts) {
      const int end = window.second + size;
      if (end <= newest - max_delay)
        rows.insert(fmt::format("{},{},{},{}", window.first, window.second, end, count));
    }
    return rows;
  }

  [[nodiscard]] std::map<unsigned, int> rows_by_key() const {
    std::map<unsigned, int> counts;
    for (const event& each : punctual) ++counts[each.key];
    return counts;
  }

  static std::string window(const std::string& name, int size, const std::string& from = "a",
                            const std::string& total = "count") {
    return fmt::format(
        "op.{0} = {{ type = 'window', from = '{2}', by = 'k', size = '{1}s', "
        "aggregates = {{ n = '{3}' }} }}\nsink.{0} = {{ from = '{0}', path = '{0}' }}\n",
        name, size, from, total);
  }

  static std::string view(const std::string& name, const std::string& query) {
    return fmt::format("CREATE MATERIALIZED VIEW {0} WITH (path = '{0}', format = 'csv') AS {1};\n",
                       name, query);
  }

  void write_operators(const std::string& text) {
    folder.write(job = "job.toml", "source.a = { path = 'a.csv', time = 't', time_unit = 's', "
                                   "max_delay = '3s', follow = true }\n" +
                                       text);
  }

  void write_views(const std::string& text, bool follow = true) {
    folder.write(
        job = "job.sql",
        fmt::format("SET checkpoint.every = '1h';\n"
                    "CREATE TABLE a (k int, t timestamptz) WITH (path = 'a.csv', time = 't', "
                    "time_unit = 's', max_delay = '3s', follow = {});\n{}",
                    follow, text));
  }

  /// Each run has another parallelism than the last.
  std::vector<std::string> run_words(std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {"run", job, "--once", "--parallelism", std::to_string(1 + ++runs % 3)});
    return flags;
  }

  void catch_up(std::vector<std::string> flags = {}) {
    const result ended = run(run_words(std::move(flags)));
    BOOST_TEST_REQUIRE(ended.status == 0, ended.errors);
  }

  std::string refusal(std::vector<std::string> flags = {}) {
    const result ended = run(run_words(std::move(flags)));
    BOOST_TEST(ended.status == 2, ended.errors);
    return ended.errors;
  }

  /// The rows that a view's changes add up to.
  [[nodiscard]] row_lines net(const std::string& name) const {
    row_lines rows;
    // `+` sorts before `-`.
    for (const std::string& change : committed(name)) {
      if (change.starts_with('+')) {
        rows.insert(change.substr(2));
      } else {
        BOOST_TEST_REQUIRE(!rows.extract(change.substr(2)).empty(), change << " was never added");
      }
    }
    return rows;
  }

  std::mt19937 random{7};
  std::vector<event> punctual;
  std::string job;
  int now = 1000;
  int newest = 0;
  int runs = 0;
};

constexpr auto each_row = boost::test_tools::per_element{};
const std::string counts_by_key = "SELECT k, count(*) AS n FROM a GROUP BY k";

} // namespace

BOOST_FIXTURE_TEST_SUITE(backfill, growing_job)

BOOST_AUTO_TEST_CASE(windows_that_are_open_across_a_change_come_out_whole) {
  add_rows(333);
  write_operators(window("old", 10));
  catch_up();

  // These rows are in the file while the backfill runs, and not part of it.
  add_rows(120);
  write_operators(window("young", 50) + window("old", 10) + window("upon", 100, "old", "sum(n)"));
  BOOST_TEST(mentions(run({"check", job}).output, "young  from the start"));
  catch_up();
  add_rows(200);
  catch_up();
  BOOST_TEST(committed("old") == closed_windows(10), each_row);
  BOOST_TEST(committed("young") == closed_windows(50), each_row);
  BOOST_TEST(committed("upon") == closed_windows(100), each_row);
}

BOOST_AUTO_TEST_CASE(a_rebuild_replaces_the_output_of_an_operator_and_of_those_behind_it) {
  const std::string rest = window("same", 10) + window("upon", 100, "w", "sum(n)");
  add_rows(333);
  write_operators(rest + window("w", 20));
  catch_up();
  const row_lines before = committed("w");

  add_rows(100);
  write_operators(rest + window("w", 25));
  BOOST_TEST(mentions(refusal(), "--rebuild w"));
  BOOST_TEST(mentions(refusal({"--rebuild", "sane"}), "'same'"));
  BOOST_TEST(run({"check", job, "--rebuild", "w"}).status == 0);
  BOOST_TEST(committed("w") == before, each_row);

  catch_up({"--rebuild", "w"});
  BOOST_TEST(committed("w") == closed_windows(25), each_row);
  BOOST_TEST(committed("upon") == closed_windows(100), each_row);
  BOOST_TEST(committed("same") == closed_windows(10), each_row);
}

BOOST_AUTO_TEST_CASE(a_new_view_may_share_an_aggregate_that_outlives_its_first_view) {
  const std::string most = view("most", "SELECT max(n), sum(n) FROM (" + counts_by_key + ") c");
  add_rows(100);
  write_views(view("counts", counts_by_key));
  catch_up();
  add_rows(100);
  write_views(most + view("counts", "select k,count(*) n\nfrom a group by 1"));
  catch_up();
  row_lines counts;
  for (const auto& [key, count] : rows_by_key()) counts.insert(fmt::format("{},{}", key, count));
  BOOST_TEST(net("counts") == counts, each_row);

  add_rows(100);
  write_views(most);
  catch_up();
  int highest = 0;
  for (const auto& entry : rows_by_key()) highest = std::max(highest, entry.second);
  BOOST_TEST(net("most") == row_lines{fmt::format("{},{}", highest, punctual.size())}, each_row);
}

BOOST_AUTO_TEST_CASE(a_finished_job_takes_new_and_rebuilt_views) {
  add_rows(100);
  const std::string total = view("total", "SELECT count(*) FROM a");
  write_views(total + view("some_keys", "SELECT k FROM a WHERE k = 1"), false);
  catch_up();

  write_views(total + view("some_keys", "SELECT k FROM a WHERE k = 2") +
                  view("all_keys", "SELECT k FROM a"),
              false);
  BOOST_TEST(mentions(refusal(), "--rebuild some_keys"));
  catch_up({"--rebuild", "some_keys"});
  catch_up();
  BOOST_TEST(committed("some_keys").size() == static_cast<std::size_t>(rows_by_key()[2]));
  BOOST_TEST(committed("some_keys").count("1") == 0U);
  BOOST_TEST(committed("all_keys").size() == punctual.size());
  BOOST_TEST(committed("total") == row_lines{fmt::format("+,{}", punctual.size())}, each_row);
}

BOOST_AUTO_TEST_CASE(a_kill_in_the_middle_of_a_backfill_loses_and_repeats_nothing) {
  add_rows(30'000);
  write_operators(window("old", 1000));
  catch_up();
  write_operators(window("old", 1000) + window("young", 10));
  const auto process = start(run_words({}));
  wait_until([&] { return !process->errors().empty(); }, "the backfill");
  process->signal(SIGKILL);
  process->wait();
  BOOST_TEST(mentions(process->errors(), "computing 'young' from the start"));

  add_rows(100);
  catch_up();
  BOOST_TEST(committed("old") == closed_windows(1000), each_row);
  BOOST_TEST(committed("young") == closed_windows(10), each_row);
}

BOOST_AUTO_TEST_CASE(the_past_is_found_in_a_rotated_file_and_missed_once_that_is_gone) {
  add_rows(100);
  write_operators(window("old", 10));
  catch_up();
  std::filesystem::rename(folder / "a.csv", folder / "a.csv.1");
  folder.write("a.csv", "k,t\n");
  write_operators(window("old", 10) + window("young", 20));
  catch_up();
  BOOST_TEST(committed("young") == closed_windows(20), each_row);

  std::filesystem::remove(folder / "a.csv.1");
  write_operators(window("old", 10) + window("young", 20) + window("last", 30));
  BOOST_TEST(run({"check", job}).status == 2);
  BOOST_TEST(mentions(refusal(), "a.csv.1 is gone"));
  catch_up({"--reset-state", "last"});
  BOOST_TEST(committed("last").empty());
}

BOOST_AUTO_TEST_CASE(a_backfill_stops_in_the_middle_of_a_line_of_json) {
  std::string text = "[";
  add_rows(2000);
  for (const event& each : punctual)
    text +=
        fmt::format(R"({}{{"k": {}, "t": {}}})", text.size() > 1 ? ", " : "", each.key, each.time);
  folder.write("a.json", text + "]");
  const auto write = [&](const std::string& pace, const std::string& more) {
    folder.write(
        job = "job.toml",
        fmt::format("checkpoint.every = '20ms'\nsource.a = {{ path = 'a.json', time = 't', "
                    "time_unit = 's', max_delay = '3s'{} }}\n{}{}",
                    pace, window("out", 10), more));
  };
  write(", rate = 100", "");
  start_and_await_commit().reset();
  write("", window("young", 50));
  catch_up();
  newest = INT_MAX;
  BOOST_TEST(committed("out") == closed_windows(10), each_row);
  BOOST_TEST(committed("young") == closed_windows(50), each_row);
}

BOOST_AUTO_TEST_CASE(standard_input_cannot_be_read_again) {
  add_rows(50);
  const std::string source =
      "source.a = { path = '-', time = 't', time_unit = 's', max_delay = '3s' }\n";
  folder.write("job.toml", source + window("w", 10));
  BOOST_TEST(shell("cat a.csv | $WEIR run job.toml").status == 0);
  const row_lines before = committed("w");
  const result refused = shell("cat a.csv | $WEIR run job.toml --rebuild w");
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(mentions(refused.errors, "it can be read only once"));
  BOOST_TEST(committed("w") == before, each_row);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
