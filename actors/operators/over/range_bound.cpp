#include <weir/actors/operators/over/range_bound.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/rows/values.hpp>

#include <cmath>
#include <limits>

namespace weir {
namespace {

/// Of an integer, an interval, a date or a timestamp.
__int128 as_whole_number(cell value) {
  if (value.kind == cell_kind::integer) return value.integer();
  if (has_tag(value, column_type::interval)) return interval_of(value).span();
  if (!has_tag(value, column_type::date)) return micros_of(value);
  const std::int32_t days = date_of(value);
  if (!is_finite_date(days)) return days > 0 ? INT64_MAX : INT64_MIN;
  return std::min<__int128>(__int128{days} * micros_per_day, INT64_MAX - 1);
}

} // namespace

bool range_bound::accepts(cell offset) {
  if (offset.kind == cell_kind::real) return offset.real() >= 0;
  if (offset.kind != cell_kind::numeric) return as_whole_number(offset) >= 0;
  return !numeric_of(offset).is_nan() && numeric_of(offset).sign() >= 0;
}

std::optional<duration> range_bound::longest(cell offset) {
  if (!has_tag(offset, column_type::interval)) return std::nullopt;
  const auto [micros, days, months] = interval_of(offset);
  // Months differ by days, and zones have shifted by a whole day.
  const __int128 most_days = __int128{months} * (months > 0 ? 31 : 28) + days +
                             (months != 0 ? 3 : 0) + (months != 0 || days != 0 ? 2 : 0);
  const __int128 nanos = (most_days * micros_per_day + micros) * 1000;
  if (nanos > INT64_MAX) return std::nullopt;
  return duration{static_cast<std::int64_t>(std::max<__int128>(nanos, 0))};
}

range_bound::range_bound(const frame_bound& bound, bool is_start, sort_column order,
                         const std::string& zone)
    : offset_{bound.offset.value()}, order_{order}, zone_{zone_rules::named(zone)},
      subtracts_{(bound.what == frame_bound::kind::preceding) != order.descending},
      widens_upward_{is_start == order.descending} {}

void range_bound::aim(row_view current) {
  const cell value = current[order_.index];
  const cell offset = offset_.value();
  const double widest = (widens_upward_ ? 1 : -1) * std::numeric_limits<double>::infinity();
  whole_.reset();
  cell_.clear();
  if (value.is_null()) return;
  if (offset.kind == cell_kind::real) {
    const double base = value.kind == cell_kind::real ? value.real() : float4_of(value);
    const double moved = subtracts_ ? base - offset.real() : base + offset.real();
    row_writer{cell_}.real(std::isnan(moved) && !std::isnan(base) ? widest : moved);
  } else if (offset.kind == cell_kind::numeric) {
    const decimal base = numeric_of(value);
    const decimal moved = subtracts_ ? base - numeric_of(offset) : base + numeric_of(offset);
    write_numeric(moved.is_nan() && !base.is_nan() ? decimal::from_double(widest) : moved, cell_);
  } else if (offset.kind == cell_kind::integer || has_tag(value, column_type::interval)) {
    whole_ = as_whole_number(value) + (subtracts_ ? -1 : 1) * as_whole_number(offset);
  } else {
    whole_ = moved_time(value);
  }
}

__int128 range_bound::moved_time(cell current) const {
  const auto micros = static_cast<std::int64_t>(as_whole_number(current));
  if (!is_finite_time(micros)) return micros;
  try {
    const time_interval by =
        subtracts_ ? -interval_of(offset_.value()) : interval_of(offset_.value());
    return has_tag(current, column_type::timestamptz) ? zone_.add(micros, by)
                                                      : add_interval(micros, by);
  } catch (const error& failure) {
    if (failure.code() != errc::bad_input) throw;
    // Beyond all finite times.
    return subtracts_ ? INT64_MIN + 1 : INT64_MAX - 1;
  }
}

std::weak_ordering range_bound::locate(row_view row) const {
  const cell value = row[order_.index];
  const bool bound_is_null = !whole_ && cell_.empty();
  if (value.is_null() || bound_is_null) {
    return order_.nulls_first ? bound_is_null <=> value.is_null()
                              : value.is_null() <=> bound_is_null;
  }
  std::weak_ordering order = std::weak_ordering::equivalent;
  if (whole_) {
    order = as_whole_number(value) <=> *whole_;
  } else if (has_tag(value, column_type::float4)) {
    const double widened = float4_of(value);
    order = compare({cell_kind::real, bytes_of(std::span{&widened, 1})}, row_view{cell_.view()}[0]);
  } else {
    order = compare(value, row_view{cell_.view()}[0]);
  }
  return order_.descending ? 0 <=> order : order;
}

} // namespace weir
