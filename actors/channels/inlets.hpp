#pragma once

#include <weir/actors/channels/in_flight.hpp>

#include <deque>
#include <list>
#include <queue>

namespace weir {

/// A snapshot, and the figures of its task at that moment.
struct task_snapshot {
  checkpoint_id id = 0;
  snapshot state;
  instance_status status;
};

/// The receiving ends of a task's channels: queues frames, merges frontiers, returns credit, and
/// aligns barriers or records what they overtake. The queues are bounded by the senders' credit.
class inlets {
public:
  /// Rows that are in flight in `restored`, which may be null, come before all others.
  inlets(const task_place& place, block_manager& blocks, const checkpoint* restored);

  /// Barriers overtake the queues, so the task should empty its mailbox into them between frames.
  [[nodiscard]] bool unaligned() const { return unaligned_; }

  void accept(frame arrived);

  /// The oldest frame that alignment does not hold back, or null. The same until `finish`.
  const frame* next();

  /// Done with the rows of `next()`. Returns whether the frontier of an input has moved.
  bool finish();

  /// The barrier, once it has come in on every channel. Taking it lets them be read again.
  std::optional<barrier> take_aligned();

  /// A barrier that has overtaken the queues. The task must `record` before it starts a new frame.
  [[nodiscard]] std::optional<barrier> overtaking() const;

  /// Takes the snapshot for `overtaking()`, which covers `rows_done` of the rows of `next()`.
  void record(task_snapshot taken, std::size_t rows_done = 0);

  /// The oldest such snapshot with its rows in flight, once its barrier is in on every channel.
  std::optional<task_snapshot> take_recorded();

  /// By input, the least over its channels.
  [[nodiscard]] std::span<const frontier> frontiers() const { return frontiers_; }

  /// Starts an input from the watermark that it had reached before a restore.
  void raise(std::size_t input, timestamp watermark) { frontiers_[input].watermark = watermark; }

private:
  struct queued {
    std::uint64_t arrival = 0;
    frame contents;

    /// The newest barrier that came before it on its channel.
    checkpoint_id follows = 0;

    /// Its rows as a block, so that they are stored once however many barriers overtake them.
    held_block sealed;
  };

  struct channel {
    producer_address from;
    std::uint32_t input = 0;
    std::uint64_t sequence = 0;
    frontier reached;
    bool at_barrier = false;
    checkpoint_id newest_barrier = 0;
    std::list<queued> queue;

    /// Credit is returned once a quarter of the channel's is owed, which leaves the sender enough.
    std::uint64_t owed = 0;
    std::uint64_t worth_returning = 0;
  };

  /// Spares a look at all of an input's channels for each frame.
  struct stragglers {
    /// One of those with the least watermark.
    const channel* slowest = nullptr;
    std::size_t not_loaded = 0;
  };

  struct recording {
    task_snapshot taken;
    flight_record rows;
  };

  bool merge_frontier(channel& on, frontier reached);
  void offer(channel& which);
  void overtake(channel& on, barrier cut);
  void add_to(recording& open, queued& entry);

  dispatcher& actors_;
  block_manager& blocks_;
  bool unaligned_;
  std::vector<channel> channels_;

  /// No sender is behind it: it has the rows that were restored.
  channel replay_;

  /// By input and sender.
  std::vector<std::vector<channel*>> senders_;

  std::vector<frontier> frontiers_;
  std::vector<stragglers> stragglers_;

  /// The channels that may be read, but for `current_`, by when their first frames arrived.
  using turn = std::pair<std::uint64_t, channel*>;
  std::priority_queue<turn, std::vector<turn>, std::greater<>> ready_;
  channel* current_ = nullptr;
  std::uint64_t arrivals_ = 0;

  barrier aligning_;
  std::size_t channels_at_barrier_ = 0;

  // Each has more than one entry only if a checkpoint was given up.
  std::deque<barrier> overtaking_;
  std::deque<recording> recordings_;
  checkpoint_id newest_barrier_ = 0;
};

} // namespace weir
