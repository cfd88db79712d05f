#include <weir/serialization/rows/order.hpp>

#include <weir/serialization/base/sorted_bytes.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/values.hpp>

#include <bit>
#include <cmath>

namespace weir {
namespace {

/// Text and JSON are one kind here, as they are in keys.
int sorted_kind(cell value) {
  return static_cast<int>(value.kind == cell_kind::json ? cell_kind::text : value.kind);
}

std::int64_t sorted_bits(double value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto bits = std::bit_cast<std::int64_t>(value);
  return bits < 0 ? INT64_MIN - bits : bits;
}

std::weak_ordering compare_jsonb(std::string_view one, std::string_view other) {
  if (one == other) return std::weak_ordering::equivalent;
  thread_local byte_buffer keys;
  keys.clear();
  append_jsonb_sort_key(one, keys);
  const std::size_t middle = keys.size();
  append_jsonb_sort_key(other, keys);
  return keys.view().substr(0, middle) <=> keys.view().substr(middle);
}

std::weak_ordering compare_arrays(cell_reader one, cell_reader other) {
  while (!one.done() && !other.done()) {
    if (const auto order = compare(one.next(), other.next()); std::is_neq(order)) return order;
  }
  return other.done() <=> one.done();
}

std::weak_ordering compare_tagged(cell one, cell other) {
  const column_type tag = tag_of(one);
  if (tag != tag_of(other)) return tag <=> tag_of(other);
  if (tag == array_tag) return compare_arrays(elements_of(one).cells(), elements_of(other).cells());
  switch (tag) {
  case column_type::timestamp:
  case column_type::timestamptz: return micros_of(one) <=> micros_of(other);
  case column_type::date: return date_of(one) <=> date_of(other);
  case column_type::float4: return sorted_bits(float4_of(one)) <=> sorted_bits(float4_of(other));
  case column_type::interval: return interval_of(one).span() <=> interval_of(other).span();
  case column_type::jsonb: return compare_jsonb(tagged_bytes(one), tagged_bytes(other));
  default: return one.bytes <=> other.bytes;
  }
}

void append_tagged_key(cell value, byte_buffer& to) {
  const column_type tag = tag_of(value);
  to.push_back(static_cast<char>(tag));
  if (tag == array_tag) {
    for (cell_reader elements = elements_of(value).cells(); !elements.done();)
      append_sort_key(elements.next(), to);
    return to.push_back(0);
  }
  switch (tag) {
  case column_type::timestamp:
  case column_type::timestamptz: return append_sorted_integer(micros_of(value), to);
  case column_type::date: return append_sorted_integer(date_of(value), to);
  case column_type::float4: return append_sorted_integer(sorted_bits(float4_of(value)), to);
  case column_type::interval: {
    const __int128 span = interval_of(value).span();
    append_sorted_integer(static_cast<std::int64_t>(span >> 63), to);
    return append_sorted_integer(static_cast<std::int64_t>(span & INT64_MAX), to);
  }
  case column_type::jsonb: return append_jsonb_sort_key(tagged_bytes(value), to);
  default: return append_sorted_bytes(tagged_bytes(value), to);
  }
}

} // namespace

std::weak_ordering compare(cell one, cell other) {
  if (one.kind != other.kind) [[unlikely]] {
    if (one.is_null() || other.is_null()) return one.is_null() <=> other.is_null();
    if (sorted_kind(one) != sorted_kind(other)) return sorted_kind(one) <=> sorted_kind(other);
  }
  switch (one.kind) {
  case cell_kind::integer: return one.integer() <=> other.integer();
  case cell_kind::real: return sorted_bits(one.real()) <=> sorted_bits(other.real());
  case cell_kind::time: return to_nanos(one.time()) <=> to_nanos(other.time());
  case cell_kind::numeric: return numeric_of(one) <=> numeric_of(other);
  case cell_kind::tagged: return compare_tagged(one, other);
  default: return one.bytes <=> other.bytes;
  }
}

std::weak_ordering compare(cell one, cell other, sort_direction direction) {
  const bool has_null = one.is_null() || other.is_null();
  const bool reversed = has_null ? direction.nulls_first : direction.descending;
  return reversed ? compare(other, one) : compare(one, other);
}

void append_sort_key(cell value, byte_buffer& to, sort_direction direction) {
  if (value.is_null()) return to.push_back(direction.nulls_first ? '\x00' : '\xFF');
  const std::size_t start = to.size();
  to.push_back(static_cast<char>(sorted_kind(value)));
  switch (value.kind) {
  case cell_kind::integer: append_sorted_integer(value.integer(), to); break;
  case cell_kind::real: append_sorted_integer(sorted_bits(value.real()), to); break;
  case cell_kind::time: append_sorted_integer(to_nanos(value.time()), to); break;
  case cell_kind::numeric: numeric_of(value).append_sort_key(to); break;
  case cell_kind::tagged: append_tagged_key(value, to); break;
  default: append_sorted_bytes(value.bytes, to);
  }
  if (direction.descending) invert_from(start, to);
}

bool has_equal_variants(const data_type& type) {
  using enum column_type;
  return type.id == real || type.id == float4 || type.id == numeric || type.id == interval ||
         type.id == jsonb;
}

} // namespace weir
