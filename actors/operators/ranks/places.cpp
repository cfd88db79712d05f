#include <weir/actors/operators/ranks/places.hpp>

#include <algorithm>

namespace weir {
namespace {

/// More rows than there can be, and still safe to add up.
std::int64_t bounded_places(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min(count, std::uint64_t{1} << 61));
}

} // namespace

place_counter::place_counter(const top_list& list)
    : ranking_{list.places},
      shows_place_{list.place_column.has_value()}, first_{bounded_places(list.offset) + 1},
      last_{first_ - 1 + bounded_places(list.limit.value_or(UINT64_MAX))} {}

void place_counter::start(std::int64_t taken) {
  taken_ = taken;
  peers_place_ = 0;
}

std::int64_t place_counter::next(std::string_view order, std::int64_t count) {
  if (ranking_ == row_ranking::row_number) return std::exchange(taken_, taken_ + count) + 1;
  if (peers_place_ == 0 || order != peers_) {
    peers_.assign(order);
    peers_place_ = taken_ + 1;
  }
  taken_ = ranking_ == row_ranking::rank ? taken_ + count : peers_place_;
  return peers_place_;
}

shown_copies place_counter::shown(std::int64_t place, std::int64_t count) const {
  const bool spreads = ranking_ == row_ranking::row_number;
  const std::int64_t from = std::max(place, first_);
  const std::int64_t to = std::min(spreads ? place + count - 1 : place, last_);
  if (count <= 0 || from > to) return {};
  return {shows_place_ ? from : 0, spreads ? to - from + 1 : count};
}

std::array<shown_copies, 2> place_counter::without(shown_copies one, shown_copies other) const {
  if (!numbers_copies()) {
    if (one.first == other.first) one.count -= other.count;
    return {one, {}};
  }
  const std::int64_t after = std::max(one.first, other.first + other.count);
  return {{{one.first, std::min(one.count, other.first - one.first)},
           {after, one.first + one.count - after}}};
}

void place_counter::write(row_view row, std::int64_t place, byte_buffer& to) const {
  to.append(row.bytes());
  if (shows_place_) row_writer{to}.integer(place);
}

void place_counter::emit(row_view row, shown_copies& copies, std::int64_t sign, timestamp instant,
                         changed_groups& changed, batch_builder& out) const {
  write(row, copies.first, out.bytes());
  copies.count -=
      sign * changed.finish_row(0, instant, numbers_copies() ? sign : sign * copies.count);
  if (numbers_copies()) ++copies.first;
}

} // namespace weir
