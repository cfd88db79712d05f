#pragma once

#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {

class input_queue;

struct input_options {
  /// Each partition is an ordered log with its own watermark. A later run may have more.
  std::size_t partitions = 1;

  /// The bytes that each partition keeps of records that are not yet durable. A record takes 24
  /// more than its cells.
  std::size_t capacity = std::size_t{64} << 20;

  /// Told, on a thread of the job, that the records before `position` need never be pushed again.
  std::function<void(std::size_t partition, std::uint64_t position)> on_durable = {};
};

/// What the handles of all record types share. A position counts the records pushed into one
/// partition over the life of the job's state, from 0. Any thread may call.
class input_partition_handle {
public:
  explicit input_partition_handle(std::shared_ptr<input_queue> queue);

  /// Promises that no later record is older than `watermark`; those that are will be late.
  void advance_time(timestamp watermark) const;

  /// Ends the partition for good. When all its sources have ended, a job finishes.
  void close() const;

  /// The position that the next record will get: after a restart, where to go on in whatever the
  /// records come from. Waits until the job has started.
  [[nodiscard]] std::uint64_t resume_position() const;

  /// The records before this position are in a durable checkpoint.
  [[nodiscard]] std::uint64_t durable_position() const;

  /// Waits until that holds for all that was pushed. Throws `unavailable` if the job ends first.
  void wait_until_durable() const;

protected:
  bool push_encoded(const void* value, void (*encode)(const void*, byte_buffer&), bool wait) const;

private:
  std::shared_ptr<input_queue> queue_;
};

/// One partition of an `input`. Pushing throws `unavailable` once the job has ended.
template <class T>
class input_handle : public input_partition_handle {
public:
  using input_partition_handle::input_partition_handle;

  /// Waits while the partition is full.
  void push(const T& value) const { push_encoded(&value, encode, true); }

  /// Returns false, and takes nothing, if the partition is full.
  [[nodiscard]] bool try_push(const T& value) const { return push_encoded(&value, encode, false); }

private:
  static void encode(const void* value, byte_buffer& to) {
    write_record(*static_cast<const T*>(value), to);
  }
};

namespace detail {

class input_partitions {
public:
  explicit input_partitions(const input_options& options);

  [[nodiscard]] std::size_t partitions() const { return queues_.size(); }
  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const;

protected:
  [[nodiscard]] const std::shared_ptr<input_queue>& queue(std::size_t index) const;

private:
  std::vector<std::shared_ptr<input_queue>> queues_;
};

} // namespace detail

/// A source endpoint that the application pushes records into. Copies share the partitions.
template <class T>
class input : public detail::input_partitions {
public:
  using record_type = T;

  explicit input(const input_options& options = {}) : input_partitions{options} {}

  [[nodiscard]] input_handle<T> partition(std::size_t index = 0) const {
    return input_handle<T>{queue(index)};
  }
};

} // namespace weir
