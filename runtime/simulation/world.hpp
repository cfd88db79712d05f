#pragma once

#include <weir/runtime/simulation/channel_audit.hpp>
#include <weir/runtime/simulation/fault_injector.hpp>
#include <weir/runtime/simulation/history_audit.hpp>
#include <weir/runtime/simulation/process.hpp>
#include <weir/runtime/simulation/scheduler.hpp>
#include <weir/runtime/simulation/tracer.hpp>
#include <weir/runtime/simulation/transfer.hpp>

#include <deque>

namespace weir::simulation {

/// A scheduler whose wall clock can be set.
class dated_scheduler final : public scheduler {
public:
  using scheduler::scheduler;

  void set_date(timestamp date) { shift_ = date - scheduler::wall_clock(); }
  [[nodiscard]] timestamp wall_clock() const { return scheduler::wall_clock() + shift_; }

private:
  duration shift_{0};
};

/// Sees each message as it reaches an actor.
using mail_tap = std::function<void(address to, const message&)>;

/// The processes of one run, the mail between their actors, and the faults that strike them.
class world {
public:
  /// `job` only names actors, and must outlive the world. `trace` may be unset.
  world(const plan& job, std::uint64_t seed, const tuning& limits, fault_injector& faults,
        tracer trace);
  ~world();
  world(const world&) = delete;
  world& operator=(const world&) = delete;

  /// A process has died of this kind of fault, and its actors are gone.
  std::function<void(process&, fault_kind)> on_crash;

  /// Someone asks a process to stop.
  std::function<void(process&)> on_stop;

  /// One of the `cluster_fault_kinds` strikes a process.
  std::function<void(process&, const fault&)> on_cluster_fault;

  /// Takes mail for other nodes.
  std::function<void(process& from, address to, message)> network;

  /// These may be unset.
  mail_tap tap;
  transfer_meter meter;

  /// What traces call a message.
  static std::string_view kind_of(const message& mail);

  /// The result lasts as long as the world.
  process& start_process(node_id node);

  dated_scheduler& clock() { return clock_; }

  /// The current actor has come to a moment; `what` must be a literal. Throws the fault that
  /// strikes there, if any, and always if the actor's process has died. Between turns it does
  /// nothing.
  void reach(fault_site site, std::string_view what, checkpoint_id checkpoint = 0);

  /// Fails the run, unless it has failed already.
  void complain(std::string problem);
  [[nodiscard]] const std::string& complaint() const { return complaint_; }

  /// Adds an event to the trace.
  void note(std::string_view event);

  /// Differs between runs that differ in any moment.
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  void note_rows_read(std::size_t rows);
  [[nodiscard]] std::uint64_t rows_read() const { return rows_read_; }

  /// When rows last moved or a fault last struck.
  [[nodiscard]] duration last_progress() const { return last_progress_; }

  /// A line for each task that has sent what another does not read.
  [[nodiscard]] std::vector<std::string> backlogs() const;

private:
  friend class process;

  [[nodiscard]] simulated_actor describe(process* home, address at) const;
  [[nodiscard]] std::string name_of(address at) const;
  void receive(const message& mail);
  void carry(process& from, address to, message mail);
  std::optional<fault> fault_at(fault_site site, std::string_view what, checkpoint_id checkpoint);
  void trace_moment(std::string_view what, checkpoint_id checkpoint);
  void strike(const fault& which);
  void mix(std::uint64_t value) { digest_ = random_source{digest_, value}.next(); }

  const plan& job_;
  fault_injector& faults_;
  tracer trace_;
  channel_audit channels_;
  history_audit history_;

  /// By attempt.
  std::map<std::uint32_t, layout> layouts_;

  /// The mail on delayed links, by sender and receiver.
  std::map<std::pair<address, address>, std::vector<message>> held_;

  std::string complaint_;
  std::uint64_t digest_ = 0;
  std::uint64_t rows_read_ = 0;
  duration last_progress_{0};

  /// By the stage of a sink: when its destination answers again.
  std::map<std::uint32_t, duration> outages_;

  std::deque<process> processes_;
  dated_scheduler clock_;
};

} // namespace weir::simulation
