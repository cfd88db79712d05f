#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace weir::sql {
namespace {

/// The terms that are computed after grouping and `HAVING`.
std::vector<const term*> result_terms(const query& whole, const select_body& select,
                                      const std::vector<target>& targets) {
  std::vector<const term*> terms;
  terms.reserve(targets.size() + whole.order.size() + select.distinct_on.size());
  for (const target& each : targets) terms.push_back(&each.value);
  for (const sort_term& each : whole.order) terms.push_back(&each.value);
  for (const term& each : select.distinct_on) terms.push_back(&each);
  return terms;
}

} // namespace

/// The entry of the select list that `written` names by its number or its label, if any.
std::optional<std::size_t> binder::find_target(const term& written,
                                               const std::vector<target>& targets, scope& in,
                                               const std::string& clause) const {
  if (written.what == term::kind::number || written.what == term::kind::string ||
      written.what == term::kind::null || written.what == term::kind::boolean) {
    std::int32_t number = 0;
    const char* end = written.text.data() + written.text.size();
    const auto parsed = std::from_chars(written.text.data(), end, number);
    if (written.what != term::kind::number || parsed.ec != std::errc{} || parsed.ptr != end) {
      fail(written.at, "non-integer constant in " + clause);
    }
    if (number < 1 || number > std::ssize(targets)) {
      fail(written.at, fmt::format("{} position {} is not in select list", clause, number));
    }
    return number - 1;
  }
  if (written.what != term::kind::column || !written.qualifier.empty()) return std::nullopt;
  // Only here does a column of the input hide a label.
  if (clause == "GROUP BY" && find_among(in.names.columns, written) != nullptr) return std::nullopt;

  const auto are_same = [&](const term& first, const term& second) {
    if (first.what != term::kind::column || second.what != term::kind::column)
      return first == second;
    const found_column one = find_column(first, in);
    const found_column other = find_column(second, in);
    return one.owner == other.owner && one.column->index == other.column->index;
  };
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (!is_called(targets[index].name, written.text)) continue;
    if (!found) {
      found = index;
    } else if (!are_same(targets[found.value()].value, targets[index].value)) {
      fail(written.at, fmt::format("{} \"{}\" is ambiguous", clause, written.text));
    }
  }
  return found;
}

bound_query binder::bind_select(const query& whole, const select_body& select,
                                const surroundings& around) {
  scope source = bind_from(select.from, around);
  if (select.where) keep_where(*select.where, source, "WHERE");
  const std::vector<target> targets = expand_targets(select, source);

  group_needs needs;
  const std::function<void(const term&)> gather = [&](const term& part) {
    if (!calls_aggregate(part)) return for_each_part(part, gather);
    if (owner_of(part, source) == &source && std::ranges::count(needs.aggregates, part) == 0) {
      charge(needs.aggregates.size());
      needs.aggregates.push_back(part);
    }
  };
  for (const term* each : result_terms(whole, select, targets)) gather(*each);
  if (select.having) gather(*select.having);
  for (const window_definition& window : select.windows) {
    for (const term& each : window.partition) gather(each);
    for (const sort_term& each : window.order) gather(each.value);
  }

  for (const std::size_t reach = reach_;; reach_ = reach) {
    try {
      scope input = source;
      if (select.group_by.empty() && !select.having && needs.aggregates.empty()) {
        input.needs = &needs;
        return bind_results(whole, select, targets, input);
      }
      scope grouped = group(select, targets, needs, input);
      if (select.having) keep_where(*select.having, grouped, "HAVING");
      return bind_results(whole, select, targets, grouped);
    } catch (const regroup& restart) {
      if (restart.needs != &needs) throw;
    }
  }
}

bound_query binder::bind_results(const query& whole, const select_body& select,
                                 const std::vector<target>& targets, scope& in) {
  const std::vector<const term*> terms = result_terms(whole, select, targets);
  compute_windows(select, terms, in);
  in.clause = "this place";
  compute_sets(terms, in);

  bound_query bound{.width = targets.size()};
  std::vector<expression> results;
  std::vector<std::string> names;
  for (const target& each : targets) {
    const std::size_t index = results.size();
    const bool is_key = in.groups && in.groups.value().targets.contains(index);
    expression value =
        is_key ? column_of(in.rows, in.groups.value().targets.at(index)) : bind(each.value, in);
    if (value.type.is(column_type::unknown) && !select.distinct) bound.literals[index] = value;
    results.push_back(with_type(std::move(value)));
    // A subquery of a star is called after the column that the star turned out to be.
    const bool is_unnamed = each.name == "?column?" && each.value.what == term::kind::scalar_query;
    names.push_back(is_unnamed ? in.rows->columns.back().name : each.name);
  }

  const auto place_of = [&](const term& written, const std::string& clause) {
    if (const auto place = find_target(written, targets, in, clause)) return place.value();
    const auto same = std::ranges::find(targets, written, &target::value);
    if (same != targets.end()) return static_cast<std::size_t>(same - targets.begin());
    return place_in(results, with_type(bind(written, in)));
  };
  for (const sort_term& each : whole.order) {
    const std::size_t place = place_of(each.value, "ORDER BY");
    if (select.distinct && place >= bound.width) {
      fail(each.value.at, "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    }
    if (std::ranges::count(bound.order, place, &sort_column::index) == 0) {
      bound.order.push_back({place, each.descending, each.nulls_first});
    }
  }
  if (whole.order.empty() && in.is_ordered && !select.distinct) {
    for (sort_column by : in.order) {
      by.index = place_in(results, column_of(in.rows, by.index));
      bound.order.push_back(by);
    }
  }
  logical::top_n first_of_each{.limit = 1};
  key_columns& partition = first_of_each.partition;
  for (const term& each : select.distinct_on) {
    const std::size_t place = place_of(each, "DISTINCT ON");
    if (std::ranges::count(partition, place) == 0) partition.push_back(place);
  }

  bound.rows = project(in.rows, std::move(results), std::move(names));
  if (select.distinct) {
    bound.rows = add(logical::aggregate{logical::column_range(0, bound.width)}, {bound.rows});
  } else if (!partition.empty()) {
    for (std::size_t index = 0; index < bound.order.size(); ++index) {
      if (index >= partition.size() || whole.order.empty()) {
        first_of_each.order.push_back(bound.order[index]);
      } else if (std::ranges::count(partition, bound.order[index].index) == 0) {
        fail(select.distinct_on.front().at,
             "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
      }
    }
    bound.rows = add(std::move(first_of_each), {bound.rows});
  }
  return bound;
}

} // namespace weir::sql
