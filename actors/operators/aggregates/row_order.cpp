#include <weir/actors/operators/aggregates/row_order.hpp>

#include <weir/serialization/rows/order.hpp>
#include <weir/state/keyed/sortable.hpp>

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

void row_order::append_key(row_view row, byte_buffer& to) const {
  for (const auto& [by, loose] : parts_) {
    const cell value = row[by.index];
    if (!loose) {
      append_sort_key(value, to, {by.descending, by.nulls_first});
    } else if (value.is_null()) {
      to.push_back(by.nulls_first ? '\x00' : '\xff');
    } else {
      const std::size_t start = to.size();
      append_loose_key(loose->read(value), to);
      if (!by.descending) continue;
      for (char& each : std::span{to.data(), to.size()}.subspan(start))
        each = static_cast<char>(~each);
    }
  }
}

} // namespace weir
