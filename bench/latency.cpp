// weir's side of the latency suite, which driver/suites/latency.py describes.

#include "tools/tool.hpp"

#include <weir/weir.hpp>

#include <algorithm>
#include <numeric>
#include <thread>

namespace {

using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;

constexpr const char* usage = "usage: latency result|committed|view EVENTS OUT_FILE\n";

constexpr weir::duration event_spacing = 10us;

/// Each run of this many events ends in a conversion.
constexpr std::int64_t group = 10;

struct event {
  /// Its place in the schedule.
  std::int64_t number = 0;
  std::int64_t user = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(event, (), (number, user, at))

constexpr std::int64_t accounts = 10'000;
constexpr std::int64_t branches = 1'000;

struct account {
  std::int64_t id = 0;
  std::int64_t branch = 0;
  /// The place of its latest change in the schedule.
  std::int64_t number = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(account, (), (id, branch, number, at))

class stopwatch {
public:
  explicit stopwatch(std::size_t results) { latencies_.reserve(results); }

  /// Must come before the first event is pushed.
  void start() { start_ = clock_type::now(); }

  [[nodiscard]] clock_type::time_point due(std::int64_t number) const {
    return start_ + number * event_spacing;
  }

  void note(std::int64_t number) {
    latencies_.emplace_back(number, clock_type::now() - due(number));
  }

  void save(const std::filesystem::path& path) {
    std::sort(latencies_.begin(), latencies_.end());
    std::ofstream out{path};
    for (const auto& [number, latency] : latencies_) out << latency.count() << '\n';
    if (!out.flush()) throw std::runtime_error{"cannot write " + path.string()};
  }

private:
  clock_type::time_point start_;
  std::vector<std::pair<std::int64_t, std::chrono::nanoseconds>> latencies_;
};

void push_on_schedule(std::int64_t events, stopwatch& watch,
                      const weir::input_handle<event>& clicks,
                      const weir::input_handle<event>& conversions) {
  watch.start();
  for (std::int64_t number = 0; number < events; ++number) {
    std::this_thread::sleep_until(watch.due(number));
    const weir::timestamp at{number * event_spacing};
    if (number % group == group - 1)
      conversions.push({number, number - group / 2, at});
    else
      clicks.push({number, number, at});
  }
  clicks.close();
  conversions.close();
}

void measure_view(std::int64_t changes, stopwatch& watch) {
  using branch_change = weir::view_change<weir::grouped<std::int64_t, std::int64_t>>;
  // One result can answer several changes: all those of its branch up to the one that it names.
  std::vector<std::int64_t> unanswered(branches);
  std::iota(unanswered.begin(), unanswered.end(), 0);
  const auto note = [&](const branch_change& change) {
    std::int64_t& next = unanswered.at(static_cast<std::size_t>(change.value.key));
    for (; !change.retracts && next <= change.value.value; next += branches) {
      if (next % group == group - 1) watch.note(next);
    }
  };

  weir::graph job{"latency"};
  const weir::input<account> feed;
  job.source("accounts", feed, weir::event_time(&account::at, 0s), weir::changelog(&account::id))
      .key_by(&account::branch)
      .aggregate("branches", weir::aggregates<std::int64_t>{"max(number)"})
      .sink("out", weir::on_result{note});

  weir::running_job running{job, {.checkpoint_every = 1000ms, .fresh = true}};
  const weir::input_handle<account> table = feed.partition();
  watch.start();
  for (std::int64_t number = 0; number < changes; ++number) {
    std::this_thread::sleep_until(watch.due(number));
    table.push(
        {number % accounts, number % branches, number, weir::timestamp{number * event_spacing}});
  }
  table.close();
  running.wait();
}

void measure_join(std::int64_t events, bool committed, stopwatch& watch) {
  weir::graph job{"latency"};
  const weir::input<event> clicks;
  const weir::input<event> conversions;
  const auto by_user = [&](const char* name, const weir::input<event>& from) {
    return job.source(name, from, weir::event_time(&event::at, 0s)).key_by(&event::user);
  };
  const auto matched =
      by_user("conversions", conversions)
          .interval_join("touches", by_user("clicks", clicks), {.lower = -1s, .upper = 0s},
                         [](const event& conversion, const event&) { return conversion; });
  if (committed) {
    matched.sink(
        "out", weir::on_commit{[&](const event& each, std::uint64_t) { watch.note(each.number); }});
  } else {
    matched.sink("out", weir::on_result{[&](const event& each) { watch.note(each.number); }});
  }

  weir::running_job running{job, {.checkpoint_every = committed ? 10ms : 1000ms, .fresh = true}};
  push_on_schedule(events, watch, clicks.partition(), conversions.partition());
  running.wait();
}

void measure(bench::arguments args) {
  const bool committed = args[0] == "committed";
  const bool of_view = args[0] == "view";
  if (!committed && !of_view && args[0] != "result") throw std::runtime_error{usage};
  const auto events = bench::parse<std::uint32_t>(args[1]);
  stopwatch watch{events / std::size_t{group}};
  if (of_view) {
    measure_view(events, watch);
  } else {
    measure_join(events, committed, watch);
  }
  watch.save(args[2]);
}

} // namespace

int main(int argc, char** argv) { return bench::run_tool(argc, argv, 3, usage, measure); }
