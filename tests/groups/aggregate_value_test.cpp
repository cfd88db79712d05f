#include <weir/actors/operators/groups/group_aggregate.hpp>
#include <weir/actors/operators/groups/window_aggregate.hpp>
#include <weir/actors/operators/windows/built_in_aggregates.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/tests/groups/table_story.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(aggregate_values)

namespace {

using lines = operator_harness::lines;
using boost::test_tools::per_element;

struct known_result {
  std::string function;
  std::string type;
  std::string value;
};

struct known_case {
  column_type type;
  std::vector<std::string> values;
  std::vector<known_result> results;
};

/// What PostgreSQL 15 answers, with collections in the order of their values, and percentiles at
/// 0.3.
std::vector<known_case> known_cases() {
  return {
      {column_type::int2,
       {"3", "-7", "32767", "3", ""},
       {{"sum", "bigint", "32766"},
        {"avg", "numeric", "8191.5000000000000000"},
        {"bit_and", "smallint", "1"},
        {"bit_or", "smallint", "-1"},
        {"bit_xor", "smallint", "-32762"},
        {"sum distinct", "bigint", "32763"},
        {"avg distinct", "numeric", "10921.0000000000000000"},
        {"bit_xor distinct", "smallint", "-32763"},
        {"array_agg", "smallint[]", "{-7,3,3,32767,NULL}"},
        {"mode", "smallint", "3"}}},
      {column_type::int4,
       {"2147483647", "2147483647", "12"},
       {{"sum", "bigint", "4294967306"},
        {"avg", "numeric", "1431655768.66666667"},
        {"variance", "numeric", "1537228654197604408"},
        {"count distinct", "bigint", "2"},
        {"bit_and", "integer", "12"}}},
      {column_type::integer,
       {"9223372036854775807", "9223372036854775807", "-5"},
       {{"sum", "numeric", "18446744073709551609"},
        {"avg", "numeric", "6148914691236517203"},
        {"min", "bigint", "-5"},
        {"stddev", "numeric", "5325116328314171703"}}},
      {column_type::int4,
       {"4", "4"},
       {{"var_samp", "numeric", "0"},
        {"stddev_pop", "numeric", "0"},
        {"avg", "numeric", "4.0000000000000000"}}},
      {column_type::int4, {"4"}, {{"var_samp", "numeric", ""}, {"var_pop", "numeric", "0"}}},
      {column_type::int4,
       {""},
       {{"count", "bigint", "0"},
        {"sum", "bigint", ""},
        {"avg", "numeric", ""},
        {"max", "integer", ""},
        {"var_pop", "numeric", ""},
        {"bit_or", "integer", ""},
        {"array_agg", "integer[]", "{NULL}"},
        {"jsonb_agg", "jsonb", "[null]"},
        {"mode", "integer", ""},
        {"percentile_disc", "integer", ""}}},
      {column_type::numeric,
       {"1.50", "2.125", "-10", "0.001", "123456789012345678901234567890123456789012"},
       {{"count", "bigint", "5"},
        {"sum", "numeric", "123456789012345678901234567890123456789005.626"},
        {"avg", "numeric", "24691357802469135780246913578024691357801.125"},
        {"min", "numeric", "-10"},
        {"max", "numeric", "123456789012345678901234567890123456789012"},
        {"var_samp", "numeric",
         "3048315750647767350099070312513336389001738195469648125969461383239195795388144569."
         "708813"},
        {"var_pop", "numeric",
         "2438652600518213880079256250010669111201390556375718500775569106591356636310515655."
         "767050"},
        {"stddev", "numeric", "55211554503090812269101363483892749928291.181606"},
        {"stddev_pop", "numeric", "49382715604938271560493827156049382715605.437400"}}},
      {column_type::numeric,
       {"0.10", "0.2", "0.2"},
       {{"sum", "numeric", "0.50"},
        {"avg", "numeric", "0.16666666666666666667"},
        {"stddev", "numeric", "0.05773502691896257642"},
        {"sum distinct", "numeric", "0.30"},
        {"var_pop distinct", "numeric", "0.00250000000000000000"},
        {"percentile_disc", "numeric", "0.10"},
        {"jsonb_agg", "jsonb", "[0.10, 0.2, 0.2]"}}},
      {column_type::numeric,
       {"1", "Infinity"},
       {{"sum", "numeric", "Infinity"},
        {"avg", "numeric", "Infinity"},
        {"max", "numeric", "Infinity"},
        {"var_pop", "numeric", "NaN"}}},
      {column_type::numeric,
       {"-Infinity", "Infinity"},
       {{"sum", "numeric", "NaN"}, {"min", "numeric", "-Infinity"}}},
      {column_type::numeric,
       {"1", "NaN"},
       {{"sum", "numeric", "NaN"}, {"min", "numeric", "1"}, {"max", "numeric", "NaN"}}},
      {column_type::real,
       {"0.5", "2.25", "-8", "1"},
       {{"count", "bigint", "4"},
        {"sum", "double precision", "-4.25"},
        {"avg", "double precision", "-1.0625"},
        {"min", "double precision", "-8"},
        {"max", "double precision", "2.25"},
        {"var_samp", "double precision", "21.932291666666668"},
        {"var_pop", "double precision", "16.44921875"},
        {"stddev", "double precision", "4.683192465259854"},
        {"stddev_pop", "double precision", "4.0557636457269055"},
        {"percentile_cont", "double precision", "-0.35000000000000053"}}},
      {column_type::real,
       {"-0", "-0"},
       {{"sum", "double precision", "-0"}, {"avg", "double precision", "0"}}},
      {column_type::real,
       {"1", "-Infinity"},
       {{"sum", "double precision", "-Infinity"},
        {"avg", "double precision", "-Infinity"},
        {"var_pop", "double precision", "NaN"}}},
      {column_type::real,
       {"1", "NaN", "Infinity"},
       {{"sum", "double precision", "NaN"},
        {"max", "double precision", "NaN"},
        {"count distinct", "bigint", "3"}}},
      {column_type::float4,
       {"0.5", "16777216", "0.25"},
       {{"sum", "real", "1.6777216e+07"},
        {"avg", "double precision", "5592405.583333333"},
        {"min", "real", "0.25"}}},
      {column_type::interval,
       {"1 month 2 days", "36 hours", "-1 second"},
       {{"sum", "interval", "1 mon 2 days 35:59:59"},
        {"avg", "interval", "10 days 27:59:59.666667"},
        {"max", "interval", "1 mon 2 days"},
        {"percentile_cont", "interval", "21:35:59.6"}}},
      {column_type::boolean,
       {"true", "false", ""},
       {{"bool_and", "boolean", "f"},
        {"bool_or", "boolean", "t"},
        {"every", "boolean", "f"},
        {"jsonb_agg", "jsonb", "[false, true, null]"}}},
      {column_type::text,
       {"b", "", "ä", "B", "b"},
       {{"min", "text", "B"},
        {"max", "text", "ä"},
        {"count distinct", "bigint", "3"},
        {"array_agg", "text[]", "{B,b,b,ä,NULL}"},
        {"array_agg distinct", "text[]", "{B,b,ä,NULL}"},
        {"jsonb_agg", "jsonb", R"(["B", "b", "b", "ä", null])"},
        {"mode", "text", "b"}}},
      {column_type::timestamptz,
       {"2024-01-02 03:04:05.5Z", "1999-01-01Z"},
       {{"max", "timestamptz", "2024-01-02 03:04:05.5+00"},
        {"jsonb_agg", "jsonb", R"(["1999-01-01T00:00:00+00:00", "2024-01-02T03:04:05.5+00:00"])"},
        {"percentile_disc", "timestamptz", "1999-01-01 00:00:00+00"}}},
  };
}

/// The call gives the same on events, after other rows have come and gone, and from merged panes.
void check_everywhere(const schema& columns, const text_rows& rows, const text_rows& passing,
                      const known_result& expected) {
  for (const int way : {0, 1, 2}) {
    table_story story{columns, way == 1};
    const std::string function = expected.function.substr(0, expected.function.find(' '));
    aggregate_call call =
        story.call(function, columns.size() == 1 ? key_columns{0} : key_columns{0, 1});
    call.distinct = function != expected.function;
    BOOST_TEST(to_string(call.result.type) == expected.type);
    const stream_id out = way < 2 ? add_aggregate(story.harness.job(), "a", {story.input}, {call})
                                  : add_window_aggregate(story.harness.job(), "a",
                                                         {story.input, sessions(6s)}, {call});
    std::vector<given_row> given;
    // In this order the third row joins two sessions.
    constexpr std::array times{0s, 10s, 5s};
    for (const text_row& each : rows)
      given.push_back({each, 1, way == 2 && rows.size() > 2 ? times.at(given.size() % 3) : 0s});
    for (const text_row& each : way == 1 ? passing : text_rows{}) given.push_back({each, 2});
    for (const text_row& each : way == 1 ? passing : text_rows{}) given.push_back({each, -2});
    for (const given_row& each : given) {
      story.give({each});
      story.standing(out);
    }
    story.harness.finish();
    const lines found = story.standing(out);
    BOOST_TEST_REQUIRE(found.size() == 1U);
    std::string value = found[0].substr(0, found[0].rfind(" @"));
    if (way == 2) value.erase(0, value.find(',', value.find(',') + 1) + 1);
    BOOST_TEST(value == to_string(typed_constant(call.result.type, expected.value).value()),
               expected.function << " by way " << way << " gave " << value << ", not "
                                 << expected.value);
  }
}

} // namespace

BOOST_AUTO_TEST_CASE(results_are_those_of_postgres) {
  const std::map<column_type, text_rows> passing{{column_type::numeric, {{"0.1234567"}, {"NaN"}}},
                                                 {column_type::real, {{"1e100"}, {"Infinity"}}},
                                                 {column_type::int4, {{"-99"}}},
                                                 {column_type::text, {{"A"}}}};
  for (const auto& [type, values, results] : known_cases()) {
    text_rows rows;
    rows.reserve(values.size());
    for (const std::string& each : values) rows.push_back({each});
    for (const known_result& each : results)
      check_everywhere({{"x", type}}, rows, passing.contains(type) ? passing.at(type) : rows, each);
  }
}

BOOST_AUTO_TEST_CASE(regressions_are_those_of_postgres) {
  const std::map<std::string, std::string> results{{"corr", "0.6139406135149205"},
                                                   {"covar_pop", "3.5"},
                                                   {"covar_samp", "4.666666666666667"},
                                                   {"regr_avgx", "5"},
                                                   {"regr_avgy", "4"},
                                                   {"regr_sxx", "20"},
                                                   {"regr_syy", "26"},
                                                   {"regr_sxy", "14"},
                                                   {"regr_slope", "0.7"},
                                                   {"regr_intercept", "0.5"},
                                                   {"regr_r2", "0.3769230769230769"}};
  for (const auto& [function, value] : results) {
    check_everywhere({{"y", column_type::real}, {"x", column_type::real}},
                     {{"1", "2"}, {"3", "4"}, {"8", "6"}, {"", "1"}, {"4", "8"}}, {{"1e30", "NaN"}},
                     {function, "double precision", value});
  }
}

BOOST_AUTO_TEST_CASE(floats_are_exact_until_they_are_rounded_once) {
  const auto check = [](const text_rows& rows, const char* function, const char* value) {
    check_everywhere({{"x", column_type::real}}, rows, {{"-1e150"}},
                     {function, "double precision", value});
  };
  check({{"1e300"}, {"1"}, {"-1e300"}}, "sum", "1");
  check({{"5e-324"}, {"1e308"}, {"5e-324"}, {"-1e308"}}, "sum", "1e-323");
  // Half way between two doubles, so the least term decides.
  check({{"9007199254740992"}, {"1"}}, "sum", "9007199254740992");
  check({{"9007199254740992"}, {"1"}, {"1e-200"}}, "sum", "9007199254740994");
  check({{"-9007199254740994"}, {"-1"}, {"1e-200"}}, "sum", "-9007199254740994");
  check({{"1000000000000001"}, {"1000000000000002"}, {"1000000000000003"}}, "variance", "1");
}

BOOST_AUTO_TEST_CASE(objects_and_strings_take_two_arguments) {
  const schema columns{{"k", column_type::text}, {"v", column_type::text}};
  const text_rows rows{{"bb", ";"}, {"c", ""}, {"bb", "|"}, {"a", "+"}};
  check_everywhere(columns, rows, {{"z", "-"}}, {"string_agg", "text", "a;bb|bbc"});
  check_everywhere(columns, rows, {{"z", "-"}},
                   {"jsonb_object_agg", "jsonb", R"({"a": "+", "c": null, "bb": "|"})"});
}

BOOST_AUTO_TEST_CASE(of_equal_values_the_spelling_shown_follows_the_rows_that_stand) {
  table_story story{{{"k", column_type::numeric}, {"x", column_type::numeric}}, true};
  aggregate_call distinct_sum = story.call("sum", {1});
  distinct_sum.distinct = true;
  const stream_id out =
      add_aggregate(story.harness.job(), "a", {story.input, {0}},
                    {story.call("sum", {1}), distinct_sum, story.call("min", {1})});
  story.give({{{"1.00", "2.000"}}});
  BOOST_TEST(story.standing(out) == lines{"1.00,2.000,2.000,2.000"}, per_element());
  story.give({{{"1.0", "2.0"}}});
  BOOST_TEST(story.standing(out) == lines{"1.0,4.000,2.0,2.0"}, per_element());
  story.give({{{"1.0", "2.0"}, -1}});
  BOOST_TEST(story.standing(out) == lines{"1.00,2.000,2.000,2.000"}, per_element());
  story.give({{{"1.0", "2.0"}}, {{"1.00", "2.000"}, -1}});
  BOOST_TEST(story.standing(out) == lines{"1.0,2.0,2.0,2.0"}, per_element());
}

BOOST_AUTO_TEST_CASE(an_overflow_stands_only_as_long_as_its_rows) {
  table_story story{{{"k", column_type::text}, {"x", column_type::real}}, true};
  const stream_id out =
      add_aggregate(story.harness.job(), "a", {story.input, {0}, result_timing::revised, true},
                    {story.call("sum", {1})});
  const stream_id errors{out.stage, error_port};
  story.give({{{"a", "1e308"}}, {{"b", "1"}}});
  BOOST_TEST(story.standing(out).size() == 2U);
  story.give({{{"a", "1e308"}}});
  BOOST_TEST(story.standing(out) == lines{"b,1"}, per_element());
  BOOST_TEST(story.standing(errors) == lines{"value out of range: overflow,sum(x),a"},
             per_element());
  story.give({{{"a", "1e308"}, -2}, {{"a", "2"}}});
  BOOST_TEST(story.standing(out) == (lines{"a,2", "b,1"}), per_element());
  BOOST_TEST(story.standing(errors).empty());
}

BOOST_AUTO_TEST_CASE(an_overflow_in_a_window_is_an_error_row) {
  table_story story{{{"x", column_type::real}}, false};
  const stream_id out = add_window_aggregate(story.harness.job(), "a", {story.input, tumbling(10s)},
                                             {story.call("sum", {0})});
  story.give({{{"1e308"}, 1, 1s}, {{"1e308"}, 1, 2s}, {{"3"}, 1, 11s}});
  story.harness.finish();
  BOOST_TEST(story.standing(out) ==
                 lines{"1970-01-01T00:00:10Z,1970-01-01T00:00:20Z,3 @19.999999999s"},
             per_element());
  BOOST_TEST(story.standing({out.stage, error_port}) ==
                 lines{"value out of range: "
                       "overflow,sum(x),1970-01-01T00:00:00Z,1970-01-01T00:00:10Z @9.999999999s"},
             per_element());
}

BOOST_AUTO_TEST_CASE(a_job_files_formulas_read_undeclared_cells_of_a_changelog) {
  for (const bool retracts : {false, true}) {
    table_story story{{{"k"}, {"x"}, {"at"}}, retracts};
    std::vector<aggregate_call> calls;
    for (const char* each :
         {"count", "count_distinct(x)", "sum(x)", "avg(x)", "min(x)", "max(x)", "max(at)"})
      calls.push_back(aggregate_formula::parse("a", each).bind(story.columns));
    const stream_id out = add_aggregate(story.harness.job(), "a", {story.input, {0}}, calls);
    story.give({{{"007", "9.50", "2024-01-01T12:00:00+05:00"}},
                {{"007", "1e1", "2024-01-01T08:00:00Z"}},
                {{"007", "0.50", ""}}});
    BOOST_TEST(story.standing(out) ==
                   lines{"007,3,3,20,6.66666666666667,0.5,10,2024-01-01T08:00:00Z"},
               per_element());
    if (!retracts) continue;
    story.give({{story.table[1], -1}});
    BOOST_TEST(story.standing(out) == lines{"007,2,2,10,5,0.5,9.5,2024-01-01T12:00:00+05:00"},
               per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_postgres_lacks_is_refused_in_its_words) {
  const table_story story{{{"t", column_type::text}, {"b", column_type::boolean}}, false};
  BOOST_CHECK_EXCEPTION((void)story.call("sum", {0}), error,
                        says("function sum(text) does not exist"));
  BOOST_CHECK_EXCEPTION((void)story.call("max", {1}), error,
                        says("function max(boolean) does not exist"));
  BOOST_CHECK_EXCEPTION((void)story.call("rank", {0}), error,
                        says("function rank(text) does not exist"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
