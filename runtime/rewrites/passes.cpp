#include <weir/runtime/rewrites/passes.hpp>

#include <map>

namespace weir::logical {
namespace {

template <class... Operations>
bool is_one_of(const relation& rows) {
  return (std::holds_alternative<Operations>(rows.from->op) || ...);
}

std::size_t terms_of(const expression& formula, std::span<const expression> results) {
  if (formula.is_column() && !results.empty()) return terms_of(results[formula.index], {});
  std::size_t terms = 1;
  for (const expression& each : formula.arguments) terms += terms_of(each, results);
  return terms;
}

} // namespace

bool is_rewritable(const relation& rows) {
  return rows.from->name.empty() &&
         is_one_of<values, filter, project, unnest, union_all, join, dependent_join, aggregate,
                   top_n, over, assign_windows>(rows);
}

relation bottom_up(const relation& query, const std::function<relation(const relation&)>& rule) {
  std::map<relation, relation> done;
  const std::function<relation(const relation&)> visit = [&](const relation& rows) {
    if (!is_rewritable(rows)) return rows;
    if (const auto known = done.find(rows); known != done.end()) return known->second;
    std::vector<relation> inputs = rows.from->inputs;
    for (relation& each : inputs) each = visit(each);
    return done[rows] =
               rule(inputs == rows.from->inputs ? rows : with_inputs(rows, std::move(inputs)));
  };
  return visit(query);
}

std::set<relation> shared_in(const relation& query) {
  std::set<relation> read;
  std::set<relation> shared;
  bottom_up(query, [&](const relation& rows) {
    for (const relation& each : rows.from->inputs) {
      if (!read.insert(each).second) shared.insert(each);
    }
    return rows;
  });
  return shared;
}

std::vector<expression*> formulas_of(operation& op) {
  std::vector<expression*> found;
  std::visit(
      [&]<class Operation>(Operation& own) {
        if constexpr (std::is_same_v<Operation, project>) {
          for (expression& each : own.results) found.push_back(&each);
        } else if constexpr (std::is_same_v<Operation, unnest>) {
          for (set_call& each : own.sets) found.push_back(&each.formula);
        } else if constexpr (std::is_same_v<Operation, filter> || std::is_same_v<Operation, join> ||
                             std::is_same_v<Operation, dependent_join>) {
          for (expression& each : own.conditions) found.push_back(&each);
        }
      },
      op);
  return found;
}

bool any_formula(const relation& query, const std::function<bool(const expression&)>& test) {
  bool found = false;
  bottom_up(query, [&](const relation& rows) {
    operation op = rows.from->op;
    for (const expression* each : formulas_of(op)) found = found || test(*each);
    return rows;
  });
  return found;
}

std::optional<expression> inlined(const expression& formula, std::span<const expression> results) {
  constexpr std::size_t most_added_terms = 200;
  if (!formula.is_column() && terms_of(formula, results) > terms_of(formula, {}) + most_added_terms)
    return std::nullopt;
  return substitute(formula, results);
}

std::optional<equality> equality_in(const expression& condition) {
  const bool nulls_match = condition.calls("not") && condition.arguments[0].calls("is_distinct");
  const auto& sides = (nulls_match ? condition.arguments[0] : condition).arguments;
  if ((!nulls_match && !condition.calls("=")) || sides.size() != 2) return std::nullopt;
  return equality{sides[0], sides[1], nulls_match};
}

relation retimed(const relation& rows, std::size_t time, duration shift) {
  const time_relation& own = rows->times.at(time).value();
  return own.is_exact() && own.least == -shift ? rows : make(retime{time, shift}, {rows});
}

relation choose_operators(const relation& query) {
  return bottom_up(query, [](const relation& rows) {
    if (rows.as<join>() != nullptr) return choose_join(rows);
    if (rows.as<aggregate>() != nullptr) return choose_aggregate(rows);
    if (rows.as<assign_windows>() != nullptr) return choose_windows(rows);
    return is_one_of<top_n, over>(rows) ? choose_timing(rows) : rows;
  });
}

} // namespace weir::logical
