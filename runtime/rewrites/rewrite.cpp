#include <weir/runtime/rewrites/rewrite.hpp>

#include <weir/runtime/rewrites/passes.hpp>
#include <weir/serialization/base/error.hpp>

#include <array>
#include <map>

namespace weir::logical {
namespace {

// Filters go down before subqueries are removed, because those copy their left input as it is.
constexpr std::array passes{push_filters,  unnest_subqueries, push_filters_and_order_joins,
                            prune_columns, merge_projections, choose_operators};

/// Finds the queries of a plan, which end at nodes that may not change.
class query_finder {
public:
  relation finished(const relation& rows) {
    if (!is_rewritable(rows)) return with_finished_leaves(rows);
    const auto known = queries_.find(rows);
    return known != queries_.end() ? known->second
                                   : queries_[rows] = optimize(with_finished_leaves(rows));
  }

private:
  relation with_finished_leaves(const relation& rows) {
    auto known = nodes_.find(rows.from);
    if (known == nodes_.end()) {
      std::vector<relation> inputs = rows.from->inputs;
      for (relation& each : inputs)
        each = is_rewritable(rows) ? with_finished_leaves(each) : finished(each);
      known = nodes_
                  .emplace(rows.from, inputs == rows.from->inputs
                                          ? rows.from
                                          : with_inputs(rows, std::move(inputs)).from)
                  .first;
    }
    return {known->second, rows.port};
  }

  std::map<relation, relation> queries_;
  std::map<std::shared_ptr<const node>, std::shared_ptr<const node>> nodes_;
};

} // namespace

relation optimize(const relation& query) {
  relation result = query;
  for (const auto pass : passes) {
    result = pass(result);
    WEIR_ASSERT(result.width() == query.width());
  }
  return fuse_filters(
      merge_projections(projected(result, columns_of(result), names_of(query->columns))));
}

std::vector<relation> rewrite(std::vector<relation> roots) {
  query_finder queries;
  for (relation& each : roots) each = queries.finished(each);
  return roots;
}

} // namespace weir::logical
