#include <weir/runtime/connectors/files/file_sink.hpp>
#include <weir/tests/files/reading.hpp>

#include <boost/test/unit_test.hpp>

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
  timestamp now;
  connector_context context{
      .name = "report", .columns = {{"n"}}, .job_id = "job", .files = &files, .now = [this] {
        return now;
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
        sink.now += 1s;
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
  straggler->prepare(4, false);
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

  // Without a state, only the name of the sink can vouch for a part.
  connector_context stateless = sink.context;
  stateless.job_id.clear();
  stateless.name = "another";
  sink.connector->discard(stateless);
  BOOST_TEST(sink.visible().size() == 2U);
  stateless.name = sink.context.name;
  sink.connector->discard(stateless);
  BOOST_TEST(sink.files.list("out") == texts{"part-0.csv"}, per_element());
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
  for (const std::string path : {"out.tsv", "out.ndjson", "out.csv.gz"}) {
    BOOST_TEST(fails(errc::invalid_job, "ends in .csv or .jsonl", [&] { sink_driver{path}; }));
    BOOST_CHECK_NO_THROW(sink_driver{path + "/"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
