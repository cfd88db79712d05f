#include <weir/actors/operators/groups/ordered_rows.hpp>

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/keyed_state.hpp>

namespace weir {

ordered_rows::ordered_rows(operator_context& context, const schema& input,
                           std::span<const sort_column> order)
    : order_{input, order}, queue_{context.blocks(), "waiting", keyed_options_for(context)} {}

void ordered_rows::push(const state_key& group, const record& row) {
  payload_.clear();
  payload_.append(group.bytes());
  order_.append_key(row.row(), payload_);
  const sizes parts{static_cast<std::uint32_t>(group.bytes().size()),
                    static_cast<std::uint32_t>(payload_.size() - group.bytes().size())};
  payload_.append(row.row().bytes());
  append_value(payload_, parts);
  for (std::int64_t copy = 0; copy < row.count; ++copy)
    queue_.push(row.time, group.hash(), group.hash(), payload_.view());
}

std::optional<ordered_rows::entry> ordered_rows::pop_before(timestamp watermark) {
  const std::optional<record> next = queue_.pop_before(watermark);
  if (!next) return std::nullopt;
  const std::string_view bytes{next->data, next->size - sizeof(sizes)};
  const auto parts = load<sizes>(next->data + bytes.size());
  return entry{{next->hash, bytes.substr(0, parts.key)},
               next->time,
               bytes.substr(parts.key, parts.order),
               row_view{bytes.substr(parts.key + parts.order)}};
}

} // namespace weir
