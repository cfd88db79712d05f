#pragma once

#include <weir/actors/contracts/sink.hpp>

#include <map>
#include <set>

namespace weir::simulation {

/// A model of a system outside the job, which survives every crash.
struct recording {
  /// Encoded rows, in the order in which they were published.
  std::vector<std::string> published;

  /// What writers have prepared, and which of that has been published, by the name they gave it.
  std::map<std::string, std::vector<std::string>> staged;
  std::set<std::string> committed;

  /// The newest that has recovered. The committer of an earlier one is refused.
  std::uint32_t attempt = 0;

  /// Each row is led by one byte: `-` if it leaves, or else `+`.
  bool has_signs = false;
};

/// An exactly-once sink into `to`. With `writers` it stages rows as the file sink does; without,
/// the checkpoint keeps them. It throws `internal` where the runtime breaks a promise to sinks.
std::shared_ptr<const sink_connector> recorder(std::shared_ptr<recording> to, bool writers);

/// For a sink that only has to be in the plan: the simulator gives each run a recorder of its own.
std::shared_ptr<const sink_connector> recorder();

} // namespace weir::simulation
