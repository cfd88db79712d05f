#include <weir/actors/operators/aggregates/row_order.hpp>

#include <weir/serialization/base/sorted_bytes.hpp>
#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/state/keyed/sortable.hpp>

#include <array>

namespace weir {
namespace {

void append_loose_key(const loose_value& value, byte_buffer& to) {
  to.push_back(static_cast<char>(1 + static_cast<int>(value.is)));
  switch (value.is) {
  case loose_value::reading::number: return value.number.append_sort_key(to);
  case loose_value::reading::time: return append_sortable(to, value.time);
  case loose_value::reading::text:
    return append_sort_key({cell_kind::text, value.spelled.bytes}, to);
  }
}

std::uint64_t leading_bytes(std::string_view bytes) {
  std::array<char, sizeof(std::uint64_t)> padded{};
  bytes.copy(padded.data(), padded.size());
  return load_sortable(padded.data());
}

std::optional<std::int64_t> sorting_integer(cell value) {
  if (value.kind == cell_kind::integer) return value.integer();
  if (value.kind == cell_kind::time) return to_nanos(value.time());
  if (has_tag(value, column_type::timestamp) || has_tag(value, column_type::timestamptz))
    return micros_of(value);
  return std::nullopt;
}

} // namespace

row_order::row_order(const schema& input, std::span<const sort_column> order,
                     const std::vector<std::vector<time_format>>& times, bool reads_text) {
  parts_.reserve(order.size());
  for (std::size_t index = 0; index < order.size(); ++index) {
    parts_.push_back({order[index]});
    const data_type& type = input.at(order[index].index).type;
    if (type.is(column_type::any) || (reads_text && type.is(column_type::text)))
      parts_.back().loose = index < times.size() ? loose_reader{times[index]} : loose_reader{};
  }
}

void row_order::append_part(const part& which, cell value, byte_buffer& to) {
  const auto& [by, loose] = which;
  if (!loose || value.is_null()) return append_sort_key(value, to, {by.descending, by.nulls_first});
  const std::size_t start = to.size();
  append_loose_key(loose->read(value), to);
  if (by.descending) invert_from(start, to);
}

void row_order::append_key(row_view row, byte_buffer& to) const {
  for (const part& each : parts_) append_part(each, row[each.by.index], to);
}

std::uint64_t row_order::prefix_of(row_view row) const {
  if (parts_.empty()) return 0;
  const part& first = parts_.front();
  const cell value = row[first.by.index];
  if (value.is_null()) return first.by.nulls_first ? 0 : UINT64_MAX;
  const std::uint64_t flip = first.by.descending ? UINT64_MAX : 0;
  if (!first.loose) {
    if (value.is_textual()) return leading_bytes(value.bytes) ^ flip;
    if (const std::optional<std::int64_t> number = sorting_integer(value))
      return static_cast<std::uint64_t>(*number) ^ std::uint64_t{1} << 63 ^ flip;
  }
  scratch_.clear();
  append_part(first, value, scratch_);
  return leading_bytes(scratch_.view());
}

std::strong_ordering row_order::compare(row_view one, row_view other) const {
  for (const part& each : parts_) {
    const cell left = one[each.by.index];
    const cell right = other[each.by.index];
    if (left == right) continue;
    std::weak_ordering order = std::weak_ordering::equivalent;
    if (each.loose) {
      scratch_.clear();
      append_part(each, left, scratch_);
      const std::size_t middle = scratch_.size();
      append_part(each, right, scratch_);
      order = scratch_.view().substr(0, middle) <=> scratch_.view().substr(middle);
    } else {
      order = weir::compare(left, right, {each.by.descending, each.by.nulls_first});
    }
    if (std::is_neq(order))
      return std::is_lt(order) ? std::strong_ordering::less : std::strong_ordering::greater;
  }
  return one <=> other;
}

} // namespace weir
