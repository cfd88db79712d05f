#include <weir/tests/command/command_fixture.hpp>

namespace weir {

/// Hourly sums over followed files, taken with `--once`.
struct hourly_job : command_fixture {
  void define(const std::string& source_keys) const {
    folder.write("job.toml",
                 "source.s = { path = '*.csv', time = 'at', follow = true, " + source_keys +
                     " }\n" +
                     "op.w = { type = 'window', from = 's', size = '1h', aggregates = { total = "
                     "'sum(n)' } }\nsink.out = { from = 'w', path = 'out', format = 'csv', "
                     "columns = ['total'] }\n");
  }

  [[nodiscard]] result once(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", "job.toml", "--once"});
    return run(std::move(flags));
  }

  /// What `text` has between `before` and the next of `ends`.
  static std::string advised(const std::string& text, const std::string& before, const char* ends) {
    BOOST_REQUIRE(mentions(text, before));
    const std::size_t start = text.find(before) + before.size();
    return text.substr(start, text.find_first_of(ends, start) - start);
  }
};

BOOST_FIXTURE_TEST_SUITE(event_times, hourly_job)

BOOST_AUTO_TEST_CASE(a_stray_at_the_end_of_one_run_costs_no_row_of_the_next) {
  define("max_delay = '1m'");
  folder.write("a.csv", "at,n\n2024-03-01T10:00Z,1\n2204-03-01T10:00Z,100\n");
  BOOST_TEST(once().status == 0);
  BOOST_TEST(committed().empty());
  folder.append("a.csv", "2024-03-01T10:30Z,2\n2024-03-01T12:00Z,4\n");
  BOOST_TEST(mentions(once().errors, "a.csv:3: its time 2204"));
  BOOST_TEST((committed() == row_lines{"3"}));
}

BOOST_AUTO_TEST_CASE(a_wrong_watermark_is_repaired_as_the_message_says) {
  define("max_delay = '1m'");
  folder.write("a.csv",
               "at,n\n2014-03-01T10:00Z,1\n2024-03-01T10:00Z,100\n2024-03-01T10:01Z,100\n");
  BOOST_TEST(once().status == 0);
  BOOST_TEST((committed() == row_lines{"1"}));
  folder.append("a.csv", "2014-03-01T11:30Z,2\n2014-03-01T11:40Z,4\n2014-03-01T13:00Z,8\n");
  const result failed = once();
  BOOST_TEST(failed.status == 1);
  BOOST_TEST(mentions(failed.errors, "a.csv:3"));
  BOOST_TEST(once({"--rewind-watermark", "t=2014-03-01"}).status == 2);
  BOOST_TEST(
      once({"--rewind-watermark", advised(failed.errors, "--rewind-watermark ", ";")}).status == 0);
  BOOST_TEST((committed() == row_lines{"1", "6"}));
}

BOOST_AUTO_TEST_CASE(the_delay_suggested_after_a_backfill_keeps_its_rows) {
  const auto backfill = [&](const std::string& delay) {
    define("max_delay = '" + delay + "'");
    BOOST_TEST(shell("rm -f 1.csv").status == 0);
    folder.write("5.csv", "at,n\n2024-03-05T10:00Z,1\n2024-03-05T09:50Z,1\n");
    BOOST_TEST(once({"--fresh"}).status == 0);
    folder.write("1.csv", "at,n\n2024-03-01T10:00Z,1\n");
    return once().errors;
  };
  BOOST_TEST(mentions(backfill(advised(backfill("1m"), "max_delay = \"", "\"")), "read: 0 late"));
}

BOOST_AUTO_TEST_CASE(an_old_file_that_holds_results_back_is_named_with_the_remedy) {
  define("max_delay = '1m'");
  folder.write("1.csv", "at,n\n2024-03-01T10:00Z,1\n");
  BOOST_TEST(!mentions(once().errors, "idle_after"));
  folder.write("2.csv", "at,n\n2024-03-02T10:00Z,2\n");
  const std::string said = once().errors;
  BOOST_TEST(mentions(said, "1.csv"));
  BOOST_TEST(mentions(said, "idle_after"));
  BOOST_TEST(committed().empty());

  define("max_delay = '1m', idle_after = '1ms'");
  for (const char* day : {"3", "4"}) {
    folder.write(std::string{day} + ".csv", std::string{"at,n\n2024-03-0"} + day + "T10:00Z,4\n");
    BOOST_TEST(mentions(once().errors, "read: 0 late"));
  }
  BOOST_TEST(committed().count("1") + committed().count("2") == 2U);
}

BOOST_AUTO_TEST_CASE(job_files_have_weeks_months_and_offsets) {
  folder.write("a.csv", "k,at\nx,2024-03-31T22:30Z\n");
  const auto bounds = [&](const std::string& keys) {
    folder.write("job.toml", "source.s = { path = 'a.csv', time = 'at' }\nop.w = { " + keys +
                                 " }\nsink.out = { from = 'w', path = 'out', format = 'csv', "
                                 "columns = ['window_start', 'window_end'] }\n");
    const result ran = run({"run", "job.toml", "--fresh"});
    BOOST_REQUIRE_MESSAGE(ran.status == 0 && committed().size() == 1, ran.errors);
    return *committed().begin();
  };
  for (const std::string type : {"type = 'window', from = 's', aggregates = { n = 'count' }, ",
                                 "type = 'window_join', left = 's', right = 's', on = 'k', "}) {
    BOOST_TEST(bounds(type + "size = '1w'") == "2024-03-25T00:00:00Z,2024-04-01T00:00:00Z");
    BOOST_TEST(bounds(type + "size = '1mo', timezone = 'Europe/Berlin'") ==
               "2024-03-31T22:00:00Z,2024-04-30T22:00:00Z");
    BOOST_TEST(bounds(type + "size = '1d', offset = '-2h'") ==
               "2024-03-31T22:00:00Z,2024-04-01T22:00:00Z");
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
