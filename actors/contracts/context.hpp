#pragma once

#include <weir/serialization/base/time.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace weir {

class file_system;

/// What a source or sink is told when it opens. A connector that gets its files and its time only
/// from here runs unchanged under the simulator.
struct connector_context {
  /// The name of the source or sink.
  std::string name;

  /// The columns of its rows.
  schema columns;

  /// The same for the life of the job's state.
  std::string job_id;

  /// Rises with every start and every rollback. Use it to fence off what earlier attempts left.
  std::uint32_t attempt = 0;

  std::size_t instance = 0;
  std::size_t instances = 1;

  file_system* files = nullptr;

  /// The wall clock.
  std::function<timestamp()> now;

  /// Has a source read again at once. Any thread may call it, also after the job has ended.
  std::function<void()> wake;

  /// Tells the user of something that does not stop the job.
  std::function<void(const std::string&)> warn;

  /// A clock that is never set, by which to measure spans of time.
  std::function<duration()> uptime;

  /// This run was told to start afresh, and so to accept earlier output that cannot be removed.
  bool fresh = false;

  /// How many threads all instances of a source may keep busy together.
  std::size_t threads = 1;

  /// The bytes that one instance of a source may hold to read its partitions.
  std::size_t memory = std::size_t{128} << 20;

  /// Set for a `discard` after which the job goes on. Throws if another run has taken over, so what
  /// was seen before it returns is no successor's.
  std::function<void()> confirm_ownership;
};

} // namespace weir
