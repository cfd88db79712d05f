#pragma once

#include <weir/actors/contracts/source.hpp>

#include <condition_variable>
#include <deque>
#include <mutex>

namespace weir {

/// One partition that an application pushes into. It keeps each row until a durable checkpoint
/// covers it, so that a rollback can read it again. A position counts the rows of the job's whole
/// life. Any thread may call.
class input_queue {
public:
  using encoder = void (*)(const void* value, byte_buffer& to);
  using durable_notice = std::function<void(std::uint64_t position)>;

  /// A reader's place.
  struct cursor {
    std::uint64_t position = 0;
    timestamp promised = start_of_time;
    bool ended = false;
  };

  input_queue(std::size_t capacity, durable_notice on_durable);

  // The application's side. `input_handle` has the contracts.
  bool push(const void* value, encoder encode, bool wait);
  void advance_time(timestamp watermark);
  void close();
  std::uint64_t resume_position();
  std::uint64_t durable_position();
  void wait_until_durable();

  /// A job is about to start, so an earlier one's end no longer refuses rows.
  void expect_run();

  /// Numbers the rows after those of the restored checkpoint. Throws if another run is under way.
  void begin_run(const cursor& restored);

  /// Matches `expect_run`. A run that never began leaves alone another one that has.
  void end_run(bool begun);

  /// `wake` is called for the first news after a read that has returned `waiting`.
  void set_wake(std::function<void()> wake);

  read_status read(cursor& at, std::optional<std::size_t> time_column, read_result& into,
                   std::size_t most_rows);

  /// Frees the rows before `position`.
  void commit(std::uint64_t position);

private:
  struct entry {
    std::size_t offset = 0;
    std::size_t size = 0;

    /// What `advance_time` had promised when the row came. A replay must find the same rows late.
    timestamp promised;
  };

  struct chunk {
    std::uint64_t first = 0;
    std::vector<entry> rows;
    byte_buffer bytes;

    [[nodiscard]] std::uint64_t end() const { return first + rows.size(); }
    [[nodiscard]] std::size_t weight() const { return bytes.size() + rows.size() * sizeof(entry); }
  };

  void refuse_if_over() const;
  void renumber(std::uint64_t first);
  void wake_reader(std::unique_lock<std::mutex> lock);

  const std::size_t capacity_;
  const durable_notice on_durable_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<chunk> chunks_;
  std::size_t weight_ = 0;
  std::uint64_t durable_ = 0;
  std::uint64_t next_ = 0;
  timestamp promised_ = start_of_time;

  bool numbered_ = false;
  bool running_ = false;
  bool run_ended_ = false;
  bool closed_ = false;

  bool reader_waits_ = false;
  std::shared_ptr<const std::function<void()>> wake_;
};

} // namespace weir
