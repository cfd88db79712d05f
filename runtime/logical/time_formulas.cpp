#include <weir/runtime/logical/time_formulas.hpp>

#include <weir/serialization/rows/values.hpp>

#include <algorithm>
#include <map>

namespace weir::logical {
namespace {

using namespace std::chrono_literals;

constexpr duration one_day = 24h;

/// Keeps sums of offsets far from overflow. A bound beyond it frees no state anyway.
constexpr duration longest_offset = 20 * 366 * one_day;

bool is_instant(const data_type& type) {
  return type.is(column_type::timestamp) || type.is(column_type::timestamptz);
}

bool is_known(const expression& value) { return value.is_constant() && !value.value().is_null(); }

/// The zone that a call with so many written arguments depends on; empty for none or UTC.
std::optional<std::string> zone_of(const expression& formula, std::size_t written) {
  if (formula.arguments.size() <= written) return "";
  const expression& zone = formula.arguments[written];
  if (!is_known(zone)) return std::nullopt;
  return zone.value().bytes == "UTC" ? "" : std::string{zone.value().bytes};
}

/// Of a constant interval that is as long wherever it starts.
std::optional<duration> length_of(const expression& span, bool days_are_fixed) {
  if (!is_known(span) || !span.type.is(column_type::interval)) return std::nullopt;
  const time_interval parts = interval_of(span.value());
  if (parts.months != 0 || (parts.days != 0 && !days_are_fixed)) return std::nullopt;
  if (std::abs(std::int64_t{parts.days}) > longest_offset / one_day ||
      parts.micros > longest_offset / 1us || parts.micros < -longest_offset / 1us)
    return std::nullopt;
  return parts.days * one_day + parts.micros * 1us;
}

/// A sum of columns, each times a factor, and a span.
struct linear_time {
  std::map<std::size_t, int> factors = {};
  duration offset{0};

  bool add(const expression& term, int sign, bool days_are_fixed = true) {
    if (term.is_column()) {
      factors[term.index] += sign;
      return is_instant(term.type);
    }
    if (term.is_constant()) {
      const auto length = length_of(term, days_are_fixed);
      offset += sign * length.value_or(0s);
      return length && std::chrono::abs(offset) <= longest_offset;
    }
    if (term.calls("cast")) {
      return is_instant(term.type) && term.type.precision < 0 &&
             is_instant(term.arguments[0].type) && zone_of(term, 1) == "" &&
             add(term.arguments[0], sign);
    }
    if ((!term.calls("+") && !term.calls("-")) || term.arguments.size() < 2) return false;
    // A difference of times has days, which a zone would add as calendar days.
    const bool fixed = days_are_fixed && zone_of(term, 2) == "";
    const auto add_part = [&](const expression& part, int part_sign) {
      if (is_instant(part.type)) return add(part, part_sign);
      return (fixed || part.is_constant()) && add(part, part_sign, fixed);
    };
    return add_part(term.arguments[0], sign) &&
           add_part(term.arguments[1], term.calls("+") ? sign : -sign);
  }
};

std::optional<fixed_windows> windows_of_unit(std::string unit, const std::string& zone) {
  static const std::map<std::string, fixed_windows> units{
      {"millisecond", {.size = 1ms}}, {"second", {.size = 1s}},   {"minute", {.size = 1min}},
      {"hour", {.size = 1h}},         {"day", {.size = one_day}}, {"week", {.size = 7 * one_day}},
      {"month", {.months = 1}},       {"quarter", {.months = 3}}, {"year", {.months = 12}}};
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  if (unit.ends_with('s')) unit.pop_back();
  const auto found = units.find(unit);
  if (found == units.end()) return std::nullopt;
  fixed_windows windows = found->second;
  windows.timezone = zone;
  // 1970 began on a Thursday.
  if (unit == "week") windows.offset = 4 * one_day;
  return windows;
}

bool is_even(const fixed_windows& windows) {
  return windows.months == 0 && windows.timezone.empty();
}

/// Whether each of `coarse` is made of whole ones of `fine`.
bool is_made_of(const fixed_windows& coarse, const fixed_windows& fine) {
  const duration step = coarse.months > 0 ? one_day : coarse.size;
  return is_even(fine) && coarse.timezone.empty() && step % fine.size == 0s &&
         (coarse.offset - fine.offset) % fine.size == 0s;
}

/// The start of the one of `windows` that `time` is in.
time_relation rounded_down(const time_relation& time, fixed_windows windows) {
  time_relation start{
      .least = time.least - longest_of(windows) + 1ns, .most = time.most, .is_window = true};
  // PostgreSQL cuts a zone's hours by the offset in force, which makes no grid where that changes.
  if (!windows.timezone.empty() && windows.months == 0 && windows.size < one_day) return start;
  if (time.grid && time.least == 1ns - time.grid->size && is_made_of(windows, *time.grid)) {
    start.least = 1ns - longest_of(windows);
    start.grid = std::move(windows);
  } else if (time.is_exact() && (time.least == 0s || is_even(windows))) {
    if (is_even(windows))
      windows.offset = ((windows.offset - time.least) % windows.size + windows.size) % windows.size;
    start.grid = std::move(windows);
  }
  return start;
}

std::optional<fixed_windows> windows_of(const expression& formula) {
  const auto& arguments = formula.arguments;
  if (!is_known(arguments[0])) return std::nullopt;
  if (formula.calls("date_trunc")) {
    const auto zone = zone_of(formula, 2);
    return zone ? windows_of_unit(std::string{arguments[0].value().bytes}, *zone) : std::nullopt;
  }
  const auto size = length_of(arguments[0], true);
  if (!size || *size <= 0s || !is_known(arguments[2])) return std::nullopt;
  const std::int64_t step = *size / 1us;
  return fixed_windows{.size = *size,
                       .offset = (micros_of(arguments[2].value()) % step + step) % step * 1us};
}

} // namespace

std::optional<time_relation> time_of(const expression& formula, const properties& rows) {
  if (formula.is_column()) return rows.times.at(formula.index);
  if (formula.what != expression::form::call || !is_instant(formula.type)) return std::nullopt;
  const auto& arguments = formula.arguments;

  if (formula.calls("date_trunc") || formula.calls("date_bin")) {
    const auto time = time_of(arguments[1], rows);
    const auto windows = time ? windows_of(formula) : std::nullopt;
    if (!time || !windows || time->least < -longest_offset) return std::nullopt;
    return rounded_down(*time, *windows);
  }
  if (formula.calls("cast")) {
    const bool keeps_value = formula.type.precision < 0 && zone_of(formula, 1) == "";
    // Nanoseconds are rounded.
    if (keeps_value && arguments[0].type.is(column_type::time)) {
      const auto time = time_of(arguments[0], rows);
      return time ? std::optional{time_relation{time->least - 1us, time->most + 1us}}
                  : std::nullopt;
    }
    return keeps_value && is_instant(arguments[0].type) ? time_of(arguments[0], rows)
                                                        : std::nullopt;
  }
  if (formula.calls("coalesce") || formula.calls("greatest") || formula.calls("least")) {
    time_relation hull{.least = duration::max(), .most = duration::min(), .is_window = true};
    for (const expression& each : arguments) {
      const auto time = time_of(each, rows);
      if (!time) return std::nullopt;
      hull = {.least = std::min(hull.least, time->least),
              .most = std::max(hull.most, time->most),
              .is_window = hull.is_window && time->is_window};
    }
    return hull;
  }
  if (!formula.calls("+") && !formula.calls("-")) return std::nullopt;
  const std::size_t base = is_instant(arguments[0].type) ? 0 : 1;
  auto time = time_of(arguments[base], rows);
  const auto length = length_of(arguments[1 - base], zone_of(formula, 2) == "");
  if (!time || !length || time->least < -longest_offset || time->most > longest_offset)
    return std::nullopt;
  const duration shift = formula.calls("+") ? *length : -*length;
  time->least += shift;
  time->most += shift;
  return time;
}

void time_difference::narrow_by(const time_difference& other) {
  if (other.earlier != earlier || other.later != later) return;
  if (other.least) least = std::max(*other.least, least.value_or(duration::min()));
  if (other.most) most = std::min(*other.most, most.value_or(duration::max()));
}

std::optional<time_difference> difference_in(const expression& condition) {
  const std::string& sign = condition.text;
  if (condition.what != expression::form::call ||
      (sign != "=" && sign != "<" && sign != "<=" && sign != ">" && sign != ">="))
    return std::nullopt;
  linear_time sum;
  if (zone_of(condition, 2) != "" || !sum.add(condition.arguments[0], 1) ||
      !sum.add(condition.arguments[1], -1) || sum.factors.size() != 2)
    return std::nullopt;
  const auto earlier = *sum.factors.begin();
  const auto later = *sum.factors.rbegin();
  if (std::abs(later.second) != 1 || earlier.second != -later.second) return std::nullopt;

  // The comparison is that of `factor * (later - earlier) + offset` with zero.
  const bool flipped = later.second < 0;
  const duration bound = flipped ? sum.offset : -sum.offset;
  const duration strictness = sign.back() == '=' ? 0us : 1us;
  time_difference found{.earlier = earlier.first, .later = later.first};
  if (sign == "=" || (sign[0] == '>') != flipped) found.least = bound + strictness;
  if (sign == "=" || (sign[0] == '<') != flipped) found.most = bound - strictness;
  return found;
}

time_relation start_of_window(const fixed_windows& windows) {
  const bool tumbles = windows.slide.value_or(windows.size) == windows.size;
  return {.least = 1ns - longest_of(windows),
          .most = is_even(windows) ? 1ns - windows.size : 0ns,
          .grid = tumbles ? std::optional{windows} : std::nullopt,
          .is_window = true};
}

time_relation end_of_window() { return {.least = 1ns, .most = 1ns, .is_window = true}; }

duration longest_of(const fixed_windows& windows) {
  // A zone's clock has been put back by as much as a day.
  const duration setback = windows.timezone.empty()                        ? 0h
                           : windows.months == 0 && windows.size < one_day ? windows.size
                                                                           : one_day;
  return (windows.months > 0 ? windows.months * 31 * one_day : windows.size) + setback;
}

} // namespace weir::logical
