#include <weir/runtime/connectors/embedded/input_source.hpp>

#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

using input_queues = std::vector<std::shared_ptr<input_queue>>;

/// A position is a row: the number of rows read, and 1 if the partition had been closed.
std::string encode_cursor(const input_queue::cursor& at) {
  byte_buffer bytes;
  row_writer{bytes}.integer(static_cast<std::int64_t>(at.position)).integer(at.ended ? 1 : 0);
  return std::string{bytes.view()};
}

input_queue::cursor decode_cursor(const std::string& position) {
  const row_view row{position};
  if (!is_valid_row(position) || row[0].kind != cell_kind::integer) {
    throw error{errc::incompatible_state,
                "the stored position of a source is not that of a weir::input; give the source "
                "another name, or start afresh"};
  }
  return {.position = static_cast<std::uint64_t>(row[0].integer()), .ended = row[1].integer() != 0};
}

class input_partition : public partition_reader {
public:
  input_partition(std::shared_ptr<input_queue> queue, input_queue::cursor at,
                  std::optional<std::size_t> time_column)
      : queue_{std::move(queue)}, at_{at}, time_column_{time_column} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    return queue_->read(at_, time_column_, into, most_rows);
  }

  std::string position() override { return encode_cursor(at_); }

  void committed(const std::string& position) override {
    queue_->commit(decode_cursor(position).position);
  }

private:
  std::shared_ptr<input_queue> queue_;
  input_queue::cursor at_;
  std::optional<std::size_t> time_column_;
};

class input_reader : public source_reader {
public:
  input_reader(input_queues queues, std::optional<std::size_t> time_column,
               std::function<void()> wake)
      : queues_{std::move(queues)}, time_column_{time_column}, wake_{std::move(wake)} {}

  std::vector<partition> partitions() override {
    std::vector<partition> all;
    for (std::uint32_t index = 0; index < queues_.size(); ++index) {
      all.push_back({std::to_string(index), index});
    }
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& position) override {
    const std::shared_ptr<input_queue>& queue = queues_.at(which.ordinal);
    const auto at = position ? decode_cursor(*position) : input_queue::cursor{};
    queue->set_wake(wake_);
    return std::make_unique<input_partition>(queue, at, time_column_);
  }

private:
  input_queues queues_;
  std::optional<std::size_t> time_column_;
  std::function<void()> wake_;
};

class input_source : public source_connector {
public:
  input_source(input_queues queues, std::optional<std::size_t> time_column)
      : queues_{std::move(queues)}, time_column_{time_column} {
    for (const auto& queue : queues_) queue->expect_run();
  }

  input_source(const input_source&) = delete;
  input_source& operator=(const input_source&) = delete;

  ~input_source() override {
    for (const auto& queue : queues_) queue->end_run(begun_);
  }

  /// The job finishes once every partition has been closed.
  [[nodiscard]] bool endless() const override { return false; }
  [[nodiscard]] bool wakes() const override { return true; }
  [[nodiscard]] std::size_t max_instances() const override { return queues_.size(); }

  /// A finished job is only verified, and its application still asks where to resume.
  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    resume(context, stored);
    return false;
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> stored) const override {
    resume(context, stored);
    return std::make_unique<input_reader>(queues_, time_column_, context.wake);
  }

private:
  void resume(const connector_context& context, std::span<const partition_position> stored) const {
    std::vector<input_queue::cursor> restored(queues_.size());
    for (const partition_position& each : stored) {
      std::size_t index = 0;
      while (index < queues_.size() && std::to_string(index) != each.name) ++index;
      if (index == queues_.size()) {
        throw error{errc::incompatible_state,
                    "source '" + context.name + "' had a partition '" + each.name +
                        "', which its input lacks; keep the partition, and close it instead"};
      }
      restored[index] = decode_cursor(each.position);
    }
    const std::scoped_lock lock{mutex_};
    for (std::size_t index = 0; index < queues_.size(); ++index) {
      if (!begun_) queues_[index]->begin_run(restored[index]);
      // The checkpoint may have become durable without the notice getting through.
      queues_[index]->commit(restored[index].position);
    }
    begun_ = true;
  }

  input_queues queues_;
  std::optional<std::size_t> time_column_;
  mutable std::mutex mutex_;
  mutable bool begun_ = false;
};

} // namespace

std::shared_ptr<const source_connector> make_input_source(input_queues queues,
                                                          std::optional<std::size_t> time_column) {
  return std::make_shared<input_source>(std::move(queues), time_column);
}

} // namespace weir
