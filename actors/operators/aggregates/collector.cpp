#include <weir/actors/operators/aggregates/collector.hpp>

#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/value_text.hpp>

namespace weir {

collector::collector(const aggregate_call& call)
    : makes_{call.function == "string_agg"  ? kind::string
             : call.function == "array_agg" ? kind::array
             : call.function == "jsonb_agg" ? kind::jsonb_array
                                            : kind::jsonb_object},
      of_bytes_{call.result.type.is(column_type::bytea)}, zone_{zone_rules::named(call.timezone)} {}

void collector::clear() {
  empty_ = true;
  items_.clear();
}

void collector::add(const call_input& input) {
  if (ignores(input.value)) return;
  const std::int64_t copies =
      makes_ == kind::jsonb_object ? std::min<std::int64_t>(input.count, 1) : input.count;
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    add_one(input.value, input.second);
    empty_ = false;
    if (items_.size() > most_bytes)
      throw error{errc::bad_input, "the result is larger than the limit of 128 MiB"};
  }
}

void collector::add_one(cell value, cell second) {
  switch (makes_) {
  case kind::string:
    if (!empty_ && !second.is_null())
      items_.append(of_bytes_ ? tagged_bytes(second) : second.bytes);
    return items_.append(of_bytes_ ? tagged_bytes(value) : value.bytes);
  case kind::array: row_writer{items_}.add(value); return;
  case kind::jsonb_array:
    items_.append(empty_ ? "[" : ", ");
    return append_as_jsonb(value, zone_, items_);
  case kind::jsonb_object: return add_member(value, second);
  }
}

void collector::add_member(cell key, cell value) {
  if (key.is_null()) throw error{errc::bad_input, "field name must not be null"};
  if (has_tag(key, array_tag) || has_tag(key, column_type::jsonb))
    throw error{errc::bad_input, "key value must be scalar, not array, composite, or json"};
  text_.clear();
  append_as_jsonb(key, zone_, text_);
  std::size_t start = begin_cell(items_);
  if (jsonb_kind_of(text_.view()) == jsonb_kind::string) {
    items_.append(text_.view());
  } else {
    quote_jsonb(text_.view(), items_);
  }
  end_cell(start, cell_kind::text, items_);
  start = begin_cell(items_);
  append_as_jsonb(value, zone_, items_);
  end_cell(start, cell_kind::text, items_);
}

void collector::write_result(byte_buffer& to) {
  if (empty_) return write_null(to);
  switch (makes_) {
  case kind::string:
    if (of_bytes_) return write_tagged(column_type::bytea, items_.view(), to);
    row_writer{to}.text(items_.view());
    return;
  case kind::array: return write_array(row_view{items_.view()}, to);
  case kind::jsonb_array:
    items_.push_back(']');
    return write_tagged(column_type::jsonb, items_.view(), to);
  case kind::jsonb_object:
    members_.clear();
    for (cell_reader cells{items_.view()}; !cells.done();)
      members_.push_back({cells.next().bytes, cells.next().bytes});
    text_.clear();
    append_jsonb_object(members_, text_);
    return write_tagged(column_type::jsonb, text_.view(), to);
  }
}

} // namespace weir
