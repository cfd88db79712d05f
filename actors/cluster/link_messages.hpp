#pragma once

// What link actors say to each other. A worker probes every coordinator's address, and joins the
// one with the highest term by hello, welcome, ready.

#include <weir/actors/messaging/protocol.hpp>

namespace weir {

/// Rises whenever a message between processes changes.
inline constexpr std::uint32_t protocol_version = 3;

/// Asks who leads at this address. It binds neither end to anything.
struct probe {};

struct leadership {
  std::string job_id;

  /// A coordinator that takes a job over has a higher one than those before it.
  std::uint32_t term = 0;
};

struct hello {};

/// What two processes must agree on about a stage. It holds hashes, since settings may be secret.
struct stage_fingerprint {
  std::string name;
  std::uint32_t definition = 0;
  std::uint32_t record_layout = 0;
};

/// What a worker needs to run its share of a job.
struct job_offer {
  /// From which a worker can build the plan; empty if the plan is compiled into the program.
  std::string bundle;

  /// As in `run_options`.
  std::uint64_t memory = 0;
  bool once = false;
  bool fresh = false;
};

struct welcome {
  node_id node = 0;
  std::string job_id;
  job_offer job;
  std::vector<stage_fingerprint> stages;
};

struct worker_ready {
  worker_profile profile;
};

struct leave_wanted {};

/// Whoever gets it closes the link, so that the sender knows that it has arrived.
struct farewell {
  close_reason why = close_reason::done;
  std::string reason;
};

/// Opens a link from one worker to another, which carries mail in that direction only.
struct peer_hello {
  std::string job_id;
  node_id to = 0;
};

struct remote_mail {
  address to;
  message contents;
};

using link_message = std::variant<probe, leadership, hello, welcome, worker_ready, leave_wanted,
                                  farewell, peer_hello, remote_mail>;

/// Whether messages of this kind pass between nodes at all.
bool crosses_nodes(const message& mail);

/// Checkpoints and snapshots go as manifests, without the bytes of their blocks.
parcel pack(const link_message& said);

/// `body` must be 8-aligned. The bytes may come from anywhere: this throws `incompatible_state` for
/// another protocol, and `damaged_state` for anything else that is wrong.
link_message unpack(std::string_view envelope, shared_bytes body);

} // namespace weir
