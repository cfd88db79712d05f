#include <weir/actors/control/services.hpp>

#include <weir/actors/control/placement.hpp>
#include <weir/actors/event_time/aligner.hpp>
#include <weir/actors/tasks/operator_host.hpp>
#include <weir/actors/tasks/sink_host.hpp>
#include <weir/actors/tasks/source_host.hpp>

#include <set>

namespace weir {
namespace {

class node final : public node_mailbox {
public:
  node(dispatcher& actors, std::shared_ptr<const job_setup> setup, node_id id)
      : actors_{actors}, setup_{std::move(setup)}, id_{id} {}

  void on(deploy order) override {
    WEIR_ASSERT(running_.empty());
    attempt_ = order.attempt;
    const auto tasks = std::make_shared<const layout>(std::move(order.tasks));
    const std::vector<stage>& stages = setup_->job.stages();
    std::vector<task_id> own;
    std::size_t stateful = 0;
    for (task_id task = 0; task < tasks->tasks(); ++task) {
      if (tasks->node_of(task) != id_) continue;
      own.push_back(task);
      stateful += is_stateful_operator(stages[tasks->stage_of(task)]) ? 1 : 0;
    }
    // With less than a block, a task would make a durable write of a few rows at every step.
    const std::size_t share =
        std::max(memory_for_state(own.size()) / std::max<std::size_t>(stateful, 1),
                 setup_->limits.block_bytes);
    for (const task_id task : own) {
      spawn_task({&actors_, setup_, tasks, order.job_id, attempt_, tasks->stage_of(task),
                  tasks->instance_of(task)},
                 share, order.restored);
    }
    for (std::size_t stage = 0; id_ == coordinator_address.node && stage < stages.size(); ++stage) {
      if (!is_stateful_operator(stages[stage])) continue;
      spawn(aligner_address(stage, attempt_),
            std::make_unique<watermark_aligner>(actors_, setup_->job, *tasks, stage, attempt_),
            threading::shared);
    }
    for (std::size_t stage = 0; order.uses_mirror && stage < stages.size(); ++stage) {
      if (!commits_beside_tasks(stages[stage]) || committer_node(setup_->job, *tasks, stage) != id_)
        continue;
      const auto at = committer_address(stage, attempt_, id_);
      spawn(at, make_committer(actors_, setup_, at), threading::own);
    }
    actors_.send(coordinator_address, deployed{attempt_, id_});
  }

  void on(tear_down order) override {
    attempt_ = order.attempt;
    stop_all(order.gently);
  }

  void on(retire /*unused*/) override {
    retiring_ = true;
    stop_all(false);
  }

  void on(actor_stopped news) override {
    running_.erase(news.which);
    if (running_.empty()) after_last_stop();
  }

  bool fail(const error& cause) override {
    const address from{.kind = role::node, .attempt = attempt_, .node = id_};
    actors_.send(coordinator_address, actor_failed{from, cause.code(), cause.what()});
    return true;
  }

private:
  void stop_all(bool gently) {
    if (running_.empty()) return after_last_stop();
    if (std::exchange(stopping_, true)) return;
    for (const address& each : running_) actors_.stop(each, gently, node_address(id_));
  }

  void after_last_stop() {
    stopping_ = false;
    if (retiring_) return actors_.stop(node_address(id_), false, link_address);
    actors_.send(coordinator_address, torn_down{attempt_, id_});
  }

  /// The budget, less room for each task's batches and for a write to the store.
  [[nodiscard]] std::size_t memory_for_state(std::size_t tasks) const {
    const std::size_t buffers = (std::size_t{24} << 20) + tasks * setup_->limits.credit_bytes;
    return setup_->memory - std::min(buffers, setup_->memory / 3);
  }

  void spawn_task(const task_place& place, std::size_t memory,
                  const std::shared_ptr<const checkpoint>& restored) {
    const auto& spec = place.own_stage().spec;
    if (std::holds_alternative<source_spec>(spec)) {
      spawn(source_address{place.self()}, make_source_host(place, restored.get()), threading::own);
    } else if (std::holds_alternative<sink_spec>(spec)) {
      spawn(typed_address<sink_mailbox>{place.self()}, make_sink_host(place, restored.get()),
            threading::own);
    } else {
      spawn(typed_address<operator_mailbox>{place.self()},
            make_operator_host(place, memory, restored), threading::shared);
    }
  }

  template <class Mailbox, class Logic>
  void spawn(typed_address<Mailbox> at, std::unique_ptr<Logic> logic, threading thread) {
    actors_.spawn(at, std::move(logic), thread);
    running_.insert(at);
  }

  dispatcher& actors_;
  std::shared_ptr<const job_setup> setup_;
  node_id id_;
  std::uint32_t attempt_ = 0;
  std::set<address> running_;
  bool stopping_ = false;
  bool retiring_ = false;
};

} // namespace

std::unique_ptr<node_mailbox> make_node(dispatcher& actors, std::shared_ptr<const job_setup> setup,
                                        node_id node) {
  return std::make_unique<weir::node>(actors, std::move(setup), node);
}

} // namespace weir
