#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/diagnosis.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// With a `wall_clock_lag` up to this, results come soon enough after the input falls silent.
constexpr duration harmless_lag = std::chrono::seconds{10};

/// A warning takes so many of the recent rows, and one in so many; it stays down to the last share.
constexpr std::uint64_t least_rows_set_aside = 3;
constexpr std::uint64_t one_in_to_warn = 20;
constexpr std::uint64_t one_in_to_stay = 50;

struct timed_partition {
  std::size_t source;
  const partition_status* status;

  [[nodiscard]] bool is_open() const {
    return status->state != partition_state::finished && status->state != partition_state::idle;
  }
};

/// The partitions whose watermarks a stage's results wait for, the one furthest behind first.
std::vector<timed_partition> partitions_behind(const inquiry& ask, std::size_t last) {
  std::vector<timed_partition> all;
  std::vector<bool> reaches(last + 1);
  reaches[last] = waits_for_time(ask.stage(last));
  for (std::size_t index = last + 1; index-- > 0;) {
    if (!reaches[index]) continue;
    const stage_status& stage = ask.stage(index);
    for (std::size_t place = 0; place < stage.inputs.size(); ++place) {
      if (std::ranges::count(ask.facts(index).untimed_inputs, place) == 0)
        reaches[stage.inputs[place]] = true;
    }
    for (const instance_status& instance : stage.instances) {
      for (const partition_status& each : instance.partitions) all.push_back({index, &each});
    }
  }
  std::ranges::stable_sort(all, [](const timed_partition& one, const timed_partition& other) {
    return std::pair{one.status->watermark, other.status->silent_for} <
           std::pair{other.status->watermark, one.status->silent_for};
  });
  return all;
}

/// A stage whose rows are queued before it or after it is not waiting for input, however silent.
bool has_work_around(const inquiry& ask, std::size_t stage) {
  const std::vector<bool> feeds = ask.feeding(stage);
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    const stage_load& load = ask.job.loads[index];
    const double working = ask.stage(index).inputs.empty() ? 0 : load.busy;
    if (working + load.blocked >= 0.5 && (feeds[index] || ask.feeding(index)[stage])) return true;
  }
  return false;
}

bool is_blamed(const inquiry& ask, std::size_t source) {
  return std::ranges::any_of(ask.found, [&](const diagnosis& each) {
    return each.stage == source && each.cause != "late_rows" && each.cause != "bad_rows";
  });
}

std::string remedy_for_silence(const stage_facts& source, const std::string& name,
                               bool others_ahead) {
  if (others_ahead) {
    return source.idle_after ? "its idle_after will release it"
                             : fmt::format("set idle_after on '{}' to go on without it", name);
  }
  if (source.wall_clock_lag) {
    return fmt::format(
        R"(wall_clock_lag = "{}" moves time on, but results wait that long, so lower )"
        "it if the input may pause",
        format_duration(*source.wall_clock_lag));
  }
  return "no other input is ahead of it, so idle_after alone would release nothing; set "
         "wall_clock_lag to move time on while traffic stops";
}

} // namespace

void find_missing_input(inquiry& ask) {
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    const stage_status& source = ask.stage(index);
    const stage_facts& facts = ask.facts(index);
    const auto has_none = [](const instance_status& instance) {
      return std::ranges::count(instance.partitions, partition_state::absent,
                                &partition_status::state) > 0;
    };
    // One that has had rows may well be a folder whose files are removed once they are read.
    if (facts.is_internal || source.counter("read") > 0 ||
        std::ranges::none_of(source.instances, has_none)) {
      continue;
    }
    const std::string text =
        facts.location.empty()
            ? fmt::format("The source '{}' has no partition, and waits for one.", source.name)
            : fmt::format("No file matches '{}', so source '{}' has nothing to read; it waits for "
                          "one to appear. If there should be one, check its path.",
                          facts.location, source.name);
    ask.found.push_back(
        {"no_input", severity::warning, index, text, !facts.idle_after && !facts.wall_clock_lag});
  }
}

void find_silent_partitions(inquiry& ask) {
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    const std::vector<timed_partition> all = partitions_behind(ask, index);
    const auto slowest = std::ranges::find_if(all, &timed_partition::is_open);
    if (slowest == all.end()) continue;
    const auto [source, partition] = *slowest;
    const stage_facts& facts = ask.facts(source);
    if (!ask.job.inputs[source].is_silent(*partition) || is_blamed(ask, source) ||
        facts.wall_clock_lag.value_or(duration::max()) <= harmless_lag ||
        has_work_around(ask, index)) {
      continue;
    }
    // Partitions that have ended count too. Those that follow the wall clock are hardly ahead.
    const bool others_ahead =
        all.back().status->watermark >
        shifted(partition->watermark, facts.wall_clock_lag ? harmless_lag : duration::zero());
    const std::string& name = ask.stage(source).name;
    ask.found.push_back(
        {"silent_partition", severity::warning, source,
         fmt::format(
             "The {} is waiting for {} of source '{}', which has been silent for {} and "
             "holds the watermark at {}; {}.",
             ask.called(index),
             partition->state == partition_state::absent ? "the next file" : partition->name, name,
             rough_duration(partition->silent_for), watermark_text(partition->watermark),
             remedy_for_silence(facts, name, others_ahead)),
         !facts.wall_clock_lag && !facts.idle_after && total_of(ask.stage(index)).state_rows > 0});
  }
}

void find_rows_set_aside(inquiry& ask) {
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    const recent_input& recent = ask.job.inputs[index];
    const std::string& name = ask.stage(index).name;
    const auto is_notable = [&](const char* cause, std::uint64_t rows) {
      if (ask.was_shown(cause, index)) return rows > 0 && rows * one_in_to_stay >= recent.read;
      return rows >= least_rows_set_aside && rows * one_in_to_warn >= recent.read;
    };
    const auto of_recent = [&](std::uint64_t rows) {
      return fmt::format("Of the last {} of source '{}', {} {}", counted(recent.read, "row"), name,
                         with_commas(rows), rows == 1 ? "was" : "were");
    };
    if (is_notable("late_rows", recent.late)) {
      ask.found.push_back({"late_rows", severity::warning, index,
                           fmt::format("{} late. {}", of_recent(recent.late),
                                       remedy_for_late_rows(ask.stage(index), recent.delays))});
    }
    if (is_notable("bad_rows", recent.bad)) {
      const std::vector<row_sample>& latest = ask.job.samples[index].bad;
      const std::string why =
          latest.empty() ? fmt::format(R"(; a sink from "{}.bad" gets them with the reason.)", name)
                         : fmt::format(". The latest is {}:{}: {}", latest.back().partition,
                                       latest.back().position, latest.back().reason);
      ask.found.push_back(
          {"bad_rows", severity::warning, index, of_recent(recent.bad) + " bad" + why});
    }
  }
}

void find_missing_watermarks(inquiry& ask) {
  for (std::size_t index = 0; index < ask.stages(); ++index) {
    if (ask.job.loads[index].rows_out > 0) continue;
    for (const timed_partition& each : partitions_behind(ask, index)) {
      if (!each.is_open() || ask.facts(each.source).max_delay || is_blamed(ask, each.source) ||
          has_work_around(ask, index)) {
        continue;
      }
      ask.found.push_back(
          {"no_watermark", severity::warning, each.source,
           fmt::format("The {} is waiting for source '{}' to end, because that has no max_delay; "
                       "unless it is a static table, set one to get results sooner.",
                       ask.called(index), ask.stage(each.source).name)});
    }
  }
}

} // namespace weir
