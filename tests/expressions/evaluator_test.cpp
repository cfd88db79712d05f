#include <weir/actors/expressions/evaluator.hpp>
#include <weir/actors/expressions/functions.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/tests/expressions/samples.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>

namespace weir::test {
namespace {

const schema three_numbers{
    {"a", column_type::integer}, {"b", column_type::integer}, {"c", column_type::integer}};

expression number_column(std::size_t index) { return column_ref(index, column_type::integer); }
expression literal(std::string_view text) {
  return constant(column_type::unknown, {cell_kind::text, text});
}

/// Few shapes, so that subexpressions repeat in and out of branches.
expression random_formula(sampler& random, int depth, bool is_condition) {
  const auto number = [&] { return random_formula(random, depth - 1, false); };
  const auto condition = [&] { return random_formula(random, depth - 1, true); };
  if (is_condition) {
    if (depth <= 0 || random.below(3) == 0) return call(random.pick("<¦="), {number(), number()});
    return call(random.pick("and¦or"), {condition(), condition(), condition()});
  }
  switch (depth <= 0 ? 0 : random.below(5)) {
  case 0: return number_column(random.below(3));
  case 1: return call("case", {condition(), number(), condition(), number(), number()});
  case 2: return call("coalesce", {number(), number()});
  default: return call(random.pick("/¦+"), {number(), number()});
  }
}

/// One row at a time, sharing nothing. Throws on a division by zero.
std::optional<std::int64_t> naive_value(const expression& formula, row_view row) {
  if (formula.is_column())
    return row[formula.index].is_null() ? std::nullopt
                                        : std::optional{row[formula.index].integer()};
  const auto at = [&](std::size_t index) { return naive_value(formula.arguments[index], row); };
  if (formula.calls("case")) return at(0) == 1 ? at(1) : at(2) == 1 ? at(3) : at(4);
  if (formula.calls("coalesce")) return at(0) ? at(0) : at(1);
  if (formula.calls("and") || formula.calls("or")) {
    const std::int64_t decisive = formula.calls("or") ? 1 : 0;
    std::optional<std::int64_t> result = 1 - decisive;
    for (std::size_t index = 0; index < 3 && result != decisive; ++index) {
      if (const auto next = at(index); next != 1 - decisive) result = next;
    }
    return result;
  }
  const auto left = at(0);
  const auto right = at(1);
  if (!left || !right) return std::nullopt;
  if (formula.calls("/")) return *right == 0 ? throw std::domain_error{"zero"} : *left / *right;
  if (formula.calls("+")) return *left + *right;
  return (formula.calls("<") ? *left < *right : *left == *right) ? 1 : 0;
}

std::string refusal_of(std::string_view name, std::vector<expression> arguments) {
  try {
    call(name, std::move(arguments));
  } catch (const error& refusal) {
    if (refusal.code() == errc::invalid_job) return refusal.what();
  }
  return "accepted";
}

} // namespace

BOOST_AUTO_TEST_SUITE(evaluating)

BOOST_AUTO_TEST_CASE(batches_give_what_single_rows_give) {
  sampler random{1};
  batch_builder made;
  for (std::int64_t index = 0; index < 600; ++index) {
    for (int column = 0; column < 3; ++column) {
      const auto value = static_cast<std::int64_t>(random.below(6));
      value == 5 ? made.row().null() : made.row().integer(value - 1);
    }
    made.finish_row(from_nanos(index), static_cast<row_rank>(index), index % 2 == 0 ? 2 : -1);
  }
  const batch rows = made.take();
  for (int round = 0; round < 40; ++round) {
    const expression condition =
        call("or", {random_formula(random, 1, true), random_formula(random, 2, true),
                    random_formula(random, 0, true)});
    const std::vector results{random_formula(random, 3, false), number_column(1), number_column(2),
                              random_formula(random, 2, false)};
    batch_builder expected;
    std::vector<std::size_t> failing;
    for (std::size_t index = 0; index < rows.records.size(); ++index) {
      const record& each = rows.records[index];
      try {
        if (naive_value(condition, each.row()) != 1) continue;
        for (const expression& result : results) {
          const auto value = naive_value(result, each.row());
          value ? expected.row().integer(*value) : expected.row().null();
        }
        expected.finish_row(each.time, each.rank, each.count);
      } catch (const std::domain_error&) {
        expected.discard_row();
        failing.push_back(index);
      }
    }
    evaluator formulas{three_numbers, {condition}, results};
    batch_builder out;
    formulas.project(rows.records, out);
    BOOST_TEST_INFO_SCOPE("round " << round);
    BOOST_TEST(std::ranges::equal(out.take().records, expected.take().records,
                                  [](const record& one, const record& other) {
                                    return one.row() == other.row() && one.time == other.time &&
                                           one.rank == other.rank && one.count == other.count;
                                  }));
    BOOST_TEST(std::ranges::equal(formulas.errors(), failing, {}, &row_error::row));
  }
}

BOOST_AUTO_TEST_CASE(a_users_function_runs_once_a_row_and_can_fail_one) {
  int calls = 0;
  const auto halve = [&calls](std::span<const cell> arguments, row_writer result) {
    ++calls;
    if (arguments[0].integer() % 2 != 0) throw error{errc::bad_input, "it is odd"};
    result.integer(arguments[0].integer() / 2);
  };
  const function_scope scope{
      .own = {make_function("halve", {column_type::integer}, column_type::integer, halve)}};
  const expression half = call("halve", {number_column(0)}, scope);
  evaluator formulas{
      three_numbers, {call("in", {half, integer_constant(1), integer_constant(4)})}, {half}};
  batch_builder rows;
  for (const std::int64_t value : {8, 3, 6}) {
    rows.row().integer(value).null().null();
    rows.finish_row({});
  }
  batch_builder out;
  formulas.project(rows.take().records, out);
  BOOST_TEST_REQUIRE(out.rows() == 1U);
  BOOST_TEST(to_string(out.take().records[0].row()) == "4");
  BOOST_TEST(calls == 3);
  BOOST_TEST_REQUIRE(formulas.errors().size() == 1U);
  BOOST_TEST(formulas.errors()[0].reason == "it is odd");
  BOOST_TEST(formulas.errors()[0].formula == "halve(a)");
}

BOOST_AUTO_TEST_CASE(undeclared_cells_pass_as_they_are_and_compute_by_their_text) {
  const expression price = column_ref(0, column_type::any);
  evaluator formulas{{{"price"}},
                     {call(">", {price, integer_constant(2)})},
                     {price, call("*", {price, integer_constant(2)})}};
  batch_builder rows;
  for (const cell value :
       {cell{cell_kind::json, "2.50"}, cell{cell_kind::text, "1"}, cell{cell_kind::text, "x"}}) {
    rows.row().add(value);
    rows.finish_row({});
  }
  batch_builder out;
  formulas.project(rows.take().records, out);
  const batch results = out.take();
  BOOST_TEST_REQUIRE(results.records.size() == 1U);
  BOOST_TEST((results.records[0].row()[0].kind == cell_kind::json));
  BOOST_TEST(to_string(results.records[0].row()) == "2.50,5.00");
  BOOST_TEST_REQUIRE(formulas.errors().size() == 1U);
  BOOST_TEST(formulas.errors()[0].reason == "invalid input syntax for type numeric: \"x\"");
}

BOOST_AUTO_TEST_CASE(any_and_all_have_three_values) {
  const auto answer = [](std::string_view sign, bool all, std::string_view value,
                         std::string_view items) {
    return to_string(quantified(sign, all, literal(value), literal(items)));
  };
  BOOST_TEST(answer("=", false, "b", "{a,NULL,b}") == "true");
  BOOST_TEST(answer("=", false, "c", "{a,NULL,b}") == "NULL::boolean");
  BOOST_TEST(answer("<", true, "c", "{}") == "true");
  BOOST_TEST(answer("<", true, "c", "{d,NULL,a}") == "false");
  BOOST_TEST(answer("~~*", false, "Abc", "{x%,a%}") == "true");
  BOOST_TEST(answer("!~", true, "abc", "{^b,c$}") == "false");
}

BOOST_AUTO_TEST_CASE(what_cannot_work_is_refused_before_any_row) {
  const expression note = column_ref(0, column_type::text);
  BOOST_TEST(refusal_of(">", {note, number_column(1)})
                 .starts_with("operator does not exist: text > bigint"));
  BOOST_TEST(refusal_of("random", {}).starts_with("random() is not supported"));
  BOOST_TEST(refusal_of("+", {number_column(0), literal("x")}) ==
             "invalid input syntax for type bigint: \"x\"");
  for (const std::string_view pattern : {"(a)\\1", "a(?=b)", "\\ya", "(", "a.*?b+"})
    BOOST_TEST(refusal_of("substring", {note, literal(pattern)})
                   .starts_with("invalid regular expression"));
  BOOST_TEST(refusal_of("timezone",
                        {literal("../../etc/localtime"), column_ref(0, column_type::timestamp)})
                 .ends_with("not recognized"));
  BOOST_TEST(call("/", {integer_constant(1), integer_constant(0)}).calls("/"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
