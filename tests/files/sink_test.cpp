#include <weir/runtime/connectors/files/file_sink.hpp>
#include <weir/tests/files/reading.hpp>

#include <boost/test/unit_test.hpp>

#include <numeric>
#include <random>
#include <sstream>

BOOST_AUTO_TEST_SUITE(sinks)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;
using boost::test_tools::per_element;

namespace {

/// Drives a sink as the runtime does. Its rows are the numbers from 0.
struct sink_driver {
  explicit sink_driver(const std::string& path, const file_options& options = {})
      : connector{make_file_sink(path, options)} {}

  void start(std::size_t instances = 1) {
    connector->verify(context, durable);
    ++context.attempt;
    next_row = durable.first_row + durable.rows;
    pending = {.first_row = next_row};
    committer = connector->open_committer(context);
    committer->recover(durable);
    writers.clear();
    for (context.instance = 0; context.instance < instances; ++context.instance) {
      writers.push_back(connector->open_writer(context));
    }
    context.instance = 0;
  }

  void write(std::size_t rows) {
    for (; rows > 0; --rows, ++next_row) {
      batch_builder row;
      row.row().text(std::to_string(next_row));
      row.finish_row(start_of_time);
      writers[next_row % writers.size()]->write(row.take().records);
    }
  }

  void checkpoint(bool last = false) {
    pending.id = ++last_id;
    for (const auto& writer : writers) {
      std::string prepared = writer->prepare(pending.id, last);
      if (!prepared.empty()) pending.prepared.push_back(std::move(prepared));
    }
    pending.rows = next_row - pending.first_row;
    durable = std::exchange(pending, {.first_row = next_row});
    committer->commit(durable);
  }

  void remove_hidden_files() {
    for (const std::string& name : files.list("out")) {
      if (name.starts_with('.')) files.remove("out/" + name);
    }
  }

  [[nodiscard]] std::map<std::string, std::string> visible() {
    std::map<std::string, std::string> contents;
    for (const std::string& name : files.list("out")) {
      if (!name.starts_with('.')) contents[name] = files.content("out/" + name);
    }
    return contents;
  }

  /// The numbers on the whole lines of the visible files, sorted.
  [[nodiscard]] std::vector<std::uint64_t> numbers() {
    std::vector<std::uint64_t> found;
    for (const auto& [name, content] : visible()) {
      std::istringstream text{content.substr(0, content.rfind('\n') + 1)};
      std::string line;
      if (std::getline(text, line)) BOOST_REQUIRE_EQUAL(line, "n");
      while (std::getline(text, line)) found.push_back(std::stoull(line));
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  memory_file_system files;
  duration uptime{0};
  connector_context context{
      .name = "report", .columns = {{"n"}}, .job_id = "job", .files = &files, .uptime = [this] {
        return uptime;
      }};
  std::shared_ptr<const sink_connector> connector;
  std::unique_ptr<sink_committer> committer;
  std::vector<std::unique_ptr<sink_writer>> writers;
  sink_transaction durable;
  sink_transaction pending;
  std::uint64_t next_row = 0;
  std::uint64_t last_id = 0;
};

struct power_cut {};

/// Runs to 60 rows through power cuts at random file operations, recoveries included.
void run_with_power_cuts(sink_driver& sink, unsigned seed) {
  std::mt19937 random{seed};
  sink.files.before_change([&](std::string_view, const std::filesystem::path&) {
    if (random() % 16 == 0) throw power_cut{};
  });
  const bool single = sink.connector->max_instances() == 1;
  std::map<std::string, std::string> parts;
  for (bool finished = false; !finished;) {
    try {
      sink.start(single ? 1 : random() % 3 + 1);
      while (sink.next_row < 60) {
        sink.write(random() % 5);
        sink.uptime += 1s;
        sink.checkpoint();
      }
      sink.checkpoint(true);
      finished = true;
    } catch (const power_cut&) {
    }
    for (const auto& [name, content] : single ? decltype(parts){} : sink.visible()) {
      BOOST_REQUIRE(parts.contains(name) || parts.empty() || name > parts.rbegin()->first);
      BOOST_REQUIRE(parts.emplace(name, content).first->second == content);
    }
    sink.files.crash(random());
    const std::vector<std::uint64_t> shown = sink.numbers();
    BOOST_REQUIRE(std::adjacent_find(shown.begin(), shown.end()) == shown.end());
    BOOST_REQUIRE(shown.empty() || shown.back() < sink.durable.first_row + sink.durable.rows);
  }
  BOOST_TEST(sink.numbers().size() == sink.next_row);
  BOOST_TEST((single || sink.visible() == parts));
  sink.files.before_change(nullptr);
  sink.start();
  sink.checkpoint(true);
  BOOST_TEST(sink.files.list("out").size() == sink.visible().size());
}

} // namespace

BOOST_AUTO_TEST_CASE(each_row_is_published_once_whenever_the_power_fails) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    sink_driver parts{"out"};
    sink_driver rolled{"out", {.roll = 3s}};
    sink_driver single{"out/all.csv"};
    for (sink_driver* sink : {&parts, &rolled, &single}) run_with_power_cuts(*sink, seed);
  }
}

BOOST_AUTO_TEST_CASE(a_crash_can_lose_all_that_was_not_synced_and_nothing_else) {
  std::set<std::string> outcomes;
  for (unsigned seed = 0; seed < 200; ++seed) {
    memory_file_system files;
    files.put("old", "a");
    files.open("old", open_mode::write)->write(1, "bc");
    files.rename("old", "new");
    files.crash(seed);
    const std::string name = files.list("").back();
    outcomes.insert(name + '=' + files.content(name));
  }
  BOOST_TEST(outcomes == (texts{"new=a", "new=ab", "new=abc", "old=a", "old=ab", "old=abc"}),
             per_element());
}

BOOST_AUTO_TEST_CASE(an_old_attempt_cannot_spoil_a_rolled_part) {
  sink_driver sink{"out", {.roll = 10min}};
  sink.start();
  for (int round = 0; round < 3; ++round) {
    sink.write(2);
    sink.checkpoint();
  }
  BOOST_TEST(sink.visible().empty());
  sink.write(5);
  const auto straggler = std::move(sink.writers[0]);

  sink.start();
  BOOST_TEST(fails(errc::incompatible_state, "taken over", [&] { straggler->prepare(4, false); }));
  BOOST_REQUIRE_EQUAL(sink.visible().size(), 1U);
  BOOST_TEST(sink.visible().begin()->second == "n\n0\n1\n2\n3\n4\n5\n");
}

BOOST_AUTO_TEST_CASE(output_that_the_state_does_not_account_for_is_refused) {
  for (const char* path : {"out", "out/all.csv"}) {
    sink_driver sink{path};
    sink.connector->verify(sink.context, {});
    BOOST_TEST(!sink.files.status("out"));
    sink.start();
    sink.write(1);
    sink.checkpoint();
    const sink_transaction older = sink.durable;
    sink.write(1);
    sink.checkpoint();
    for (const sink_transaction& restored : {older, sink_transaction{}}) {
      BOOST_TEST(fails(errc::incompatible_state, "does not account for",
                       [&] { sink.connector->verify(sink.context, restored); }));
    }

    sink.files.put("out/notes.txt", "mine");
    sink.connector->discard(sink.context);
    BOOST_TEST(sink.files.list("out") == texts{"notes.txt"}, per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_fresh_start_leaves_other_jobs_parts_alone) {
  sink_driver sink{"out"};
  sink.start();
  sink.write(1);
  sink.checkpoint();
  sink.files.put("out/part-0.csv", "n\n7\n");
  sink.context.job_id = "another";
  sink.connector->discard(sink.context);
  BOOST_TEST(sink.visible().size() == 2U);

  // Without a state, nothing shows whose they are.
  sink.context.job_id.clear();
  sink.connector->discard(sink.context);
  BOOST_TEST(sink.visible().size() == 2U);
  sink.context.job_id = "job";
  sink.connector->discard(sink.context);
  BOOST_TEST(sink.files.list("out") == texts{"part-0.csv"}, per_element());
}

BOOST_AUTO_TEST_CASE(a_single_file_is_known_by_its_content) {
  sink_driver sink{"out/all.csv"};
  sink.start();
  sink.write(2);
  sink.checkpoint();
  sink.start();
  sink.checkpoint();
  BOOST_TEST(sink.connector->accounts_for_output(sink.context, sink.durable));
  sink.files.put("out/all.csv", "n\n7\n8\n");
  BOOST_TEST(!sink.connector->accounts_for_output(sink.context, sink.durable));
  BOOST_TEST(fails(errc::incompatible_state, "does not account for", [&] { sink.start(); }));

  sink.files.put("out/all.csv", "n\n0\n1\n");
  sink.start();
  sink.write(1);
  sink.files.append("out/all.csv", "mine\n");
  BOOST_TEST(fails(errc::incompatible_state, "something else", [&] { sink.checkpoint(); }));
  BOOST_TEST(sink.files.content("out/all.csv") == "n\n0\n1\nmine\n");
}

BOOST_AUTO_TEST_CASE(a_reader_that_takes_parts_away_gets_each_row_once_whenever_the_job_is_killed) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937 random{seed};
    sink_driver sink{"out", {.roll = seed % 3 * 2s}};
    std::vector<std::uint64_t> taken;
    for (bool finished = false; !finished;) {
      sink.files.before_change([&](std::string_view, const std::filesystem::path&) {
        if (random() % 16 == 0) throw power_cut{};
      });
      try {
        sink.start(random() % 3 + 1);
        for (; sink.next_row < 40; sink.checkpoint()) {
          sink.write(random() % 5);
          sink.uptime += 1s;
        }
        // From the last commit on, it is the job's record that says what was published.
        sink.files.before_change(nullptr);
        sink.checkpoint(true);
        finished = true;
      } catch (const power_cut&) {
      }
      sink.files.before_change(nullptr);
      for (const std::uint64_t number : sink.numbers()) taken.push_back(number);
      for (const auto& part : sink.visible()) sink.files.remove("out/" + part.first);
    }
    std::sort(taken.begin(), taken.end());
    std::vector<std::uint64_t> all(sink.next_row);
    std::iota(all.begin(), all.end(), 0U);
    BOOST_TEST(taken == all, per_element());
  }
}

BOOST_AUTO_TEST_CASE(rows_whose_file_goes_before_their_checkpoint_are_written_again) {
  constexpr std::size_t enough_for_a_file = 50'000;
  for (const char* path : {"out", "out/all.csv"}) {
    sink_driver sink{path};
    sink.start();
    sink.write(enough_for_a_file);
    sink.remove_hidden_files();
    BOOST_TEST(fails(errc::io, "was removed", [&] { sink.checkpoint(); }));
    sink.start();
    sink.write(3);
    sink.checkpoint();
    BOOST_TEST(sink.numbers() == (std::vector<std::uint64_t>{0, 1, 2}), per_element());
  }
}

BOOST_AUTO_TEST_CASE(rows_whose_file_goes_after_their_checkpoint_stop_the_job_and_are_not_counted) {
  sink_driver sink{"out", {.roll = 10min}};
  sink.start();
  sink.write(2);
  sink.uptime += 10min;
  sink.checkpoint();
  for (int round = 0; round < 2; ++round) {
    sink.write(3);
    sink.checkpoint();
  }
  BOOST_TEST(sink.connector->rows_published(sink.durable, true) == 2U);
  BOOST_TEST(sink.connector->rows_published(sink.durable, false) == 2U);
  sink.remove_hidden_files();
  sink.durable.published = true;
  BOOST_TEST(fails(errc::io, "is gone", [&] { sink.committer->recover(sink.durable); }));

  std::string advice;
  try {
    sink.start();
  } catch (const error& refusal) {
    advice = refusal.what();
  }
  BOOST_TEST_REQUIRE(advice.find("make an empty file") != std::string::npos);
  sink.files.put(advice.substr(advice.rfind(' ') + 1), "");
  sink.start();
  sink.write(1);
  sink.checkpoint(true);
  BOOST_TEST(sink.numbers() == (std::vector<std::uint64_t>{0, 1, 8}), per_element());
}

BOOST_AUTO_TEST_CASE(a_writer_that_does_not_share_the_folder_fails_before_its_first_row) {
  sink_driver sink{"out", {.shared = true}};
  sink.start();
  memory_file_system elsewhere;
  elsewhere.make_folder("out");
  sink.context.files = &elsewhere;
  BOOST_TEST(fails(errc::io, "mount it on every node",
                   [&] { std::ignore = sink.connector->open_writer(sink.context); }));
}

BOOST_AUTO_TEST_CASE(rows_that_wait_for_another_kind_of_sink_are_not_dropped) {
  for (const char* path : {"out", "out/all.csv"}) {
    sink_driver sink{path};
    sink.durable = {.id = 3, .rows = 5};
    BOOST_TEST(fails(errc::incompatible_state, "another kind", [&] { sink.start(); }));
  }
}

BOOST_AUTO_TEST_CASE(text_stays_text_only_where_a_spreadsheet_opens_it) {
  const auto written = [](const std::string& path, const file_options& options) {
    sink_driver sink{path, options};
    sink.context.columns = {{"@at"}};
    sink.start();
    batch_builder rows;
    for (const char* text : {"=1,2", "@x", "+1+1", "-inf", "-2", "+.5e3", "-1e999", "-", "a=b"}) {
      rows.row().text(text);
      rows.finish_row(start_of_time);
    }
    sink.writers[0]->write(rows.take().records);
    sink.checkpoint();
    sink.start();
    return sink.visible().begin()->second;
  };
  const std::string exact = "@at\n\"=1,2\"\n@x\n+1+1\n-inf\n-2\n+.5e3\n-1e999\n-\na=b\n";
  BOOST_TEST(written("out/all.csv", {}) ==
             "'@at\n\"'=1,2\"\n'@x\n'+1+1\n'-inf\n-2\n+.5e3\n-1e999\n-\na=b\n");
  BOOST_TEST(written("out/all.csv", {.keep_formulas = true}) == exact);
  BOOST_TEST(written("out", {}) == exact);
}

BOOST_AUTO_TEST_CASE(a_full_disk_loses_nothing) {
  for (std::uint64_t capacity = 0; capacity < 60; capacity += 3) {
    sink_driver sink{"out/all.csv"};
    const auto run = [&] {
      sink.start();
      while (sink.next_row < 30) {
        sink.write(3);
        sink.checkpoint();
      }
    };
    sink.files.set_capacity(capacity);
    BOOST_TEST(fails(errc::disk_full, "free some space", run));
    sink.files.set_capacity(std::nullopt);
    run();
    BOOST_TEST(sink.numbers().size() == 30U);
  }
}

BOOST_AUTO_TEST_CASE(standard_output_has_one_header_and_each_row_at_least_once) {
  sink_driver sink{"-"};
  sink.start();
  sink.write(1);
  sink.start();
  sink.write(2);
  BOOST_TEST(sink.files.standard_output() == "n\n0\n0\n1\n");
}

BOOST_AUTO_TEST_CASE(a_path_that_looks_like_another_kind_of_file_is_not_taken_for_a_folder) {
  for (const std::string path :
       {"out.tsv", "out.ndjson", "out.csv.gz", "out.parquet", "Out.XLSX"}) {
    BOOST_TEST(fails(errc::invalid_job, "ends in .csv or .jsonl", [&] { sink_driver{path}; }));
    BOOST_CHECK_NO_THROW(sink_driver{path + "/"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
