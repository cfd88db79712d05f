#include <weir/serialization/text/plain_text.hpp>

namespace weir {

bool plain_text::move_to(std::int64_t micros) {
  constexpr std::int64_t first_day = -719'162;
  constexpr std::int64_t end_day = 2'932'897;
  if (micros < first_day * micros_per_day || micros >= end_day * micros_per_day) return false;
  const auto put_pair = [this](std::size_t place, std::int64_t value) {
    const auto number = static_cast<unsigned>(value);
    whole_[place] = static_cast<char>('0' + number / 10);
    whole_[place + 1] = static_cast<char>('0' + number % 10);
  };
  const std::int64_t days = floor_div(micros, micros_per_day);
  if (days != floor_div(second_, micros_per_day)) {
    const civil_date date = civil_from_days(days);
    put_pair(0, date.year / 100);
    put_pair(2, date.year % 100);
    put_pair(5, date.month);
    put_pair(8, date.day);
  }
  const std::int64_t seconds = (micros - days * micros_per_day) / micros_per_second;
  put_pair(11, seconds / 3600);
  put_pair(14, seconds / 60 % 60);
  put_pair(17, seconds % 60);
  second_ = days * micros_per_day + seconds * micros_per_second;
  return true;
}

} // namespace weir
