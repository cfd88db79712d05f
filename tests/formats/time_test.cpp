#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_parser.hpp>
#include <weir/tests/formats/parsing.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(times)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;

namespace {

/// The time in UTC, or why there is none.
std::string reading(std::string_view text, const time_format& format = {}) {
  const time_parser parser{format};
  timestamp time;
  return parser.parse(text, time) ? to_string(time) : parser.explain(text);
}

} // namespace

BOOST_AUTO_TEST_CASE(iso_8601_is_read_in_all_its_forms) {
  for (const char* text :
       {"2024-02-29T09:00:00Z", "2024-02-29 09:00:00", "2024-02-29T10:30+01:30", "20240229T090000Z",
        "2024-02-28 23:00:00-10", " 2024/2/29 9:00 UTC ", "2024-02-29T10:00:00,000 +0100"}) {
    BOOST_TEST(reading(text) == "2024-02-29T09:00:00Z");
  }
  BOOST_TEST(reading("1969-12-31T23:59:59.1234567899Z") == "1969-12-31T23:59:59.123456789Z");
  BOOST_TEST(reading("2024-02-29") == "2024-02-29T00:00:00Z");
}

BOOST_AUTO_TEST_CASE(epoch_numbers_are_exact) {
  BOOST_TEST(reading("1700000000.000000001", {1s}) == "2023-11-14T22:13:20.000000001Z");
  BOOST_TEST(reading("1.7e12", {1ms}) == "2023-11-14T22:13:20Z");
  BOOST_TEST(reading("-25E-1", {1s}) == "1969-12-31T23:59:57.5Z");
  BOOST_TEST(reading("0e999999999999", {1s}) == "1970-01-01T00:00:00Z");
}

BOOST_AUTO_TEST_CASE(every_time_is_read_back_as_it_was_written) {
  std::mt19937_64 random{1};
  for (const std::optional<duration> unit :
       std::vector<std::optional<duration>>{std::nullopt, 1s, 1ms, 1us, 1ns}) {
    const time_parser parser{{unit}};
    for (int round = 0; round < 2000; ++round) {
      std::int64_t nanos = static_cast<std::int64_t>(random()) >> (random() % 64);
      if (round % 2 == 0) nanos -= nanos % unit.value_or(1s).count();
      byte_buffer text;
      append_time(from_nanos(nanos), unit, text);
      timestamp time;
      BOOST_REQUIRE(parser.parse(text.view(), time));
      BOOST_REQUIRE_EQUAL(to_nanos(time), nanos);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_zone_applies_only_where_there_is_no_offset) {
  const time_format berlin{.timezone = "Europe/Berlin"};
  BOOST_TEST(reading("2024-07-01 12:00", berlin) == "2024-07-01T10:00:00Z");
  BOOST_TEST(reading("2024-07-01 12:00Z", berlin) == "2024-07-01T12:00:00Z");
  BOOST_TEST(reading("2024-10-27 02:30", berlin) == "2024-10-27T00:30:00Z");
  BOOST_TEST(reading("03/02/2024 10:00", {{}, "%d/%m/%Y %H:%M", "Europe/Berlin"}) ==
             "2024-02-03T09:00:00Z");
  BOOST_TEST(reading("10/Oct/2000:13:55:36.25 -0700", {{}, "%d/%b/%Y:%H:%M:%S.%f %z"}) ==
             "2000-10-10T20:55:36.25Z");
  BOOST_CHECK_THROW(time_parser({.timezone = "Europe/Atlantis"}), error);
}

BOOST_AUTO_TEST_CASE(a_pattern_is_read_as_strptime_would_or_is_refused) {
  BOOST_TEST(reading("20240403101112", {{}, "%Y%m%d%H%M%S"}) == "2024-04-03T10:11:12Z");
  BOOST_TEST(reading("3.4.2024 9:05 %", {{}, "%-d.%-m.%Y %-H:%M %%"}) == "2024-04-03T09:05:00Z");
  for (const char* pattern : {"%Y-%j", "%G-W%V-%u", "%Y %U %w", "%F %Z", "yyyy-MM-dd", "%F %"}) {
    BOOST_CHECK_THROW(time_parser({.pattern = pattern}), error);
  }
}

BOOST_AUTO_TEST_CASE(a_pattern_must_name_one_instant) {
  for (const char* pattern : {"%b %d %H:%M:%S", "%Y-%M-%d", "%F %H:%m", "%F %H:%M %p", "%F %I:%M",
                              "%F %M:%S", "%T", "%s.%f", "%F %Q"}) {
    BOOST_CHECK_THROW(time_parser({.pattern = pattern}), error);
  }
  BOOST_TEST(reading("04/03/24 12:05:00 AM", {{}, "%D %r"}) == "2024-04-03T00:05:00Z");
  BOOST_TEST(reading("2024-04", {{}, "%Y-%m"}) == "2024-04-01T00:00:00Z");
  BOOST_TEST(reading("1712138400", {{}, "%s"}) == "2024-04-03T10:00:00Z");
}

BOOST_AUTO_TEST_CASE(a_fraction_is_optional_and_an_offset_may_have_one_digit) {
  for (const char* pattern :
       {"%F %T.%f %z", "%F %T %:z", "%F %T%.3f %z", "%F %H:%M:%E*S %Ez", ""}) {
    BOOST_TEST(reading("2024-04-03 10:00:00 +5:30", {{}, pattern}) == "2024-04-03T04:30:00Z");
    BOOST_TEST(reading("2024-04-03 10:00:00.25 -0100", {{}, pattern}) == "2024-04-03T11:00:00.25Z");
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_guessed_and_nothing_wraps) {
  BOOST_TEST(mentions(reading("1700000000"), "time_unit"));
  BOOST_TEST(mentions(reading("03/04/2024 10:00"), "time_format"));
  BOOST_TEST(mentions(reading("2023-02-29T00:00:00Z"), "does not exist"));
  BOOST_TEST(mentions(reading("30/02/2024", {{}, "%d/%m/%Y"}), "is not a time"));
  BOOST_TEST(mentions(reading("1700000000000", {1s}), "outside the years"));
  BOOST_TEST(mentions(reading("9223372036854775807", {1ns}), "outside the years"));
  BOOST_TEST(mentions(reading("9999-12-31"), "outside the years"));
  BOOST_TEST(mentions(reading("31/12/9999", {{}, "%d/%m/%Y"}), "outside the years"));
}

BOOST_AUTO_TEST_CASE(a_duration_has_one_unit) {
  BOOST_TEST(format_duration(parse_duration("-120m")) == "-2h");
  BOOST_TEST(format_duration(parse_duration("+1500ms")) == "1500ms");
  for (const char* text : {"", "5", "s", "1.5s", "1h30m", "5 s", "999999d", "+-1s"}) {
    BOOST_CHECK_THROW(parse_duration(text), error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
