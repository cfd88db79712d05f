#include <weir/actors/operators/aggregates/cell_counts.hpp>

#include <weir/actors/operators/aggregates/accumulator.hpp>

#include <array>

namespace weir {

void cell_counts::add(cell value, std::int64_t count) {
  std::size_t start = 0;
  while (start < bytes_.size()) {
    cell_reader cells{bytes().substr(start)};
    const std::strong_ordering order = compare_content(cells.next(), value);
    if (std::is_gt(order)) break;
    const std::size_t count_at = bytes_.size() - cells.rest().size();
    if (std::is_eq(order)) {
      const std::int64_t total = load<std::int64_t>(&bytes_[count_at]) + count;
      store(&bytes_[count_at], total);
      if (total == 0) bytes_.erase(start, count_at + sizeof total - start);
      return;
    }
    start = count_at + sizeof count;
  }
  std::array<char, detail::longest_cell_header> header{};
  const char* header_end = detail::put_cell_header(header.data(), value.kind, value.bytes.size());
  bytes_.insert(start, bytes_of(std::span<const std::int64_t>{&count, 1}));
  bytes_.insert(start, value.bytes);
  bytes_.insert(start, std::string_view{header.data(), header_end});
}

void cell_counts::merge(const cell_counts& other) {
  accumulator_reader entries{other.bytes_};
  for (cell value = entries.next_cell(); !value.is_null(); value = entries.next_cell()) {
    add(value, entries.next<std::int64_t>());
  }
}

} // namespace weir
