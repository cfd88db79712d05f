// Groups and partitions that end with a window are computed once, when the watermark passes it.
//
//   aggregate(by k and window_start, assign_windows(t))  =>  window_aggregate(by k, t)
//   aggregate(by date_trunc('hour', ts), t)              =>  window_aggregate(hours, t)
//   over(partition by window_end, t)                     =>  over(by instant, t)
//   over(order by ts, t)                                 =>  over(in time order, t)

#include <weir/runtime/rewrites/passes.hpp>

namespace weir::logical {
namespace {

/// The one of these columns whose window closes first.
std::optional<std::size_t> window_column(const relation& rows, const key_columns& among) {
  std::optional<std::size_t> best;
  duration least_slack = duration::max();
  for (const std::size_t index : among) {
    const std::optional<time_relation>& time = rows->times[index];
    // The group of nulls would never close.
    if (!rows->appends() || !time || !time->is_window || rows->nullable[index]) continue;
    if (time->most - time->least >= least_slack) continue;
    least_slack = time->most - time->least;
    best = index;
  }
  return best;
}

/// Aggregates the rows before each is copied for its windows, if no value depends on the window.
std::optional<relation> aggregate_before_windows(const aggregate& op, const relation& input) {
  const auto* projecting = rewritable_as<project>(input);
  const relation& assigned = projecting != nullptr ? input.input() : input;
  const auto* windows = rewritable_as<assign_windows>(assigned);
  if (windows == nullptr) return std::nullopt;
  const relation& events = assigned.input();
  const std::vector<expression> values =
      projecting != nullptr ? projecting->results : columns_of(input);
  const auto is_plain = [&](std::size_t index) {
    return reads_only(values[index], 0, events.width());
  };

  for (const aggregate_call& each : op.calls) {
    const auto is_plain_order = [&](const sort_column& part) { return is_plain(part.index); };
    if (!std::ranges::all_of(each.arguments, is_plain) ||
        !std::ranges::all_of(each.order, is_plain_order) ||
        (each.filter && !is_plain(*each.filter)))
      return std::nullopt;
  }
  window_aggregate result{
      .windows = windows->windows, .calls = op.calls, .bounds = assigned->columns.back().type};
  std::set<std::size_t> copied;
  for (const std::size_t part : op.key) {
    if (!is_plain(part) && !values[part].is_column()) return std::nullopt;
    if (is_plain(part)) result.key.push_back(part);
    if (is_plain(part)) copied.insert(values[part].is_column() ? values[part].index : SIZE_MAX);
  }
  const bool is_session = std::holds_alternative<session_windows>(windows->windows);
  if (result.key.size() == op.key.size() ||
      (is_session && copied != std::set(windows->key.begin(), windows->key.end())))
    return std::nullopt;

  key_columns places;
  std::size_t next_plain = 0;
  for (const std::size_t part : op.key)
    places.push_back(is_plain(part) ? next_plain++
                                    : result.key.size() + values[part].index - events.width());
  places = concatenated(
      places, column_range(result.key.size() + 2, result.key.size() + 2 + op.calls.size()));

  std::vector<expression> plain;
  std::vector<std::string> names;
  key_columns moved_to(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!is_plain(index)) continue;
    moved_to[index] = plain.size();
    plain.push_back(values[index]);
    names.push_back(input->columns[index].name);
  }
  for (std::size_t& part : result.key) part = moved_to[part];
  for (aggregate_call& each : result.calls) {
    for (std::size_t& argument : each.arguments) argument = moved_to[argument];
    for (sort_column& part : each.order) part.index = moved_to[part.index];
    if (each.filter) each.filter = moved_to[*each.filter];
  }
  return picked(make(std::move(result), {projected(events, std::move(plain), std::move(names))}),
                places);
}

bool can_follow_time(const top_n& op) { return op.limit.has_value(); }
bool can_follow_time(const over& op) { return std::ranges::all_of(op.calls, runs_in_time_order); }

template <class Ranking>
relation with_timing(Ranking op, const relation& input) {
  if (const auto window = window_column(input, op.partition)) {
    op.when = timing::by_instant;
    return make(std::move(op),
                {input->times[*window].value().is_exact() ? input : retimed(input, *window)});
  }
  const std::size_t first = op.order.empty() ? 0 : op.order[0].index;
  if (op.order.empty() || op.order[0].descending || !input->appends() || !input->times[first] ||
      input->nullable[first] || !can_follow_time(op))
    return make(std::move(op), {input});
  op.when = timing::in_time_order;
  return make(std::move(op), {retimed(input, first)});
}

} // namespace

relation choose_aggregate(const relation& rows) {
  const aggregate& op = *rows.as<aggregate>();
  if (const auto early = aggregate_before_windows(op, rows.input())) return *early;
  const auto window = window_column(rows.input(), op.key);
  if (!window) return rows;

  const time_relation& time = rows.input()->times[*window].value();
  const relation input =
      time.grid || time.is_exact() ? rows.input() : retimed(rows.input(), *window);
  const fixed_windows windows = time.grid && !time.is_exact() ? *time.grid : tumbling(duration{1});
  const relation result = make(window_aggregate{op.key, windows, op.calls}, {input});
  return picked(result, concatenated(column_range(0, op.key.size()),
                                     column_range(op.key.size() + 2, result.width())));
}

relation choose_timing(const relation& rows) {
  if (const auto* op = rows.as<top_n>())
    return op->when == timing::revised ? with_timing(*op, rows.input()) : rows;
  const over& op = *rows.as<over>();
  return op.when == timing::revised ? with_timing(op, rows.input()) : rows;
}

} // namespace weir::logical
