#pragma once

#include <weir/actors/channels/task_place.hpp>

#include <list>

namespace weir {

/// The sending ends of a task's channels: routes rows, and holds frames back until there is credit.
/// Nothing leaves before `dispatch`. A task that makes no rows while `blocked` has bounded queues.
class outlets {
public:
  explicit outlets(const task_place& place);

  void send(std::size_t port, batch rows);
  void advance(frontier reached);
  void send_barrier(barrier cut);

  void dispatch();

  /// The same for a task that will dispatch again at once. An edge with many channels waits a few
  /// turns, so that its frames are full and its watermark is not sent to each after every batch.
  void dispatch_full();

  void on_credit(credit returned);

  /// The nodes of the receivers on a port's first edge.
  [[nodiscard]] std::vector<node_id> nodes_behind(std::size_t port) const;

  /// Rows are waiting for credit, or have left without it to make way for a barrier.
  [[nodiscard]] bool blocked() const { return queued_batches_ > 0 || overdrawn_channels_ > 0; }

  /// Whether a step that holds up an unaligned barrier may go on without credit. It may run up as
  /// much debt on a channel as the channel has credit.
  [[nodiscard]] bool may_overdraw() const;

  /// For how long that has been so, all told.
  [[nodiscard]] duration blocked_time() const;

private:
  struct channel {
    consumer_address to;
    std::uint32_t input = 0;

    /// Sinks have no use for watermarks.
    bool wants_frontier = true;

    /// Barriers overtake the receiver's queue, so they must not wait in this one.
    bool unaligned = false;
    bool overdrawn = false;
    std::int64_t allowance = 0;

    /// May go below zero by one frame, so that a frame of any size can leave.
    std::int64_t credit = 0;
    std::uint64_t sequence = 0;

    /// The frontier in its newest frame.
    frontier told;

    /// A list takes no memory while it is empty, as most of a wide edge's are.
    std::list<frame> queue;
  };

  /// One receiver's rows of several batches.
  struct gathering {
    batch_builder rows;
    std::vector<key_hash> hashes;
  };

  struct route {
    std::size_t port = 0;
    routing kind = routing::forward;
    key_columns key;

    /// Its channels are consecutive, in the order of their receivers.
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t turn = 0;

    /// By receiver, on a wide edge that splits its batches.
    std::vector<gathering> gathered;
    std::size_t gathered_bytes = 0;
    std::size_t turns_waited = 0;

    /// With fewer channels a share of a batch is large enough, and not worth a copy.
    [[nodiscard]] bool is_wide() const { return count >= 4; }
  };

  void connect(const task_place& place, std::size_t stage, std::size_t input);
  void split(const route& along, const batch& rows);
  void gather(route& along, const batch& rows);
  void release(route& along);
  void enqueue(std::size_t index, batch_ptr rows, std::size_t sharers);
  frame& open_frame(channel& on);
  void send_next(std::uint32_t index);
  void send_within_credit(std::uint32_t index);
  void send_within_credit();
  void note_blocked();

  dispatcher& actors_;
  tuning limits_;
  std::uint32_t instance_;
  std::vector<channel> channels_;
  std::vector<route> routes_;
  frontier reached_;

  std::size_t queued_batches_ = 0;
  std::size_t overdrawn_channels_ = 0;
  std::optional<duration> blocked_since_;
  duration blocked_before_{0};
};

} // namespace weir
