#pragma once

// Scripted faults. Each is an action and its moment:
//
//   crash("touches").before_acknowledging(2)
//   cut_power().after_committing(1, "report")
//
// Checkpoints count from 1. A fault that names one which is skipped strikes in the next.

#include <weir/serialization/base/time.hpp>

#include <memory>
#include <string>

namespace weir::simulation {
struct fault;
} // namespace weir::simulation

namespace weir::testing {

/// An action with its moment.
class fault {
public:
  explicit fault(simulation::fault planned);

  [[nodiscard]] const simulation::fault& planned() const { return *planned_; }

private:
  std::shared_ptr<const simulation::fault> planned_;
};

/// What is to go wrong. `who`, where it can be given, is a source, operator or sink; by default it
/// is the one that the action names, or else any.
class fault_action {
public:
  explicit fault_action(fault outline) : outline_{std::move(outline)} {}

  /// As its `nth` batch of rows arrives.
  [[nodiscard]] fault on_batch(std::uint64_t nth, const std::string& who = {}) const;

  /// As the checkpoint's barrier first arrives at an operator or sink.
  [[nodiscard]] fault at_barrier(std::uint64_t checkpoint, const std::string& who = {}) const;

  /// When the barrier has been passed on and the snapshot taken, but not sent to the coordinator.
  [[nodiscard]] fault before_acknowledging(std::uint64_t checkpoint,
                                           const std::string& who = {}) const;

  /// Just before, and just after, the checkpoint becomes durable.
  [[nodiscard]] fault before_saving(std::uint64_t checkpoint) const;
  [[nodiscard]] fault after_saving(std::uint64_t checkpoint) const;

  /// Just before a sink publishes it; and when it has, but the coordinator does not know yet.
  [[nodiscard]] fault before_committing(std::uint64_t checkpoint,
                                        const std::string& who = {}) const;
  [[nodiscard]] fault after_committing(std::uint64_t checkpoint, const std::string& who = {}) const;

  /// When a sink has recovered from the `nth` failure, before the job runs again.
  [[nodiscard]] fault during_recovery(const std::string& sink, std::uint64_t nth = 1) const;

  /// At any event that a trace or a failure's report names, such as `file rename`.
  [[nodiscard]] fault at(const std::string& event, std::uint64_t nth,
                         const std::string& who = {}) const;

private:
  [[nodiscard]] fault when(const std::string& event, const std::string& who, std::uint64_t nth,
                           std::uint64_t checkpoint) const;

  fault outline_;
};

/// An instance of a source, operator or sink dies, and the job rolls back.
fault_action crash(const std::string& who);

/// A `std::exception` leaves it.
fault_action throw_in(const std::string& who);

/// It does nothing for this much virtual time.
fault_action stall(const std::string& who, duration length);

/// A source or sink finds its server down, once.
fault_action outage(const std::string& who);

/// The process is killed, and started again.
fault_action kill_process();

/// The same, and files lose what was not synced.
fault_action cut_power();

/// The job is asked to stop, and is started again.
fault_action stop_job();

/// A call to the store or the file system fails.
fault_action fill_disk();
fault_action fail_io();

// These need `simulator_options::cluster`, and strike the machine on which their moment comes.

/// It is cut off from the others, or from one of them, for this long.
fault_action cut_network(duration length);

/// Its process does nothing for this long.
fault_action freeze(duration length);

/// It dies without closing its links. A worker's comes back with an empty disk.
fault_action lose_machine();

} // namespace weir::testing
