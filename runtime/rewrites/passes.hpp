#pragma once

#include <weir/runtime/logical/formulas.hpp>

#include <set>

// Each pass takes a query, which is a root and the rewritable nodes that lead to it, and returns
// one with the same rows. The names of columns may change on the way.

namespace weir::logical {

/// All the passes in turn. Keeps the names.
relation optimize(const relation& query);

relation push_filters(const relation& query);
relation unnest_subqueries(const relation& query);
relation push_filters_and_order_joins(const relation& query);
relation prune_columns(const relation& query);
relation merge_projections(const relation& query);
relation choose_operators(const relation& query);
relation fuse_filters(const relation& query);

// The rules that those are made of.

/// The inner join of `tables` under conditions over all their columns.
relation order_joins(const std::vector<relation>& tables,
                     const std::vector<expression>& conditions);

/// Each of these takes a node of its kind, whose inputs have their operators already.
relation choose_join(const relation& rows);
relation choose_aggregate(const relation& rows);
relation choose_timing(const relation& rows);
relation choose_windows(const relation& rows);

// What they share.

bool is_rewritable(const relation& rows);

/// The node's operation, if it is of that kind and may change.
template <class Operation>
const Operation* rewritable_as(const relation& rows) {
  return is_rewritable(rows) ? rows.as<Operation>() : nullptr;
}

/// Applies `rule` once to each node of the query, after its inputs.
relation bottom_up(const relation& query, const std::function<relation(const relation&)>& rule);

/// The nodes that several others of the query read. Nothing is moved into them, since each reader
/// would then need its own.
std::set<relation> shared_in(const relation& query);

/// The expressions in an operation.
std::vector<expression*> formulas_of(operation& op);

/// Whether `test` holds for some expression of the query.
bool any_formula(const relation& query, const std::function<bool(const expression&)>& test);

/// `substitute`, unless the result would be huge. Without this limit, views that each use a column
/// of the last one twice would double an expression every time.
std::optional<expression> inlined(const expression& formula, std::span<const expression> results);

/// The two sides of `a = b`, or of `a IS NOT DISTINCT FROM b`.
struct equality {
  expression one;
  expression other;
  bool nulls_match = false;
};

std::optional<equality> equality_in(const expression& condition);

/// `rows` with the column at `time`, plus `shift`, as its event time.
relation retimed(const relation& rows, std::size_t time, duration shift = duration{0});

} // namespace weir::logical
