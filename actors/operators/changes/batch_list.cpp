#include <weir/actors/operators/changes/batch_list.hpp>

#include <weir/serialization/wire/columns.hpp>

namespace weir {
namespace {

std::size_t heap_bytes_of(const batch& rows) {
  return rows.storage.view.size() + rows.records.capacity() * sizeof(record);
}

} // namespace

void batch_list::push(batch rows) {
  const tuning& limits = context_->limits();
  std::size_t bytes = 0;
  for (const record& each : rows.records) bytes += each.size;
  // A few rows would keep all the bytes of their batch alive, and each cost a message later.
  if (2 * bytes > rows.storage.view.size() && 16 * rows.records.size() > limits.batch_rows) {
    close();
    return list(std::move(rows));
  }
  for (const record& each : rows.records) {
    open_.add(each);
    if (open_.rows() >= limits.batch_rows || open_.byte_size() >= limits.batch_bytes) close();
  }
}

void batch_list::list(batch rows) {
  ++unsealed_;
  unsealed_bytes_ += heap_bytes_of(rows);
  entries_.push_back({std::move(rows)});
}

std::size_t batch_list::close() {
  if (!open_.empty()) list(open_.take());
  return entries_.size();
}

batch batch_list::pop() {
  entry first = std::move(entries_.front());
  entries_.pop_front();
  if (first.sealed) return decode_batch(first.sealed->bytes);
  --unsealed_;
  unsealed_bytes_ -= heap_bytes_of(first.rows);
  return std::move(first.rows);
}

bool batch_list::compact() {
  share_.set(unsealed_bytes_);
  if (!share_.must_shrink()) return false;
  entry& oldest = entries_[entries_.size() - unsealed_--];
  unsealed_bytes_ -= heap_bytes_of(oldest.rows);
  oldest = {{}, context_->blocks().seal(encode_batch(oldest.rows.records))};
  return true;
}

} // namespace weir
