#pragma once

#include <weir/serialization/calendar/calendar.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// A time zone, by default UTC. Cheap to copy, and safe to share between threads.
class zone_rules {
public:
  zone_rules() = default;
  explicit zone_rules(std::int32_t seconds_east) : fixed_{seconds_east} {}

  /// An IANA name in any case, a usual abbreviation such as `PST`, or a POSIX offset such as
  /// `UTC+3`, which lies west of Greenwich.
  static std::optional<zone_rules> find(std::string_view name);

  /// Only an IANA name, as for a session.
  static std::optional<zone_rules> find_iana(std::string_view name);

  /// Like `find`, but throws `bad_input`.
  static zone_rules named(std::string_view name);

  /// In seconds east of Greenwich.
  [[nodiscard]] std::int32_t offset_at(std::int64_t utc) const {
    return rules_ ? look_up_utc(utc) : fixed_;
  }

  /// A local time that the zone skips has the offset from before, and one that it repeats has that
  /// from after, as in PostgreSQL.
  [[nodiscard]] std::int32_t offset_of_local(std::int64_t local) const {
    return rules_ ? look_up_local(local) : fixed_;
  }

  [[nodiscard]] std::string abbreviation_at(std::int64_t utc) const;

  /// Between `timestamptz` and `timestamp`, in microseconds.
  [[nodiscard]] std::int64_t to_local(std::int64_t utc) const {
    return is_finite_time(utc) ? utc + offset_at(utc) * micros_per_second : utc;
  }
  [[nodiscard]] std::int64_t to_utc(std::int64_t local) const {
    return is_finite_time(local) ? local - offset_of_local(local) * micros_per_second : local;
  }

  /// A `timestamptz` plus an interval, whose months and days are those of the local calendar.
  [[nodiscard]] std::int64_t add(std::int64_t utc, const time_interval& by) const;

private:
  struct rules;

  [[nodiscard]] std::int32_t look_up_utc(std::int64_t utc) const;
  [[nodiscard]] std::int32_t look_up_local(std::int64_t local) const;

  std::shared_ptr<const rules> rules_;
  std::int32_t fixed_ = 0;
};

} // namespace weir
