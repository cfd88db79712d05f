// The quick ways of reading and writing cells give just what the general ones do.

#include <weir/serialization/csv/csv_encoder.hpp>
#include <weir/serialization/csv/csv_parser.hpp>
#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/rows/short_decimal.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/types/type_names.hpp>
#include <weir/tests/formats/parsing.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(quick_ways)

using namespace weir;
using namespace weir::test;
using boost::test_tools::per_element;

namespace {

class value_maker {
public:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  /// Of any size, and often at the edge of one.
  std::int64_t integer() {
    const std::uint64_t size = below(3) == 0   ? ten_to_the[below(19)] + below(3) - 1
                               : below(2) == 0 ? (1ULL << below(64)) + below(3) - 1
                                               : random_() >> below(64);
    return static_cast<std::int64_t>(below(2) == 0 ? size : 0 - size);
  }

  std::string digits(std::uint64_t bound, std::size_t width) {
    const std::string text = std::to_string(below(bound));
    return std::string(width - text.size(), '0') + text;
  }

  /// Most are right, and the others nearly so.
  std::string time() {
    static const lines offsets{"", "", "", "Z", "+02", "-11:30", "+15:59", "-00:00", "+0200"};
    std::string text = std::to_string(1890 + below(220)) + '-' + digits(14, 2) + '-' +
                       digits(33, 2) + " T"[below(2)] + digits(24, 2) + ':' + digits(61, 2) + ':' +
                       digits(60, 2);
    if (const std::size_t places = below(11); places > 0)
      text += '.' + digits(ten_to_the[places], places);
    text += offsets[below(offsets.size())];
    if (below(20) == 0) text[below(text.size())] = "x\x7F"[below(2)];
    return text;
  }

private:
  std::mt19937_64 random_{7};
};

void check_against_value_parser(const std::string& type_name, const lines& values) {
  const data_type type = parse_data_type(type_name);
  std::string text = "v,x\n";
  lines expected;
  for (const std::string& value : values) {
    text += value + ",x\n";
    byte_buffer cell;
    std::string reason;
    if (parse_value(value, type, {}, cell, reason)) expected.emplace_back(cell.view());
  }
  const parsed result =
      parse_all(*make_csv_parser({.rows = {.columns = {{"v", type}}}, .csv = {.header = 1}}), text);
  lines found;
  for (const record& each : result.good.records) found.emplace_back(each.row().bytes());
  BOOST_TEST(found.size() > values.size() / 10, type_name);
  BOOST_TEST((found == expected), type_name);
}

} // namespace

BOOST_AUTO_TEST_CASE(numbers_and_times_are_read_as_the_value_parser_reads_them) {
  value_maker make;
  lines integers{"-0", "9223372036854775808", "-9223372036854775809", "-"};
  lines fractions{"-0.0", "0.1", "9007199254740993", "0.30000000000000004"};
  lines times{"2000-02-29 00:00:00", "2023-02-29 00:00:00", "2099-12-31 23:59:59.999999"};
  for (int count = 0; count < 4000; ++count) {
    integers.push_back(std::to_string(make.integer()));
    fractions.push_back(std::to_string(make.integer() / 1000) + '.' + make.digits(1000, 3));
    times.push_back(make.time());
  }
  for (const char* type : {"smallint", "int", "bigint"}) check_against_value_parser(type, integers);
  check_against_value_parser("double precision", fractions);
  for (const char* type : {"timestamp", "timestamptz"}) check_against_value_parser(type, times);
}

BOOST_AUTO_TEST_CASE(a_time_is_the_same_with_a_space_in_front) {
  value_maker make;
  const time_parser times{{}};
  for (int count = 0; count < 20'000; ++count) {
    const std::string text = make.time();
    timestamp quick;
    timestamp slow;
    if (times.parse_quickly(text, quick) == time_spelling::other) continue;
    if (!times.parse(' ' + text, slow) || quick != slow) BOOST_ERROR(text);
  }
  timestamp time;
  BOOST_TEST((times.parse_quickly("2024-04-03T10:00:00.5Z", time) == time_spelling::utc));
}

BOOST_AUTO_TEST_CASE(cells_are_written_as_their_text) {
  value_maker make;
  batch_builder rows;
  std::string expected;
  std::int64_t micros = 0;
  for (int count = 0; count < 10'000; ++count) {
    rows.row().integer(make.integer());
    const short_decimal number{make.integer(), static_cast<std::uint32_t>(make.below(19))};
    byte_buffer general;
    write_numeric(decimal::scaled(number.coefficient, static_cast<int>(number.scale)), general);
    number.write(rows.bytes());
    BOOST_REQUIRE(rows.open_row().bytes().ends_with(general.view()));
    micros = make.below(4) == 0 ? make.integer() / 64 : micros + 100'000;
    write_micros(count % 2 == 0 ? column_type::timestamp : column_type::timestamptz, micros,
                 rows.bytes());
    expected += to_string(rows.open_row()) + ',';

    std::string text(1 + make.below(100), 'a');
    const char special = "a\t,\n\r"[make.below(5)];
    text[make.below(text.size())] = special;
    rows.row().text(text);
    rows.finish_row({});
    expected += special == 'a' || special == '\t' ? text + '\n' : '"' + text + "\"\n";
  }
  byte_buffer found;
  csv_encoder{format_of({"a", "b", "c", "d"}).columns}.encode_lines(rows.take().records, found);
  BOOST_TEST((found.view() == expected));
}

BOOST_AUTO_TEST_CASE(an_unread_column_is_left_out_but_still_checked) {
  const text_settings settings{.rows = {.columns = {{"n", column_type::int2},
                                                    {"s", column_type::text, true},
                                                    {"at", column_type::timestamp},
                                                    {"kept"}},
                                        .time_column = 2},
                               .unread = {true, true, true, false}};
  const parsed csv = parse_all(*make_csv_parser(settings), "n,s,at,kept\n"
                                                           "1,a,1970-01-01 00:00:01,x\n"
                                                           "99999,a,1970-01-01 00:00:02,y\n"
                                                           " 3,\"a\",1970-1-1 0:00:03,z\n"
                                                           "4,a,never,w\n");
  BOOST_TEST(csv.rows == (lines{"x", "z"}), per_element());
  BOOST_TEST(csv.bad.size() == 2U);
  BOOST_TEST(to_nanos(csv.good.records.at(0).time) == 1'000'000'000);
  BOOST_TEST(to_nanos(csv.good.records.at(1).time) == 3'000'000'000);
  const parsed json = parse_all(*make_json_parser(settings, json_dialect::plain),
                                R"({"n": 1, "s": "a", "at": "1970-01-01", "kept": 5}
                                   {"n": true, "s": "a", "at": "1970-01-01", "kept": 6})");
  BOOST_TEST(json.rows == lines{"5"}, per_element());
  BOOST_TEST(json.bad.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
