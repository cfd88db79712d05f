#include <weir/runtime/frontends/cpp/input.hpp>

#include <weir/runtime/connectors/embedded/input_source.hpp>

namespace weir {

input_partition_handle::input_partition_handle(std::shared_ptr<input_queue> queue)
    : queue_{std::move(queue)} {}

void input_partition_handle::advance_time(timestamp watermark) const {
  queue_->advance_time(watermark);
}

void input_partition_handle::close() const { queue_->close(); }

std::uint64_t input_partition_handle::resume_position() const { return queue_->resume_position(); }

std::uint64_t input_partition_handle::durable_position() const {
  return queue_->durable_position();
}

void input_partition_handle::wait_until_durable() const { queue_->wait_until_durable(); }

bool input_partition_handle::push_encoded(const void* value, input_queue::encoder encode,
                                          bool wait) const {
  return queue_->push(value, encode, wait);
}

namespace detail {

input_partitions::input_partitions(const input_options& options) {
  if (options.partitions == 0) throw error{errc::invalid_job, "an input needs a partition"};
  for (std::size_t index = 0; index < options.partitions; ++index) {
    input_queue::durable_notice notice;
    if (options.on_durable) notice = std::bind_front(options.on_durable, index);
    queues_.push_back(std::make_shared<input_queue>(options.capacity, std::move(notice)));
  }
}

const std::shared_ptr<input_queue>& input_partitions::queue(std::size_t index) const {
  if (index >= queues_.size()) {
    throw error{errc::invalid_job, "an input with " + std::to_string(queues_.size()) +
                                       " partitions has no partition " + std::to_string(index)};
  }
  return queues_[index];
}

std::shared_ptr<const source_connector> input_partitions::as_source(source_request& request) const {
  // The end of a connector tells its queues that the job has ended.
  if (request.checking) return make_input_source({}, std::nullopt);
  return make_input_source(queues_, request.rows.time_column);
}

} // namespace detail
} // namespace weir
