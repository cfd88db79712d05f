#include <weir/runtime/logical/join_bounds.hpp>

#include <weir/runtime/logical/time_formulas.hpp>

namespace weir::logical {

std::optional<event_time_bound> one_sided_bound(const join& op, std::span<const relation> inputs) {
  const relation& left = inputs[0];
  const relation& right = inputs[1];
  if (op.how != join_kind::inner || !left->appends() || !right->appends() || left->is_timeless ||
      right->is_timeless)
    return std::nullopt;
  for (auto each = op.conditions.begin(); each != op.conditions.end(); ++each) {
    const std::optional<time_difference> found = difference_in(*each);
    if (!found || found->earlier >= left.width() || found->later < left.width()) continue;
    const std::size_t right_column = found->later - left.width();
    const std::optional<time_relation>& left_time = left->times[found->earlier];
    const std::optional<time_relation>& right_time = right->times[right_column];
    if (!left_time || !right_time || found->least.has_value() == found->most.has_value()) continue;

    event_time_bound bound{.other_conditions = op.conditions};
    if (found->least) bound.lower = *found->least + left_time->least - right_time->most;
    if (found->most) bound.upper = *found->most + left_time->most - right_time->least;
    // A row whose time is null still has an event time, so then the comparison must stay.
    if (left_time->is_exact() && right_time->is_exact() && !left->nullable[found->earlier] &&
        !right->nullable[right_column])
      bound.other_conditions.erase(bound.other_conditions.begin() + (each - op.conditions.begin()));
    return bound;
  }
  return std::nullopt;
}

} // namespace weir::logical
