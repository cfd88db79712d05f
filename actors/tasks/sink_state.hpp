#pragma once

// What a checkpoint holds of a sink. Its tasks save only what is new, and the coordinator adds what
// earlier checkpoints have left unpublished.

#include <weir/actors/plan/plan.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>

#include <deque>

namespace weir {

/// What one instance got between two barriers.
struct output_piece {
  std::uint64_t rows = 0;
  std::string prepared;

  /// The rows, if there is no writer.
  std::vector<block> blocks;

  [[nodiscard]] bool empty() const { return rows == 0 && prepared.empty(); }
  [[nodiscard]] state_part save() const;
};

/// Rejected rows. The blocks have those that have yet to enter the sink's stream of bad rows.
struct rejected_piece {
  std::uint64_t rows = 0;
  std::vector<block> blocks;

  [[nodiscard]] state_part save() const;
};

struct pending_transaction {
  checkpoint_id id = 0;

  /// Of the rows in its blocks.
  schema columns;

  /// None is empty.
  std::vector<output_piece> pieces = {};

  /// As in `sink_transaction`.
  std::vector<std::uint64_t> skipped = {};

  [[nodiscard]] std::uint64_t rows() const;
};

struct sink_state {
  /// `id` is that of the checkpoint. There is always at least one transaction.
  static sink_state read(const stage_state& stored, checkpoint_id id);

  /// The state of the sink at `stage` of `job` in a checkpoint, which may be null.
  static sink_state read(const checkpoint* from, const plan& job, std::size_t stage);

  /// From what `first_alone` has made.
  static sink_state read(snapshot alone, const schema& columns);

  /// All that a committer needs of the first transaction. `columns` are those of the sink's input.
  [[nodiscard]] snapshot first_alone(const schema& columns) const;

  /// Takes the place of all that `read` finds there.
  void write(stage_state& to) const;

  /// The first pending transaction, with its rows in the layout `columns`.
  [[nodiscard]] sink_transaction first(const schema& columns) const;

  /// How many rows readers have been given, before or after the commit of that one.
  [[nodiscard]] std::uint64_t written(const sink_connector& sink, bool committed) const;

  /// The rows before those that are pending, and how many of them were skipped at their commit.
  std::uint64_t first_row = 0;
  std::uint64_t skipped_before = 0;

  /// Oldest first. Only the first may have reached the destination, wholly or in part.
  std::deque<pending_transaction> pending;

  /// Counts the job's whole life.
  rejected_piece rejected;
};

/// The transaction that a recovery from a checkpoint, which may be null, has to complete.
sink_transaction transaction_of(const std::shared_ptr<const checkpoint>& from, const plan& job,
                                std::size_t stage);

/// The counts, and what the writers prepared, of all that is pending, also for a sink that the job
/// no longer has.
sink_transaction summary_of(const stage_state& sink);

} // namespace weir
