#pragma once

#include <weir/runtime/rewrites/passes.hpp>

// What the rules for one dependent join share. Its right input holds no other any more.

namespace weir::logical {

/// The depth that marks a column of the left row of the very join that is being removed.
inline constexpr std::size_t own_depth = SIZE_MAX;

/// Whether it reads that left row.
bool has_parameters(const expression& formula);
bool has_parameters(const relation& query);

/// Puts `replacement(parameter)` in the place of each.
expression bind_parameters(const expression& formula,
                           const std::function<expression(const expression&)>& replacement);

/// A subquery as `SELECT results FROM rows WHERE conditions`, in which `rows` has no parameters.
struct flat_subquery {
  relation rows;
  std::vector<expression> conditions;
  std::vector<expression> results;
};

/// Nothing if a parameter lies below more than filters, projections and inner joins.
std::optional<flat_subquery> flattened(const relation& subquery);

/// An expression over a subquery's rows, as one over those of its join with `left`.
expression over_pair(const expression& formula, const relation& left);

/// The subquery's result for each row of `domain`, followed by that row. `parameters` has, for each
/// column of `domain`, its place in the left row. Unless `is_exact`, rows for other values may
/// appear too, and `domain` must have no duplicates.
relation decorrelated(const relation& subquery, const relation& domain,
                      const key_columns& parameters, bool is_exact);

/// `base`, each row followed by the results of `calls` over those of `rows` that match it. Their
/// last columns are matched with `base_key`.
relation aggregated_for(const relation& base, const key_columns& base_key, const relation& rows,
                        const std::vector<aggregate_call>& calls);

/// Conditions under which these columns of two inputs are not distinct.
std::vector<expression> matching(const relation& left, const key_columns& left_key,
                                 const relation& right, const key_columns& right_key);

/// The join of `left` with the newest row of a subquery at its time, if that is what it asks for. A
/// last column is true if there is one.
std::optional<relation> as_temporal_join(const relation& left, const relation& subquery,
                                         join_kind how);

} // namespace weir::logical
