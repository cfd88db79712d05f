#pragma once

#include <weir/actors/contracts/source.hpp>

#include <variant>

namespace weir::simulation {

struct input_row {
  timestamp time;

  /// An encoded row.
  std::string cells;

  /// Its line or offset; by default its place in the partition, from 1.
  std::optional<std::uint64_t> position;
};

/// A row of text cells. An empty one is null.
input_row text_row(timestamp time, const std::vector<std::string>& cells);

struct input_partition {
  /// By default its number.
  std::string name;

  /// A timestamp is the promise that no later row is older.
  std::vector<std::variant<input_row, bad_row, timestamp>> entries;

  /// What messages and bad rows call it, if not its name.
  std::string label;
};

/// What a memory source reads. It may be changed between the turns of a simulation.
struct memory_input {
  std::vector<input_partition> partitions;

  /// The source never ends.
  bool endless = false;

  /// Entries may still be added, so the source does not end yet.
  bool growing = false;

  /// If set, this column has the rows' times.
  std::optional<std::size_t> time_column;

  /// Call these after a change to an input that is `growing`.
  std::vector<std::function<void()>> wakers;
};

std::shared_ptr<const source_connector> memory_source(std::shared_ptr<memory_input> input);

/// A source that reads these partitions. If `endless`, it then waits for ever rather than ending.
std::shared_ptr<const source_connector> memory_source(std::vector<input_partition> partitions,
                                                      bool endless = false);

/// Null unless `source` is a memory source.
std::shared_ptr<memory_input> input_of(const source_connector& source);

} // namespace weir::simulation
