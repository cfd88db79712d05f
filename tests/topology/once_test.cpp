#include <weir/runtime/frontends/cpp/files.hpp>
#include <weir/runtime/frontends/cpp/running_job.hpp>
#include <weir/runtime/frontends/cpp/window.hpp>
#include <weir/tests/support/child_process.hpp>
#include <weir/tests/support/scratch_folder.hpp>
#include <weir/tests/topology/fixtures.hpp>

#include <mutex>
#include <random>

namespace weir::topology_test {
BOOST_AUTO_TEST_SUITE(runs_with_once)

using boost::test_tools::per_element;

struct visit {
  std::string page;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(visit, (), (page, at))

run_options options_in(const std::filesystem::path& state, bool once, std::size_t parallelism) {
  return {.state_dir = state,
          .parallelism = parallelism,
          .checkpoint_every = 20ms,
          .once = once,
          .log = [](log_level, const std::string&) {}};
}

/// Counts the visits in followed files, and gathers the results of all its runs.
class visit_counts {
public:
  explicit visit_counts(const scratch_folder& folder) {
    const auto visits = job.source("visits", files(folder / "*.csv", {.follow = true}),
                                   event_time(&visit::at, {.max_delay = 3s, .unit = 1s}));
    const auto text = [](const windowed<std::string, int>& each) {
      return each.key + " " + std::to_string(each.window_start.time_since_epoch() / 1s) + " " +
             std::to_string(each.value);
    };
    visits.key_by(&visit::page)
        .window("counts", sliding(20s, 10s), aggregates<int>{"count"})
        .map(text)
        .union_with(visits.late().map([](const visit& each) { return "late " + each.page; }))
        .sink("out", micro_batches{[this](const lines& rows, std::uint64_t id) {
                const std::scoped_lock lock{mutex_};
                WEIR_ASSERT(id > std::exchange(newest_id_, id));
                results_.insert(results_.end(), rows.begin(), rows.end());
              }});
  }

  lines sorted() {
    const std::scoped_lock lock{mutex_};
    std::ranges::sort(results_);
    return results_;
  }

  graph job{"visits"};

private:
  std::mutex mutex_;
  std::uint64_t newest_id_ = 0;
  lines results_;
};

BOOST_AUTO_TEST_CASE(many_runs_over_growing_files_give_the_rows_of_one_continuous_run) {
  std::mt19937 random{1};
  std::map<std::string, std::string> unwritten;
  for (const char* file : {"a.csv", "b.csv"}) {
    std::string& text = unwritten[file] = "page,at\n";
    for (unsigned second = 10; second < 300; ++second) {
      text += "page" + std::to_string(random() % 4) + "," + std::to_string(second - random() % 7);
      text += '\n';
    }
  }

  // The files grow unevenly, and most runs find half a line at their ends.
  const scratch_folder folder;
  visit_counts by_cron{folder};
  std::set<std::size_t> sizes;
  while (!unwritten["a.csv"].empty() || !unwritten["b.csv"].empty()) {
    for (auto& [file, text] : unwritten) {
      const std::size_t bytes = random() % 700;
      folder.append(file, text.substr(0, bytes));
      text.erase(0, bytes);
    }
    const job_status end =
        running_job{by_cron.job, options_in(folder / "cron", true, 1 + random() % 3)}.wait();
    BOOST_CHECK(end.phase == job_phase::stopped);
    sizes.insert(by_cron.sorted().size());
  }
  BOOST_TEST(sizes.size() > 5U);

  visit_counts continuous{folder};
  running_job running{continuous.job, options_in(folder / "continuous", false, 2)};
  wait_until([&] { return continuous.sorted().size() >= by_cron.sorted().size(); }, "the results");
  running.stop();
  running.wait();
  BOOST_TEST(continuous.sorted() == by_cron.sorted(), per_element());
}

/// An endless spout over a queue that grows between runs.
struct queue_reader {
  const int* length = nullptr;
  std::vector<std::uint64_t>* acked = nullptr;
  int* durable = nullptr;
  int read = 0;

  void next(spout_context<int>& out) {
    if (read == *length) return;
    out.emit(read, {.id = static_cast<std::uint64_t>(read)});
    ++read;
  }

  void ack(std::uint64_t id) const { acked->push_back(id); }
  [[nodiscard]] int save() const { return read; }
  void restore(int saved) { read = saved; }
  void committed(int saved) const { *durable = saved; }
};

BOOST_AUTO_TEST_CASE(a_run_of_a_topology_waits_for_the_verdicts_on_all_that_its_spout_holds) {
  int length = 0;
  int durable = 0;
  std::vector<std::uint64_t> acked;
  topology job{"queue", guarantee::at_least_once, {.max_pending = 4}};
  job.bolt(
      "ignore", [](int /*number*/, bolt_context<>& /*out*/) {},
      job.spout<int>("queue", queue_reader{&length, &acked, &durable}).shuffle());

  const scratch_folder folder;
  for (const int grown : {50, 50, 75}) {
    length = grown;
    running_job{job, options_in(folder / "state", true, 2)}.wait();
    BOOST_TEST(std::ssize(acked) == length);
    BOOST_TEST(durable == length);
  }
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::topology_test
