#pragma once

#include <weir/runtime/monitor/job_watch.hpp>

#include <boost/test/unit_test.hpp>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace weir {

using namespace std::chrono_literals;

/// Two sources, a join and a sink, all keeping up, as a watch sees them second by second.
struct watched_join {
  enum : std::size_t { clicks, sales, touches, out };

  watched_join() {
    const auto source = [](const std::string& name) {
      const partition_status file{name + ".csv", partition_state::reading, timestamp{100s}};
      return stage_status{name, "source", {}, {{.partitions = {file}}}};
    };
    status.phase = job_phase::running;
    status.attempts = 1;
    status.stages = {source("clicks"),
                     source("sales"),
                     {"touches", "interval_join", {clicks, sales}, {{.state_rows = 5}, {}}},
                     {"out", "sink", {touches}, {{}}}};
  }

  instance_status& first(std::size_t stage) { return status.stages[stage].instances[0]; }

  void silence(std::size_t source, timestamp watermark, duration length = 30s) {
    partition_status& file = first(source).partitions[0];
    file = {file.name, partition_state::waiting, watermark, length};
  }

  void begin() {
    watch.emplace(
        watch_clocks{[this] { return uptime; }, [this] { return timestamp{uptime + 1h}; }});
    watch->describe({"ads", facts}, [](const std::string& text) { return text; });
    watch->observe(status);
  }

  /// Lets a second pass, in which `work` is done, and returns the causes that are then diagnosed.
  std::string second_of(const std::function<void()>& work = [] {}) {
    if (!watch) begin();
    uptime += 1s;
    status.elapsed += 1s;
    work();
    for (std::size_t stage = 0; stage < status.stages.size(); ++stage) {
      for (instance_status& each : status.stages[stage].instances) {
        if (!unanswering.contains(stage)) each.age = status.elapsed - attempt_began;
      }
    }
    if (watch->observe(status)) complaints.push_back(status.elapsed / 1s);
    return causes();
  }

  /// The same for a while, after which it returns every set of causes that was diagnosed.
  std::string seconds_of(
      int count, const std::function<void()>& work = [] {}) {
    std::string all;
    for (std::string last; count > 0; --count) {
      const std::string next = second_of(work);
      if (std::exchange(last, next) != next) all += (all.empty() ? "" : ", ") + next;
    }
    return all;
  }

  void flow(std::uint64_t rows = 1000) {
    for (stage_status& stage : status.stages) {
      stage.instances[0].rows_in += rows;
      stage.instances[0].rows_out += rows;
    }
  }

  void block_all_but_the_sink() {
    for (const std::size_t stage : {clicks, sales, touches}) first(stage).blocked += 950ms;
  }

  [[nodiscard]] job_view view(clearance viewer = clearance::data) const {
    return *watch.value().view(viewer);
  }

  [[nodiscard]] std::string causes() const {
    std::string all;
    for (const diagnosis& each : view().diagnoses) all += (all.empty() ? "" : " ") + each.cause;
    return all;
  }

  static boost::test_tools::assertion_result has(const std::string& text,
                                                 const std::string& words) {
    boost::test_tools::assertion_result found{text.find(words) != std::string::npos};
    found.message() << text;
    return found;
  }

  /// Whether `weir status` does.
  [[nodiscard]] boost::test_tools::assertion_result says(const std::string& words) const {
    return has(status_text(view()), words);
  }

  job_status status;
  std::vector<stage_facts> facts{{.max_delay = 1s}, {.max_delay = 1s}, {.stateful = true}, {}};
  duration uptime{0};
  duration attempt_began{0};

  /// The stages whose tasks give no figures.
  std::set<std::size_t> unanswering;

  std::optional<job_watch> watch;
  std::vector<std::int64_t> complaints;
};

} // namespace weir
