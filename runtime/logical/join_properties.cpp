#include <weir/runtime/logical/operator_properties.hpp>

#include <weir/runtime/logical/input_rules.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weir::logical {
namespace {

const char* word_for(join_kind how) {
  constexpr std::array words{"inner", "left", "right", "full", "semi", "anti", "mark"};
  return words.at(static_cast<std::size_t>(how));
}

bool only_tests_left(const join_terms& on) { return on.how >= join_kind::semi; }

bool keeps_unmatched(const join_terms& on, std::size_t side) {
  return on.how == join_kind::full ||
         on.how == (side == left_side ? join_kind::left : join_kind::right);
}

/// How far a result's event time may be ahead of that of its row of one side.
struct time_lead {
  duration least{0};
  duration most{0};
};

using time_leads = std::array<std::optional<time_lead>, 2>;

std::optional<time_relation> behind_by(const std::optional<time_relation>& time,
                                       const std::optional<time_lead>& lead) {
  constexpr duration farthest = duration::max() / 4;
  if (!time || !lead || lead->most > farthest || time->least < -farthest) return std::nullopt;
  if (lead->most == duration::zero()) return time;
  return time_relation{time->least - lead->most, time->most - lead->least};
}

/// The columns of a join's results, and what is known of each.
properties joined_rows(const join_terms& on, inputs_of inputs, const time_leads& leads,
                       const schema& appended = {}) {
  require_matching_keys(inputs[left_side], on.left_key, inputs[right_side], on.right_key);
  properties rows{.is_static = inputs[left_side]->is_static && inputs[right_side]->is_static};
  if (only_tests_left(on)) {
    const bool is_static = rows.is_static;
    rows = *inputs[left_side];
    rows.is_static = is_static;
    if (on.how != join_kind::mark) return rows;
    rows.columns.push_back({"mark", column_type::boolean});
    rows.nullable.push_back(false);
    return rows;
  }
  if (on.shape == join_shape::nested) {
    rows.columns = {{"left"}, {"right"}};
    rows.columns.insert(rows.columns.end(), appended.begin(), appended.end());
    return rows;
  }

  const bool shares_keys = on.shape == join_shape::shared_keys;
  std::array<schema, 2> sides;
  key_columns merged;
  for (const std::size_t side : {left_side, right_side}) {
    const properties& input = *inputs[side];
    const key_columns& key = side == left_side ? on.left_key : on.right_key;
    for (std::size_t index = 0; index < input.columns.size(); ++index) {
      const bool is_shared = shares_keys && std::ranges::count(key, index) > 0;
      sides[side].push_back(input.columns[index]);
      if (is_shared && side == right_side) {
        merged.push_back(sides[side].size() - 1);
        continue;
      }
      const bool may_be_absent = keeps_unmatched(on, 1 - side);
      rows.nullable.push_back(input.nullable[index] || may_be_absent);
      rows.times.push_back(is_shared && may_be_absent ? std::nullopt
                                                      : behind_by(input.times[index], leads[side]));
    }
  }
  rows.columns = joined_columns(sides[left_side], sides[right_side], merged, appended);
  rows.columns.insert(rows.columns.end(), appended.begin(), appended.end());
  return rows;
}

/// Each left row with at most one of a table, at the left row's time.
properties looked_up(const join_terms& on, inputs_of inputs, std::string_view reader,
                     const schema& appended = {}) {
  if (keeps_unmatched(on, right_side)) {
    refuse_input(fmt::format("a {} looks up each left row, so how is inner or left, not {}", reader,
                             word_for(on.how)));
  }
  require_events(inputs[left_side], reader);
  require_on_time(inputs[right_side], reader);
  properties rows = joined_rows(on, inputs, {time_lead{}, std::nullopt}, appended);
  rows.is_timeless = inputs[left_side]->is_timeless;
  if (on.shape != join_shape::nested) rows.keys = inputs[left_side]->keys;
  return rows;
}

/// Whether a table's versions are only its states at checkpoints, which fall differently in each
/// run. A static one is complete before any event.
bool has_no_history(const relation& rows) {
  if (rows->appends() || rows->is_static) return false;
  if (rows->changes == change_mode::retracts) return true;
  const bool is_keyed_anew = rows.as<keyed_table>() != nullptr && !rows.input()->appends() &&
                             (rows.input()->changes == change_mode::retracts ||
                              rows.input()->keys.at(0) != rows->keys.at(0));
  return is_keyed_anew || std::ranges::any_of(rows.from->inputs, has_no_history);
}

std::string describe_terms(std::string_view kind, const join_terms& on, inputs_of inputs) {
  const schema& left = inputs[left_side]->columns;
  const schema& right = inputs[right_side]->columns;
  schema both = left;
  both.insert(both.end(), right.begin(), right.end());
  std::vector<std::string> terms;
  terms.reserve(on.left_key.size() + on.conditions.size());
  for (std::size_t part = 0; part < on.left_key.size(); ++part)
    terms.push_back(left[on.left_key[part]].name + " = " + right[on.right_key[part]].name);
  for (const expression& each : on.conditions) terms.push_back(to_string(each, both));
  if (terms.empty()) terms.emplace_back("true");
  return fmt::format("{} {} on {}", kind, word_for(on.how), fmt::join(terms, " and "));
}

} // namespace

properties derive(const interval_join& op, inputs_of inputs) {
  if (op.lower > op.upper) {
    refuse_input(fmt::format("lower ({}) is above upper ({}), so nothing could match; a pair has "
                             "left + lower <= right <= left + upper",
                             format_duration(op.lower), format_duration(op.upper)));
  }
  for (const relation& input : inputs) require_events(input, "interval_join");
  for (const relation& input : inputs) require_event_time(input, "interval_join");
  // A pair has the later of its two times, and an unmatched row has its own.
  const auto lead = [&](std::size_t side, duration least, duration most) {
    constexpr duration none{0};
    return time_lead{keeps_unmatched(op.on, side) ? none : std::max(least, none),
                     std::max(most, none)};
  };
  const auto negated = [](duration bound) { return -std::max(bound, -duration::max()); };
  return joined_rows(op.on, inputs,
                     {lead(left_side, op.lower, op.upper),
                      lead(right_side, negated(op.upper), negated(op.lower))});
}

properties derive(const window_join& op, inputs_of inputs) {
  for (const relation& input : inputs) require_events(input, "window_join");
  for (const relation& input : inputs) require_event_time(input, "window_join");
  std::optional<time_lead> lead;
  if (op.windows.timezone.empty() && op.windows.months == 0) lead = {{}, op.windows.size};
  return joined_rows(op.on, inputs, {lead, lead}, {{"window_start"}, {"window_end"}});
}

properties derive(const temporal_join& op, inputs_of inputs) {
  if (op.max_age && op.max_age->count() < 0) refuse_input("max_age cannot be negative");
  schema appended;
  if (!op.version_column.empty()) appended.push_back({op.version_column});
  properties rows = looked_up(op.on, inputs, "temporal_join", appended);
  require_event_time(inputs[left_side], "temporal_join");
  if (has_no_history(inputs[right_side])) {
    refuse_input(fmt::format(
        "{} is known only as it stands at each checkpoint, not at each event's time, so a "
        "temporal_join would give other rows in each run; join the table that it is made from or "
        "a window's results, or use a stream_table_join for its current rows",
        mention_of(inputs[right_side])));
  }
  return rows;
}

properties derive(const stream_table_join& op, inputs_of inputs) {
  return looked_up(op.on, inputs, "stream_table_join");
}

properties derive(const table_join& op, inputs_of inputs) {
  for (const relation& input : inputs) {
    require_on_time(input, "table_join");
    if (!input->appends()) continue;
    refuse_input(
        fmt::format("{} has no primary key, and a table_join needs one on both inputs; "
                    "give its source a key, make a table of it, or use a stream_table_join",
                    mention_of(input)));
  }
  properties rows = joined_rows(op.on, inputs, {});
  rows.changes = change_mode::retracts;
  return rows;
}

std::string describe(const interval_join& op, inputs_of inputs) {
  return fmt::format("{}, from {} to {}", describe_terms("interval_join", op.on, inputs),
                     format_duration(op.lower), format_duration(op.upper));
}

std::string describe(const window_join& op, inputs_of inputs) {
  return describe_terms("window_join", op.on, inputs) + ", " + describe_windows(op.windows);
}

std::string describe(const temporal_join& op, inputs_of inputs) {
  return describe_terms("temporal_join", op.on, inputs) +
         (op.max_age ? ", max_age " + format_duration(*op.max_age) : "");
}

std::string describe(const stream_table_join& op, inputs_of inputs) {
  return describe_terms("stream_table_join", op.on, inputs) + (op.broadcast ? ", broadcast" : "");
}

std::string describe(const table_join& op, inputs_of inputs) {
  return describe_terms("table_join", op.on, inputs);
}

} // namespace weir::logical
