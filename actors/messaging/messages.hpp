#pragma once

// Everything that one actor says to another. protocol.hpp says who takes what.

#include <weir/actors/messaging/address.hpp>
#include <weir/actors/messaging/cluster_messages.hpp>
#include <weir/actors/status/job_status.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/checkpoints/pack_index.hpp>

#include <memory>
#include <optional>
#include <variant>

namespace weir {

/// A timer that an actor set for itself. `token` tells timers apart, and stale ones from live ones.
struct wake {
  std::uint64_t token = 0;
};

// The data path.

struct barrier {
  checkpoint_id id = 0;

  /// The run ends with this checkpoint.
  bool last = false;

  /// The newest checkpoint that is durable.
  checkpoint_id saved = 0;

  /// Sources read nothing after it, as after a last one, but more barriers follow.
  bool stops = false;

  /// See `sink_writer::may_defer`.
  bool defers = false;
};

/// One step of a channel: rows, then the sender's frontier, then perhaps a barrier.
struct frame {
  std::uint32_t input = 0;
  std::uint32_t sender = 0;

  /// The sender's own number for the channel, to return with the credit.
  std::uint32_t outlet = 0;

  /// Counts the channel's frames, so that a lost one is noticed.
  std::uint64_t sequence = 0;

  /// The credit that it took.
  std::uint64_t cost = 0;

  batch_ptr rows;
  frontier reached;
  std::optional<barrier> cut;
};

struct credit {
  std::uint32_t outlet = 0;
  std::uint64_t bytes = 0;
};

/// Rows for a source from a later stage. It takes no credit, so the source must bound it by how
/// many of its rows await an answer. Barriers ignore it, and a rollback loses it.
struct feedback {
  batch_ptr rows;
};

// Alignment.

enum class source_activity : std::uint8_t {
  /// Its slowest partition has rows to read.
  reading,
  /// Its slowest partition is waiting for data, or for its pace.
  waiting,
  /// It holds nobody back: all its partitions are idle or have ended.
  absent,
};

struct source_progress {
  task_id task = 0;
  source_activity activity = source_activity::reading;

  /// The watermark of its slowest active partition; if absent, the highest that its rows have
  /// given.
  timestamp watermark = start_of_time;

  bool operator==(const source_progress&) const = default;
};

struct read_limit {
  /// The stage whose aligner this comes from.
  std::uint32_t stage = 0;

  /// Partitions whose watermark is beyond this pause.
  timestamp limit = start_of_time;

  /// Idle partitions raise their watermark to this.
  timestamp idle_watermark = start_of_time;

  bool operator==(const read_limit&) const = default;
};

// Between the coordinator and tasks.

struct start {};

struct inject_barrier {
  barrier cut;

  /// For the source of a sink's bad rows, which is on the coordinator's node: they go first.
  batch_ptr rows = {};
};

struct snapshot_taken {
  address from;
  checkpoint_id id = 0;
  snapshot state;
  instance_status status;

  /// What the worker has written to the mirror for it, and for the snapshots that follow.
  pack_list packs = {};
};

/// Every task has taken its snapshot, so no barrier is on its way until this checkpoint has ended.
struct checkpoint_gathered {
  checkpoint_id id = 0;
};

struct checkpoint_ended {
  checkpoint_id id = 0;

  /// Otherwise it was given up, and the next one covers its rows.
  bool saved = true;
};

struct source_drained {
  address from;

  /// It has ended for good, not only for this run.
  bool finished = true;
};

struct report_wanted {};

struct task_report {
  address from;
  instance_status status;
};

struct actor_failed {
  /// For an actor that outlives attempts, `attempt` is the one that it was working for.
  address from;
  errc code = errc::internal;
  std::string reason;
};

// Between the coordinator and nodes.

struct deploy {
  std::uint32_t attempt = 0;
  std::string job_id;
  layout tasks;
  std::shared_ptr<const checkpoint> restored;

  /// The workers that have tasks.
  std::vector<peer_address> peers;

  /// Workers write their blocks to the mirror, and find the restored ones in these packs.
  bool uses_mirror = false;
  pack_list packs = {};
};

struct deployed {
  std::uint32_t attempt = 0;
  node_id node = 0;
};

struct tear_down {
  std::uint32_t attempt = 0;

  /// Lets the actors read what is in their mailboxes first.
  bool gently = false;
};

struct torn_down {
  std::uint32_t attempt = 0;
  node_id node = 0;
};

struct actor_stopped {
  address which;
};

// With the store.

struct begin_attempt {
  std::string job_id;

  /// As in `coordinator_options`.
  std::shared_ptr<const checkpoint> resume_from = {};
};

struct attempt_begun {
  job_record job;

  /// It has the bytes of those blocks that the coordinator's process may read.
  std::shared_ptr<const checkpoint> restored;

  /// Null without a mirror.
  std::shared_ptr<const pack_index> packs = {};
};

struct save_checkpoint {
  std::uint32_t attempt = 0;
  std::shared_ptr<const checkpoint> complete;

  /// Those of its blocks that are to be read from the store from now on, or fetched from the
  /// mirror.
  std::vector<block> to_map = {};
};

struct checkpoint_saved {
  std::uint32_t attempt = 0;
  std::uint64_t bytes = 0;
  std::vector<block> mapped = {};

  /// Null without a mirror.
  std::shared_ptr<const pack_index> packs = {};
};

struct mark_published {
  std::uint32_t attempt = 0;
  checkpoint_id id = 0;
};

struct marked_published {
  std::uint32_t attempt = 0;
};

struct blocks_spilled {
  std::vector<block> mapped;
};

struct spill_blocks {
  recipient<blocks_spilled> from;
  std::vector<block> blocks;
};

// With committers.

struct commit_sink {
  std::uint32_t attempt = 0;
  std::uint32_t stage = 0;
  std::string job_id;

  /// The first of an attempt: the transaction is the restored checkpoint's.
  bool recovering = false;

  /// As in `sink_transaction`.
  bool published = false;

  /// A `sink_state` with only that transaction.
  snapshot transaction;

  /// For a worker: where the mirror has its blocks.
  pack_list packs = {};
};

struct sink_committed {
  std::uint32_t attempt = 0;
  std::uint32_t stage = 0;
  std::uint64_t written = 0;
};

struct commit_delayed {
  std::uint32_t attempt = 0;
  std::uint32_t stage = 0;
  std::string reason;

  /// The numbers of the rows that the destination has rejected. If there are any, `reason` warns of
  /// the first, and the committer waits for a new order. Otherwise it tries again by itself.
  std::vector<std::uint64_t> rejected = {};

  /// Those rows for the sink's stream of bad rows; null if nothing reads that.
  batch_ptr bad_rows = {};
};

// From the application, or from a sink that holds too much.

struct checkpoint_wanted {
  /// Comes back to the observer when a checkpoint that began after this request is published.
  std::uint64_t ticket = 0;
};

struct stop_wanted {};

using message =
    std::variant<wake, frame, credit, feedback, source_progress, read_limit, start, inject_barrier,
                 snapshot_taken, checkpoint_gathered, checkpoint_ended, source_drained,
                 report_wanted, task_report, actor_failed, deploy, deployed, tear_down, torn_down,
                 actor_stopped, begin_attempt, attempt_begun, save_checkpoint, checkpoint_saved,
                 mark_published, marked_published, spill_blocks, blocks_spilled, commit_sink,
                 sink_committed, commit_delayed, checkpoint_wanted, stop_wanted, worker_joined,
                 worker_leaving, worker_lost, peer_unreachable, dismiss, dismissed, blocks_wanted,
                 block_sent, link_opened, packet_arrived, link_closed, outgoing, retire>;

} // namespace weir
