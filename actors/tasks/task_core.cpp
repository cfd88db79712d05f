#include <weir/actors/tasks/task_core.hpp>

#include <weir/state/blocks/process_memory.hpp>

#include <algorithm>

namespace weir {

task_core::task_core(task_place place, std::size_t memory)
    : place_{std::move(place)}, status_{.node = place_.self().node},
      blocks_{{.attempt = place_.attempt, .task = place_.self().index}, memory},
      began_{actors().uptime()} {}

connector_context task_core::context() const {
  connector_context made =
      place_.setup->context_of(place_.stage_index, place_.job_id, place_.attempt);
  made.instance = place_.instance;
  made.instances = place_.instances();
  std::size_t sources = 0;
  for (std::size_t stage = 0; stage < place_.job().stages().size(); ++stage) {
    made.threads = std::max(made.threads, place_.tasks->instances(stage));
    if (place_.job().stages()[stage].inputs.empty()) sources += place_.tasks->instances(stage);
  }
  made.memory =
      std::max(place_.setup->memory / 8 / std::max(sources, std::size_t{1}), std::size_t{1} << 20);
  made.now = [actors = place_.actors] { return actors->wall_clock(); };
  made.uptime = [actors = place_.actors] { return actors->uptime(); };
  return made;
}

void task_core::nudge() {
  if (!std::exchange(nudge_pending_, true)) actors().send(place_.self(), wake{nudged});
}

void task_core::set_alarm(duration delay) {
  // A wall-clock timer far ahead is checked now and then, since that clock may be set meanwhile.
  delay = std::clamp<duration>(delay, std::chrono::microseconds{1}, std::chrono::minutes{1});
  const auto due = static_cast<std::uint64_t>((actors().uptime() + delay).count());
  if (!alarms_.empty() && *alarms_.begin() <= due) return;
  alarms_.insert(due);
  actors().wake_after(delay, place_.self(), wake{due});
}

void task_core::on(wake timer) {
  if (timer.token == nudged) nudge_pending_ = false;
  alarms_.erase(timer.token);
}

void task_core::spill_if_needed() {
  std::vector<block> excess = blocks_.begin_spill();
  if (excess.empty()) return;
  actors().send(store_address(place_.self().node),
                spill_blocks{consumer_address{place_.self()}, std::move(excess)});
}

void task_core::apply_spill() {
  if (spilled_) {
    blocks_.finish_spill(*std::exchange(spilled_, std::nullopt));
    trim_process_to(place_.setup->memory);
  }
  spill_if_needed();
}

task_snapshot task_core::stamp(checkpoint_id id, snapshot state) {
  read_clock();
  status_.state_bytes = blocks_.total_bytes();
  return {id, std::move(state), status_};
}

void task_core::acknowledge(task_snapshot taken) {
  // A worker's store keeps the blocks, and sends on those that the coordinator's lacks.
  const address self = place_.self();
  recipient<snapshot_taken> to = coordinator_address;
  if (self.node != to.node) to = cache_address(self.node);
  actors().send(to,
                snapshot_taken{self, taken.id, std::move(taken.state), std::move(taken.status)});
}

void task_core::acknowledge_recorded(inlets& from) {
  while (std::optional<task_snapshot> complete = from.take_recorded())
    acknowledge(std::move(*complete));
}

void task_core::read_clock() {
  const duration now = actors().uptime();
  status_.age = now - began_;
  if (busy_since_) status_.busy += now - *std::exchange(busy_since_, now);
}

bool task_core::owes_report() {
  read_clock();
  return status_.busy - busy_at_report_ >= std::chrono::seconds{1};
}

void task_core::report() {
  read_clock();
  busy_at_report_ = status_.busy;
  status_.state_bytes = blocks_.total_bytes();
  actors().send(coordinator_address, task_report{place_.self(), status_});
}

bool task_core::fail(const error& cause) {
  actors().send(coordinator_address, actor_failed{place_.self(), cause.code(), cause.what()});
  return false;
}

} // namespace weir
