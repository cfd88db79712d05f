#include <weir/serialization/csv/csv_encoder.hpp>
#include <weir/serialization/csv/csv_parser.hpp>
#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/types/type_names.hpp>
#include <weir/tests/formats/parsing.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(declared_types)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;
using boost::test_tools::per_element;

namespace {

row_format typed(const lines& types) {
  row_format format;
  for (const std::string& type : types) {
    format.columns.push_back({"c" + std::to_string(format.columns.size()), parse_data_type(type)});
  }
  return format;
}

std::string encoded(const row_encoder& encoder, const batch& rows) {
  byte_buffer text;
  text.append(encoder.header());
  encoder.encode_lines(rows.records, text);
  return std::string{text.view()};
}

/// What becomes of one value in the first of two columns: its text, or "bad".
std::string read_value(text_settings settings, char delimiter, const std::string& value) {
  const std::string text = std::string{"c0"} + delimiter + "x\n\"" + value + '"' + delimiter + "\n";
  const parsed result = parse_all(*make_csv_parser(std::move(settings)), text);
  return result.rows.empty() ? "bad" : result.rows[0];
}

} // namespace

BOOST_AUTO_TEST_CASE(every_type_survives_csv_and_json) {
  const row_format format =
      typed({"boolean", "smallint", "real", "numeric(5, 2)", "text", "varchar(3)", "bytea", "date",
             "timestamptz", "interval", "jsonb", "text[]"});
  const std::string header = "c0,c1,c2,c3,c4,c5,c6,c7,c8,c9,c10,c11\n";
  const parsed first = parse_all(
      *make_csv_parser({format}),
      header +
          R"(Y,-7,1.5,3,"",abc,\x00ff,2024-03-01,2024-03-01 10:00+02,1 day,"{""a"":[1,2]}","{a,""b c"",NULL}"
f,,,,,,,,,,"""text""",{}
)");
  BOOST_TEST(
      encoded(csv_encoder{format.columns}, first.good) ==
      header +
          R"(true,-7,1.5,3.00,"",abc,\x00ff,2024-03-01,2024-03-01T08:00:00Z,1 day,"{""a"": [1, 2]}","{a,""b c"",NULL}"
false,,,,,,,,,,"""text""",{}
)");
  const std::string json = encoded(json_encoder{format.columns}, first.good);
  BOOST_TEST(mentions(json, R"("c10":{"a": [1, 2]},"c11":["a")"));
  const parsed second = parse_all(*make_json_parser({format}, json_dialect::plain), json);
  BOOST_TEST((second.good.storage.view == first.good.storage.view));
}

BOOST_AUTO_TEST_CASE(only_a_declared_text_tells_empty_from_null) {
  row_format format = typed({"text", "text"});
  format.columns[1].type = column_type::any;
  const std::string text = "c0,c1,x\n\"\",\"\",1\n,,1\n";
  BOOST_TEST(parse_all(*make_csv_parser({format}), text).rows == (lines{"|~", "~|~"}),
             per_element());
  format.columns[0].required = true;
  format.uses = {{.needed = true}};
  BOOST_TEST(parse_all(*make_csv_parser({format}), text).bad.at(0).starts_with("3: column 'c0'"));
}

BOOST_AUTO_TEST_CASE(the_quick_ways_agree_with_the_general_parser) {
  std::mt19937 random{9};
  const auto digits = [&](std::size_t most) {
    std::string text(random() % most + 1, '0');
    for (char& digit : text) digit = "0199"[random() % 4];
    return text;
  };
  for (const std::string type : {"numeric", "numeric(4,2)", "numeric(20,10)", "smallint", "int",
                                 "timestamptz", "timestamp(3)", "date"}) {
    const row_format format = typed({type});
    for (int round = 0; round < 150; ++round) {
      std::string text = (random() % 3 == 0 ? "-" : "") + digits(round % 2 == 0 ? 3 : 20);
      if (type.starts_with("numeric") && random() % 4 != 0) text += '.' + digits(4);
      if (type.starts_with("time") || type == "date") {
        text = (random() % 2 == 0 ? "1969-12-31T23:59:59." : "2024-02-29 00:00:00.") + digits(8) +
               lines{"", "Z", "+02:00", "-0530"}[random() % 4];
      }
      BOOST_TEST_INFO_SCOPE(type << ' ' << text);
      byte_buffer expected;
      std::string reason;
      parse_value(text, format.columns[0].type, {}, expected, reason);
      const parsed result = parse_all(*make_csv_parser({format}), "c0\n" + text + '\n');
      BOOST_REQUIRE(result.good.storage.view == expected.view());
    }
  }
}

BOOST_AUTO_TEST_CASE(the_event_time_is_that_of_the_cell) {
  const auto time_of = [](const std::string& type, const time_format& times,
                          const std::string& text) {
    row_format format = typed({type});
    format.time_column = 0;
    format.times = times;
    const parsed result = parse_all(*make_csv_parser({format}), "c0\n\"" + text + "\"\n");
    if (result.rows.empty()) return result.bad.at(0);
    return result.rows[0] + '=' + to_string(result.good.records[0].time);
  };
  BOOST_TEST(time_of("timestamptz", {.unit = 1ns}, "1000000999") ==
             "1970-01-01T00:00:01Z=1970-01-01T00:00:01Z");
  BOOST_TEST(time_of("timestamptz", {.timezone = "Asia/Tokyo"}, "March 1, 2024 9:00") ==
             "2024-03-01T00:00:00Z=2024-03-01T00:00:00Z");
  BOOST_TEST(time_of("timestamp", {}, "2024-03-01 09:00+02") ==
             "2024-03-01T09:00:00=2024-03-01T09:00:00Z");
  BOOST_TEST(time_of("date", {.pattern = "%d/%m/%Y"}, "03/04/2024") ==
             "2024-04-03=2024-04-03T00:00:00Z");
  BOOST_TEST(mentions(time_of("date", {}, "03/04/2024"), "time_format"));
  BOOST_TEST(mentions(time_of("timestamptz", {}, "1700000000"), "time_unit"));
  BOOST_TEST(mentions(time_of("timestamptz", {}, "infinity"), "outside"));
  BOOST_TEST(mentions(time_of("timestamptz", {}, ""), "no value"));
}

BOOST_AUTO_TEST_CASE(a_checked_number_stays_as_it_is_unless_its_marks_are_local) {
  const auto number = [](char delimiter, const std::string& value, const number_format& how = {}) {
    text_settings settings{.rows = format_of({"c0"}), .numbers = how};
    settings.rows.uses = {{.number = true}};
    return read_value(settings, delimiter, value);
  };
  for (const char* plain : {"007", "-1.50", "1e3", "0.125", "1234.567"}) {
    BOOST_TEST(number(',', plain) == plain);
    BOOST_TEST(number(';', plain) == plain);
  }
  BOOST_TEST(number(';', "-1,5") == "-1.5");
  BOOST_TEST(number(';', "1.234,5") == "1234.5");
  BOOST_TEST(number(',', "1,234.5") == "1234.5");
  BOOST_TEST(number(';', "1.234", {','}) == "1234");
  BOOST_TEST(number(';', "1.234", {'.'}) == "1.234");
  BOOST_TEST(number(',', "-$1,200", {'.', "$"}) == "-1200");
  BOOST_TEST(number(';', "1.234") == "bad");
  BOOST_TEST(number(',', "1,234") == "bad");
  BOOST_TEST(number(';', "1.5", {','}) == "bad");
  BOOST_TEST(number(';', "1,23,4") == "bad");
  BOOST_TEST(number(',', "€5", {'.', "$"}) == "bad");
}

BOOST_AUTO_TEST_SUITE_END()
