#pragma once

// The typed mailbox of every kind of actor. Each list becomes a `caf::typed_actor` interface in
// caf_dispatcher.cpp; keeping CAF itself out of here keeps it out of the actors' logic.
// An address names the mailbox behind it, so a message that is not in the list does not compile.
// Messages from one sender to one receiver arrive in order.

#include <weir/actors/messaging/messages.hpp>

namespace weir {

class actor_logic {
public:
  virtual ~actor_logic() = default;

  /// Runs on the actor's own turn, before its first message.
  virtual void open() {}

  /// An exception has left `open` or a handler. Returns whether to go on receiving.
  virtual bool fail(const error& cause) = 0;
};

template <class... Messages>
class mailbox : public actor_logic, public handler<Messages>... {};

using source_mailbox = mailbox<
    // From the coordinator.
    start, inject_barrier, checkpoint_ended, report_wanted,
    // From downstream: room for more frames, and the verdicts of ackers.
    credit, feedback,
    // From each aligner that it reports to.
    read_limit,
    // From itself between batches, and from its connector.
    wake>;

/// Joins, windows and stateless operators alike: they differ in their logic, not in their protocol.
using operator_mailbox = mailbox<
    // From upstream. Barriers travel among the rows; at a higher priority they would overtake them.
    frame,
    // From downstream. Handled even while barriers are being aligned.
    credit,
    // From the coordinator.
    start, report_wanted,
    // From the store, and from itself.
    blocks_spilled, wake>;

using sink_mailbox = mailbox<frame, start, checkpoint_gathered, checkpoint_ended, report_wanted,
                             blocks_spilled, wake>;

/// From the sources that meet in one stateful operator.
using aligner_mailbox = mailbox<source_progress>;

/// From the coordinator, one at a time, and only for a checkpoint that is durable.
using committer_mailbox = mailbox<commit_sink, wake>;

using store_mailbox = mailbox<
    // From the coordinator. A new attempt queues behind a save, and so sees its outcome.
    begin_attempt, save_checkpoint, mark_published,
    // From tasks that are over their memory budget.
    spill_blocks,
    // From the stores of workers.
    snapshot_taken, blocks_wanted, block_sent>;

/// A worker's store, which is only a cache.
using cache_mailbox = mailbox<
    // From the coordinator. Orders go on to the node, or to a committer, once their blocks are
    // here.
    deploy, tear_down, commit_sink, checkpoint_ended,
    // From the worker's tasks.
    snapshot_taken, spill_blocks,
    // From the coordinator's store, and from itself.
    blocks_wanted, block_sent, wake>;

/// Keeps a process's links to the others, and knows who is at their ends.
using link_mailbox = mailbox<
    // From the transport.
    link_opened, packet_arrived, link_closed,
    // From any actor, by way of the dispatcher.
    outgoing,
    // From the coordinator, or on a worker from the application.
    start, dismiss, stop_wanted,
    // From the actors of a worker that has lost its place, and from itself.
    actor_stopped, wake>;

/// Starts and stops the tasks of one process.
using node_mailbox = mailbox<deploy, tear_down, retire, actor_stopped>;

using coordinator_mailbox = mailbox<
    // From the application.
    start, checkpoint_wanted, stop_wanted, report_wanted,
    // From tasks.
    snapshot_taken, source_drained, task_report,
    // From nodes.
    deployed, torn_down,
    // From the store.
    attempt_begun, checkpoint_saved, marked_published,
    // From committers.
    sink_committed, commit_delayed,
    // From the link actor.
    worker_joined, worker_leaving, worker_lost, peer_unreachable, dismissed,
    // From any of them, and from itself.
    actor_failed, wake>;

using any_actor = std::variant<std::unique_ptr<source_mailbox>, std::unique_ptr<operator_mailbox>,
                               std::unique_ptr<sink_mailbox>, std::unique_ptr<aligner_mailbox>,
                               std::unique_ptr<committer_mailbox>, std::unique_ptr<store_mailbox>,
                               std::unique_ptr<cache_mailbox>, std::unique_ptr<link_mailbox>,
                               std::unique_ptr<node_mailbox>, std::unique_ptr<coordinator_mailbox>>;

inline constexpr typed_address<coordinator_mailbox> coordinator_address{};

/// Every process of a cluster has its own link actor at this address.
inline constexpr typed_address<link_mailbox> link_address{address{.kind = role::link}};

/// The job's store.
inline auto store_address() { return typed_address<store_mailbox>{address{.kind = role::store}}; }

inline auto cache_address(node_id worker) {
  return typed_address<cache_mailbox>{address{.kind = role::store, .node = worker}};
}

/// The job's store on the coordinator's node, and the cache on any other.
inline typed_address<store_mailbox, cache_mailbox> store_address(node_id node) {
  return cache_address(node);
}

inline auto node_address(node_id node) {
  return typed_address<node_mailbox>{address{.kind = role::node, .node = node}};
}

/// One that runs beside its sink's tasks lives for one attempt, as they do.
inline auto committer_address(std::size_t stage, std::uint32_t attempt = 0, node_id node = 0) {
  return typed_address<committer_mailbox>{
      address{role::committer, static_cast<std::uint32_t>(stage), attempt, node}};
}

inline auto aligner_address(std::size_t stage, std::uint32_t attempt) {
  return typed_address<aligner_mailbox>{
      address{role::aligner, static_cast<std::uint32_t>(stage), attempt}};
}

using source_address = typed_address<source_mailbox>;

/// The two ends of a channel.
using producer_address = typed_address<source_mailbox, operator_mailbox>;
using consumer_address = typed_address<operator_mailbox, sink_mailbox>;

using any_task_address = typed_address<source_mailbox, operator_mailbox, sink_mailbox>;

inline any_task_address task_address(const layout& tasks, task_id task, std::uint32_t attempt) {
  return any_task_address{address{role::task, task, attempt, tasks.node_of(task)}};
}

} // namespace weir
