#pragma once

#include <weir/serialization/base/time.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir::simulation {

enum class fault_kind : std::uint8_t {
  /// One task dies, and the job rolls back.
  actor_crash,
  /// The process is killed, with its coordinator if it has one, and started again.
  process_crash,
  /// The same, and files lose what was not synced.
  power_cut,
  /// The job is asked to stop, and is started again.
  stop,
  /// A `std::exception` leaves an operator or a connector.
  exception,
  io_error,
  disk_full,
  /// A source or sink finds its server down. A sink's stays down for a while, also if the job
  /// starts again.
  outage,
  /// An actor does nothing for a while.
  stall,
  /// What one actor sends to another is held for a while, in order.
  delayed_link,
  /// A machine is cut off from one other, or from all, for a while.
  partition,
  one_way_partition,
  /// A whole process does nothing for a while.
  freeze,
  /// A machine dies without closing its links. A worker's comes back with an empty disk.
  node_loss,
  /// One more worker joins.
  new_worker,
};

inline constexpr std::array all_fault_kinds{
    fault_kind::actor_crash, fault_kind::process_crash, fault_kind::power_cut, fault_kind::stop,
    fault_kind::exception,   fault_kind::io_error,      fault_kind::disk_full, fault_kind::outage,
    fault_kind::stall,       fault_kind::delayed_link};

/// These strike only with workers or standbys. There, `stop` has a worker leave and come back.
inline constexpr std::array cluster_fault_kinds{fault_kind::partition,
                                                fault_kind::one_way_partition, fault_kind::freeze,
                                                fault_kind::node_loss, fault_kind::new_worker};

std::string_view to_string(fault_kind kind);

/// Whether it lasts for `fault::length`.
bool has_length(fault_kind kind);

enum class fault_site : std::uint8_t {
  /// The coordinator or one of its services is about to handle a message.
  service,
  /// A task is about to handle a message.
  task,
  /// An operator is about to handle rows.
  rows,
  /// A task is about to send a message.
  link,
  /// Before or after a call to the store, or before a change to a file.
  disk,
  /// Before or after a call to a sink's writer.
  writer,
  /// Before or after a call to a source's reader or a sink's committer, which the runtime repeats.
  server,
  /// Before or after a call to the object store that standbys share.
  objects,
};

bool can_strike(fault_kind kind, fault_site site);

/// A point in a run at which a fault may strike. A trace lists them.
struct moment {
  fault_site site = fault_site::service;

  /// A stage's name, or `coordinator`, `store` or `node`.
  std::string_view who;

  /// A message such as `barrier`, a send such as `send snapshot_taken`, or a call such as `commit`
  /// and its return, `committed`.
  std::string_view what;

  /// The checkpoint that it belongs to, or 0.
  std::uint64_t checkpoint = 0;
};

/// A fault and the moment at which it strikes, once.
struct fault {
  fault_kind kind = fault_kind::process_crash;

  /// As in `moment`; empty for anyone.
  std::string who;
  std::string what;

  /// Strikes at this occurrence, counted over all instances and restarts, or the first after it at
  /// which it can.
  std::uint64_t nth = 1;

  /// Waits for a moment of this checkpoint or a later one.
  std::uint64_t checkpoint = 0;

  /// Of an outage, a stall, a delay, a partition or a freeze.
  duration length = std::chrono::milliseconds{100};

  bool operator==(const fault&) const = default;
};

/// Such as `power cut at 'commit' #2 of report`.
std::string to_string(const fault& which);

} // namespace weir::simulation
