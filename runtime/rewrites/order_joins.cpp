// Orders inner joins so that each has a key, if any order does.
//
//   a, b, c where a.x = c.x and b.y = c.y  =>  join(join(a, c), b)
//
// A stream has no size to estimate costs by, so the written order decides all else. That also keeps
// the plan, and with it the state, the same from run to run.

#include <weir/runtime/rewrites/passes.hpp>

namespace weir::logical {
namespace {

/// Some of the tables, joined.
struct partial_join {
  relation rows;
  /// For each of its columns, the place among those of all tables.
  key_columns columns;

  [[nodiscard]] bool covers(const expression& formula) const {
    return !contains(formula, [&](const expression& part) {
      return part.is_column() && !has(columns, part.index);
    });
  }

  [[nodiscard]] std::size_t place_of(std::size_t column) const {
    return static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
  }
};

enum class link : std::uint8_t { none, condition, key };

link link_between(const partial_join& one, const partial_join& other,
                  const std::vector<expression>& conditions) {
  const partial_join both{{}, concatenated(one.columns, other.columns)};
  link best = link::none;
  for (const expression& each : conditions) {
    if (!both.covers(each)) continue;
    const auto sides = equality_in(each);
    const bool is_key = sides && ((one.covers(sides->one) && other.covers(sides->other)) ||
                                  (one.covers(sides->other) && other.covers(sides->one)));
    best = std::max(best, is_key ? link::key : link::condition);
  }
  return best;
}

/// Takes the conditions that the two can decide.
partial_join join_parts(const partial_join& left, const partial_join& right,
                        std::vector<expression>& conditions) {
  partial_join both{{}, concatenated(left.columns, right.columns)};
  join op;
  std::erase_if(conditions, [&](const expression& each) {
    if (!both.covers(each)) return false;
    op.conditions.push_back(
        renumber(each, [&](std::size_t index) { return both.place_of(index); }));
    return true;
  });
  both.rows = make(std::move(op), {left.rows, right.rows});
  return both;
}

/// Joins each part with all later ones that a link of at least that strength leads to.
void join_linked(std::vector<partial_join>& parts, std::vector<expression>& conditions,
                 link least) {
  for (std::size_t grown = 0; grown < parts.size(); ++grown) {
    for (std::size_t next = grown + 1; next < parts.size();) {
      if (link_between(parts[grown], parts[next], conditions) < least) {
        ++next;
        continue;
      }
      parts[grown] = join_parts(parts[grown], parts[next], conditions);
      parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(next));
      next = grown + 1;
    }
  }
}

} // namespace

relation order_joins(const std::vector<relation>& tables,
                     const std::vector<expression>& conditions) {
  std::vector<partial_join> parts;
  std::size_t width = 0;
  for (const relation& table : tables) {
    parts.push_back({table, column_range(width, width + table.width())});
    width += table.width();
  }
  // Starting from a stream lets each static table be looked up.
  const auto stream =
      std::ranges::find_if(parts, [](const partial_join& each) { return !each.rows->is_static; });
  if (stream != parts.end()) std::rotate(parts.begin(), stream, stream + 1);

  std::vector<expression> open = conditions;
  for (const link least : {link::key, link::condition, link::none}) join_linked(parts, open, least);
  key_columns places = column_range(0, width);
  for (std::size_t& place : places) place = parts.front().place_of(place);
  return picked(parts.front().rows, places);
}

} // namespace weir::logical
