#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <charconv>
#include <cmath>
#include <map>
#include <utility>

namespace weir {
namespace {

/// A number of some unit. Both parts have its sign.
struct unit_count {
  bool negative = false;
  __int128 whole = 0;
  double fraction = 0;
  bool has_point = false;
};

std::optional<unit_count> take_unit_count(std::string_view& text) {
  unit_count count{.negative = take_byte(text, '-')};
  if (!count.negative) take_byte(text, '+');
  take_while(text, is_ascii_space);
  const std::string_view digits = take_while(text, is_ascii_digit);
  for (const char digit : digits)
    count.whole = std::min(count.whole * 10 + (digit - '0'), __int128{1} << 70);
  const char* point = text.data();
  count.has_point = take_byte(text, '.');
  if (count.has_point && !take_while(text, is_ascii_digit).empty()) {
    std::from_chars(point, text.data(), count.fraction);
  } else if (digits.empty()) {
    return std::nullopt;
  }
  if (count.negative) {
    count.whole = -count.whole;
    count.fraction = -count.fraction;
  }
  return count;
}

class interval_reader {
public:
  explicit interval_reader(std::string_view text) : rest_{text} {}

  calendar_verdict read(time_interval& value) {
    if (!(take_byte(rest_, 'P') ? read_iso() : read_words()) || seen_ == 0) return failure_;
    value = {static_cast<std::int64_t>(micros_), static_cast<std::int32_t>(days_),
             static_cast<std::int32_t>(months_)};
    const bool fits = value.micros == micros_ && value.days == days_ && value.months == months_;
    return fits ? calendar_verdict::good : calendar_verdict::field_out_of_range;
  }

private:
  /// Each unit may come once.
  bool claim(calendar_unit unit) {
    const unsigned bit = 1U << static_cast<unsigned>(unit);
    return (std::exchange(seen_, seen_ | bit) & bit) == 0;
  }

  void add_micros(const unit_count& count, std::int64_t each) {
    const double part = count.fraction * static_cast<double>(each);
    const double whole = std::trunc(part);
    micros_ += count.whole * each + static_cast<std::int64_t>(whole + std::rint(part - whole));
  }

  void add_days(double days) {
    days_ += static_cast<std::int64_t>(days);
    add_micros({.fraction = days - std::trunc(days)}, micros_per_day);
  }

  void add_years(const unit_count& count, int each) {
    months_ += count.whole * each * 12 + std::llrint(count.fraction * each * 12);
  }

  bool add(const unit_count& count, calendar_unit unit) {
    using enum calendar_unit;
    switch (unit) {
    case microsecond: add_micros(count, 1); break;
    case millisecond: add_micros(count, 1000); break;
    case second: add_micros(count, micros_per_second); break;
    case minute: add_micros(count, micros_per_minute); break;
    case hour: add_micros(count, micros_per_hour); break;
    case day:
    case week:
      days_ += count.whole * (unit == week ? 7 : 1);
      add_days(count.fraction * (unit == week ? 7 : 1));
      break;
    case month:
      months_ += count.whole;
      add_days(count.fraction * 30);
      break;
    case quarter: return false;
    case year: add_years(count, 1); break;
    case decade: add_years(count, 10); break;
    case century: add_years(count, 100); break;
    case millennium: add_years(count, 1000); break;
    }
    return claim(unit);
  }

  /// The part after `first` and its separator: a whole number below `bound`, with `first`'s sign.
  std::optional<unit_count> take_part(const unit_count& first, int bound) {
    if (first.has_point || rest_.empty() || !is_ascii_digit(rest_.front())) return std::nullopt;
    std::optional<unit_count> part = take_unit_count(rest_);
    if (part && part->whole >= bound) {
      failure_ = calendar_verdict::field_out_of_range;
      return std::nullopt;
    }
    if (!part || !first.negative) return part;
    return unit_count{true, -part->whole, -part->fraction, part->has_point};
  }

  /// `H:M`, `H:M:S` or `M:S.F`.
  bool read_clock(const unit_count& first) {
    using enum calendar_unit;
    const std::optional<unit_count> next = take_part(first, 60);
    if (!next) return false;
    if (next->has_point) return claim(hour) && add(first, minute) && add(*next, second);
    const auto last = take_byte(rest_, ':') ? take_part(*next, 61) : unit_count{};
    return last && add(first, hour) && add(*next, minute) && add(*last, second);
  }

  /// A count without a unit is of days if hours follow it, and at the end of seconds.
  bool read_words() {
    using enum calendar_unit;
    const auto is_filler = [](char byte) {
      return is_ascii_space(byte) || byte == ',' || byte == '@';
    };
    std::optional<unit_count> bare;
    bool is_past = false;
    for (take_while(rest_, is_filler); !rest_.empty(); take_while(rest_, is_filler)) {
      if (is_ascii_letter(rest_.front())) {
        is_past = equal_ignoring_case(take_while(rest_, is_ascii_letter), "ago");
        if (!is_past || bare) return false;
        continue;
      }
      const std::optional<unit_count> count = take_unit_count(rest_);
      if (!count) return false;
      const std::optional<unit_count> before = std::exchange(bare, std::nullopt);
      if (take_byte(rest_, ':')) {
        if (!read_clock(*count) || (before && !add(*before, day))) return false;
      } else if (take_byte(rest_, '-')) {
        const std::optional<unit_count> months = take_part(*count, 12);
        if (before || !months || months->has_point) return false;
        if (!add({.whole = count->whole * 12 + months->whole}, month)) return false;
      } else {
        take_while(rest_, is_ascii_space);
        const std::string_view word = take_while(rest_, is_ascii_letter);
        const std::optional<calendar_unit> unit = find_calendar_unit(word);
        if (word.empty()) bare = count;
        if (!word.empty() && (!unit || !add(*count, *unit))) return false;
        if (before && (unit != hour || !add(*before, day))) return false;
      }
    }
    if (bare && !add(*bare, second)) return false;
    if (is_past) {
      for (__int128* field : {&months_, &days_, &micros_}) *field = -*field;
    }
    return true;
  }

  /// ISO 8601, such as `P1Y2M3DT4H5M6S`.
  bool read_iso() {
    using enum calendar_unit;
    bool in_time = false;
    while (!rest_.empty()) {
      if (take_byte(rest_, 'T')) {
        in_time = true;
        continue;
      }
      const std::optional<unit_count> count = take_unit_count(rest_);
      if (!count || rest_.empty()) return false;
      const std::size_t place = std::string_view{in_time ? "HMS" : "YMWD"}.find(rest_.front());
      if (place == std::string_view::npos) return false;
      rest_.remove_prefix(1);
      constexpr std::array units{year, month, week, day, hour, minute, second};
      add(*count, units.at(place + (in_time ? 4 : 0)));
    }
    return true;
  }

  std::string_view rest_;
  calendar_verdict failure_ = calendar_verdict::malformed;
  unsigned seen_ = 0;
  __int128 months_ = 0;
  __int128 days_ = 0;
  __int128 micros_ = 0;
};

} // namespace

std::optional<calendar_unit> find_calendar_unit(std::string_view name) {
  static const auto units = [] {
    constexpr std::array<std::string_view, 13> spellings{
        "us usec usecs usecond useconds microsecon",
        "ms msec msecs msecond mseconds millisecon",
        "s sec secs second seconds",
        "m min mins minute minutes",
        "h hr hrs hour hours",
        "d day days",
        "w week weeks",
        "mon mons month months",
        "qtr quarter",
        "y yr yrs year years",
        "dec decs decade decades",
        "c cent century centuries",
        "mil mils millennia millennium"};
    std::map<std::string_view, calendar_unit> known;
    for (std::size_t index = 0; index < spellings.size(); ++index) {
      for (std::string_view rest = spellings[index]; !rest.empty(); take_byte(rest, ' '))
        known.emplace(take_while(rest, is_ascii_letter), static_cast<calendar_unit>(index));
    }
    return known;
  }();
  // PostgreSQL looks at ten letters.
  const auto found = units.find(ascii_lowered(name.substr(0, 10)));
  return found == units.end() ? std::nullopt : std::optional{found->second};
}

calendar_verdict parse_interval(std::string_view text, time_interval& value) {
  return interval_reader{text}.read(value);
}

} // namespace weir
