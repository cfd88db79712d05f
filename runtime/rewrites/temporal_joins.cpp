// A subquery for the newest row at the outer row's time.
//
//   l join lateral (select from r where r.k = l.k and r.t <= l.t order by r.t desc limit 1)
//     =>  temporal_join(on k, l, r)

#include <weir/runtime/logical/time_formulas.hpp>
#include <weir/runtime/rewrites/subquery.hpp>

namespace weir::logical {
namespace {

/// A subquery's conditions, sorted by what a temporal join does with them.
struct lookup {
  std::vector<expression> filters;
  std::vector<expression> left_key;
  std::vector<expression> right_key;
  std::optional<time_difference> bounds;
};

/// Nothing unless each is on the right rows alone, an equality, or a bound on the column `time`.
std::optional<lookup> lookup_of(const std::vector<expression>& conditions, std::size_t time,
                                const relation& left) {
  lookup found;
  for (const expression& each : conditions) {
    auto sides = equality_in(each);
    if (sides && has_parameters(sides->other)) std::swap(sides->one, sides->other);
    const auto bound = difference_in(over_pair(each, left));
    if (!has_parameters(each)) {
      found.filters.push_back(each);
    } else if (sides && !sides->nulls_match && !reads_columns(sides->one) &&
               !has_parameters(sides->other)) {
      found.left_key.push_back(over_pair(sides->one, left));
      found.right_key.push_back(sides->other);
    } else if (bound && bound->earlier < left.width() && bound->later == left.width() + time &&
               found.bounds.value_or(*bound).earlier == bound->earlier) {
      found.bounds = found.bounds.value_or(*bound);
      found.bounds->narrow_by(*bound);
    } else {
      return std::nullopt;
    }
  }
  return found;
}

bool reads_outer_rows(const relation& query) {
  return any_formula(query, [](const expression& formula) {
    return contains(formula, [](const expression& part) {
      return part.what == expression::form::outer_column && part.depth != own_depth;
    });
  });
}

bool is_change_log(const relation& rows) {
  return rows.as<versions>() != nullptr ||
         (rows.as<calc>() != nullptr && is_change_log(rows.input()));
}

} // namespace

std::optional<relation> as_temporal_join(const relation& left, const relation& subquery,
                                         join_kind how) {
  if (const auto* outer = subquery.as<project>()) {
    const auto newest = has_parameters(subquery.input())
                            ? as_temporal_join(left, subquery.input(), how)
                            : std::nullopt;
    if (!newest) return std::nullopt;
    std::vector<expression> results = columns_of(left);
    for (const expression& each : outer->results) {
      results.push_back(over_pair(each, left));
      if (how == join_kind::left && !each.is_column())
        results.back() = call(
            "case", {column_of(*newest, newest->width() - 1), results.back(), constant(each.type)});
    }
    results.push_back(column_of(*newest, newest->width() - 1));
    return projected(*newest, std::move(results));
  }

  const auto* first = subquery.as<top_n>();
  if (first == nullptr || first->limit != 1U || first->offset > 0 || !first->partition.empty() ||
      first->order.empty() || !first->order[0].descending || first->place_column ||
      first->places != top_n::ranking::row_number)
    return std::nullopt;
  const auto flat = flattened(subquery.input());
  if (!flat || reads_outer_rows(left) || reads_outer_rows(subquery) ||
      std::ranges::any_of(flat->results,
                          [](const expression& each) { return has_parameters(each); }))
    return std::nullopt;
  const std::size_t time = first->order[0].index;
  std::vector<expression> conditions;
  for (const expression& each : flat->conditions) split_conjuncts(each, conditions);
  auto asked = flat->results[time].is_column()
                   ? lookup_of(conditions, flat->results[time].index, left)
                   : std::nullopt;
  if (!asked || !asked->bounds || !asked->bounds->most) return std::nullopt;
  const time_difference& bounds = *asked->bounds;
  const duration most = bounds.most.value();

  if (may_be_null(flat->results[time], flat->rows->nullable))
    asked->filters.push_back(is_not_null(flat->results[time]));
  const relation events = optimize(extended(left, asked->left_key));
  relation table = optimize(projected(
      filtered(flat->rows, asked->filters),
      concatenated(concatenated(flat->results, asked->right_key), {boolean_constant(true)})));
  if (!events->appends() || !table->appends() || !events->times[bounds.earlier] ||
      !table->times[time] || events->nullable[bounds.earlier] || bounds.least > most)
    return std::nullopt;

  // The join takes the last of the rows with one time. That is what a table's versions mean by it;
  // any other ties are broken as everywhere in SQL.
  const key_columns key = column_range(subquery.width(), table.width() - 1);
  const bool has_ties = first->order.size() > 1 || !is_change_log(table);
  table = retimed(table, time);
  if (has_ties)
    table = make(top_n{.partition = concatenated(key, {time}),
                       .order = first->order,
                       .limit = 1,
                       .when = timing::by_instant},
                 {table});

  const temporal_join op{
      .on = {.how = how, .left_key = column_range(left.width(), events.width()), .right_key = key},
      .max_age = bounds.least ? std::optional{most - *bounds.least} : std::nullopt};
  const relation pairs = make(op, {retimed(events, bounds.earlier, most), table});
  return picked(pairs, concatenated(concatenated(column_range(0, left.width()),
                                                 column_range(events.width(),
                                                              events.width() + subquery.width())),
                                    {pairs.width() - 1}));
}

} // namespace weir::logical
