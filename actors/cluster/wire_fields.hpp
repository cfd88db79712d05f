#pragma once

// The fields of everything that crosses a link, each listed once for both directions. Any change
// here needs a new `protocol_version`.

#include <weir/actors/cluster/link_messages.hpp>

#include <tuple>

namespace weir::wire {

/// The kinds of mail that pass between nodes. An envelope names one by its place here.
using remote_message =
    std::variant<frame, credit, source_progress, read_limit, start, inject_barrier, snapshot_taken,
                 checkpoint_gathered, checkpoint_ended, source_drained, report_wanted, task_report,
                 actor_failed, deploy, deployed, tear_down, torn_down, checkpoint_wanted,
                 peer_unreachable, blocks_wanted, block_sent, feedback>;

inline auto fields(address& x) { return std::tie(x.kind, x.index, x.attempt, x.node); }
inline auto fields(barrier& x) { return std::tie(x.id, x.last, x.published); }
inline auto fields(frontier& x) { return std::tie(x.watermark, x.loaded); }
inline auto fields(block_id& x) { return std::tie(x.attempt, x.task, x.serial); }
inline auto fields(block& x) { return std::tie(x.id, x.bytes); }
inline auto fields(seat& x) { return std::tie(x.stage, x.instance); }
inline auto fields(peer_address& x) { return std::tie(x.node, x.address); }
inline auto fields(delay_histogram::bucket& x) { return std::tie(x.limit, x.rows); }

inline auto fields(partition_status& x) {
  return std::tie(x.name, x.state, x.watermark, x.silent_for);
}

inline auto fields(instance_status& x) {
  return std::tie(x.node, x.rows_in, x.rows_out, x.watermark, x.state_rows, x.peak_state_rows,
                  x.state_bytes, x.busy, x.blocked, x.counters, x.delays, x.partitions, x.hot_key,
                  x.hot_key_share, x.trouble);
}

inline auto fields(frame& x) {
  return std::tie(x.input, x.sender, x.outlet, x.sequence, x.cost, x.rows, x.reached, x.cut);
}

inline auto fields(credit& x) { return std::tie(x.outlet, x.bytes); }
inline auto fields(feedback& x) { return std::tie(x.rows); }
inline auto fields(source_progress& x) { return std::tie(x.task, x.activity, x.watermark); }
inline auto fields(read_limit& x) { return std::tie(x.stage, x.limit, x.idle_watermark); }
inline auto fields(inject_barrier& x) { return std::tie(x.cut); }
inline auto fields(snapshot_taken& x) { return std::tie(x.from, x.id, x.state, x.status); }
inline auto fields(checkpoint_gathered& x) { return std::tie(x.id); }
inline auto fields(checkpoint_ended& x) { return std::tie(x.id, x.published); }
inline auto fields(source_drained& x) { return std::tie(x.from, x.finished); }
inline auto fields(task_report& x) { return std::tie(x.from, x.status); }
inline auto fields(actor_failed& x) { return std::tie(x.from, x.code, x.reason); }
inline auto fields(deploy& x) {
  return std::tie(x.attempt, x.job_id, x.tasks, x.restored, x.peers);
}
inline auto fields(deployed& x) { return std::tie(x.attempt, x.node); }
inline auto fields(tear_down& x) { return std::tie(x.attempt, x.gently); }
inline auto fields(torn_down& x) { return std::tie(x.attempt, x.node); }
inline auto fields(checkpoint_wanted& x) { return std::tie(x.ticket); }
inline auto fields(peer_unreachable& x) { return std::tie(x.attempt, x.from, x.peer, x.reason); }
inline auto fields(blocks_wanted& x) { return std::tie(x.attempt, x.from, x.ids); }
inline auto fields(block_sent& x) { return std::tie(x.attempt, x.from, x.contents, x.ends_answer); }

inline auto fields(stage_fingerprint& x) { return std::tie(x.name, x.definition, x.record_layout); }
inline auto fields(job_offer& x) { return std::tie(x.bundle, x.memory, x.once); }
inline auto fields(welcome& x) { return std::tie(x.node, x.job_id, x.job, x.stages); }
inline auto fields(worker_ready& x) { return std::tie(x.profile); }
inline auto fields(farewell& x) { return std::tie(x.why, x.reason); }
inline auto fields(peer_hello& x) { return std::tie(x.job_id, x.to); }
inline auto fields(remote_mail& x) { return std::tie(x.to, x.contents); }

inline auto fields(worker_profile& x) {
  return std::tie(x.address, x.labels, x.cores, x.spare, x.seats);
}

template <class Empty>
requires std::is_empty_v<Empty> std::tuple<> fields(Empty& /*unused*/) { return {}; }

/// The highest value of each enumeration.
constexpr role last_of(role /*unused*/) { return role::task; }
constexpr errc last_of(errc /*unused*/) { return errc::output_closed; }
constexpr parting last_of(parting /*unused*/) { return parting::job_failed; }
constexpr source_activity last_of(source_activity /*unused*/) { return source_activity::absent; }
constexpr partition_state last_of(partition_state /*unused*/) { return partition_state::finished; }

} // namespace weir::wire
