// tests/graphs/stored/ holds a job that was stopped half-way. Every version of weir must resume it,
// so neither that folder nor the job below may change once released. docs/CONTRIBUTING.md says how
// such a folder is made.

#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/tests/graphs/sorted_lines.hpp>
#include <weir/tests/support/scratch_folder.hpp>
#include <weir/weir.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <atomic>
#include <set>

namespace weir::test {
namespace stored {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct visit {
  int id = 0;
  int user = 0;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(visit, (), (id, user, at))

struct account {
  int id = 0;
  int user = 0;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(account, (), (id, user, gone, at))

struct figures {
  int rows = 0;
  int different = 0;
  double mean = 0;
};
BOOST_DESCRIBE_STRUCT(figures, (), (rows, different, mean))

constexpr int all_visits = 60;
constexpr int all_accounts = 30;

/// Out of order, with ties, and with gaps in each user's visits.
inline visit visit_at(int id) { return {id, id * id % 7, timestamp{(id + id * 5 % 3) * 1s}}; }

inline std::string accounts_file() {
  std::string text = "id,user,gone,at\n";
  for (int row = 0; row < all_accounts; ++row)
    text += fmt::format("{},{},{},{}\n", row % 6, row % 5, row % 7 == 6, 2 * row);
  return text;
}

struct diary {
  value_state<int> first{"first"};
  list_state<int> recent{"recent", 20s};
  map_state<int, int> by_remainder{"by_remainder"};

  void on_record(const visit& each, process_context<int, std::string>& context) const {
    if (!first.get(context)) {
      first.set(context, each.id);
      const timestamp far_off{std::chrono::years{200}};
      context.set_timer({far_off, timer_clock::processing_time, "wall"});
    }
    recent.push_back(context, each.id);
    by_remainder.set(context, each.id % 3, each.id);
    context.set_timer({each.at + 15s, timer_clock::event_time, "later"});
  }

  void on_timer(const timer& fired, process_context<int, std::string>& context) const {
    std::string text = fmt::format("diary {} {}", fired.tag, first.get(context).value());
    recent.for_each(context, [&](int id) { text += fmt::format(" {}", id); });
    by_remainder.for_each(context,
                          [&](int key, int id) { text += fmt::format(" {}:{}", key, id); });
    context.emit(text);
  }
};

struct pair_text {
  std::string name;

  template <class Right>
  std::string operator()(const std::optional<visit>& left,
                         const std::optional<Right>& right) const {
    return fmt::format("{} {} {}@{}", name, left ? left->id : -1, right ? right->id : -1,
                       right ? to_nanos(right->at) / 1'000'000'000 : -1);
  }
};

inline std::string value_text(std::int64_t count) { return std::to_string(count); }
inline std::string value_text(const figures& value) {
  return fmt::format("{} {} {}", value.rows, value.different, value.mean);
}

template <class Result>
auto window_text(std::string name) {
  return [name](const Result& each) {
    return fmt::format("{} {} {} {} {}", name, each.key, to_nanos(each.window_start),
                       to_nanos(each.window_end), value_text(each.value));
  };
}

inline stream<std::string> all_joins(const stream<visit>& visits, const stream<account>& accounts,
                                     const stream<account>& founders) {
  const auto left = visits.key_by(&visit::user);
  const auto by_user = accounts.key_by(&account::user);
  const auto by_id = accounts.key_by(&account::id);
  const auto two_visits = [](std::string name) {
    return [text = pair_text{std::move(name)}](const std::optional<visit>& one,
                                               const std::optional<visit>& other) {
      return text(one, other);
    };
  };
  const auto looked_up = [](std::string name) {
    return [text = pair_text{std::move(name)}](const visit& one, const account& other) {
      return text(one, std::optional{other});
    };
  };
  const auto view = by_user.table_join("view", by_id, [](const account& one, const account& other) {
    return fmt::format("view {} {} {}", one.id, other.id, other.user);
  });
  return left.interval_join<join_kind::full>("interval", left, {2s, 6s}, two_visits("interval"))
      .union_with(
          left.window_join<join_kind::full>("shared", left, sliding(5s, 3s), two_visits("shared")),
          left.temporal_join("temporal", by_user, {.max_age = 8s}, looked_up("temporal")),
          left.stream_table_join("direct", by_id, looked_up("direct")),
          left.stream_table_join("indexed", by_user, looked_up("indexed")),
          left.stream_table_join("broadcast", founders.key_by(&account::user), {.broadcast = true},
                                 looked_up("broadcast")),
          view.map([](const view_change<std::string>& change) {
            return (change.retracts ? "-" : "") + change.value;
          }));
}

inline stream<std::string> all_windows(const keyed_stream<visit, int>& visits) {
  using counted = windowed<int, std::int64_t>;
  using update = window_update<int, std::int64_t>;
  const auto with_figures = [&](const std::string& name, const auto& kind) {
    return visits.window(name, kind, aggregates<figures>{"count", "count_distinct(at)", "avg(id)"})
        .map(window_text<windowed<int, figures>>(name));
  };
  const auto with_count = [&](const std::string& name, const auto& kind) {
    return visits.window(name, kind, count_rows()).map(window_text<counted>(name));
  };
  const auto with_trigger = [&](const std::string& name, const auto& kind) {
    return visits
        .window(name, kind, count_rows(), {.early_rows = 2, .mode = accumulation::retracting})
        .map([text = window_text<update>(name)](const update& each) {
          return (each.retracts ? "-" : "") + text(each);
        });
  };
  return with_count("tumbling", tumbling(20s))
      .union_with(with_count("calendar", calendar_days("Europe/Berlin")),
                  with_count("count", count_windows{5, 2}),
                  with_figures("sliding", sliding(14s, 4s)), with_figures("sessions", sessions(3s)),
                  with_trigger("early", tumbling(20s)), with_trigger("merging", sessions(3s)));
}

/// Every kind of state. The job's paths start at a scratch folder, so that none of them is stored.
class job_with_all_state {
public:
  explicit job_with_all_state(std::optional<double> account_rate = {}) {
    fs::current_path(folder.path());
    folder.write("accounts.csv", accounts_file());
    folder.write("founders.csv", "id,user,gone,at\n8,1,false,1970-01-01T00:00:00Z\n");
    const auto visits = job.source("visits", feed_, event_time(&visit::at, 4s));
    const auto accounts = job.source(
        "accounts", files("accounts.csv"), event_time(&account::at, {.max_delay = 4s, .unit = 1s}),
        changelog(&account::id).deleted_if(&account::gone), {.rate = account_rate});
    const auto founders = job.table<account>("founders", files("founders.csv"));
    const auto by_user = visits.key_by(&visit::user);
    all_joins(visits, accounts, founders)
        .union_with(all_windows(by_user),
                    by_user.process<std::string>("diary", diary{}, {.ordered = true}),
                    by_user.dedup("dedup", 9s).map([](const visit& each) {
                      return fmt::format("dedup {}", each.id);
                    }))
        .sink("results", files("results"));
    visits.sink("calls", side_effect{[this](const visit& each, const std::string& key) {
                                       if (calls_fail) throw std::runtime_error{"no answer"};
                                       folder.append("calls", fmt::format("{} {}\n", each.id, key));
                                     },
                                     {.attempts = 1}});
    visits.sink("visits_read", on_result{[this](const visit&) { count(visits_read_); }});
    accounts.sink("accounts_read", on_result{[this](const account&) { count(accounts_read_); }});
  }

  ~job_with_all_state() { fs::current_path(working_folder_); }
  job_with_all_state(const job_with_all_state&) = delete;
  job_with_all_state& operator=(const job_with_all_state&) = delete;

  static run_options options(std::size_t parallelism) {
    return {.state_dir = "state",
            .parallelism = parallelism,
            .checkpoint_every = 1h,
            .log = [](log_level, const std::string&) {}};
  }

  void push_until(int end) {
    const input_handle<visit> to = feed_.partition();
    for (auto id = static_cast<int>(to.resume_position()); id < end; ++id) to.push(visit_at(id));
  }

  /// Returns once the sources have read this many visits, and a third as many accounts.
  void advance_to(int visits) {
    push_until(visits);
    for (int seen = visits_read_; seen < visits; seen = visits_read_) visits_read_.wait(seen);
    for (int seen = accounts_read_; seen < visits / 3; seen = accounts_read_)
      accounts_read_.wait(seen);
  }

  /// Returns the position that the visits resumed from.
  std::uint64_t finish(std::size_t parallelism) {
    running_job running{job, options(parallelism)};
    const std::uint64_t resumed_at = feed_.partition().resume_position();
    push_until(all_visits);
    feed_.partition().close();
    running.wait();
    return resumed_at;
  }

  /// Without those that were taken back.
  [[nodiscard]] std::vector<std::string> results() const {
    std::multiset<std::string> added;
    std::multiset<std::string> taken_back;
    for (const fs::directory_entry& part : fs::directory_iterator{folder / "results"}) {
      if (!part.path().filename().string().starts_with("part-")) continue;
      for (const std::string& row : sorted_lines(folder.read(part.path())))
        row.starts_with('-') ? taken_back.insert(row.substr(1)) : added.insert(row);
    }
    BOOST_TEST(std::ranges::includes(added, taken_back));
    std::vector<std::string> remaining;
    std::ranges::set_difference(added, taken_back, std::back_inserter(remaining));
    return remaining;
  }

  /// Those with different keys.
  [[nodiscard]] std::size_t calls() const {
    const std::vector<std::string> lines = sorted_lines("\n" + folder.read("calls"));
    return std::set(lines.begin(), lines.end()).size();
  }

  scratch_folder folder;
  graph job{"stored"};
  std::atomic<bool> calls_fail = false;

private:
  static void count(std::atomic<int>& rows) {
    ++rows;
    rows.notify_all();
  }

  fs::path working_folder_ = fs::current_path();
  input<visit> feed_;
  std::atomic<int> visits_read_ = 0;
  std::atomic<int> accounts_read_ = 0;
};

/// The calls fail, so the checkpoint still holds the rows for them.
inline void store_half_a_run(const fs::path& destination) {
  job_with_all_state half{5.0};
  {
    running_job running{half.job, job_with_all_state::options(2)};
    half.advance_to(36);
    half.calls_fail = true;
    running.stop();
    BOOST_CHECK_THROW(running.wait(), error);
  }
  fs::remove(half.folder / "state/lock.mdb");
  fs::remove_all(destination);
  fs::copy(half.folder.path(), destination, fs::copy_options::recursive);
}

} // namespace stored

BOOST_AUTO_TEST_SUITE(stored_state)

BOOST_AUTO_TEST_CASE(a_checkpoint_with_every_kind_of_state_resumes_to_the_whole_result) {
  namespace fs = std::filesystem;
  const fs::path kept = WEIR_SOURCE_DIR "/tests/graphs/stored/format-1";
  if (std::getenv("WEIR_STORE_CHECKPOINT") != nullptr) {
    fs::create_directories(kept);
    stored::store_half_a_run(kept);
  }

  std::vector<std::string> expected;
  {
    stored::job_with_all_state uninterrupted;
    uninterrupted.finish(1);
    expected = uninterrupted.results();
  }
  std::set<std::string> operators;
  for (const std::string& row : expected) operators.insert(row.substr(0, row.find(' ')));
  BOOST_TEST(operators.size() == 16U);

  for (const std::size_t parallelism : {2U, 3U}) {
    stored::job_with_all_state resumed;
    fs::copy(kept, resumed.folder.path(),
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    for (const state_change& each : check_job(plan_of(resumed.job), resumed.options(parallelism)))
      BOOST_TEST((each.what == state_change::effect::kept), each.name << ": " << each.reason);
    BOOST_TEST(resumed.calls() == 0U);
    BOOST_TEST(resumed.finish(parallelism) == 36U);
    BOOST_TEST(resumed.results() == expected, boost::test_tools::per_element());
    BOOST_TEST(resumed.calls() == std::size_t{stored::all_visits});
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
