#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace weir::sql {
namespace {

void gather_conjuncts(const term& whole, std::vector<const term*>& parts) {
  if (!whole.is_operation("and")) return parts.push_back(&whole);
  for (const term& each : whole.arguments) gather_conjuncts(each, parts);
}

/// For a comparison, which is null just if an argument is, the one with the opposite result.
std::optional<std::string> opposite_of(const std::string& sign) {
  constexpr std::array signs{"=", "<>", "<", ">=", ">", "<="};
  const auto place = static_cast<std::size_t>(std::ranges::find(signs, sign) - signs.begin());
  if (place == signs.size()) return std::nullopt;
  return signs.at(place ^ 1U);
}

} // namespace

std::size_t binder::reach_of(const std::function<void()>& work) {
  const std::size_t before = std::exchange(reach_, SIZE_MAX);
  work();
  return std::exchange(reach_, std::min(before, reach_));
}

binder::inner_side binder::bind_subquery(const query& written, scope& in) {
  inner_side side;
  side.is_correlated = reach_of([&] {
                         side.rows = result_of(bind_query(written, {&in, in.level + 1}));
                       }) <= in.level;
  return side;
}

logical::relation binder::attach(const relation& left, const inner_side& right, join_kind how,
                                 std::vector<expression> conditions) {
  if (right.is_correlated) {
    return add(logical::dependent_join{how, std::move(conditions)}, {left, right.rows});
  }
  return add(logical::join{.how = how, .conditions = std::move(conditions)}, {left, right.rows});
}

expression binder::mark(scope& in, const inner_side& right, std::vector<expression> conditions) {
  in.rows = attach(in.rows, right, join_kind::mark, std::move(conditions));
  return column_of(in.rows, in.rows.width() - 1);
}

/// Compares `tested` with a row of `right`, which is about to be joined to the scope's rows.
expression binder::match(const term& written, const std::string& sign,
                         const std::vector<expression>& tested, const scope& in,
                         const relation& right) {
  if (right.width() != tested.size()) {
    fail(written.at, right.width() > tested.size() ? "subquery has too many columns"
                                                   : "subquery has too few columns");
  }
  std::vector<expression> theirs = first_columns(right, right.width());
  for (expression& each : theirs) each.index += in.rows.width();
  return source_->blame(written.at, [&] { return compare(sign, tested, theirs); });
}

std::vector<expression> binder::bind_single_row(const term& written, scope& in) {
  inner_side side = bind_subquery(*written.subquery, in);
  const schema columns = side.rows->columns;
  const bool has_one_at_most = std::ranges::any_of(side.rows->keys, &key_columns::empty);
  if (!has_one_at_most) {
    std::vector<aggregate_call> calls;
    calls.reserve(columns.size() + 1);
    calls.push_back({.function = "count", .result = {"count", column_type::integer}});
    for (std::size_t index = 0; index < columns.size(); ++index) {
      calls.push_back({.function = "any_value",
                       .arguments = {index},
                       .result = {columns[index].name, columns[index].type}});
    }
    side.rows = add(logical::aggregate{{}, std::move(calls)}, {side.rows});
  }

  const std::size_t first = in.rows.width();
  in.rows = attach(in.rows, side, join_kind::left);
  std::vector<expression> values;
  values.reserve(columns.size());
  for (std::size_t index = in.rows.width() - columns.size(); index < in.rows.width(); ++index) {
    expression value = column_of(in.rows, index);
    values.push_back(has_one_at_most
                         ? std::move(value)
                         : apply("single_value", {column_of(in.rows, first), std::move(value)}));
  }
  return values;
}

expression binder::bind_array_query(const term& written, scope& in) {
  bound_query bound;
  const bool is_correlated = reach_of([&] {
                               bound = bind_query(*written.subquery, {&in, in.level + 1});
                             }) <= in.level;
  if (bound.width != 1) fail(written.at, "subquery must return only one column");
  const std::array element{bound.rows->columns.front().type};
  const call_signature signature = resolve_aggregate("array_agg", element);

  std::vector<expression> inputs = first_columns(bound.rows, bound.rows.width());
  inputs.front() = convert(inputs.front(), signature.arguments.at(0));
  const aggregate_call gather{.function = "array_agg",
                              .arguments = {0},
                              .order = bound.order,
                              .result = {"array", signature.result}};
  const relation rows =
      add(logical::aggregate{{}, {gather}}, {project(bound.rows, std::move(inputs))});
  in.rows = attach(in.rows, {rows, is_correlated}, join_kind::left);
  return apply("coalesce", {column_of(in.rows, in.rows.width() - 1),
                            constant(column_type::unknown, {cell_kind::text, "{}"})});
}

/// `ANY` is true if some row decides it, else null if some comparison is null, else false. `ALL` is
/// the same with true and false exchanged.
expression binder::bind_quantified(const term& written, scope& in) {
  const bool is_all = written.what == term::kind::all;
  if (!written.subquery) {
    std::vector<expression> both = bind_all(written.arguments, in);
    return quantified(written.text, is_all, std::move(both[0]), std::move(both[1]),
                      catalog_.functions);
  }
  const term& operand = written.arguments.front();
  const std::vector<expression> tested =
      operand.what == term::kind::row ? bind_row(operand, in) : bind_all({&operand, 1}, in);
  const inner_side side = bind_subquery(*written.subquery, in);
  const auto opposite = opposite_of(written.text);

  expression decides = match(written, is_all ? opposite.value_or(written.text) : written.text,
                             tested, in, side.rows);
  if (!decides.type.is(column_type::boolean)) fail(written.at, "this operator must yield boolean");
  if (is_all && !opposite) decides = apply("not", {std::move(decides)});
  const expression decided = mark(in, side, {std::move(decides)});

  std::vector<expression> doubts;
  if (opposite && tested.size() == 1) {
    // Neither of these compares the two sides, so an equality leaves only joins that can hash.
    if (const expression theirs = column_of(side.rows, 0);
        logical::may_be_null(theirs, side.rows->nullable)) {
      const relation nulls = add(logical::filter{{apply("is_null", {theirs})}}, {side.rows});
      doubts.push_back(mark(in, {nulls, side.is_correlated}));
    }
    if (logical::may_be_null(tested.front(), in.rows->nullable)) {
      doubts.push_back(
          apply("and", {apply("is_null", {with_type(copy_of(tested.front()))}), mark(in, side)}));
    }
  } else {
    doubts.push_back(
        mark(in, side, {apply("is_null", {match(written, written.text, tested, in, side.rows)})}));
  }
  if (doubts.empty()) return is_all ? apply("not", {decided}) : decided;
  return apply("case", {decided, boolean_constant(!is_all), joined_by("or", std::move(doubts)),
                        constant(column_type::boolean), boolean_constant(is_all)});
}

void binder::keep_where(const term& condition, scope& in, const std::string& clause) {
  in.clause = clause;
  std::vector<const term*> conjuncts;
  gather_conjuncts(condition, conjuncts);
  const auto rest = std::stable_partition(conjuncts.begin(), conjuncts.end(),
                                          [](const term* each) { return !has_subquery(*each); });

  // Those without a subquery come first, and spare the others some rows.
  std::vector<expression> plain;
  plain.reserve(conjuncts.size());
  for (const term* each : std::span{conjuncts.begin(), rest}) {
    plain.push_back(bind_condition(*each, in, clause));
  }
  if (!plain.empty()) in.rows = add(logical::filter{std::move(plain)}, {in.rows});
  for (const term* each : std::span{rest, conjuncts.end()}) {
    if (keep_by_join(*each, in)) continue;
    expression holds = bind_condition(*each, in, clause);
    in.rows = add(logical::filter{{std::move(holds)}}, {in.rows});
  }
}

/// Where null is as good as false, `EXISTS`, `NOT EXISTS` and `ANY` need no mark.
bool binder::keep_by_join(const term& condition, scope& in) {
  const bool is_negated = condition.is_operation("not");
  const term& test = is_negated ? condition.arguments.front() : condition;
  if (in.find_computed(condition) || in.find_computed(test)) return false;
  if (test.what == term::kind::exists) {
    const inner_side side = bind_subquery(*test.subquery, in);
    in.rows = attach(in.rows, side, is_negated ? join_kind::anti : join_kind::semi);
    return true;
  }
  if (is_negated || test.what != term::kind::any || !test.subquery || !opposite_of(test.text)) {
    return false;
  }
  const term& operand = test.arguments.front();
  const std::vector<expression> tested =
      operand.what == term::kind::row ? bind_row(operand, in) : bind_all({&operand, 1}, in);
  const inner_side side = bind_subquery(*test.subquery, in);
  in.rows = attach(in.rows, side, join_kind::semi, {match(test, test.text, tested, in, side.rows)});
  return true;
}

} // namespace weir::sql
