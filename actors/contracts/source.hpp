#pragma once

// A source is a set of partitions, each an ordered log that can be read again from a position.
// Lateness, watermarks, pacing, alignment and checkpoints are the runtime's work, not a
// connector's.

#include <weir/actors/contracts/context.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weir {

/// A row that could not be read.
struct bad_row {
  /// Its line or offset.
  std::uint64_t position = 0;
  std::string reason;
  std::string text;
};

/// What one call of `partition_reader::read` yields.
struct read_result {
  /// Finish each row with its event time, and with its line or offset as the rank.
  batch_builder rows;
  std::vector<bad_row> bad;

  /// A promise that no later row of the partition is older; rows that break it are late.
  timestamp watermark = start_of_time;

  /// The partition waits, but not for new data, so a run with `--once` must not end yet.
  bool unfinished = false;

  /// It was costly to open the partition, so it should be read on before any other.
  bool keeps_turn = false;
};

enum class read_status {
  more,    ///< Another call may yield more at once.
  waiting, ///< Nothing more is there for now.
  ended,   ///< Nothing more will ever be.
};

class partition_reader {
public:
  virtual ~partition_reader() = default;

  /// Reads at most `most_rows`, good and bad, and about a mebibyte at most. It may wait for a disk
  /// but not for new data. An `unavailable` error is shown to the user and the call is repeated.
  virtual read_status read(read_result& into, std::size_t most_rows) = 0;

  /// Where to go on after the rows read so far, in any encoding.
  virtual std::string position() = 0;

  /// A checkpoint that holds `position` is durable.
  virtual void committed(const std::string& /*position*/) {}

  /// Rows that a later stage has sent back to this instance. Only spouts get any.
  virtual void feedback(const batch& /*rows*/) {}

  /// What messages call the partition, if that is not its name.
  [[nodiscard]] virtual std::string label() const { return {}; }
};

struct partition {
  /// Finds its state again after a restart.
  std::string name;

  /// Its place among the source's partitions: breaks ties in time, and picks the reading instance.
  /// In an endless source it must never change, nor be used again.
  std::uint32_t ordinal = 0;
};

/// A partition as a checkpoint holds it.
struct partition_position {
  std::string name;
  std::string position;
};

/// One instance's view of a source, used by one thread.
class source_reader {
public:
  virtual ~source_reader() = default;

  /// All partitions of the source, not only this instance's. An endless source is asked again and
  /// again; a partition that has ended and is no longer listed is forgotten.
  virtual std::vector<partition> partitions() = 0;

  /// Opens a partition at `position`, or at its start.
  virtual std::unique_ptr<partition_reader> open(const partition& which,
                                                 const std::optional<std::string>& position) = 0;
};

/// The description of a source, shared by all its instances and attempts.
class source_connector {
public:
  virtual ~source_connector() = default;

  /// Whether it goes on when its partitions have nothing more.
  [[nodiscard]] virtual bool endless() const = 0;

  /// Whether `wake` announces new data, so that a waiting partition need not be polled.
  [[nodiscard]] virtual bool wakes() const { return false; }

  /// The most instances that can have work; 0 for any number.
  [[nodiscard]] virtual std::size_t max_instances() const { return 0; }

  /// Whether it can only run in the coordinator's process.
  [[nodiscard]] virtual bool local() const { return true; }

  /// Where it looks for partitions, such as a pattern of file names, for when it finds none.
  [[nodiscard]] virtual std::string location() const { return {}; }

  /// Before a job resumes: throws `incompatible_state` if what was read has changed since, and
  /// otherwise says whether there is input beyond these positions.
  virtual bool verify(const connector_context& /*context*/,
                      std::span<const partition_position> /*stored*/) const {
    return false;
  }

  /// `stored` has the partitions of all instances.
  [[nodiscard]] virtual std::unique_ptr<source_reader>
  open(const connector_context& context, std::span<const partition_position> stored) const = 0;
};

} // namespace weir
