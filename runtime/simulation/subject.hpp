#pragma once

// What the simulator runs, and what it holds the runs to.

#include <weir/actors/plan/plan.hpp>
#include <weir/runtime/simulation/conditions.hpp>
#include <weir/runtime/simulation/fault.hpp>
#include <weir/runtime/simulation/transfer.hpp>
#include <weir/state/files/memory_file_system.hpp>

#include <map>
#include <set>

namespace weir::simulation {

/// What each sink has published, by its name: encoded rows, oldest first. A line of a file or of a
/// destination is a row of one cell.
using outputs = std::map<std::string, std::vector<std::string>>;

/// Encoded rows as text, with commas between cells and nothing for null, sorted.
std::vector<std::string> sorted_text(const std::vector<std::string>& rows);

/// Lists the rows, in any text form, that readers of a sink's destination see now. `disk` has the
/// files that the sink has written.
using destination = std::function<std::vector<std::string>(memory_file_system& disk)>;

/// A job, ready for one run.
///
/// Its sources run as they are, so they should read from memory. A sink that is listed in
/// `destinations` runs as it is too, and so does one that is `confined`, whose output is the lines
/// of the files that it does not hide. Every other sink is replaced by a recorder.
struct subject {
  plan job;

  /// The files that its sources see.
  std::shared_ptr<memory_file_system> files;

  /// By the name of the sink.
  std::map<std::string, destination> destinations;

  /// Judges the output after each commit, with `ended` false, and at the end. Returns what is
  /// wrong, or nothing.
  std::function<std::string(const outputs& published, bool ended)> invariant;

  /// For a job with an endless source: it is stopped for good once this holds.
  std::function<bool(const outputs& published)> until;
};

struct simulation_options {
  /// By sink: the rows that a model expects, as `sorted_text` spells them, in any order. Of a
  /// changelog, the rows that remain, without their `+`.
  std::map<std::string, std::vector<std::string>> expected;

  /// Sinks whose rows may differ from run to run, and which only the invariant judges.
  std::set<std::string> unrepeatable;

  /// Whether operators must hold no rows once the job has finished.
  bool state_empties = true;

  /// The faults that seeds pick from.
  std::vector<fault_kind> kinds{all_fault_kinds.begin(), all_fault_kinds.end()};

  /// Runs the job on a coordinator and one to three workers, and adds the `cluster_fault_kinds`.
  bool cluster = false;

  /// Keeps checkpoints in a simulated object store, with standby coordinators that take over.
  bool standbys = false;

  /// Overrides what a seed has picked, at every start of the job.
  std::function<void(conditions&)> adjust;

  /// A job in which no row moves for this much virtual time is stuck.
  duration patience = std::chrono::seconds{20};

  /// In a cluster, so many rather than what the seed picks.
  std::optional<std::size_t> workers = {};

  /// May be unset.
  transfer_meter meter = {};
};

} // namespace weir::simulation
