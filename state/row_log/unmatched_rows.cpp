#include <weir/state/row_log/unmatched_rows.hpp>

#include <weir/serialization/wire/columns.hpp>

#include <algorithm>

namespace weir {
namespace {

auto later_in(const row_chunk& rows) {
  return [&rows](std::size_t one, std::size_t other) { return rows.time(one) > rows.time(other); };
}

} // namespace

void unmatched_rows::add(const row_chunk& rows, std::size_t index) {
  flags_.resize(index / 8 + 1);
  flags_.back() = static_cast<char>(flags_.back() | 1 << index % 8);
  stored_.reset();
  earliest_ = std::min(earliest_, rows.time(index));
}

bool unmatched_rows::discard(std::size_t index) {
  if (!is_set(flags_, index)) return false;
  flags_[index / 8] = static_cast<char>(flags_[index / 8] ^ 1 << index % 8);
  stored_.reset();
  return true;
}

void unmatched_rows::take(const row_chunk& rows, timestamp horizon,
                          std::vector<std::size_t>& into) {
  for (; heaped_ < rows.size(); ++heaped_) {
    if (!contains(heaped_)) continue;
    by_time_.push_back(static_cast<std::uint16_t>(heaped_));
    std::push_heap(by_time_.begin(), by_time_.end(), later_in(rows));
  }
  while (!by_time_.empty() && rows.time(by_time_.front()) < horizon) {
    std::pop_heap(by_time_.begin(), by_time_.end(), later_in(rows));
    const std::size_t index = by_time_.back();
    by_time_.pop_back();
    if (discard(index)) into.push_back(index);
  }
  earliest_ = by_time_.empty() ? end_of_time : rows.time(by_time_.front());
  if (by_time_.empty()) by_time_.shrink_to_fit();
}

const block& unmatched_rows::stored(block_manager& manager) {
  if (!stored_) stored_ = manager.seal(encode_columns(std::array{std::string_view{flags_}}));
  return *stored_;
}

} // namespace weir
