#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/tests/formats/parsing.hpp>

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <random>

BOOST_AUTO_TEST_SUITE(json)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;
using boost::test_tools::per_element;

namespace {

parsed parse_json(const row_format& format, const std::string& text,
                  json_dialect dialect = json_dialect::plain) {
  return parse_all(*make_json_parser({format}, dialect), text);
}

std::string decoded(json_decoder& decoder, std::string_view document) {
  batch_builder rows;
  const decode_outcome outcome = decoder.decode(document, 0, rows);
  if (outcome != decode_outcome::row) return outcome == decode_outcome::bad ? "bad" : "nothing";
  return std::string{rows.take().storage.view};
}

} // namespace

BOOST_AUTO_TEST_CASE(values_pass_through_as_written) {
  const row_format format = format_of({"n", "user", "user.id", "s"});
  const parsed result = parse_json(
      format, R"({"n": 1.50e3, "user": {"id": 123456789012345678901234, "x": [ ]} , "s": "\u00e9\n"}
{"s": "", "user.id": true, "n": null, "other": {"s": 1}}

 {"n": 1, "\u006e": -0, "user": [{"id": 1}]} )");
  byte_buffer text;
  json_encoder{format.columns}.encode_lines(result.good.records, text);
  BOOST_TEST(
      text.view() ==
      R"({"n":1.50e3,"user":{"id": 123456789012345678901234, "x": [ ]},"user.id":123456789012345678901234,"s":"é\n"}
{"n":null,"user":null,"user.id":true,"s":""}
{"n":-0,"user":[{"id": 1}],"user.id":null,"s":null}
)");
  BOOST_TEST(result.good.records.back().rank == 4U);
}

BOOST_AUTO_TEST_CASE(the_whole_line_is_validated_even_where_nothing_is_wanted) {
  const auto nested = [](std::size_t depth) {
    return "{\"x\":" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + '}';
  };
  json_decoder decoder{{format_of({"a"})}, json_dialect::plain};
  for (const std::string& document : lines{R"({"a":1,"x":01})",
                                           R"({"a":1,"x":tru})",
                                           R"({"a":1,"x":1.})",
                                           R"({"a":1,"x":"\q"})",
                                           R"({"a":1,"x":[1,]})",
                                           R"({"a":1,"x":[1}})",
                                           R"({"a":1,"x":{"y"}})",
                                           R"({"a":1,})",
                                           R"({"a":1,"x":})",
                                           R"({"a":1}{"a":2})",
                                           R"({"a":1}})",
                                           R"({"a":1,"x":{})",
                                           R"({"a":1,"x":[{})",
                                           R"({"a":1,"x":NaN})",
                                           R"({"a":1,"x":1 2})",
                                           R"({"a":)",
                                           "[1]",
                                           "7",
                                           "{",
                                           "{\"a\":1,\"x\":\"\xFF\"}",
                                           nested(129),
                                           nested(100'000)}) {
    BOOST_TEST_INFO_SCOPE(document.substr(0, 40));
    BOOST_TEST(decoded(decoder, R"({"a":1,"x":2})") != "bad");
    BOOST_TEST(decoded(decoder, document) == "bad");
  }
  BOOST_TEST(decoded(decoder, nested(128)) != "bad");
}

BOOST_AUTO_TEST_CASE(a_line_reads_the_same_whatever_came_before_it) {
  const std::string usual = R"({"a": -10.5e1,"b":{"c":"téxt","d":[true,{}]},"e":null})";
  const std::string letters = "\"\\{}[],: 01-.eEn\t\xC3\xA9";
  const row_format format = format_of({"a", "b.c", "e", "f"});
  json_decoder primed{{format}, json_dialect::plain};
  std::mt19937 random{4};
  std::size_t good = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string changed = usual;
    for (auto edits = random() % 2 + 1; edits > 0; --edits) {
      const std::size_t at = random() % changed.size();
      const std::size_t removed = random() % 2;
      const std::size_t added = random() % 2;
      changed.replace(at, removed, added, letters[random() % letters.size()]);
    }
    json_decoder fresh{{format}, json_dialect::plain};
    const std::string expected = decoded(fresh, changed);
    decoded(primed, usual);
    BOOST_REQUIRE_MESSAGE(decoded(primed, changed) == expected, changed);
    if (expected != "bad") ++good;
  }
  BOOST_TEST((good > 500 && good < 3500));
}

BOOST_AUTO_TEST_CASE(a_value_in_a_field_that_turns_up_later_makes_its_row_bad) {
  json_sampler sampler{json_dialect::plain, lines{"u.id", "u.name"}};
  sampler.add(R"({"b":1,"u":{"id":null}})");
  sampler.add(R"({"cut":1,)");
  sampler.add(R"({"a":1})");
  BOOST_TEST(sampler.columns() == (lines{"b", "u", "a", "u.id"}), per_element());

  row_format format = format_of({"a"});
  format.inferred = true;
  const parsed result =
      parse_json(format, "{\"a\":1,\"new\":null}\n{\"a\":2,\"new\":1}\n{\"a\":3,\"new\":1}\n");
  BOOST_TEST(result.rows == lines{"1"}, per_element());
  BOOST_REQUIRE_EQUAL(result.bad.size(), 2U);
  BOOST_TEST(result.bad[1].starts_with("3: the field 'new'"));
}

BOOST_AUTO_TEST_CASE(rows_may_be_in_an_array_indented_or_run_together) {
  for (const char* text : {
           R"([{"a":"}{"},{"a":[{"b":2}]},{"a":3}])",
           R"({"a":"}{"}{"a":[{"b":2}]} {"a":3})",
           "[\r\n  {\r\n    \"a\": \"}{\"\r\n  },\r\n  {\"a\":[{\"b\":2}]},{\"a\":3}\r\n]\r\n",
           "{\n  \"a\": \"}{\"\n}\n{\n\"a\":[{\"b\":2}]}\n\n{\"a\":3}\n",
           "[{\"a\":\"}{\"}]\n[]\n[{\"a\":[{\"b\":2}]},{\"a\":3}]\n",
       }) {
    BOOST_TEST_INFO_SCOPE(text);
    const parsed result = parse_json(format_of({"a"}), text);
    BOOST_TEST(result.rows == (lines{"}{", R"([{"b":2}])", "3"}), per_element());
    BOOST_TEST(result.bad.empty());
    const auto& rows = result.good.records;
    BOOST_TEST((rows.at(0).rank < rows.at(1).rank && rows.at(1).rank < rows.at(2).rank));
  }
}

BOOST_AUTO_TEST_CASE(a_row_or_an_array_that_is_cut_off_is_bad_and_costs_no_other) {
  const row_format format = format_of({"a"});
  const parsed result =
      parse_json(format, "{\"a\":[\n{\"a\":1}\n{\"a\":\"x\n{\"a\":2},\"b\":3}\n{\"a\":4}\n");
  BOOST_TEST(result.rows == (lines{"1", "4"}), per_element());
  BOOST_TEST(result.bad.size() == 3U);
  for (const char* text : {"[{\"a\":1},\n{\"a\":2}\n", "[{\"a\":1},\n", "[{\"a\":1},{\"a"}) {
    BOOST_TEST_INFO_SCOPE(text);
    const parsed cut = parse_json(format, text);
    BOOST_TEST(cut.rows == lines{"1"}, per_element());
    BOOST_TEST(mentions(cut.bad.at(0), "cut off"));
  }
}

BOOST_AUTO_TEST_CASE(event_time_may_come_from_outside) {
  json_decoder decoder{{format_of({"a"})}, json_dialect::plain};
  batch_builder rows;
  decoder.decode("{\n\"a\": [1,\n2]}", 9, rows, from_nanos(5));
  const batch result = rows.take();
  BOOST_TEST(to_nanos(result.records.at(0).time) == 5);
  byte_buffer text;
  json_encoder{{{"a"}}}.encode(result.records[0].row(), text);
  BOOST_TEST(text.view() == R"({"a":[1, 2]})");
}

BOOST_AUTO_TEST_CASE(what_is_written_is_always_valid_json) {
  byte_buffer row;
  row_writer{row}.text("\"\\\x01\xFF").real(NAN).real(0.1).integer(-5).time(from_nanos(0));
  byte_buffer text;
  json_encoder{format_of({"a\"", "b", "c", "d", "e"}).columns}.encode(row_view{row.view()}, text);
  BOOST_TEST(text.view() == R"({"a\"":"\"\\\u0001)"
                            "\xEF\xBF\xBD"
                            R"(","b":"nan","c":0.1,"d":-5,"e":"1970-01-01T00:00:00Z"})");
}

BOOST_AUTO_TEST_CASE(a_debezium_log_is_a_changelog) {
  const std::string log =
      R"({"op":"r","before":null,"after":{"id":1,"v":"a","t":2},"source":{"ts_ms":9}}
{"schema":{"fields":[]},"payload":{"op":"u","after":{"id":1,"v":"b","t":3},"source":{"ts_ms":10}}}
{"op":"d","before":{"id":1},"after":null,"source":{"ts_ms":11},"ts_ms":99}
null
{"schema":null,"payload":null}
{"id":2,"v":"unwrapped"}
{"op":"d","before":null,"source":{"ts_ms":12}})";
  row_format format = format_of({"id", "v", "t", "gone"});
  format.columns[1].required = true;
  format.key = {0};
  format.deleted = 3;
  const auto times = [](const parsed& result) {
    std::vector<timestamp> all;
    for (const record& each : result.good.records) all.push_back(each.time);
    return all;
  };

  const parsed result = parse_json(format, log, json_dialect::debezium);
  BOOST_TEST(result.rows == (lines{"1|a|2|false", "1|b|3|false", "1|~|~|true"}), per_element());
  BOOST_TEST((times(result) == std::vector{start_of_time, timestamp{10ms}, timestamp{11ms}}));
  BOOST_REQUIRE_EQUAL(result.bad.size(), 2U);
  BOOST_TEST(mentions(result.bad[0], "not a Debezium change event"));
  BOOST_TEST(mentions(result.bad[1], "a key needs one"));

  format.time_column = 2;
  format.times.unit = 1ms;
  BOOST_TEST((times(parse_json(format, log, json_dialect::debezium)) ==
              std::vector{start_of_time, timestamp{3ms}, timestamp{11ms}}));

  json_sampler sampler{json_dialect::debezium, lines{"source.ts_ms"}};
  sampler.add(log.substr(0, log.find('\n')));
  BOOST_TEST(sampler.columns() == (lines{"id", "v", "t", "source.ts_ms"}), per_element());
}

BOOST_AUTO_TEST_SUITE_END()
