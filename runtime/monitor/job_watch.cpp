#include <weir/runtime/monitor/job_watch.hpp>

#include <weir/actors/plan/plan.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/runtime/monitor/figures.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr duration rate_window = std::chrono::seconds{3};
constexpr duration first_patience = std::chrono::seconds{8};

stage_load load_between(const stage_status& before, const stage_status& now, duration span) {
  stage_load load;
  if (span <= duration::zero() || before.instances.size() != now.instances.size()) return load;
  // A rollback sets figures back.
  const auto rate = [span](std::uint64_t from, std::uint64_t to) {
    return to > from ? static_cast<double>(to - from) / to_seconds(span) : 0.0;
  };
  const auto share = [span](duration from, duration to) {
    return std::clamp(to_seconds(to - from) / to_seconds(span), 0.0, 1.0);
  };
  for (std::size_t index = 0; index < now.instances.size(); ++index) {
    const instance_status& from = before.instances[index];
    const instance_status& to = now.instances[index];
    load.rows_in += rate(from.rows_in, to.rows_in);
    load.rows_out += rate(from.rows_out, to.rows_out);
    load.busy = std::max(load.busy, share(from.busy, to.busy));
    load.blocked = std::max(load.blocked, share(from.blocked, to.blocked));
  }
  return load;
}

void conceal_texts(job_status& status,
                   const std::function<std::string(const std::string&)>& conceal) {
  status.last_failure = conceal(status.last_failure);
  for (stage_status& stage : status.stages) {
    stage.trouble = conceal(stage.trouble);
    for (instance_status& instance : stage.instances) {
      instance.trouble = conceal(instance.trouble);
      for (partition_status& each : instance.partitions) each.name = conceal(each.name);
    }
  }
}

} // namespace

std::vector<stage_facts> facts_of(const plan& job) {
  std::vector<stage_facts> facts;
  for (const stage& each : job.stages()) {
    if (const auto* source = std::get_if<source_spec>(&each.spec)) {
      facts.push_back({.paced = source->rate.has_value(),
                       .has_max_delay = source->time.max_delay.has_value(),
                       .has_idle_after = source->time.idle_after.has_value(),
                       .has_wall_clock_lag = source->time.wall_clock_lag.has_value()});
    } else if (const auto* sink = std::get_if<sink_spec>(&each.spec)) {
      facts.push_back({.paced = sink->rate.has_value()});
    } else {
      facts.push_back({.stateful = std::get<operator_spec>(each.spec).stateful});
    }
    const auto step = each.settings.find(step_note);
    if (step != each.settings.end() && !is_digest(step->second)) facts.back().step = step->second;
  }
  return facts;
}

job_watch::job_watch(std::string name, std::vector<stage_facts> facts,
                     std::function<std::string(const std::string&)> conceal)
    : conceal_{std::move(conceal)}, facts_{std::move(facts)}, patience_{first_patience} {
  job_view starting{.name = std::move(name)};
  starting.verdict = diagnose(starting);
  latest_ = std::make_shared<const job_view>(std::move(starting));
}

std::optional<std::string> job_watch::observe(job_status status) {
  conceal_texts(status, conceal_);
  while (recent_.size() > 1 && status.elapsed - recent_[1]->status.elapsed >= rate_window) {
    recent_.pop_front();
  }

  auto now = std::make_shared<job_view>(job_view{view()->name, std::move(status), facts_});
  const std::vector<stage_status>& stages = now->status.stages;
  now->facts.resize(stages.size());
  now->loads.resize(stages.size());
  if (!recent_.empty()) {
    const job_status& before = recent_.front()->status;
    for (std::size_t index = 0; index < std::min(stages.size(), before.stages.size()); ++index) {
      now->loads[index] =
          load_between(before.stages[index], stages[index], now->status.elapsed - before.elapsed);
    }
  }
  now->verdict = diagnose(*now);
  auto line = complaint(*now);
  if (now->status.phase != job_phase::starting) recent_.push_back(now);

  const std::scoped_lock lock{mutex_};
  latest_ = std::move(now);
  return line;
}

std::shared_ptr<const job_view> job_watch::view() const {
  const std::scoped_lock lock{mutex_};
  return latest_;
}

std::optional<std::string> job_watch::complaint(const job_view& now) {
  const auto before = view();
  if (!now.verdict.stuck || now.verdict.cause != before->verdict.cause ||
      now.verdict.stage != before->verdict.stage) {
    stuck_since_ = now.status.elapsed;
    patience_ = first_patience;
  }
  if (now.status.elapsed - stuck_since_ < patience_) return std::nullopt;
  patience_ *= 8;
  return now.verdict.text;
}

} // namespace weir
