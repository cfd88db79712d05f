#include <weir/actors/control/status_board.hpp>

#include <weir/actors/tasks/source_state.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

void add_counts(const instance_status& from, bool with_counters, instance_status& to) {
  to.rows_in += from.rows_in;
  to.rows_out += from.rows_out;
  if (!with_counters) return;
  for (const auto& [name, count] : from.counters) to.counters[name] += count;
}

} // namespace

std::uint64_t stage_status::counter(const std::string& counter_name) const {
  std::uint64_t sum = 0;
  for (const instance_status& each : instances) {
    const auto found = each.counters.find(counter_name);
    if (found != each.counters.end()) sum += found->second;
  }
  return sum;
}

status_board::status_board(const plan& job) : carried_(job.stages().size()) {
  for (const stage& each : job.stages()) {
    status_.stages.push_back({.name = each.name, .type = each.type});
    for (const edge& input : each.inputs) status_.stages.back().inputs.push_back(input.from.stage);
  }
}

void status_board::show_stored(const plan& job, const checkpoint* stored) {
  for (std::size_t stage = 0; stage < job.stages().size(); ++stage) {
    if (!job.stages()[stage].inputs.empty()) continue;
    const source_state totals = restore_source(stored, job, stage);
    std::vector<instance_status>& instances = status_.stages[stage].instances;
    instances.resize(std::max<std::size_t>(instances.size(), 1));
    for (instance_status& each : instances)
      each = {.node = each.node, .rows_in = each.rows_in, .rows_out = each.rows_out};
    instances.front().counters = totals.counts();
    instances.front().delays = totals.delays;
  }
}

void status_board::begin_attempt(const layout& tasks) {
  if (!saved_.empty()) carried_.assign(carried_.size(), {});
  for (task_id task = 0; task < saved_.size(); ++task) {
    // A source's own counters come back with its state.
    const std::size_t stage = tasks_.stage_of(task);
    add_counts(saved_[task], !status_.stages[stage].inputs.empty(), carried_[stage]);
  }
  saved_.clear();
  ++status_.attempts;
  tasks_ = tasks;
  at_barrier_.assign(tasks.tasks(), {});
  credited_.assign(tasks.tasks(), 0);
  for (std::size_t stage = 0; stage < carried_.size(); ++stage) {
    status_.stages[stage].instances.resize(tasks.instances(stage));
    for (instance_status& each : status_.stages[stage].instances) each.age.reset();
  }
  for (task_id task = 0; task < tasks.tasks(); ++task) note(task, {.node = tasks.node_of(task)});
}

void status_board::note(task_id task, instance_status latest) {
  const std::size_t stage = tasks_.stage_of(task);
  instance_status& shown = status_.stages[stage].instances[tasks_.instance_of(task)];
  // A snapshot may arrive after a later report.
  if (latest.age < shown.age) return;
  for (worker_status& worker : status_.workers) {
    if (worker.node == tasks_.node_of(task) && latest.rows_in > credited_[task])
      worker.rows += latest.rows_in - std::exchange(credited_[task], latest.rows_in);
  }
  latest.peak_state_rows = std::max(latest.peak_state_rows, shown.peak_state_rows);
  if (tasks_.instance_of(task) == 0) add_counts(carried_[stage], true, latest);
  shown = std::move(latest);
}

void status_board::note_at_barrier(task_id task, instance_status latest) {
  at_barrier_[task] = {};
  add_counts(latest, true, at_barrier_[task]);
  if (tasks_.instance_of(task) == 0)
    add_counts(carried_[tasks_.stage_of(task)], true, at_barrier_[task]);
  note(task, std::move(latest));
}

void status_board::note_commit(std::size_t stage, bool under_way, duration now) {
  stage_status& sink = status_.stages[stage];
  if (const auto last = committing_at_.extract(stage)) {
    sink.commit_time += now - last.mapped();
    sink.committing_for += now - last.mapped();
  }
  if (under_way) {
    committing_at_[stage] = now;
  } else {
    sink.committing_for = {};
  }
}

std::string status_board::name_of(task_id task) const {
  const node_id node = tasks_.node_of(task);
  return fmt::format("{}[{}]{}", status_.stages[tasks_.stage_of(task)].name,
                     tasks_.instance_of(task), node == 0 ? "" : fmt::format(" on worker {}", node));
}

} // namespace weir
