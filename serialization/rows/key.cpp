#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/rows/key_hashing.hpp>
#include <weir/serialization/rows/values.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace weir {
namespace {

template <class Real>
Real canonical_real(Real value) {
  if (std::isnan(value)) return std::numeric_limits<Real>::quiet_NaN();
  return value == 0 ? 0 : value;
}

/// As much as fits goes into the months, and then into the days.
time_interval canonical_interval(const time_interval& value) {
  __int128 rest = value.span();
  const auto take = [&rest](std::int64_t unit) {
    const __int128 count = std::clamp<__int128>(rest / unit, INT32_MIN, INT32_MAX);
    rest -= count * unit;
    return static_cast<std::int32_t>(count);
  };
  const std::int32_t months = take(30 * micros_per_day);
  const std::int32_t days = take(micros_per_day);
  return {static_cast<std::int64_t>(rest), days, months};
}

void write_canonical(cell value, byte_buffer& to) {
  if (!detail::may_have_variants(value)) {
    row_writer{to}.add(value);
  } else if (value.kind == cell_kind::real) {
    row_writer{to}.real(canonical_real(value.real()));
  } else if (value.kind == cell_kind::numeric) {
    write_numeric(numeric_of(value).trimmed(), to);
  } else if (tag_of(value) == column_type::float4) {
    write_float4(canonical_real(float4_of(value)), to);
  } else if (tag_of(value) == column_type::interval) {
    write_interval(canonical_interval(interval_of(value)), to);
  } else {
    const std::size_t start = begin_cell(to);
    to.push_back(value.bytes.front());
    if (tag_of(value) == column_type::jsonb) {
      append_canonical_jsonb(tagged_bytes(value), to);
    } else {
      for (cell_reader elements = elements_of(value).cells(); !elements.done();)
        write_canonical(elements.next(), to);
    }
    end_cell(start, cell_kind::tagged, to);
  }
}

} // namespace

cell detail::canonical_cell(cell value) {
  thread_local byte_buffer row;
  row.clear();
  write_canonical(value, row);
  return row_view{row.view()}[0];
}

key_hash hash_key(row_view row, std::span<const std::size_t> columns) {
  return hash_key_inline(row, columns);
}

} // namespace weir
