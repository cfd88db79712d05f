#include <weir/actors/operators/aggregates/call_family.hpp>

#include <fmt/format.h>

#include <array>

namespace weir {
namespace {

std::string column_text(std::size_t index, const schema& columns) {
  return to_string(column_ref(index, column_type::any), columns);
}

std::string bound_text(const frame_bound& bound) {
  constexpr std::array words{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING",
                             "UNBOUNDED FOLLOWING"};
  return (bound.offset ? to_string(*bound.offset) : "") +
         words.at(static_cast<std::size_t>(bound.what));
}

} // namespace

std::string to_string(std::span<const sort_column> order, const schema& columns) {
  std::vector<std::string> parts;
  parts.reserve(order.size());
  for (const sort_column& each : order) {
    const char* nulls = each.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    parts.push_back(fmt::format("{}{}{}", column_text(each.index, columns),
                                each.descending ? " DESC" : "",
                                each.nulls_first == each.descending ? "" : nulls));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string to_string(const aggregate_call& call, const schema& columns) {
  const call_family family = family_of(call);
  const bool within_group = family == call_family::percentile || family == call_family::mode;
  std::vector<std::string> parts;
  for (const std::size_t index : call.arguments) {
    if (!within_group) parts.push_back(column_text(index, columns));
  }
  for (const expression& each : call.constants) {
    parts.insert(parts.begin() + (parts.empty() ? 0 : 1), to_string(each));
  }
  if (parts.empty() && family == call_family::count) parts.emplace_back("*");

  std::string text = fmt::format("{}({}{}", call.function, call.distinct ? "DISTINCT " : "",
                                 fmt::join(parts, ", "));
  if (!call.order.empty()) {
    text += fmt::format("{}ORDER BY {}", within_group ? ") WITHIN GROUP (" : " ",
                        to_string(call.order, columns));
  }
  text += ')';
  if (call.filter) text += fmt::format(" FILTER (WHERE {})", column_text(*call.filter, columns));
  if (call.result.type.is(column_type::jsonb) && family == call_family::collection &&
      call.timezone != "UTC") {
    text += fmt::format(" AT TIME ZONE '{}'", call.timezone);
  }
  return text;
}

std::string to_string(const over_call& call, const schema& columns) {
  constexpr std::array units{"RANGE", "ROWS", "GROUPS"};
  constexpr std::array exclusions{"", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"};
  const window_frame& frame = call.frame;
  std::string text = to_string(call.call, columns);
  if (frame == window_frame{}) return text;
  text += fmt::format(" {} BETWEEN {} AND {}{}", units.at(static_cast<std::size_t>(frame.counts)),
                      bound_text(frame.start), bound_text(frame.end),
                      exclusions.at(static_cast<std::size_t>(frame.excludes)));
  const auto is_interval = [](const frame_bound& bound) {
    return bound.offset && bound.offset->type.is(column_type::interval);
  };
  if ((is_interval(frame.start) || is_interval(frame.end)) && call.call.timezone != "UTC")
    text += fmt::format(" AT TIME ZONE '{}'", call.call.timezone);
  return text;
}

} // namespace weir
