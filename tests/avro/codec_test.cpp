// What tests/systems cannot ask of Apache's library: forms that it never writes, and hostile ones.

#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/avro/avro_decoder.hpp>
#include <weir/serialization/avro/avro_encoder.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/serialization/types/type_names.hpp>
#include <weir/tests/support/mentions.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

namespace weir::test {
namespace {

using namespace std::string_literals;

std::string longs(std::initializer_list<std::int64_t> values) {
  byte_buffer bytes;
  for (const std::int64_t each : values) append_avro_long(each, bytes);
  return std::string{bytes.view()};
}

std::string record_of(const std::string& fields, const std::string& name = "R") {
  return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name, fields);
}

/// The row as text, or why there is none. Without `columns`, they are those of the last version.
std::string read_version(const std::vector<std::string>& versions, std::size_t writer,
                         const std::string& datum, schema columns = {}) {
  try {
    avro_lineage lineage{.older = writer};
    for (const std::string& each : versions)
      lineage.versions.push_back(std::make_shared<avro_schema>(each));
    lineage.writer = lineage.versions[writer];
    if (columns.empty()) columns = avro_columns(lineage.versions.back()->root());
    avro_decoder decoder{{columns}, {}, false, [&](std::uint32_t, bool) { return lineage; }, {}};
    batch_builder into;
    decoder.decode("\0\0\0\0\1"s + datum, std::nullopt, 0, std::nullopt, into);
    return to_string(into.take().records.at(0).row());
  } catch (const error& failure) {
    BOOST_TEST((failure.code() == errc::bad_input), failure.what());
    return "refused: "s + failure.what();
  }
}

std::string read_datum(const std::string& type, const std::string& datum,
                       const char* as = nullptr) {
  return read_version({type}, 0, datum,
                      as == nullptr ? schema{} : schema{{"value", parse_data_type(as)}});
}

/// The datum that a value of SQL makes, or why it makes none.
std::string write_datum(const std::string& type, const char* sql_type, const std::string& text) {
  const data_type own = parse_data_type(sql_type);
  byte_buffer row;
  byte_buffer datum;
  std::string reason;
  BOOST_TEST_REQUIRE(parse_value(text, own, {}, row, reason), reason);
  try {
    avro_encoder{std::make_shared<avro_schema>(type), {{"c", own}}}.encode(row_view{row.view()},
                                                                           datum);
  } catch (const error& failure) {
    return failure.what();
  }
  return std::string{datum.view()};
}

} // namespace

BOOST_AUTO_TEST_SUITE(avro_codec)

BOOST_AUTO_TEST_CASE(numbers_have_the_bytes_of_the_specification) {
  BOOST_TEST(longs({0, -1, 1, -2, -64, 64}) == "\0\1\2\3\x7f\x80\1"s);
  for (const std::int64_t each : {INT64_MIN, INT64_MAX})
    BOOST_TEST(read_datum(R"("long")", longs({each})) == std::to_string(each));
  for (const auto& [text, bytes] : std::map<std::string, std::string>{
           {"0.00", "\0"s},
           {"1.27", "\x7f"},
           {"1.28", "\0\x80"s},
           {"-1.28", "\x80"},
           {"-1.29", "\xff\x7f"},
           {"92233720368547758.08", "\0\x80\0\0\0\0\0\0\0"s},
           {"-1701411834604692317316873037158841057.28", "\x80" + std::string(15, '\0')}}) {
    BOOST_TEST(avro_bytes_of(decimal::parse(text).value()) == bytes, text);
    BOOST_TEST((decimal_of_avro(bytes, 2) == decimal::parse(text)), text);
  }
  BOOST_TEST(decimal_of_avro("\5", -2).to_string() == "500");
}

BOOST_AUTO_TEST_CASE(arrays_may_come_in_blocks_that_state_their_size) {
  const std::string list = R"({"type":"array","items":"int"})";
  const std::string blocks = longs({-2, 2, 7, 8, 1, 9, 0});
  BOOST_TEST(read_datum(list, blocks) == "{7,8,9}");
  const std::string row =
      record_of(R"({"name":"a","type":)" + list + R"(},{"name":"b","type":"int"})");
  BOOST_TEST(read_version({row}, 0, blocks + longs({5}), {{"b"}}) == "5");
}

BOOST_AUTO_TEST_CASE(hostile_data_is_refused_whether_it_is_read_or_skipped) {
  std::string doubled = record_of("", "R0");
  for (int level = 1; level < 60; ++level) {
    doubled = record_of(
        fmt::format(R"({{"name":"a","type":{}}},{{"name":"b","type":"R{}"}})", doubled, level - 1),
        fmt::format("R{}", level));
  }
  const std::vector<std::array<std::string, 3>> cases{
      {R"("string")", longs({INT64_MAX}), "ends in the middle"},
      {R"("bytes")", longs({-1}), "negative"},
      {R"("long")", std::string(11, '\xff'), "64 bits"},
      {R"(["null","int"])", longs({-1}), "branch"},
      {R"({"type":"array","items":"null"})", longs({INT64_MAX, 0}), "more values"},
      {R"({"type":"array","items":"null"})", longs({INT64_MIN, 0}), "more values"},
      {R"({"type":"map","values":"int"})", longs({1L << 40, 0}), "ends in the middle"},
      {record_of(R"({"name":"n","type":["null","L"]})", "L"), std::string(500'000, '\2'), "deeper"},
      {record_of(R"({"name":"n","type":"L"})", "L"), "", "deeper"},
      {doubled, "", "more values"}};
  for (const auto& [type, datum, words] : cases) {
    const std::string row = record_of(R"({"name":"f","type":)" + type + "}");
    BOOST_TEST(mentions(read_version({row}, 0, datum), words));
    BOOST_TEST(mentions(read_version({row}, 0, datum, {{"other"}}), words));
  }
  BOOST_TEST(mentions(read_datum(R"("int")", longs({1L << 31})), "32 bits"));
  BOOST_TEST(mentions(read_datum(R"("string")", "\2\xff"), "UTF-8"));
  BOOST_TEST(
      mentions(read_datum(R"({"type":"long","logicalType":"timestamp-millis"})", longs({1L << 60})),
               "out of range"));
  const std::string wordy =
      fmt::format(R"({{"type":"array","items":{{"type":"enum","name":"E","symbols":["{}"]}}}})",
                  std::string(1 << 20, 'x'));
  BOOST_TEST(mentions(read_datum(wordy, longs({1000}) + std::string(1001, '\0')), "16 MiB"));
}

BOOST_AUTO_TEST_CASE(hostile_schemas_are_refused) {
  std::string doubled = record_of(R"({"name":"a","type":"int","default":0})", "R0");
  for (int level = 1; level < 60; ++level) {
    doubled = record_of(
        fmt::format(
            R"({{"name":"a","type":{},"default":{{}}}},{{"name":"b","type":"R{}","default":{{}}}})",
            doubled, level - 1),
        fmt::format("R{}", level));
  }
  BOOST_TEST(mentions(read_datum(doubled, ""), "defaults are larger"));
  BOOST_TEST(mentions(read_datum(std::string(100'000, '['), ""), "not valid JSON"));
  BOOST_TEST(mentions(read_datum(R"([["int"]])", ""), "union holds a union"));
  BOOST_TEST(mentions(read_datum(R"({"type":"fixed","name":"F","size":-1})", ""), "size"));
}

BOOST_AUTO_TEST_CASE(a_missing_field_has_the_default_of_the_nearest_version) {
  const auto with = [](const std::string& more) {
    return record_of(R"({"name":"id","type":"int"})" + more);
  };
  const auto tier = [&](int fallback) {
    return with(fmt::format(R"(,{{"name":"tier","type":"int","default":{}}})", fallback));
  };
  const std::vector<std::string> versions{with(""), tier(1), tier(2), with("")};
  const schema columns{{"id"}, {"tier"}};
  BOOST_TEST(read_version(versions, 0, longs({7}), columns) == "7,1");
  BOOST_TEST(read_version(versions, 3, longs({7}), columns) == "7,2");

  const std::string every_kind = with(
      R"(,{"name":"b","type":"bytes","default":"\u00ff\u0001"},{"name":"u","type":["null","string"],"default":"x"})"
      R"(,{"name":"d","type":{"type":"int","logicalType":"date"},"default":1},{"name":"wrong","type":"int","default":"x"})"
      R"(,{"name":"r","default":{"m":{"k":[1.5]}},"type":)" +
      record_of(
          R"({"name":"m","type":{"type":"map","values":{"type":"array","items":"float"}}},)"
          R"({"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]},"default":"B"})",
          "Inner") +
      "}");
  BOOST_TEST(read_version({with(""), every_kind}, 0, longs({7})) ==
             R"(7,\xff01,x,1970-01-02,,{"e": "B", "m": {"k": [1.5]}})");
  BOOST_TEST(read_version({with(""), every_kind}, 0, longs({7}), {{"r.e"}}) == "B");
}

BOOST_AUTO_TEST_CASE(a_name_that_is_used_again_is_another_field) {
  const std::string renamed = R"({"name":"b","type":"int","aliases":["a"]})";
  const std::vector<std::string> versions{
      record_of(R"({"name":"a","type":"int"})"), record_of(renamed),
      record_of(renamed + R"(,{"name":"a","type":"int","default":0})")};
  BOOST_TEST(read_version(versions, 1, longs({7})) == "7,0");
  BOOST_TEST(read_version(versions, 2, longs({7, 8})) == "7,8");
}

BOOST_AUTO_TEST_CASE(a_declared_type_gets_the_value_or_an_error) {
  const std::string money = R"({"type":"bytes","logicalType":"decimal","precision":9,"scale":3})";
  BOOST_TEST(read_datum(money, "\2\x0a", "numeric(5,2)") == "0.01");
  BOOST_TEST(mentions(read_datum(money, "\2\x0b", "numeric(5,2)"), "declare a wider type"));
  BOOST_TEST(mentions(read_datum(R"("long")", longs({1L << 31}), "integer"), "outside the range"));
  BOOST_TEST(read_datum(R"({"type":"long","logicalType":"timestamp-millis"})", longs({5}),
                        "bigint") == "5");
  BOOST_TEST(read_datum(R"("string")", "\2a", "bytea") == "\\x61");
}

BOOST_AUTO_TEST_CASE(a_value_takes_the_branch_of_its_own_sort_and_loses_no_digit) {
  const std::string either = R"(["null","string","int","long"])";
  BOOST_TEST(write_datum(either, "bigint", "5") == longs({2, 5}));
  BOOST_TEST(write_datum(either, "bigint", "5000000000") == longs({3, 5'000'000'000}));
  BOOST_TEST(write_datum(either, "text", "5") == longs({1, 1}) + "5");
  BOOST_TEST(write_datum(R"("int")", "text", "5.0") == longs({5}));
  BOOST_TEST(mentions(write_datum(R"("int")", "numeric", "12.5"), "not a whole number"));
  const std::string millis = R"({"type":"long","logicalType":"timestamp-millis"})";
  BOOST_TEST(write_datum(millis, "timestamptz", "1969-12-31 23:59:59.9999Z") == longs({-1}));
  BOOST_TEST(mentions(write_datum(millis, "timestamptz", "infinity"), "no time that Avro has"));
  BOOST_TEST(write_datum(R"({"type":"fixed","name":"D","size":12,"logicalType":"duration"})",
                         "interval", "1 mon 2 days 0.003 s") == "\1\0\0\0\2\0\0\0\3\0\0\0"s);
  BOOST_TEST(write_datum(R"({"type":"fixed","name":"U","size":16,"logicalType":"uuid"})", "uuid",
                         "41414141-4141-4141-4141-414141414141") == std::string(16, 'A'));
  BOOST_CHECK_THROW(avro_schema_for("R", {{"a b"}, {"a.b"}}), error);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
