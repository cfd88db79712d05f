// Neumann and Kemper, Unnesting Arbitrary Queries (2015). A subquery is computed once for the whole
// *domain* of its parameters: the join with the domain moves down through each operator until no
// parameter is left below it, and the parameters become columns that every operator above groups
// and joins by.
//
//   domain x aggregate(calls, t)  =>  aggregate(calls by parameters, domain x t)
//   domain x filter(t.k = p, t)   =>  project(t, t.k as p, t)       if a superset will do

#include <weir/runtime/rewrites/subquery.hpp>
#include <weir/serialization/rows/order.hpp>

#include <map>

namespace weir::logical {
namespace {

/// Moves the `count` columns from `begin` on to the end.
relation moved_to_end(const relation& rows, std::size_t begin, std::size_t count) {
  return picked(rows, concatenated(concatenated(column_range(0, begin),
                                                column_range(begin + count, rows.width())),
                                   column_range(begin, begin + count)));
}

/// Ties each condition that can fail to the correlated ones before it. It would otherwise move
/// below the join with the domain, and meet rows that no outer row asks for.
void guard_failures(std::vector<expression>& conditions) {
  std::vector<expression> guards;
  for (expression& each : conditions) {
    if (has_parameters(each)) {
      guards.push_back(each);
    } else if (!guards.empty() && can_fail(each)) {
      each = call("case", {conjunction(guards), each, boolean_constant(false)});
    }
  }
}

class decorrelator {
public:
  decorrelator(relation domain, key_columns parameters, bool may_drop_domain)
      : domain_{std::move(domain)}, parameters_{std::move(parameters)}, may_drop_domain_{
                                                                            may_drop_domain} {}

  /// The columns of `rows`, and then the parameters.
  relation push(const relation& rows) {
    if (!done_.contains(rows))
      done_.emplace(rows, has_parameters(rows) ? enter(rows) : with_domain(rows));
    return done_.at(rows);
  }

private:
  [[nodiscard]] key_columns parameters_at(std::size_t begin) const {
    return column_range(begin, begin + parameters_.size());
  }

  [[nodiscard]] std::size_t place_of(const expression& parameter) const {
    return static_cast<std::size_t>(std::ranges::find(parameters_, parameter.index) -
                                    parameters_.begin());
  }

  [[nodiscard]] expression bound(const expression& formula, std::size_t begin) const {
    return bind_parameters(formula, [&](const expression& parameter) {
      return column_ref(begin + place_of(parameter), parameter.type);
    });
  }

  [[nodiscard]] relation with_domain(const relation& rows) const {
    const auto* constants = rewritable_as<values>(rows);
    if (constants == nullptr || constants->rows.size() != 1) return make(join{}, {rows, domain_});
    std::vector<expression> row;
    for (std::size_t index = 0; index < rows.width(); ++index)
      row.push_back(constant(rows->columns[index].type, row_view{constants->rows[0]}[index]));
    return projected(domain_, concatenated(row, columns_of(domain_)));
  }

  /// The input of a filter that equates every parameter with a value of the row, followed by those.
  [[nodiscard]] std::optional<relation> without_domain(const filter& op,
                                                       const relation& input) const {
    if (!may_drop_domain_ || has_parameters(input)) return std::nullopt;
    std::vector<std::optional<expression>> found(parameters_.size());
    for (const expression& condition : op.conditions) {
      const auto sides = equality_in(condition);
      if (!sides) continue;
      for (const auto& [parameter, value] :
           {std::pair{sides->one, sides->other}, std::pair{sides->other, sides->one}}) {
        const bool is_parameter =
            parameter.what == expression::form::outer_column && parameter.depth == own_depth;
        if (is_parameter && !has_parameters(value) && !has_equal_variants(value.type))
          found[place_of(parameter)] = value;
      }
    }
    std::vector<expression> all;
    for (const auto& each : found) {
      if (!each) return std::nullopt;
      all.push_back(*each);
    }
    return extended(input, all);
  }

  relation enter(const relation& rows) {
    if (const auto* op = rows.as<join>()) return enter_join(*op, rows.input(0), rows.input(1));
    if (rows.as<union_all>() != nullptr) {
      std::vector<relation> inputs = rows.from->inputs;
      for (relation& each : inputs) each = push(each);
      return with_inputs(rows, std::move(inputs));
    }

    const auto* filtering = rows.as<filter>();
    const auto equated =
        filtering != nullptr ? without_domain(*filtering, rows.input()) : std::nullopt;
    const relation input = equated ? *equated : push(rows.input());
    std::size_t begin = rows.input().width();
    const key_columns parameters = parameters_at(begin);
    operation op = rows.from->op;
    if (auto* own = std::get_if<filter>(&op)) guard_failures(own->conditions);
    for (expression* each : formulas_of(op)) *each = bound(*each, begin);

    if (auto* own = std::get_if<project>(&op)) {
      for (const std::size_t place : parameters) own->results.push_back(column_of(input, place));
      return projected(input, own->results, own->names);
    }
    if (auto* own = std::get_if<aggregate>(&op)) {
      if (own->key.empty())
        return moved_to_end(aggregated_for(domain_, parameters_at(0), input, own->calls), 0,
                            parameters.size());
      begin = own->key.size();
      own->key = concatenated(own->key, parameters);
    }
    if (auto* own = std::get_if<top_n>(&op))
      own->partition = concatenated(own->partition, parameters);
    if (auto* own = std::get_if<over>(&op))
      own->partition = concatenated(own->partition, parameters);
    if (auto* own = std::get_if<assign_windows>(&op);
        own != nullptr && std::holds_alternative<session_windows>(own->windows))
      own->key = concatenated(own->key, parameters);
    return moved_to_end(make(std::move(op), {input}), begin, parameters.size());
  }

  relation enter_join(const join& op, const relation& left, const relation& right) {
    // A side that has no parameters, and whose unmatched rows are not wanted, needs no domain.
    const bool into_right = has_parameters(right) || pads_left(op.how);
    const bool into_left = has_parameters(left) || !into_right ||
                           (op.how != join_kind::inner && op.how != join_kind::right);
    const relation new_left = into_left ? push(left) : left;
    const relation new_right = into_right ? push(right) : right;
    const std::size_t on_left = left.width();
    const std::size_t on_right = new_left.width() + right.width();
    const auto moved = [&](std::size_t index) {
      return index < left.width() ? index : index - left.width() + new_left.width();
    };

    join result{.how = op.how};
    if (into_left && into_right)
      result.conditions =
          matching(new_left, parameters_at(on_left), new_right, parameters_at(right.width()));
    for (const expression& each : op.conditions)
      result.conditions.push_back(bound(renumber(each, moved), into_left ? on_left : on_right));
    const relation pairs = make(std::move(result), {new_left, new_right});
    if (!yields_right(op.how)) return moved_to_end(pairs, on_left, parameters_.size());

    std::vector<expression> results;
    for (std::size_t index = 0; index < left.width() + right.width(); ++index)
      results.push_back(column_of(pairs, moved(index)));
    for (std::size_t part = 0; part < parameters_.size(); ++part) {
      const expression first =
          column_of(pairs, (into_left && op.how != join_kind::right ? on_left : on_right) + part);
      results.push_back(op.how == join_kind::full
                            ? call("coalesce", {first, column_of(pairs, on_right + part)})
                            : first);
    }
    return projected(pairs, std::move(results));
  }

  relation domain_;
  key_columns parameters_;
  bool may_drop_domain_;
  std::map<relation, relation> done_;
};

} // namespace

relation decorrelated(const relation& subquery, const relation& domain,
                      const key_columns& parameters, bool is_exact) {
  // A value outside the domain must not raise an error that nobody asked for.
  return decorrelator{
      domain, parameters,
      !is_exact && !any_formula(subquery, [](const expression& each) { return can_fail(each); })}
      .push(subquery);
}

relation aggregated_for(const relation& base, const key_columns& base_key, const relation& rows,
                        const std::vector<aggregate_call>& calls) {
  const std::size_t parts = base_key.size();
  const relation groups =
      make(aggregate{column_range(rows.width() - parts, rows.width()), calls}, {rows});
  const relation pairs =
      make(join{.how = join_kind::left,
                .conditions = matching(base, base_key, groups, column_range(0, parts))},
           {base, groups});
  std::vector<expression> results = columns_of(base);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const expression found = column_of(pairs, base.width() + parts + index);
    const expression otherwise = empty_result(calls[index]);
    results.push_back(otherwise.value().is_null() ? found : call("coalesce", {found, otherwise}));
  }
  return projected(pairs, std::move(results));
}

std::vector<expression> matching(const relation& left, const key_columns& left_key,
                                 const relation& right, const key_columns& right_key) {
  std::vector<expression> conditions;
  for (std::size_t part = 0; part < left_key.size(); ++part) {
    const expression other =
        column_ref(left.width() + right_key[part], right->columns[right_key[part]].type);
    conditions.push_back(
        call("not", {call("is_distinct", {column_of(left, left_key[part]), other})}));
  }
  return conditions;
}

} // namespace weir::logical
