#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/serialization/text/time_parser.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {

BOOST_AUTO_TEST_SUITE(grids)

using namespace std::chrono_literals;

timestamp instant(std::string_view text) {
  timestamp time;
  BOOST_REQUIRE(time_parser{time_format{}}.parse(text, time));
  return time;
}

/// The start and the length of the last window that holds the time.
std::string window_at(const fixed_windows& windows, std::string_view time) {
  const window_grid grid{"grid", windows};
  const window_span span = grid.span(grid.windows_at(instant(time)).last);
  return weir::to_string(span.start) + " " + format_duration(span.end - span.start);
}

BOOST_AUTO_TEST_CASE(short_windows_follow_the_clock_of_their_zone) {
  BOOST_TEST(window_at({1h, {}, "Asia/Kolkata"}, "2022-06-01T10:10+05:30") ==
             "2022-06-01T04:30:00Z 1h");
  BOOST_TEST(window_at({30min, {}, "Asia/Kathmandu"}, "2022-06-01T10:10+05:45") ==
             "2022-06-01T04:15:00Z 30m");
  const fixed_windows hours{1h, {}, "Europe/Berlin"};
  BOOST_TEST(window_at(hours, "2024-10-27T02:30+02") == "2024-10-27T00:00:00Z 1h");
  BOOST_TEST(window_at(hours, "2024-10-27T02:30+01") == "2024-10-27T01:00:00Z 1h");
  const fixed_windows shifts{8h, {}, "Europe/Berlin", -2h};
  BOOST_TEST(window_at(shifts, "2024-10-27T02:30+01") == "2024-10-26T20:00:00Z 9h");
  BOOST_TEST(window_at(shifts, "2024-03-31T05:59+02") == "2024-03-30T21:00:00Z 7h");
}

BOOST_AUTO_TEST_CASE(weeks_start_on_monday_and_months_on_the_first) {
  BOOST_TEST(window_at(calendar_weeks(), "2024-03-31T23:59Z") == "2024-03-25T00:00:00Z 7d");
  BOOST_TEST(window_at(calendar_weeks("Europe/Berlin"), "2024-03-31T21:59Z") ==
             "2024-03-24T23:00:00Z 167h");
  BOOST_TEST(window_at(calendar_months(), "2024-02-29T23:59Z") == "2024-02-01T00:00:00Z 29d");
  BOOST_TEST(window_at(calendar_months("Asia/Kolkata", 3), "1969-12-31T18:29Z") ==
             "1969-09-30T18:30:00Z 92d");
  BOOST_TEST(window_at({.offset = 6h, .months = 1}, "2024-03-01T05:00Z") ==
             "2024-02-01T06:00:00Z 29d");
}

BOOST_AUTO_TEST_CASE(a_time_is_in_just_the_windows_whose_bounds_hold_it) {
  const std::vector<std::pair<const char*, const char*>> changes{
      {"Europe/Berlin", "2024-03-31"},       {"Europe/Berlin", "2024-10-27"},
      {"Australia/Lord_Howe", "2024-04-07"}, {"Australia/Lord_Howe", "2024-10-06"},
      {"Pacific/Apia", "2011-12-30"},        {"America/St_Johns", "2010-11-07"}};
  const std::vector<fixed_windows> kinds{{1h},     {20min, 5min},          {90min, 45min},
                                         {1h, 6h}, {48h, 24h, "", 150min}, calendar_weeks(),
                                         {6h, 4h}, calendar_months()};
  std::size_t wrong = 0;
  for (const auto& [zone, day] : changes) {
    for (fixed_windows kind : kinds) {
      kind.timezone = zone;
      const window_grid grid{"grid", kind};
      const timestamp middle = instant(day);
      for (timestamp step = middle - 30h; step < middle + 30h; step += 15min) {
        for (const timestamp time : {step - 1ns, step}) {
          const window_range found = grid.windows_at(time);
          for (std::int64_t number = found.first - 1; number <= found.last + 1; ++number) {
            const window_span span = grid.span(number);
            const bool listed = number >= found.first && number <= found.last;
            if (listed != (span.start <= time && time < span.end)) ++wrong;
          }
        }
      }
    }
  }
  BOOST_TEST(wrong == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
