#include <weir/actors/operators/stateless/calc.hpp>
#include <weir/actors/operators/stateless/unnest.hpp>
#include <weir/tests/support/operator_harness.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
namespace {

struct counted_words {
  using lines = operator_harness::lines;

  void send(const std::string& count, const std::string& words) {
    harness.row(input, std::chrono::seconds{1}, {count, words});
  }

  operator_harness harness;
  stream_id input = harness.input("rows", {"count", "words"});
  expression count = cast_to(column_ref(0, column_type::any), column_type::int4);
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(computing_operators, counted_words)

BOOST_AUTO_TEST_CASE(calc_sends_a_failed_row_to_its_second_output) {
  const stream_id result =
      add_calc(harness.job(), "result", input, {call("<", {count, integer_constant(5)})},
               {call("/", {integer_constant(6, column_type::int4), count})},
               {.name = "result", .columns = {{"share", column_type::int4}}});
  send("2", "kept");
  send("9", "dropped");
  send("0", "failed");
  BOOST_TEST(harness.emitted(result) == lines{"3 @1s"}, boost::test_tools::per_element());
  BOOST_TEST(harness.emitted({result.stage, 1}) ==
                 lines{"division by zero,6 / count::integer,0,failed @1s"},
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(unnest_pads_the_shorter_set_and_keeps_a_row_without_any) {
  const expression space = constant(column_type::text, {cell_kind::text, " "});
  const stream_id result =
      add_unnest(harness.job(), "result", input,
                 {call_set_function("generate_series", {integer_constant(1), count}),
                  call_set_function("string_to_table", {column_ref(1, column_type::any), space})},
                 true, true,
                 {.name = "result", .columns = {{"count"}, {"words"}, {"n"}, {"word"}, {"place"}}});
  send("1", "a b");
  send("x", "c");
  send("0", "");
  BOOST_TEST(harness.emitted(result) == (lines{"0,,,, @1s", "1,a b,,b,2 @1s", "1,a b,1,a,1 @1s"}),
             boost::test_tools::per_element());
  BOOST_TEST(harness.emitted({result.stage, 1}).size() == 1U);
  send("5000", "");
  BOOST_TEST(harness.emitted(result).size() == 5000U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
