#pragma once

#include <weir/runtime/simulation/output_judge.hpp>
#include <weir/runtime/simulation/recorder.hpp>
#include <weir/runtime/simulation/subject.hpp>
#include <weir/runtime/simulation/world.hpp>

namespace weir::simulation {

/// Whether this sink is replaced by a recorder.
bool is_recorded(const subject& job, const stage& sink);

/// The rows that readers of a `confined` sink's files see.
std::vector<std::string> visible_lines(memory_file_system& disk);

/// One sink of a run: where it writes, and whether what has arrived there is right.
class sink_watch {
public:
  /// `wanted` is the fault-free output, or null. `random` picks the sort of recorder.
  sink_watch(const subject& job, std::size_t stage, const row_counts* wanted,
             random_source& random);

  /// The connector that runs in the place of the plan's. The watch must not move afterwards.
  std::shared_ptr<const sink_connector> connect(world& home);

  /// Loses what was not synced, which may be output that readers have seen.
  void cut_power(std::uint64_t seed);

  /// Brings `published` up to date. Returns what is wrong, or nothing.
  std::string look(std::vector<std::string>& published, bool ended);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const row_counts& net() const { return judge_.net(); }

private:
  std::string look_outside(std::vector<std::string>& published, bool ended);

  std::string name_;
  const row_counts* wanted_;
  output_judge judge_;
  std::shared_ptr<const sink_connector> connector_;

  /// Null unless the sink is replaced.
  std::shared_ptr<recording> recorded_;

  /// Set if its rows are judged as a table with this key.
  key_columns table_key_;

  destination outside_;
  memory_file_system disk_;
  bool disk_changed_ = false;
  bool may_shrink_ = false;
};

} // namespace weir::simulation
