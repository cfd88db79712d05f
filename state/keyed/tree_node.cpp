#include <weir/state/keyed/tree_node.hpp>

#include <weir/state/keyed/sortable.hpp>

namespace weir {
namespace {

/// Most subkeys start with a time or a number, which decides the order without a call.
bool subkey_less(std::string_view one, std::string_view other) {
  if (one.size() >= 8 && other.size() >= 8) {
    const std::uint64_t first = load_sortable(one.data());
    const std::uint64_t second = load_sortable(other.data());
    if (first != second) return first < second;
  }
  return one < other;
}

} // namespace

template <class Before>
std::size_t tree_node::bisect(std::size_t from, Before before) const {
  for (std::size_t end = size_; from < end;) {
    const std::size_t middle = (from + end) / 2;
    if (before(pieces(2 * middle, 2 * middle + 1))) {
      from = middle + 1;
    } else {
      end = middle;
    }
  }
  return from;
}

std::size_t tree_node::lower_bound(std::string_view subkey) const {
  return bisect(0, [&](std::string_view each) { return subkey_less(each, subkey); });
}

std::size_t tree_node::upper_bound(std::optional<std::string_view> subkey) const {
  if (!subkey) return size_;
  return bisect(is_leaf() ? 0 : 1,
                [&](std::string_view each) { return !subkey_less(*subkey, each); });
}

void tree_node::splice(byte_buffer& to, header fresh, std::size_t from, std::size_t end,
                       std::span<const sorted_entry> added) const {
  fresh.size = static_cast<std::uint16_t>(size_ - (end - from) + added.size());
  char* next = to.room(sizeof fresh + std::size_t{fresh.size} * 8);
  store(next, fresh);
  next += sizeof fresh;
  const auto piece_ends_at = [&](std::size_t offset) {
    store(next, static_cast<std::uint32_t>(offset));
    next += 4;
  };
  for (std::size_t piece = 1; piece <= 2 * from; ++piece) piece_ends_at(start_of(piece));
  std::size_t offset = start_of(2 * from);
  for (const sorted_entry& each : added) {
    piece_ends_at(offset += each.subkey.size());
    piece_ends_at(offset += each.value.size());
  }
  offset -= start_of(2 * end);
  for (std::size_t piece = 2 * end + 1; piece <= 2 * size_; ++piece) {
    piece_ends_at(offset + start_of(piece));
  }
  to.grow_to(next);

  if (from > 0) to.append(pieces(0, 2 * from));
  for (const sorted_entry& each : added) {
    to.append(each.subkey);
    to.append(each.value);
  }
  if (end < size_) to.append(pieces(2 * end, 2 * size_));
}

} // namespace weir
