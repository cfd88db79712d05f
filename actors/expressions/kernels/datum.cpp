#include <weir/actors/expressions/kernels/datum.hpp>

#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/rows/short_decimal.hpp>

#include <algorithm>

namespace weir {
namespace {

std::optional<datum> as_small_numeric(const decimal& value) {
  const std::optional<std::int64_t> coefficient = value.short_coefficient();
  const auto scale = static_cast<std::uint32_t>(value.scale());
  if (!coefficient || scale > most_small_scale) return std::nullopt;
  return datum{*coefficient, scale, cell_kind::integer};
}

template <column_type Tag>
std::weak_ordering order_tagged(datum one, datum other) {
  thread_local byte_buffer row;
  row.clear();
  write_tagged(Tag, one.bytes(), row);
  write_tagged(Tag, other.bytes(), row);
  return compare(row_view{row.view()}[0], row_view{row.view()}[1]);
}

} // namespace

datum arena::keep(const decimal& value) {
  if (const std::optional<datum> small = as_small_numeric(value)) return *small;
  char* start = allocate(value.most_encoded_size());
  return datum::of({start, value.encode(start)}, cell_kind::numeric);
}

void arena::grow(std::size_t least) {
  const std::size_t doubled = blocks_.empty() ? 1024 : 2 * blocks_.back().capacity();
  next_ = blocks_.emplace_back().room(std::max(least + 1, std::min<std::size_t>(doubled, 1 << 20)));
  end_ = next_ + blocks_.back().capacity();
}

void arena::clear() {
  if (blocks_.empty()) return;
  // The last block is the largest but for huge values, so a steady load soon allocates nothing.
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  next_ = blocks_.back().data();
}

datum read_numeric_datum(cell value) {
  if (const std::optional<short_decimal> number = short_decimal::decode(value.bytes))
    return {number->coefficient, number->scale, cell_kind::integer};
  return as_small_numeric(numeric_of(value)).value_or(datum::of(value.bytes, cell_kind::numeric));
}

void write_datum(datum value, const data_type& type, byte_buffer& to) {
  row_writer row{to};
  if (value.is_null()) {
    row.null();
    return;
  }
  if (type.is_array) return write_tagged(array_tag, value.bytes(), to);
  switch (type.id) {
  case column_type::int2:
  case column_type::int4:
  case column_type::integer: row.integer(value.word); break;
  case column_type::timestamp:
  case column_type::timestamptz: write_micros(type.id, value.word, to); break;
  case column_type::boolean: write_boolean(value.word != 0, to); break;
  case column_type::real: row.real(value.real()); break;
  case column_type::float4: write_float4(static_cast<float>(value.real()), to); break;
  case column_type::date: write_date(static_cast<std::int32_t>(value.word), to); break;
  case column_type::time: row.time(from_nanos(value.word)); break;
  case column_type::numeric:
    if (value.is_small_numeric()) return short_decimal{value.word, value.size}.write(to);
    write_numeric(value.numeric(), to);
    break;
  case column_type::interval:
  case column_type::bytea:
  case column_type::jsonb: write_tagged(type.id, value.bytes(), to); break;
  case column_type::any: row.add({value.kind, value.bytes()}); break;
  default: row.text(value.bytes());
  }
}

datum_order order_of(const data_type& type) {
  if (type.is_array) return order_tagged<array_tag>;
  switch (type.id) {
  case column_type::real:
  case column_type::float4: return order_reals;
  case column_type::numeric: return order_numerics;
  case column_type::interval: return order_tagged<column_type::interval>;
  case column_type::jsonb: return order_tagged<column_type::jsonb>;
  case column_type::any:
  case column_type::text:
  case column_type::varchar:
  case column_type::uuid:
  case column_type::bytea:
  case column_type::unknown: return order_bytes;
  default: return order_words;
  }
}

} // namespace weir
