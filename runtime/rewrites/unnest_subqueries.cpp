// Removes dependent joins, innermost first. The rule of decorrelate.cpp can remove any. Where the
// subquery only filters, projects and joins, its conditions simply become the join's:
//
//   dependent semi join(l, filter(r.k = l.k, r))  =>  semi join(l.k = r.k, l, r)

#include <weir/runtime/rewrites/subquery.hpp>

namespace weir::logical {
namespace {

/// Takes a subquery out of its join: its parameters get `own_depth`, and other outer columns come
/// one nearer.
relation opened(const relation& subquery) {
  return bottom_up(subquery, [](const relation& rows) {
    operation op = rows.from->op;
    bool changed = false;
    for (expression* each : formulas_of(op)) {
      changed = changed || is_correlated(*each);
      *each = replace_columns(*each, [](const expression& leaf) {
        return leaf.is_column()
                   ? leaf
                   : outer_ref(leaf.depth == 0 ? own_depth : leaf.depth - 1, leaf.index, leaf.type);
      });
    }
    return changed ? make(std::move(op), rows.from->inputs) : rows;
  });
}

key_columns parameters_of(const relation& subquery) {
  std::set<std::size_t> found;
  any_formula(subquery, [&](const expression& formula) {
    bind_parameters(formula, [&](const expression& parameter) {
      found.insert(parameter.index);
      return parameter;
    });
    return false;
  });
  return {found.begin(), found.end()};
}

bool has_one_row(const relation& rows) {
  if (rewritable_as<project>(rows) != nullptr) return has_one_row(rows.input());
  if (const auto* op = rewritable_as<values>(rows)) return op->rows.size() == 1;
  const auto* op = rewritable_as<aggregate>(rows);
  return op != nullptr && op->key.empty();
}

/// Whether each left row can go through the subquery by itself, duplicates and all.
bool is_row_by_row(const relation& rows) {
  if (!has_parameters(rows)) return true;
  if (const auto* op = rows.as<join>()) {
    if (pads_left(op->how) || has_parameters(rows.input(1)))
      return op->how == join_kind::inner && !has_parameters(rows.input(0)) &&
             is_row_by_row(rows.input(1));
    return is_row_by_row(rows.input(0));
  }
  const bool maps = rows.as<filter>() != nullptr || rows.as<project>() != nullptr ||
                    rows.as<unnest>() != nullptr || rows.as<union_all>() != nullptr;
  return maps && std::ranges::all_of(rows.from->inputs, is_row_by_row);
}

/// A set function that gives a row of nulls for an empty set, if the subquery is no more than that.
std::optional<relation> padded_set(const relation& rows) {
  if (const auto* op = rewritable_as<project>(rows);
      op != nullptr && std::ranges::all_of(op->results, &expression::is_column)) {
    const auto inner = padded_set(rows.input());
    return inner ? std::optional{with_inputs(rows, {*inner})} : std::nullopt;
  }
  const auto* op = rewritable_as<unnest>(rows);
  if (op == nullptr || rows.input().width() > 0 || !has_one_row(rows.input())) return std::nullopt;
  return make(unnest{op->sets, op->ordinality, true}, {rows.input()});
}

/// Joins `left` with the rows of a flat subquery, and computes its results after that.
relation join_flat(const relation& left, const flat_subquery& right, const dependent_join& op) {
  std::vector<expression> results = columns_of(left);
  for (const expression& each : right.results) results.push_back(over_pair(each, left));
  join plain{.how = op.how};
  for (const expression& each : right.conditions) plain.conditions.push_back(over_pair(each, left));
  for (const expression& each : op.conditions)
    plain.conditions.push_back(substitute(each, results));
  if (!yields_right(op.how)) return make(std::move(plain), {left, right.rows});
  if (op.how == join_kind::inner)
    return projected(make(std::move(plain), {left, right.rows}), std::move(results));

  const relation pairs =
      make(std::move(plain), {left, extended(right.rows, {boolean_constant(true)})});
  for (std::size_t index = 0; index < right.results.size(); ++index) {
    expression& result = results[left.width() + index];
    if (!right.results[index].is_column())
      result = call("case", {column_of(pairs, pairs.width() - 1), result, constant(result.type)});
  }
  return projected(pairs, std::move(results));
}

relation join_by_domain(const relation& left, const relation& right, const dependent_join& op) {
  const key_columns parameters = parameters_of(right);
  const relation domain = make(aggregate{parameters}, {left});
  const bool is_plain = op.how == join_kind::inner && op.conditions.empty();
  if (const auto* all = right.as<aggregate>(); is_plain && all != nullptr && all->key.empty()) {
    return aggregated_for(left, parameters, decorrelated(right.input(), domain, parameters, false),
                          all->calls);
  }
  const relation answers = decorrelated(right, domain, parameters, false);
  const auto same =
      matching(left, parameters, answers, column_range(right.width(), answers.width()));
  const relation pairs =
      make(join{.how = op.how, .conditions = concatenated(same, op.conditions)}, {left, answers});
  return yields_right(op.how) ? picked(pairs, column_range(0, left.width() + right.width()))
                              : pairs;
}

relation unnested(const relation& left, relation right, dependent_join op) {
  if (!has_parameters(right))
    return make(join{.how = op.how, .conditions = op.conditions}, {left, right});
  if (op.how == join_kind::left && op.conditions.empty()) {
    const auto padded = padded_set(right);
    if (padded || has_one_row(right)) op.how = join_kind::inner;
    if (padded) right = *padded;
  }
  if (op.how == join_kind::inner && !op.conditions.empty())
    return filtered(unnested(left, right, {}), op.conditions);

  if (const auto newest =
          yields_right(op.how) ? as_temporal_join(left, right, op.how) : std::nullopt) {
    std::vector<expression> results = columns_of(*newest);
    results.pop_back();
    for (std::size_t index = left.width(); index < results.size() && !op.conditions.empty();
         ++index) {
      results[index] =
          call("case", {conjunction(op.conditions), results[index], constant(results[index].type)});
    }
    return projected(*newest, std::move(results));
  }

  const auto flat = flattened(right);
  if (flat && (op.how != join_kind::inner || !has_one_row(flat->rows)))
    return join_flat(left, *flat, op);
  if (op.how == join_kind::inner && is_row_by_row(right)) {
    const relation rows = decorrelated(right, left, column_range(0, left.width()), true);
    return picked(rows, concatenated(column_range(right.width(), rows.width()),
                                     column_range(0, right.width())));
  }
  if (const auto* outer = right.as<project>(); outer != nullptr && op.how == join_kind::inner) {
    std::vector<expression> results = columns_of(left);
    for (const expression& each : outer->results) results.push_back(over_pair(each, left));
    return projected(unnested(left, right.input(), op), std::move(results));
  }
  return join_by_domain(left, right, op);
}

bool inline_all(const std::vector<expression>& formulas, const std::vector<expression>& results,
                std::vector<expression>& into) {
  for (const expression& each : formulas) {
    auto moved = inlined(each, results);
    if (!moved) return false;
    into.push_back(std::move(*moved));
  }
  return true;
}

} // namespace

bool has_parameters(const expression& formula) {
  return contains(formula, [](const expression& part) {
    return part.what == expression::form::outer_column && part.depth == own_depth;
  });
}

bool has_parameters(const relation& query) {
  return any_formula(query, [](const expression& formula) { return has_parameters(formula); });
}

expression bind_parameters(const expression& formula,
                           const std::function<expression(const expression&)>& replacement) {
  return replace_columns(formula, [&](const expression& leaf) {
    return has_parameters(leaf) ? replacement(leaf) : leaf;
  });
}

expression over_pair(const expression& formula, const relation& left) {
  return bind_parameters(
      renumber(formula, [&](std::size_t index) { return left.width() + index; }),
      [](const expression& parameter) { return column_ref(parameter.index, parameter.type); });
}

std::optional<flat_subquery> flattened(const relation& subquery) {
  if (!has_parameters(subquery)) return flat_subquery{subquery, {}, columns_of(subquery)};
  const auto* projecting = subquery.as<project>();
  const auto* filtering = subquery.as<filter>();
  const auto* joining = subquery.as<join>();
  if (projecting == nullptr && filtering == nullptr &&
      (joining == nullptr || joining->how != join_kind::inner))
    return std::nullopt;
  auto flat = flattened(subquery.input(0));
  if (!flat) return std::nullopt;
  if (projecting != nullptr)
    return inline_all(projecting->results, std::exchange(flat->results, {}), flat->results)
               ? flat
               : std::nullopt;
  if (filtering != nullptr)
    return inline_all(filtering->conditions, flat->results, flat->conditions) ? flat : std::nullopt;

  const auto right = flattened(subquery.input(1));
  if (!right) return std::nullopt;
  const auto moved = [width = flat->rows.width()](std::size_t index) { return width + index; };
  for (const expression& each : right->conditions)
    flat->conditions.push_back(renumber(each, moved));
  for (const expression& each : right->results) flat->results.push_back(renumber(each, moved));
  flat->rows = make(join{}, {flat->rows, right->rows});
  return inline_all(joining->conditions, flat->results, flat->conditions) ? flat : std::nullopt;
}

relation unnest_subqueries(const relation& query) {
  return bottom_up(query, [](const relation& rows) {
    const auto* op = rows.as<dependent_join>();
    return op == nullptr ? rows : unnested(rows.input(0), opened(rows.input(1)), *op);
  });
}

} // namespace weir::logical
