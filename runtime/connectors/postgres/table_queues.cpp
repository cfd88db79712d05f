#include <weir/runtime/connectors/postgres/table_queues.hpp>

namespace weir {
namespace {

/// Of all tables together. A barrier may have to wait until this much has been passed on.
constexpr std::size_t most_queued_bytes = std::size_t{4} << 20U;

std::size_t bytes_in(const table_piece& piece) {
  std::size_t bytes = piece.rows.storage.view.size() + piece.rows.records.size() * sizeof(record);
  for (const bad_row& each : piece.bad)
    bytes += sizeof each + each.reason.size() + each.text.size();
  return bytes;
}

} // namespace

std::optional<table_piece> table_queues::take(std::size_t table) {
  const std::lock_guard lock{mutex_};
  if (trouble_ && trouble_->code() != errc::unavailable) throw error{*trouble_};
  std::deque<entry>& queue = queues_[table];
  if (queue.empty() || queue.front().checkpoint != 0) return std::nullopt;
  table_piece first = std::move(queue.front().piece);
  if (bytes_ >= most_queued_bytes) changed_.notify_all();
  bytes_ -= queue.front().bytes;
  queue.pop_front();
  return first;
}

void table_queues::ask_for_cut(std::uint64_t checkpoint) {
  const std::lock_guard lock{mutex_};
  if (checkpoint <= asked_for_) return;
  asked_for_ = checkpoint;
  is_cut_wanted_ = true;
  cut_if_due();
}

bool table_queues::cut_if_due() {
  if (!is_cut_wanted_ || settled_.empty()) return false;
  is_cut_wanted_ = false;
  for (std::size_t table = 0; table < queues_.size(); ++table)
    queues_[table].push_back({.checkpoint = asked_for_, .position = settled_[table]});
  return true;
}

std::optional<table_position> table_queues::pass_cut(std::size_t table, std::uint64_t checkpoint) {
  const std::lock_guard lock{mutex_};
  std::deque<entry>& queue = queues_[table];
  if (queue.empty() || queue.front().checkpoint < checkpoint) return std::nullopt;
  const table_position position = queue.front().position;
  // Checkpoints that were given up while they waited share the cut of the next one.
  if (queue.front().checkpoint == checkpoint) queue.pop_front();
  return position;
}

std::optional<error> table_queues::trouble() {
  const std::lock_guard lock{mutex_};
  return trouble_;
}

void table_queues::close() {
  const std::lock_guard lock{mutex_};
  is_closed_ = true;
  changed_.notify_all();
}

void table_queues::push(std::vector<table_piece> pieces, positions settled) {
  std::vector<std::size_t> with_news;
  std::unique_lock lock{mutex_};
  bool concerns_all = pieces[0].has_caught_up && !std::exchange(has_caught_up_, true);
  for (std::size_t table = 0; table < pieces.size(); ++table) {
    std::deque<entry>& queue = queues_[table];
    const std::size_t bytes = bytes_in(pieces[table]);
    if (bytes > 0) with_news.push_back(table);
    if (bytes == 0 && !queue.empty() && queue.back().checkpoint == 0) {
      queue.back().piece.watermark = pieces[table].watermark;
      queue.back().piece.has_caught_up = pieces[table].has_caught_up;
    } else {
      queue.push_back({std::move(pieces[table]), bytes});
      bytes_ += bytes;
    }
  }
  settled_ = std::move(settled);
  concerns_all = cut_if_due() || concerns_all;
  lock.unlock();
  if (concerns_all) return wake_all();
  for (const std::size_t table : with_news) wakers_[table]();
}

void table_queues::wake_all() {
  for (const std::function<void()>& wake : wakers_) wake();
}

bool table_queues::wait_for_room(duration patience) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, patience,
                           [&] { return bytes_ < most_queued_bytes || is_closed_; });
}

void table_queues::wait_until_closed(duration patience) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [&] { return is_closed_.load(); });
}

void table_queues::report(std::optional<error> cause) {
  {
    const std::lock_guard lock{mutex_};
    trouble_ = std::move(cause);
  }
  wake_all();
}

} // namespace weir
