#pragma once

// Between the one thread that reads a database and the sources of its tables. Rows enter all the
// queues at once, and so does a checkpoint's cut, which is put only where they are *settled*: every
// snapshot is whole, and they end between two transactions.

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/postgres/table_position.hpp>
#include <weir/serialization/base/error.hpp>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace weir {

struct table_piece {
  batch rows;
  std::vector<bad_row> bad;

  /// These two hold once its rows have been read.
  timestamp watermark = start_of_time;
  bool has_caught_up = false;
};

class table_queues {
public:
  using positions = std::vector<table_position>;

  explicit table_queues(std::size_t tables) : queues_(tables), wakers_(tables) {}

  // For the sources.

  /// Comes before any `push`.
  void wake_by(std::size_t table, std::function<void()> wake) { wakers_[table] = std::move(wake); }

  /// Nothing if the queue is empty or a cut comes first. Throws what has ended the reading.
  std::optional<table_piece> take(std::size_t table);

  void ask_for_cut(std::uint64_t checkpoint);

  /// The table's position, if the checkpoint's cut is first in its queue.
  std::optional<table_position> pass_cut(std::size_t table, std::uint64_t checkpoint);

  /// Why the server cannot be read for now.
  std::optional<error> trouble();

  void close();

  // For the thread that reads.

  /// `pieces` has one for each table, and so has `settled` if they leave the queues settled.
  void push(std::vector<table_piece> pieces, positions settled);

  /// Whether a checkpoint waits for them to be settled.
  [[nodiscard]] bool is_cut_wanted() const { return is_cut_wanted_; }

  /// Says whether there is room, after waiting that long for it at most.
  bool wait_for_room(duration patience);

  [[nodiscard]] bool is_closed() const { return is_closed_; }
  void wait_until_closed(duration patience);

  /// An `unavailable` error stands until the next call; any other is final.
  void report(std::optional<error> cause);

private:
  struct entry {
    table_piece piece = {};
    std::size_t bytes = 0;

    /// Of a cut, which has no piece: the last checkpoint that it serves.
    std::uint64_t checkpoint = 0;
    table_position position = {};
  };

  /// Requires the mutex. Says whether it has added one.
  bool cut_if_due();
  void wake_all();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<entry>> queues_;
  std::vector<std::function<void()>> wakers_;
  std::size_t bytes_ = 0;

  positions settled_;
  bool has_caught_up_ = false;
  std::uint64_t asked_for_ = 0;
  std::optional<error> trouble_;
  std::atomic<bool> is_cut_wanted_ = false;
  std::atomic<bool> is_closed_ = false;
};

} // namespace weir
