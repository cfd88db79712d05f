#pragma once

#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>
#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/tasks/sink_state.hpp>

namespace weir {

/// One attempt's account of what a sink has yet to publish, and its orders to the committer.
///
/// A transaction is ordered only once a durable checkpoint has it as the sink's first, with all the
/// rows that it skips. So a recovery has exactly one to complete, however many are pending.
class sink_ledger {
public:
  /// Orders the recovery, unless the committer runs `beside_tasks`. `shown` must outlive it.
  sink_ledger(dispatcher& actors, const job_setup& setup, std::size_t stage,
              const attempt_begun& attempt, bool beside_tasks, stage_status& shown);

  /// The tasks run, and so does a committer beside them.
  void start(const layout& tasks);

  [[nodiscard]] std::size_t stage() const { return stage_; }

  /// The stage that sends its rejected rows on, if there is one, and those to send before the
  /// barrier that is about to leave; null for none.
  [[nodiscard]] std::optional<std::size_t> rejected_source() const { return rejected_source_; }
  batch_ptr take_rejected();

  /// Takes over what the tasks have saved, and puts all that is pending in its place. Adds to
  /// `to_map` the blocks that are not needed soon, and those that only the mirror has and this
  /// process must read. Returns whether writers have staged new rows.
  bool absorb(checkpoint& gathered, std::vector<block>& to_map);

  /// That checkpoint is durable.
  void on(const checkpoint_saved& news);

  void on(sink_committed news);
  void on(commit_delayed news);

  /// The tasks cannot start yet.
  [[nodiscard]] bool holds_start() const {
    return recovering_ && committing_ && !is_down() && !beside_tasks_;
  }

  /// The next checkpoint must wait.
  [[nodiscard]] bool holds_checkpoints() const { return committing_ && (has_writers_ || full()); }

  [[nodiscard]] bool committing() const { return committing_; }

  [[nodiscard]] bool commits_on_worker() const { return committing_ && committer_node_ != 0; }

  /// It has durable rows that are not known to be published.
  [[nodiscard]] bool owes_rows() const;

  /// Its destination does not answer, and the job can go on without it.
  [[nodiscard]] bool is_down() const { return delayed_ && !has_writers_; }

  /// As much waits behind the first transaction as may.
  [[nodiscard]] bool full() const;

  /// Only another checkpoint lets it publish more.
  [[nodiscard]] bool needs_checkpoint() const { return !committing_ && has_work(); }

  /// Nothing is left to publish or to send to the stream of bad rows.
  [[nodiscard]] bool settled() const {
    return !committing_ && !has_work() && state_.rejected.blocks.empty();
  }

  /// A checkpoint with new rows may leave work for another.
  [[nodiscard]] bool may_need_another() const {
    return words_.skips() && (!has_writers_ || rejected_source_);
  }

  /// It has published the rows of all durable checkpoints up to this one.
  [[nodiscard]] checkpoint_id published_through() const;

private:
  [[nodiscard]] bool has_work() const;
  [[nodiscard]] std::size_t weight_of(const pending_transaction& transaction) const;

  /// The first transaction is with the committer from now on, and takes no more rows.
  void close_first();
  void send_order();
  void set_aside(commit_delayed news);
  void show();

  dispatcher& actors_;
  const job_setup& setup_;
  std::size_t stage_;
  job_record job_;
  stage_status& shown_;
  const sink_connector& connector_;
  const schema& columns_;
  rejection_writer words_;
  std::optional<std::size_t> rejected_source_;
  bool has_writers_;
  bool is_only_sink_;
  bool beside_tasks_;
  node_id committer_node_ = 0;

  /// Of the latest durable checkpoint. It has the sizes of the blocks that are not at hand.
  std::shared_ptr<const pack_index> packs_;

  sink_state state_;

  /// The last transaction was never ordered, and so may still grow.
  bool last_is_open_ = false;

  /// The first transaction of the checkpoint that was absorbed last.
  checkpoint_id recorded_first_ = 0;
  checkpoint_id committed_ = 0;

  bool recovering_ = true;
  bool committing_ = false;
  bool delayed_ = false;
  bool warned_ = false;

  /// What the committer has rejected of the first transaction: the numbers, until a barrier leaves
  /// behind those rows, and from then until its checkpoint is absorbed.
  batch_builder rejected_rows_;
  std::vector<std::uint64_t> found_;
  std::vector<std::uint64_t> sent_;

  /// The absorbed checkpoint knows all of them.
  bool rejections_recorded_ = true;
};

} // namespace weir
