#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

namespace weir {
BOOST_AUTO_TEST_SUITE(debezium)

/// Reads a table of `id`, `v` and the flag.
struct event_reader {
  explicit event_reader(data_type type = {})
      : decoder{{.rows = {.columns = {{"id"}, {"v", type}, {"gone"}},
                          .key = {0},
                          .deleted = 2,
                          .is_log = true}},
                json_dialect::debezium} {}

  /// Each row as its count, `id` and `v`, with `?` for an unchanged value.
  std::string rows(decode_outcome outcome) {
    if (outcome == decode_outcome::bad) return decoder.problem();
    std::vector<std::string> found;
    for (const batch all = made.take(); const record& each : all.records) {
      cell_reader cells = each.row().cells();
      cells.skip(3);
      const log_entry entry = log_entry::read(cells);
      found.push_back(
          fmt::format("{} {} {}", entry.count(), to_string(each.row()[0]),
                      entry.unchanged.bytes().empty() ? to_string(each.row()[1]) : "?"));
    }
    return fmt::format("{}", fmt::join(found, "; "));
  }

  std::string event(const std::string& text) { return rows(decoder.decode(text, 1, made)); }

  std::string value(const std::string& json, const std::string& field = "") {
    const std::string payload = R"({"op":"c","after":{"id":1,"v":)" + json + "}}";
    const std::string found =
        event(field.empty() ? payload
                            : R"({"schema":{"fields":[{"field":"after","fields":[{"field":"v",)" +
                                  field + R"(}]}]},"payload":)" + payload + "}");
    return found.starts_with("1 1 ") ? found.substr(4) : found;
  }

  json_decoder decoder;
  batch_builder made;
};

BOOST_FIXTURE_TEST_CASE(values_are_decoded_by_the_schema, event_reader) {
  const std::string cents =
      R"("name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"})";
  const auto named = [](const char* name) {
    return fmt::format(R"("name":"io.debezium.{}")", name);
  };
  BOOST_TEST(value(R"("B88=")", cents) == "19.99");
  BOOST_TEST(value(R"("/wY=")", cents) == "-2.50");
  BOOST_TEST(value(R"("AQAAAAAAAAAAAA==")", cents) == "47223664828696452136.96");
  BOOST_TEST(value(R"(["BQ==",null])", R"("type":"array","items":{)" + cents + "}") ==
             "[0.05,null]");
  BOOST_TEST(value(R"({"scale":3,"value":"B88="})", named("data.VariableScaleDecimal")) == "1.999");
  BOOST_TEST(value(R"("3q2+7w==")", R"("type":"bytes")") == "\\xdeadbeef");
  BOOST_TEST(value("19783", named("time.Date")) == "2024-03-01");
  BOOST_TEST(value("1709287200500", named("time.Timestamp")).starts_with("2024-03-01T10:00:00.5"));
  BOOST_TEST(value("253402300799000000", named("time.MicroTimestamp")) == "9999-12-31T23:59:59Z");
  BOOST_TEST(value("-90060500000", named("time.MicroDuration")) == "-25:01:00.5");
  BOOST_TEST(value("36000000", named("time.Time")) == "10:00:00");
  BOOST_TEST(value(R"("AQ==")", named("data.Bits") + R"(,"parameters":{"length":"3"})") == "001");
  BOOST_TEST(value(R"("B88=")") == "B88=");
}

BOOST_AUTO_TEST_CASE(without_a_schema_the_declared_type_decides) {
  data_type money = column_type::numeric;
  BOOST_TEST(event_reader{money}.value(R"("B88=")").find("scale is unknown") != std::string::npos);
  money.precision = 10;
  money.scale = 2;
  for (const char* spelling : {R"("B88=")", R"("19.99")", "19.99"})
    BOOST_TEST(event_reader{money}.value(spelling) == "19.99");
  BOOST_TEST(event_reader{money}.value(R"("1234")") == "-26588.24");
  event_reader written_out{money};
  BOOST_TEST(written_out.value(R"("123")") == "123.00");
  BOOST_TEST(written_out.value(R"("1234")") == "1234.00");
  BOOST_TEST(event_reader{column_type::jsonb}.value(R"("{\"a\":1}")") == R"({"a": 1})");
  BOOST_TEST(event_reader{column_type::jsonb}.value(R"("null")") == "null");
  BOOST_TEST(event_reader{column_type::date}.value("19783") == "2024-03-01");
  BOOST_TEST(event_reader{column_type::timestamp}
                 .value("1709287200000000")
                 .starts_with("2024-03-01T10:00:00"));
  BOOST_TEST(event_reader{column_type::integer}.value(
                 "19783", R"("name":"io.debezium.time.Date")") == "19783");
}

BOOST_AUTO_TEST_CASE(a_placeholder_stands_for_the_stored_value_whatever_the_type) {
  BOOST_TEST(event_reader{column_type::jsonb}.value(R"("__debezium_unavailable_value")") == "?");
  BOOST_TEST(event_reader{column_type::bytea}.value(
                 R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")") == "?");
  BOOST_TEST(event_reader{}.value(R"(["__debezium_unavailable_value"])") == "?");
  BOOST_TEST(event_reader{}.value(R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])") == "?");
  std::vector<std::string> days;
  for (const char count : std::string_view{"__debezium_unavailable_value"})
    days.push_back(event_reader{column_type::date}.value(std::to_string(+count)));
  BOOST_TEST(event_reader{}.value(fmt::format(R"(["{}"])", fmt::join(days, R"(",")"))) == "?");
}

BOOST_FIXTURE_TEST_CASE(other_events_delete_rows_too, event_reader) {
  BOOST_TEST(event(R"({"op":"u","before":{"id":1},"after":{"id":2,"v":"a"}})") == "-1 1 ; 1 2 a");
  BOOST_TEST(event(R"({"op":"t"})") == "0  ");
  for (const char* key : {R"({"id":7})", R"({"schema":{"type":"struct"},"payload":{"id":7}})", "7"})
    BOOST_TEST(rows(decoder.decode_tombstone(key, 1, made)) == "-1 7 ");
}

BOOST_FIXTURE_TEST_CASE(a_row_may_be_json_in_a_string, event_reader) {
  BOOST_TEST(event(R"({"op":"c","after":"{\"id\":3,\"v\":\"a\"}"})") == "1 3 a");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
