// Backpressure spreads upstream, so its cause is a stage that is occupied and does not wait.

#include <weir/runtime/monitor/diagnosis.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Shares of the time. A stage that is named already stays so down to the last.
constexpr double mostly = 0.5;
constexpr double saturated = 0.8;
constexpr double still_saturated = 0.6;

bool is_commit_bound(const stage_load& load) {
  return load.committing >= mostly && load.commit_takes >= notable_wait_for_report;
}

/// How strong the case against a stage is; nothing if there is none.
std::optional<double> suspicion_of(const inquiry& ask, std::size_t index) {
  const stage_load& load = ask.job.loads[index];
  const auto is_blocked = [&](std::size_t each) { return ask.job.loads[each].blocked >= mostly; };
  if (is_blocked(index)) return std::nullopt;
  const bool waited_for = std::ranges::any_of(ask.stage(index).inputs, is_blocked);
  // Short commits that follow each other closely take more rows each time, and so keep up.
  if (!waited_for && load.committing >= load.busy && !is_commit_bound(load)) return std::nullopt;
  const bool named = ask.was_shown("bottleneck", index) || ask.was_shown("hot_key", index);
  if (!waited_for && load.busy + load.blocked < (named ? still_saturated : saturated))
    return std::nullopt;
  return load.busy + (waited_for ? 0.25 : 0) + (named ? 0.15 : 0);
}

std::string pace_of(const inquiry& ask, std::size_t index) {
  const stage_load& load = ask.job.loads[index];
  const stage_status& stage = ask.stage(index);
  if (load.rate) {
    if (stage.inputs.empty() || stage.type == "sink")
      return fmt::format("at {} rows/s", rough_count(*load.rate));
    if (load.rows_in + load.rows_out == 0) return "still at work on the rows that it has taken";
    return fmt::format("taking {} rows/s and making {}", rough_count(load.rows_in),
                       rough_count(load.rows_out));
  }
  if (is_commit_bound(load)) {
    return fmt::format("and has spent {} on one commit, with {} to go",
                       rough_duration(stage.committing_for), counted(stage.pending, "row"));
  }
  return fmt::format("and has spent {} on one batch",
                     rough_duration(std::ranges::max(load.unheard_for)));
}

const char* remedy_for_load(const inquiry& ask, std::size_t index) {
  const stage_load& load = ask.job.loads[index];
  if (ask.stage(index).inputs.empty()) return "split its input, so that more instances can read";
  if (ask.stage(index).type != "sink") return "raise --parallelism if cores are free";
  if (ask.facts(index).paced && load.paced >= load.busy / 2) return "raise or remove its rate";
  return "its destination takes rows no faster, so speed that up or write less";
}

std::string key_and_share(const inquiry& ask, std::size_t index) {
  return fmt::format("{} has about {:.0f}% of",
                     ask.job.shows_data ? "key '" + ask.job.hot_key_of(index) + "'" : "one key",
                     ask.job.loads[index].hot_key_share * 100);
}

void name_bottleneck(inquiry& ask, std::size_t index) {
  const std::string start =
      fmt::format("The {} is the bottleneck, {}", ask.called(index), pace_of(ask, index));
  if (ask.job.has_hot_key(index)) {
    ask.found.push_back({"hot_key", severity::warning, index,
                         fmt::format("{}, and {} its input; one key is handled by one instance, so "
                                     "filter it out or add a column to the key.",
                                     start, key_and_share(ask, index))});
    return;
  }
  ask.found.push_back({"bottleneck", severity::warning, index,
                       fmt::format("{}; {}.", start, remedy_for_load(ask, index))});

  // Of the stages that a key passes, the first that it dominates is the place to deal with it.
  const std::vector<bool> feeds = ask.feeding(index);
  for (std::size_t earlier = 0; earlier < index; ++earlier) {
    if (!feeds[earlier] || !ask.job.has_hot_key(earlier)) continue;
    const auto has_it = [&](const diagnosis& each) { return each.stage == earlier; };
    if (std::ranges::any_of(ask.found, has_it)) return;
    ask.found.push_back(
        {"hot_key", severity::warning, earlier,
         fmt::format(
             "Upstream of '{}', {} the input of {}; if its rows are not wanted, filter them "
             "out.",
             ask.stage(index).name, key_and_share(ask, earlier), ask.called(earlier))});
    return;
  }
}

} // namespace

void find_bottlenecks(inquiry& ask) {
  if (ask.first_found("worker_silent") != nullptr) return;
  std::vector<std::pair<double, std::size_t>> suspects;
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    if (!total_of(ask.stage(index)).trouble.empty()) continue;
    if (const auto weight = suspicion_of(ask, index)) suspects.emplace_back(*weight, index);
  }
  std::ranges::sort(suspects, std::greater{});
  // An outage blocks its inputs too, and their other readers are not to blame for that.
  bool needs_culprit = ask.first_found("unavailable") == nullptr;
  for (const auto& [weight, index] : suspects) {
    // Sinks do not slow each other down, so several can be too slow at once.
    const bool slow_sink =
        ask.stage(index).type == "sink" && ask.job.loads[index].busy >= saturated;
    if (std::exchange(needs_culprit, false) || slow_sink) name_bottleneck(ask, index);
  }
}

} // namespace weir
