// A run of filters and projections becomes one operator.
//
//   project(f, project(g, t))  =>  project(f after g, t)
//   project(f, filter(c, t))   =>  calc(c, f, t)

#include <weir/runtime/rewrites/passes.hpp>

#include <map>

namespace weir::logical {
namespace {

/// `formulas` over the input of `inner`, unless one would be huge.
std::optional<std::vector<expression>> all_inlined(std::vector<expression> formulas,
                                                   const project& inner) {
  for (expression& each : formulas) {
    auto moved = inlined(each, inner.results);
    if (!moved) return std::nullopt;
    each = std::move(*moved);
  }
  return formulas;
}

std::optional<calc> as_calc(const relation& rows) {
  if (!rows.from->name.empty()) return std::nullopt;
  if (const auto* op = rows.as<calc>()) return *op;
  if (const auto* op = rows.as<project>()) return calc{{}, *op};
  if (const auto* op = rows.as<filter>())
    return calc{*op, {columns_of(rows), names_of(rows->columns)}};
  return std::nullopt;
}

/// Unlike other passes, this one also sees what lies below the operators that have been chosen.
class filter_fuser {
public:
  relation fused(const relation& rows) {
    if (!rows.from->name.empty() || rows.from->inputs.empty()) return rows;
    if (const auto known = done_.find(rows); known != done_.end()) return known->second;
    std::vector<relation> inputs = rows.from->inputs;
    for (relation& each : inputs) each = fused(each);
    const std::optional<calc> outer = as_calc(rows);
    const bool is_fused = rows.as<calc>() != nullptr && !as_calc(inputs[0]);
    if (outer && !is_fused) return done_[rows] = merged(*outer, inputs[0]);
    return done_[rows] = inputs == rows.from->inputs ? rows : with_inputs(rows, std::move(inputs));
  }

private:
  static relation merged(const calc& outer, const relation& input) {
    const std::optional<calc> inner = as_calc(input);
    if (!inner) return make(outer, {input});
    auto conditions = all_inlined(outer.kept.conditions, inner->made);
    auto results = all_inlined(outer.made.results, inner->made);
    if (!conditions || !results) return make(outer, {input});
    return make(calc{{concatenated(inner->kept.conditions, *conditions)},
                     {std::move(*results), outer.made.names}},
                {input.input()});
  }

  std::map<relation, relation> done_;
};

} // namespace

relation merge_projections(const relation& query) {
  return bottom_up(query, [](const relation& rows) {
    const auto* outer = rows.as<project>();
    if (outer == nullptr) return rows;
    const auto* inner = rewritable_as<project>(rows.input());
    const auto results = inner != nullptr ? all_inlined(outer->results, *inner) : std::nullopt;
    return results ? projected(rows.input().input(), *results, outer->names)
                   : projected(rows.input(), outer->results, outer->names);
  });
}

relation fuse_filters(const relation& query) { return filter_fuser{}.fused(query); }

} // namespace weir::logical
