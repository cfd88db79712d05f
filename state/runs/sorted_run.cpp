#include <weir/state/runs/sorted_run.hpp>

#include <algorithm>
#include <utility>

namespace weir {

void sorted_run::append(run_block next) {
  if (empty()) front_order_ = next.first_order();
  size_ += next.size();
  byte_size_ += next.byte_size();
  blocks_.push_back(std::move(next));
}

void sorted_run::drop_first_block() {
  byte_size_ -= blocks_[first_block_].byte_size();
  blocks_[first_block_++] = {};
  place_ = 0;
}

std::optional<run_entry> sorted_run::find(std::uint64_t order, std::string_view key) const {
  for (const run_block& each : blocks_from(order)) {
    if (each.first_order() > order) break;
    if (auto found = each.find(order, key)) return found;
  }
  return std::nullopt;
}

std::size_t run_format::slice_bytes() const {
  return std::max(block_bytes, std::min(manager->budget() / 16, std::size_t{4} << 20));
}

void run_writer::add(const run_block& whole) {
  seal();
  run_.append(whole);
}

sorted_run run_writer::finish() {
  seal();
  return std::exchange(run_, {});
}

void run_writer::seal() {
  if (open_.byte_size() == 0) return;
  run_.append(run_block{format_.manager->seal(open_.take(format_.filter_bits))});
}

} // namespace weir
