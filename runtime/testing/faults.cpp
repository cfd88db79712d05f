#include <weir/runtime/testing/faults.hpp>

#include <weir/runtime/simulation/fault.hpp>

namespace weir::testing {
namespace {

fault_action action_of(simulation::fault_kind kind, const std::string& who = {},
                       duration length = {}) {
  return fault_action{fault{{.kind = kind, .who = who, .length = length}}};
}

} // namespace

fault::fault(simulation::fault planned)
    : planned_{std::make_shared<const simulation::fault>(std::move(planned))} {}

fault fault_action::when(const std::string& event, const std::string& who, std::uint64_t nth,
                         std::uint64_t checkpoint) const {
  simulation::fault planned = outline_.planned();
  if (!who.empty()) planned.who = who;
  planned.what = event;
  planned.nth = nth;
  planned.checkpoint = checkpoint;
  return fault{std::move(planned)};
}

fault fault_action::on_batch(std::uint64_t nth, const std::string& who) const {
  return when("rows", who, nth, 0);
}

fault fault_action::at_barrier(std::uint64_t checkpoint, const std::string& who) const {
  return when("barrier", who, 1, checkpoint);
}

fault fault_action::before_acknowledging(std::uint64_t checkpoint, const std::string& who) const {
  return when("send snapshot_taken", who, 1, checkpoint);
}

fault fault_action::before_saving(std::uint64_t checkpoint) const {
  return when("save", {}, 1, checkpoint);
}

fault fault_action::after_saving(std::uint64_t checkpoint) const {
  return when("saved", {}, 1, checkpoint);
}

fault fault_action::before_committing(std::uint64_t checkpoint, const std::string& who) const {
  return when("commit", who, 1, checkpoint);
}

fault fault_action::after_committing(std::uint64_t checkpoint, const std::string& who) const {
  return when("committed", who, 1, checkpoint);
}

fault fault_action::during_recovery(const std::string& sink, std::uint64_t nth) const {
  // Sinks also recover when the job first starts.
  return when("recovered", sink, nth + 1, 0);
}

fault fault_action::at(const std::string& event, std::uint64_t nth, const std::string& who) const {
  return when(event, who, nth, 0);
}

fault_action crash(const std::string& who) {
  return action_of(simulation::fault_kind::actor_crash, who);
}

fault_action throw_in(const std::string& who) {
  return action_of(simulation::fault_kind::exception, who);
}

fault_action stall(const std::string& who, duration length) {
  return action_of(simulation::fault_kind::stall, who, length);
}

fault_action outage(const std::string& who) {
  return action_of(simulation::fault_kind::outage, who);
}
fault_action kill_process() { return action_of(simulation::fault_kind::process_crash); }
fault_action cut_power() { return action_of(simulation::fault_kind::power_cut); }
fault_action stop_job() { return action_of(simulation::fault_kind::stop); }
fault_action fill_disk() { return action_of(simulation::fault_kind::disk_full); }
fault_action fail_io() { return action_of(simulation::fault_kind::io_error); }

fault_action cut_network(duration length) {
  return action_of(simulation::fault_kind::partition, {}, length);
}

fault_action freeze(duration length) {
  return action_of(simulation::fault_kind::freeze, {}, length);
}
fault_action lose_machine() { return action_of(simulation::fault_kind::node_loss); }

} // namespace weir::testing
