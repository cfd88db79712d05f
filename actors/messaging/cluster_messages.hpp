#pragma once

// What actors say to each other only in a cluster.

#include <weir/actors/plan/layout.hpp>
#include <weir/state/blocks/block.hpp>

#include <compare>
#include <string>
#include <vector>

namespace weir {

// Between the coordinator and its link actor.

/// An instance of a stage. Unlike a task's id, it means the same at any parallelism.
struct task_slot {
  std::uint32_t stage = 0;
  std::uint32_t instance = 0;

  auto operator<=>(const task_slot&) const = default;
};

struct worker_profile {
  /// HOST:PORT, where other workers reach it.
  std::string address;
  std::vector<std::string> labels;
  std::uint32_t cores = 1;

  /// Works only in the place of a worker that is missing.
  bool spare = false;

  /// The instances whose blocks it holds.
  std::vector<task_slot> slots;

  /// The same for workers that compete for the same cores; empty if it has them to itself.
  std::string core_set = {};
};

/// A worker that joins again is a new node.
struct worker_joined {
  node_id node = 0;
  worker_profile profile;
};

struct worker_leaving {
  node_id node = 0;
};

/// Nothing more will come from that node.
struct worker_lost {
  node_id node = 0;
  std::string reason;
};

struct peer_unreachable {
  std::uint32_t attempt = 0;
  node_id from = 0;
  node_id peer = 0;
  std::string reason;
};

/// Why a link ends. The numbers cross the network.
enum class close_reason : std::uint8_t {
  /// The job has no more use for the worker.
  done,
  /// The coordinator has stopped cleanly, and may be started again.
  paused,
  /// The worker has lost its place, and may join again.
  expelled,
  /// The worker and the job do not fit.
  refused,
  job_failed,
};

struct dismiss {
  /// Without one, every worker goes, and `dismissed` answers.
  std::optional<node_id> node;
  close_reason why = close_reason::done;
  std::string reason;
};

struct dismissed {};

// Between stores.

struct blocks_wanted {
  std::uint32_t attempt = 0;
  node_id from = 0;
  std::vector<block_id> ids;
};

/// An answer is the first few of the blocks that were wanted, in order.
struct block_sent {
  std::uint32_t attempt = 0;
  node_id from = 0;
  block contents;
  bool ends_answer = false;
};

// With a node's link actor.

/// Never used twice by one transport.
using link_id = std::uint64_t;

struct link_opened {
  link_id link = 0;

  /// The other end has made it.
  bool accepted = false;

  /// This end's address, without a port, and the other end's, with one.
  std::string local_host;
  std::string remote;
};

struct packet_arrived {
  link_id link = 0;

  /// 8-aligned.
  shared_bytes bytes;
};

struct link_closed {
  link_id link = 0;
  std::string reason;

  /// Another try would end the same way, as with a certificate that is refused.
  bool hopeless = false;
};

/// A message as it crosses the network: a Cap'n Proto envelope, and rows or a block beside it.
struct parcel {
  std::string envelope;
  shared_bytes body;
};

struct peer_address {
  node_id node = 0;
  std::string address;
};

struct outgoing {
  node_id to = 0;
  parcel contents;
};

/// Has a worker's node actor stop its tasks and then itself.
struct retire {};

} // namespace weir
