#include <weir/runtime/monitor/job_watch.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr duration first_patience = std::chrono::seconds{8};

/// Figures older than this say nothing about the present.
constexpr duration stale_after = std::chrono::seconds{5};

/// Applies `change` to every text of an error.
void change_errors(job_view& job, const concealer& change) {
  const auto apply = [&](std::string& text) {
    if (!text.empty()) text = change(text);
  };
  apply(job.before_run.outage);
  apply(job.status.last_failure);
  for (stage_status& stage : job.status.stages) {
    apply(stage.trouble);
    for (instance_status& instance : stage.instances) apply(instance.trouble);
  }
}

void conceal_paths(job_status& status, const concealer& conceal) {
  for (stage_status& stage : status.stages) {
    for (instance_status& instance : stage.instances) {
      for (partition_status& each : instance.partitions) each.name = conceal(each.name);
      for (std::vector<row_sample>* samples : {&instance.late_rows, &instance.bad_rows}) {
        for (row_sample& each : *samples) {
          each.partition = conceal(each.partition);
          each.reason = conceal(each.reason);
        }
      }
    }
  }
}

job_view without_data(job_view job) {
  job.shows_data = false;
  job.samples.assign(job.samples.size(), {});
  change_errors(job, [](const std::string&) { return "the log has the reason"; });
  for (stage_status& stage : job.status.stages) {
    for (instance_status& instance : stage.instances) instance.hot_key.clear();
  }
  return job;
}

/// Leaves `newer` empty. A row that is read again after a rollback is shown once.
void merge_samples(std::vector<row_sample>& newer, std::vector<row_sample>& into) {
  for (row_sample& added : std::exchange(newer, {})) {
    std::erase_if(into, [&](const row_sample& each) {
      return !each.partition.empty() && each.partition == added.partition &&
             each.position == added.position;
    });
    into.push_back(std::move(added));
  }
  std::ranges::stable_sort(into, {}, &row_sample::seen);
  if (into.size() > most_row_samples) into.erase(into.begin(), into.end() - most_row_samples);
}

} // namespace

job_watch::job_watch(watch_clocks clocks)
    : clocks_{std::move(clocks)}, conceal_{[](const std::string& text) { return text; }},
      current_{.facts = std::make_shared<const job_facts>()} {
  publish();
}

void job_watch::describe(job_facts facts, concealer conceal) {
  const std::scoped_lock lock{mutex_};
  conceal_ = std::move(conceal);
  current_.facts = std::make_shared<const job_facts>(std::move(facts));
  current_.before_run.outage.clear();
  publish();
}

void job_watch::stand_by() {
  const std::scoped_lock lock{mutex_};
  run_ = {};
  current_ = {.facts = current_.facts, .before_run = {.standby = true}};
  publish();
}

void job_watch::note_outage(const std::string& reason) {
  const std::scoped_lock lock{mutex_};
  if (!current_.status.stages.empty()) return;
  current_.before_run.outage = conceal_(reason);
  publish();
}

std::optional<std::string> job_watch::observe(job_status status) {
  const std::scoped_lock lock{mutex_};
  WEIR_ASSERT(status.stages.size() <= current_.facts->stages.size());
  if (current_.status.stages.empty() || status.elapsed != current_.status.elapsed)
    fresh_at_ = clocks_.uptime();
  conceal_paths(status, conceal_);
  note_phase(status);
  collect_samples(status);
  current_.before_run = {};
  current_.loads = run_.loads.measure(status);
  current_.inputs = run_.inputs.measure(status);
  current_.status = std::move(status);
  change_errors(current_, conceal_);
  publish();
  run_.history.add(current_);
  return complaint();
}

void job_watch::note_phase(const job_status& next) {
  const job_status& last = current_.status;
  // A whole recovery may fit between two looks.
  const bool has_recovered =
      next.phase == job_phase::running &&
      (last.phase == job_phase::recovering || next.recoveries != last.recoveries);
  if (next.phase != last.phase || has_recovered) run_.phase_began = next.elapsed;
  if (has_recovered) run_.recovered_at = next.elapsed;
  current_.phase_for = next.elapsed - run_.phase_began;
  if (run_.recovered_at) current_.since_recovery = next.elapsed - *run_.recovered_at;
}

void job_watch::collect_samples(job_status& from) {
  if (from.attempts != current_.status.attempts) run_.old_samples = current_.samples;
  run_.old_samples.resize(from.stages.size());
  current_.samples.resize(from.stages.size());
  for (std::size_t index = 0; index < from.stages.size(); ++index) {
    std::vector<instance_status>& instances = from.stages[index].instances;
    // Between two attempts, what is left of the old one's tasks may be gone already.
    if (std::ranges::none_of(instances, [](const auto& each) { return each.age.has_value(); }))
      continue;
    stage_samples& shown = current_.samples[index] = run_.old_samples[index];
    for (instance_status& each : instances) {
      merge_samples(each.late_rows, shown.late);
      merge_samples(each.bad_rows, shown.bad);
      merge_samples(each.latest_rows, shown.written);
    }
  }
}

void job_watch::publish() {
  current_.taken = clocks_.wall();
  const auto show = [](job_view job, audience& to) {
    job.diagnoses = to.doctor.diagnose(job);
    to.latest = std::make_shared<const job_view>(std::move(job));
  };
  show(current_, cleared_);
  show(without_data(current_), uncleared_);
}

std::shared_ptr<const job_view> job_watch::view(clearance viewer) const {
  const std::scoped_lock lock{mutex_};
  return checked_for_age(viewer == clearance::data ? cleared_ : uncleared_);
}

/// The server has threads of its own, and so goes on when the job, or whoever observes it, hangs.
std::shared_ptr<const job_view> job_watch::checked_for_age(const audience& of) const {
  const duration age = clocks_.uptime() - fresh_at_;
  const job_status& status = current_.status;
  if (status.stages.empty() || status.phase > job_phase::recovering || age < stale_after)
    return of.latest;
  auto frozen = std::make_shared<job_view>(*of.latest);
  frozen->diagnoses = {
      {"frozen",
       severity::error,
       {},
       fmt::format("The job has given no new figures for {}, so these are old. Its process is "
                   "short of CPU or memory, or is blocked on a disk or on its standard error.",
                   rough_duration(age)),
       true}};
  return frozen;
}

std::string job_watch::history_json() const {
  std::unique_lock lock{mutex_};
  const job_history copy = run_.history;
  lock.unlock();
  return copy.json();
}

std::optional<std::string> job_watch::complaint() {
  const auto now = checked_for_age(cleared_);
  const auto stuck = std::ranges::find_if(now->diagnoses, &diagnosis::stuck);
  if (stuck == now->diagnoses.end()) {
    stuck_on_ = {};
    return std::nullopt;
  }
  if (std::pair cause{stuck->cause, stuck->stage}; cause != stuck_on_) {
    stuck_on_ = std::move(cause);
    stuck_since_ = clocks_.uptime();
    patience_ = first_patience;
  }
  if (clocks_.uptime() - stuck_since_ < patience_) return std::nullopt;
  patience_ *= 8;
  // What is only an effect needs its cause beside it. That may quote a row, which no log should
  // keep.
  if (stuck->level != severity::note) return stuck->text;
  return uncleared_.latest->diagnoses.front().text + ' ' + stuck->text;
}

} // namespace weir
