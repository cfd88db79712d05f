#include <weir/runtime/simulation/fault.hpp>

#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir::simulation {

std::string_view to_string(fault_kind kind) {
  switch (kind) {
  case fault_kind::actor_crash: return "actor crash";
  case fault_kind::process_crash: return "process crash";
  case fault_kind::power_cut: return "power cut";
  case fault_kind::stop: return "stop and resume";
  case fault_kind::exception: return "exception";
  case fault_kind::io_error: return "I/O error";
  case fault_kind::disk_full: return "full disk";
  case fault_kind::outage: return "outage";
  case fault_kind::stall: return "stall";
  case fault_kind::delayed_link: return "delayed link";
  case fault_kind::partition: return "partition";
  case fault_kind::one_way_partition: return "one-way partition";
  case fault_kind::freeze: return "freeze";
  case fault_kind::node_loss: return "node loss";
  case fault_kind::new_worker: return "new worker";
  }
  return {};
}

bool has_length(fault_kind kind) {
  return kind >= fault_kind::outage && kind <= fault_kind::freeze;
}

bool can_strike(fault_kind kind, fault_site site) {
  using enum fault_site;
  switch (kind) {
  case fault_kind::process_crash:
  case fault_kind::power_cut:
  case fault_kind::stop:
  case fault_kind::partition:
  case fault_kind::one_way_partition:
  case fault_kind::freeze:
  case fault_kind::node_loss:
  case fault_kind::new_worker:
  case fault_kind::stall: return true;
  case fault_kind::actor_crash: return site != service && site != disk && site != objects;
  case fault_kind::exception: return site == rows || site == writer || site == server;
  case fault_kind::io_error: return site >= disk;
  case fault_kind::disk_full: return site == disk;
  case fault_kind::outage: return site == server || site == objects;
  case fault_kind::delayed_link: return site == link;
  }
  return false;
}

std::string to_string(const fault& which) {
  std::string text{to_string(which.kind)};
  if (has_length(which.kind)) text += " for " + format_duration(which.length);
  text += fmt::format(" at '{}'", which.what);
  if (which.checkpoint == 0 || which.nth > 1) text += fmt::format(" #{}", which.nth);
  if (!which.who.empty()) text += " of " + which.who;
  if (which.checkpoint != 0) text += fmt::format(" in checkpoint {}", which.checkpoint);
  return text;
}

} // namespace weir::simulation
