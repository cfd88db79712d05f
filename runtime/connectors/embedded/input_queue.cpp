#include <weir/runtime/connectors/embedded/input_queue.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>

namespace weir {
namespace {

/// Also what one read copies at most while it holds the lock.
constexpr std::size_t chunk_weight = std::size_t{256} << 10;

[[noreturn]] void throw_job_ended() {
  throw error{errc::unavailable, "the job that reads this input has ended; its wait() says why"};
}

} // namespace

input_queue::input_queue(std::size_t capacity, durable_notice on_durable)
    : capacity_{capacity}, on_durable_{std::move(on_durable)} {}

void input_queue::refuse_if_over() const {
  if (closed_) throw error{errc::invalid_job, "this input has been closed, and takes no more"};
  if (run_ended_) throw_job_ended();
}

void input_queue::wake_reader(std::unique_lock<std::mutex> lock) {
  if (!std::exchange(reader_waits_, false)) return;
  const auto wake = wake_;
  lock.unlock();
  if (wake) (*wake)();
}

bool input_queue::push(const void* value, encoder encode, bool wait) {
  std::unique_lock lock{mutex_};
  const auto has_room = [this] { return weight_ == 0 || weight_ < capacity_; };
  if (wait) changed_.wait(lock, [&] { return has_room() || closed_ || run_ended_; });
  refuse_if_over();
  if (!has_room()) return false;

  // Rows are freed by the chunk, so a chunk must be small beside the capacity.
  if (chunks_.empty() || chunks_.back().weight() > std::min(chunk_weight, capacity_ / 8)) {
    chunks_.push_back({.first = next_});
  }
  chunk& last = chunks_.back();
  const std::size_t weight_before = last.weight();
  const std::size_t offset = last.bytes.size();
  encode(value, last.bytes);
  last.rows.push_back({offset, last.bytes.size() - offset, promised_});
  weight_ += last.weight() - weight_before;
  ++next_;
  wake_reader(std::move(lock));
  return true;
}

void input_queue::advance_time(timestamp watermark) {
  std::unique_lock lock{mutex_};
  refuse_if_over();
  // Only `close` may announce the end of time.
  promised_ = std::max(promised_, std::min(watermark, end_of_time - duration{1}));
  wake_reader(std::move(lock));
}

void input_queue::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  changed_.notify_all();
  wake_reader(std::move(lock));
}

std::uint64_t input_queue::resume_position() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return running_ || run_ended_; });
  if (!numbered_) throw_job_ended();
  return next_;
}

std::uint64_t input_queue::durable_position() {
  const std::scoped_lock lock{mutex_};
  return durable_;
}

void input_queue::wait_until_durable() {
  const std::uint64_t target = resume_position();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return durable_ >= target || run_ended_; });
  if (durable_ < target) throw_job_ended();
}

void input_queue::expect_run() {
  const std::scoped_lock lock{mutex_};
  run_ended_ = false;
}

void input_queue::renumber(std::uint64_t first) {
  // The oldest chunk may start with rows that an earlier run has made durable.
  if (!chunks_.empty()) {
    chunk& oldest = chunks_.front();
    const auto covered = static_cast<std::ptrdiff_t>(durable_ - oldest.first);
    weight_ -= oldest.weight();
    oldest.rows.erase(oldest.rows.begin(), oldest.rows.begin() + covered);
    weight_ += oldest.weight();
  }
  durable_ = next_ = first;
  for (chunk& each : chunks_) {
    each.first = next_;
    next_ = each.end();
  }
}

void input_queue::begin_run(const cursor& restored) {
  const std::scoped_lock lock{mutex_};
  if (running_) {
    throw error{errc::invalid_job, "an input can feed only one source of one job at a time"};
  }
  // After an earlier run in this process, the rows that it left behind carry on.
  const bool continues = numbered_ && restored.position >= durable_ && restored.position <= next_;
  if (!continues) renumber(restored.position);
  numbered_ = running_ = true;
  closed_ = closed_ || restored.ended;
  changed_.notify_all();
}

void input_queue::end_run(bool begun) {
  const std::scoped_lock lock{mutex_};
  if (running_ && !begun) return;
  running_ = false;
  run_ended_ = true;
  wake_.reset();
  changed_.notify_all();
}

void input_queue::set_wake(std::function<void()> wake) {
  const std::scoped_lock lock{mutex_};
  wake_ = std::make_shared<const std::function<void()>>(std::move(wake));
}

read_status input_queue::read(cursor& at, std::optional<std::size_t> time_column, read_result& into,
                              std::size_t most_rows) {
  const std::scoped_lock lock{mutex_};
  // Only a reader of an attempt that has been given up can be this far behind.
  if (at.position < durable_) return read_status::waiting;

  if (at.position < next_) {
    const chunk& from = *std::ranges::upper_bound(chunks_, at.position, {}, &chunk::end);
    const std::uint64_t end = std::min<std::uint64_t>(from.end(), at.position + most_rows);
    const timestamp announced = at.promised;
    for (; at.position < end; ++at.position) {
      const entry& next = from.rows[at.position - from.first];
      const row_view row{from.bytes.view().substr(next.offset, next.size)};
      const timestamp time = time_column ? row[*time_column].time() : start_of_time;
      at.promised = next.promised;
      // A promise is announced after the batch, unless a row that breaks it has to be found late.
      if (time < at.promised && at.promised > announced) break;
      into.rows.row().cells(row);
      into.rows.finish_row(time, at.position);
    }
  }
  if (at.position == next_) at.promised = promised_;
  into.watermark = at.promised;

  if (at.position < next_) return read_status::more;
  at.ended = closed_;
  reader_waits_ = true;
  return closed_ ? read_status::ended : read_status::waiting;
}

void input_queue::commit(std::uint64_t position) {
  {
    const std::scoped_lock lock{mutex_};
    if (position <= durable_) return;
    WEIR_ASSERT(position <= next_);
    durable_ = position;
    while (!chunks_.empty() && chunks_.front().end() <= position) {
      weight_ -= chunks_.front().weight();
      chunks_.pop_front();
    }
    changed_.notify_all();
  }
  if (on_durable_) on_durable_(position);
}

} // namespace weir
