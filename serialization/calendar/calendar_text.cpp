#include <weir/serialization/calendar/calendar_text.hpp>

#include <charconv>
#include <cstdlib>

namespace weir {
namespace {

char* put_pair(char* to, std::uint64_t value) {
  to[0] = static_cast<char>('0' + value / 10);
  to[1] = static_cast<char>('0' + value % 10);
  return to + 2;
}

void append_field(char separator, std::uint64_t value, byte_buffer& to) {
  char* out = to.room(3);
  *out = separator;
  to.grow_to(put_pair(out + 1, value));
}

void append_civil(const civil_date& date, byte_buffer& to) {
  append_padded(static_cast<std::uint64_t>(date.year > 0 ? date.year : 1 - date.year), 4, to);
  append_field('-', static_cast<std::uint64_t>(date.month), to);
  append_field('-', static_cast<std::uint64_t>(date.day), to);
}

void append_clock(std::uint64_t micros, byte_buffer& to) {
  const std::uint64_t seconds = micros / 1'000'000;
  const std::uint64_t fraction = micros % 1'000'000;
  append_padded(seconds / 3600, 2, to);
  append_field(':', seconds / 60 % 60, to);
  append_field(':', seconds % 60, to);
  if (fraction == 0) return;
  append_field('.', fraction / 10'000, to);
  char* end = put_pair(put_pair(to.room(4), fraction / 100 % 100), fraction % 100);
  while (end[-1] == '0') --end;
  to.grow_to(end);
}

std::uint64_t unsigned_size(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
}

} // namespace

void append_padded(std::uint64_t value, std::size_t width, byte_buffer& to) {
  if (width == 2 && value < 100) return to.grow_to(put_pair(to.room(2), value));
  if (width == 4 && value < 10'000)
    return to.grow_to(put_pair(put_pair(to.room(4), value / 100), value % 100));
  std::array<char, 20> digits{};
  const std::string_view text{
      digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  for (; width > text.size(); --width) to.push_back('0');
  to.append(text);
}

void append_zone_offset(std::int32_t seconds_east, byte_buffer& to) {
  const std::uint64_t seconds = unsigned_size(seconds_east);
  append_field(seconds_east < 0 ? '-' : '+', seconds / 3600, to);
  if (seconds % 3600 != 0) append_field(':', seconds / 60 % 60, to);
  if (seconds % 60 != 0) append_field(':', seconds % 60, to);
}

void append_date(std::int32_t days, byte_buffer& to) {
  if (!is_finite_date(days)) return to.append(days < 0 ? "-infinity" : "infinity");
  const civil_date date = civil_from_days(days);
  append_civil(date, to);
  if (date.year <= 0) to.append(" BC");
}

void append_timestamp(std::int64_t micros, const zone_rules* zone, timestamp_style style,
                      byte_buffer& to) {
  if (!is_finite_time(micros)) return to.append(micros < 0 ? "-infinity" : "infinity");
  const bool has_offset = zone != nullptr && style != timestamp_style::file;
  const std::int32_t offset = has_offset ? zone->offset_at(micros) : 0;
  const std::int64_t local = micros + offset * micros_per_second;
  const std::int64_t days = floor_div(local, micros_per_day);
  const civil_date date = civil_from_days(days);
  append_civil(date, to);
  to.push_back(style == timestamp_style::sql ? ' ' : 'T');
  append_clock(static_cast<std::uint64_t>(local - days * micros_per_day), to);
  if (has_offset) {
    append_zone_offset(offset, to);
    if (style == timestamp_style::json && offset % 3600 == 0) to.append(":00");
  } else if (zone != nullptr) {
    to.push_back('Z');
  }
  if (date.year <= 0) to.append(" BC");
}

void append_interval(const time_interval& value, byte_buffer& to) {
  const std::size_t start = to.size();
  bool follows_minus = false;
  const auto append_sign = [&](std::int64_t field) {
    if (to.size() > start) to.push_back(' ');
    if (field < 0 || follows_minus) to.push_back(field < 0 ? '-' : '+');
    follows_minus = field < 0;
  };
  const auto append_count = [&](std::int32_t count, std::string_view unit) {
    if (count == 0) return;
    append_sign(count);
    append_padded(unsigned_size(count), 1, to);
    to.append(unit);
    if (count != 1) to.push_back('s');
  };
  append_count(value.months / 12, " year");
  append_count(value.months % 12, " mon");
  append_count(value.days, " day");
  if (value.micros == 0 && to.size() > start) return;
  append_sign(value.micros);
  append_clock(unsigned_size(value.micros), to);
}

} // namespace weir
