#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

/// Binding it adds nothing to the plan.
bool is_plain(const term& whole) {
  return !any_part(whole, [](const term& part) {
    return part.subquery || part.what == term::kind::grouping || calls_aggregate(part) ||
           calls_window_function(part) || calls_set_function(part);
  });
}

void check_set_count(std::size_t count) {
  if (count <= most_grouping_sets) return;
  throw error{errc::invalid_job,
              fmt::format("too many grouping sets present (maximum {})", most_grouping_sets)};
}

/// Each of `left` united with each of `right`.
std::vector<key_columns> product_of(const std::vector<key_columns>& left,
                                    const std::vector<key_columns>& right) {
  check_set_count(left.size() * right.size());
  std::vector<key_columns> sets;
  for (const key_columns& first : left) {
    for (const key_columns& second : right) {
      std::ranges::set_union(first, second, std::back_inserter(sets.emplace_back()));
    }
  }
  return sets;
}

void gather_group_terms(const group_item& item, std::vector<const term*>& terms) {
  for (const term& each : item.terms) terms.push_back(&each);
  for (const group_item& part : item.parts) gather_group_terms(part, terms);
}

} // namespace

/// An aggregate belongs to the innermost query whose columns it names.
scope* binder::owner_of(const term& aggregate, scope& in) const {
  std::set<const scope*> named;
  any_part(aggregate, [&](const term& part) {
    if (part.what == term::kind::column) named.insert(find_column(part, in).owner);
    return false;
  });
  for (scope* owner = &in; owner != nullptr; owner = owner->parent) {
    if (!named.contains(owner)) continue;
    if (owner != &in && has_subquery(aggregate)) {
      fail(aggregate.at, "a subquery in an aggregate of an outer query is not supported");
    }
    return owner;
  }
  return &in;
}

expression binder::bind_aggregate(const term& written, scope& in) {
  scope& owner = *owner_of(written, in);
  if (owner.needs == nullptr) {
    fail(written.at, "aggregate functions are not allowed in " + owner.clause);
  }
  if (const auto index = owner.find_computed(written)) {
    return reference(index.value(), owner.rows->columns[index.value()].type, owner.level, in);
  }
  owner.needs->aggregates.push_back(written);
  throw regroup{owner.needs};
}

std::optional<std::size_t> binder::key_for(const term& written, scope& in) {
  const grouping& groups = in.groups.value();
  if (std::ranges::all_of(groups.keys, &expression::is_column) || !is_plain(written)) {
    return std::nullopt;
  }
  const expression value = bind(written, *groups.input);
  const auto found = std::ranges::find(groups.keys, value);
  if (found == groups.keys.end() || value.is_constant()) return std::nullopt;
  return found - groups.keys.begin();
}

expression binder::bind_grouping(const term& written, scope& in) {
  const std::string misuse =
      "arguments to GROUPING must be grouping expressions of their own query";
  if (!in.groups) fail(written.at, misuse);
  if (written.arguments.size() > 31) fail(written.at, "GROUPING must have fewer than 32 arguments");
  const grouping& groups = in.groups.value();
  std::vector<std::int64_t> masks(groups.sets.size());
  for (const term& each : written.arguments) {
    const expression key = bind(each, in);
    if (!key.is_column() || key.index >= groups.keys.size()) fail(each.at, misuse);
    for (std::size_t set = 0; set < masks.size(); ++set) {
      masks[set] = 2 * masks[set] + (std::ranges::count(groups.sets[set], key.index) == 0 ? 1 : 0);
    }
  }
  std::vector<expression> branches;
  for (std::size_t set = 0; set < masks.size(); ++set) {
    if (set + 1 < masks.size()) {
      branches.push_back(apply("=", {column_of(in.rows, groups.set_column),
                                     integer_constant(static_cast<std::int64_t>(set))}));
    }
    branches.push_back(integer_constant(masks[set], column_type::int4));
  }
  return joined_by("case", std::move(branches));
}

std::size_t binder::bind_group_key(const term& written, const std::vector<target>& targets,
                                   grouping& groups) {
  const auto place = find_target(written, targets, *groups.input, "GROUP BY");
  const term& meant = place ? targets[place.value()].value : written;
  const auto known =
      std::ranges::find(groups.key_terms, meant, &std::pair<term, std::size_t>::first);
  const std::size_t key = known != groups.key_terms.end()
                              ? known->second
                              : place_in(groups.keys, with_type(bind(meant, *groups.input)));
  if (place) groups.targets[place.value()] = key;
  if (!is_plain(meant)) groups.key_terms.emplace_back(meant, key);
  return key;
}

std::vector<key_columns> binder::bind_group_item(const group_item& item,
                                                 const std::vector<target>& targets,
                                                 grouping& groups) {
  std::vector<key_columns> sets(item.what == group_item::kind::sets ? 0 : 1);
  for (const term& each : item.terms) {
    sets = product_of(sets, {key_columns{bind_group_key(each, targets, groups)}});
  }
  for (const group_item& part : item.parts) {
    const std::vector<key_columns> own = bind_group_item(part, targets, groups);
    const std::vector<key_columns> more = item.what == group_item::kind::sets ? own
                                          : item.what == group_item::kind::cube
                                              ? product_of(sets, own)
                                              : product_of({sets.back()}, own);
    sets.insert(sets.end(), more.begin(), more.end());
    check_set_count(sets.size());
  }
  return sets;
}

scope binder::group(const select_body& select, const std::vector<target>& targets,
                    group_needs& needs, scope& input) {
  input.clause = "GROUP BY";
  std::vector<const term*> terms;
  for (const group_item& item : select.group_by) gather_group_terms(item, terms);
  for (const term*& each : terms) {
    if (const auto place = find_target(*each, targets, input, "GROUP BY")) {
      each = &targets[place.value()].value;
    }
  }
  compute_sets(terms, input);

  grouping groups{.input = &input, .sets = std::vector<key_columns>(1)};
  for (const group_item& item : select.group_by) {
    groups.sets = source_->blame(
        item.at, [&] { return product_of(groups.sets, bind_group_item(item, targets, groups)); });
  }
  if (select.distinct_groups) {
    std::ranges::sort(groups.sets);
    groups.sets.erase(std::unique(groups.sets.begin(), groups.sets.end()), groups.sets.end());
  }
  for (std::size_t key = 0; key < groups.keys.size(); ++key) {
    if (groups.keys[key].is_column()) groups.columns[groups.keys[key].index] = key;
  }

  scope grouped{.parent = input.parent,
                .level = input.level,
                .names = input.names,
                .needs = &needs,
                .computed = groups.key_terms};
  input.clause = "the arguments of an aggregate";
  input.computed.clear();
  std::vector<expression> inputs = groups.keys;
  std::vector<aggregate_call> calls;
  for (const term& each : needs.aggregates) {
    aggregate_call call = source_->blame(each.at, [&] { return bind_call(each, input, inputs); });
    const auto place = static_cast<std::size_t>(std::ranges::find(calls, call) - calls.begin());
    if (place == calls.size()) calls.push_back(std::move(call));
    grouped.computed.emplace_back(each, groups.keys.size() + place);
  }
  for (const std::size_t index : needs.columns) {
    const column& dependent = input.rows->columns[index];
    groups.columns[index] = groups.keys.size() + calls.size();
    calls.push_back({.function = "any_value",
                     .arguments = {place_in(inputs, column_of(input.rows, index))},
                     .result = {dependent.name, dependent.type}});
  }
  groups.set_column = groups.keys.size() + calls.size();
  grouped.rows = aggregate_sets(project(input.rows, std::move(inputs)), groups, calls);
  grouped.groups = std::move(groups);
  return grouped;
}

/// One aggregation for each set, with nulls for the keys that it lacks.
logical::relation binder::aggregate_sets(const relation& input, const grouping& groups,
                                         const std::vector<aggregate_call>& calls) {
  if (groups.sets.size() == 1) return add(logical::aggregate{groups.sets[0], calls}, {input});
  std::vector<std::string> names;
  names.reserve(groups.set_column + 1);
  for (std::size_t key = 0; key < groups.keys.size(); ++key) {
    names.push_back(input->columns[key].name);
  }
  for (const aggregate_call& each : calls) names.push_back(each.result.name);
  names.emplace_back("grouping set");

  std::vector<relation> branches;
  branches.reserve(groups.sets.size());
  for (const key_columns& set : groups.sets) {
    const relation rows = add(logical::aggregate{set, calls}, {input});
    std::vector<expression> results;
    results.reserve(names.size());
    for (const expression& key : groups.keys) results.push_back(constant(key.type));
    for (std::size_t index = 0; index < rows.width(); ++index) {
      (index < set.size() ? results[set[index]] : results.emplace_back()) = column_of(rows, index);
    }
    results.push_back(integer_constant(std::ssize(branches)));
    branches.push_back(project(rows, std::move(results), names));
  }
  return add(logical::union_all{}, std::move(branches));
}

} // namespace weir::sql
