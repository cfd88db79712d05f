// Finds a join's key, and the operator that stores least.
//
//   join(l.k = r.k + 1, l, r)                    =>  join on k = k1 (l, project(r, k + 1 as k1))
//   join(l, static table)                        =>  static_join
//   join(r.t between l.t - 5m and l.t, l, r)     =>  interval_join(-5m..0s)

#include <weir/runtime/logical/time_formulas.hpp>
#include <weir/runtime/rewrites/passes.hpp>

namespace weir::logical {
namespace {

/// The place of `value` among `columns`, to which it is added if need be.
std::size_t place_for(const expression& value, std::vector<expression>& columns) {
  const auto found = static_cast<std::size_t>(std::ranges::find(columns, value) - columns.begin());
  if (found == columns.size()) columns.push_back(value);
  return found;
}

/// Turns the equalities between the two sides into keys. Computed ones follow their side's columns.
join with_keys(const join& written, relation& left, relation& right) {
  const std::size_t middle = left.width();
  std::vector<expression> left_columns = columns_of(left);
  std::vector<expression> right_columns = columns_of(right);
  join op{.how = written.how};
  for (const expression& condition : written.conditions) {
    auto sides = equality_in(condition);
    if (sides && !reads_only(sides->one, 0, middle)) std::swap(sides->one, sides->other);
    if (!sides || !reads_columns(sides->one) || !reads_columns(sides->other) ||
        !reads_only(sides->one, 0, middle) || !reads_only(sides->other, middle, SIZE_MAX)) {
      op.conditions.push_back(condition);
      continue;
    }
    const expression other =
        renumber(sides->other, [&](std::size_t index) { return index - middle; });
    const bool nulls_meet = sides->nulls_match && may_be_null(sides->one, left->nullable) &&
                            may_be_null(other, right->nullable);
    op.left_key.push_back(
        place_for(nulls_meet ? call("sort_key", {sides->one}) : sides->one, left_columns));
    op.right_key.push_back(
        place_for(nulls_meet ? call("sort_key", {other}) : other, right_columns));
  }
  for (expression& each : op.conditions) {
    each = renumber(each, [&](std::size_t index) {
      return index < middle ? index : index - middle + left_columns.size();
    });
  }
  left = projected(left, std::move(left_columns));
  right = projected(right, std::move(right_columns));
  return op;
}

std::optional<relation> as_static_join(const join& op, const relation& left,
                                       const relation& right) {
  if (left->appends() && right->is_static && !pads_left(op.how))
    return make(static_join{op}, {left, right});
  if (!right->appends() || !left->is_static ||
      (op.how != join_kind::inner && op.how != join_kind::right))
    return std::nullopt;

  const auto swapped = [&](std::size_t index) {
    return index < left.width() ? right.width() + index : index - left.width();
  };
  join mirrored{op.how == join_kind::right ? join_kind::left : op.how, op.right_key, op.left_key};
  for (const expression& each : op.conditions)
    mirrored.conditions.push_back(renumber(each, swapped));
  key_columns places = column_range(0, left.width() + right.width());
  std::ranges::transform(places, places.begin(), swapped);
  return picked(make(static_join{std::move(mirrored)}, {right, left}), places);
}

/// The tightest bounds, at both ends, that the join puts on a time of each side.
std::optional<time_difference> time_bounds(const join& op, const relation& left,
                                           const relation& right) {
  std::vector<time_difference> all;
  for (std::size_t part = 0; part < op.left_key.size(); ++part)
    all.push_back({op.left_key[part], left.width() + op.right_key[part], duration{0}, duration{0}});
  for (const expression& each : op.conditions) {
    if (const auto found = difference_in(each)) all.push_back(*found);
  }

  std::optional<time_difference> best;
  duration least_span = duration::max();
  for (time_difference pair : all) {
    if (pair.earlier >= left.width() || pair.later < left.width()) continue;
    const auto& left_time = left->times[pair.earlier];
    const auto& right_time = right->times[pair.later - left.width()];
    for (const time_difference& each : all) pair.narrow_by(each);
    if (!left_time || !right_time || !pair.least || !pair.most) continue;
    const duration span = *pair.most - *pair.least + (left_time->most - left_time->least) +
                          (right_time->most - right_time->least);
    if (span < least_span) best = pair;
    least_span = std::min(least_span, span);
  }
  return best;
}

/// Makes a time column the event time unless it keeps a fixed distance from it, which it returns.
duration fix_distance(relation& rows, std::size_t time) {
  if (!rows->times[time].value().is_exact()) rows = retimed(rows, time);
  return rows->times[time].value().least;
}

std::optional<relation> as_interval_join(join op, relation left, relation right) {
  const auto bounds =
      left->appends() && right->appends() ? time_bounds(op, left, right) : std::nullopt;
  if (!bounds) return std::nullopt;
  const duration least = bounds->least.value();
  const duration most = bounds->most.value();
  const std::size_t right_time = bounds->later - left.width();

  // A row whose time is null still has an event time, so then the comparisons must stay.
  if (least <= most && !left->nullable[bounds->earlier] && !right->nullable[right_time]) {
    std::erase_if(op.conditions, [&](const expression& each) {
      const auto found = difference_in(each);
      return found && found->earlier == bounds->earlier && found->later == bounds->later;
    });
  }
  const duration shift = fix_distance(left, bounds->earlier) - fix_distance(right, right_time);
  return make(interval_join{{op.how, op.left_key, op.right_key, op.conditions},
                            least + shift,
                            std::max(least, most) + shift},
              {left, right});
}

} // namespace

relation choose_join(const relation& rows) {
  relation left = rows.input(0);
  relation right = rows.input(1);
  const join op = with_keys(*rows.as<join>(), left, right);
  auto chosen = as_static_join(op, left, right);
  if (!chosen) chosen = as_interval_join(op, left, right);
  const relation result = chosen ? *chosen : make(op, {left, right});
  const std::size_t middle = rows.input(0).width();
  return picked(result,
                concatenated(column_range(0, middle),
                             column_range(left.width(), left.width() + rows.width() - middle)));
}

} // namespace weir::logical
