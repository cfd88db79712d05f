#include <weir/runtime/logical/relational_properties.hpp>

#include <weir/runtime/logical/formulas.hpp>
#include <weir/runtime/logical/time_formulas.hpp>

namespace weir::logical {
namespace {

/// Each join multiplies the keys, and a few serve all uses.
constexpr std::size_t most_keys = 8;

void add_column(properties& to, column added, bool nullable,
                std::optional<time_relation> time = {}) {
  to.columns.push_back(std::move(added));
  to.nullable.push_back(nullable);
  to.times.push_back(std::move(time));
}

/// No columns yet, and what holds for any result of these inputs. Upserts reach a relational
/// operator as retractions.
properties result_of(inputs_of inputs) {
  const bool appends =
      std::ranges::all_of(inputs, [](const relation& each) { return each->appends(); });
  return {.changes = appends ? change_mode::appends : change_mode::retracts,
          .is_static =
              std::ranges::all_of(inputs, [](const relation& each) { return each->is_static; })};
}

void copy_column(properties& to, const properties& from, std::size_t index) {
  add_column(to, from.columns.at(index), from.nullable.at(index),
             to.appends() ? from.times.at(index) : std::nullopt);
}

/// The columns and keys of the first input.
properties like_input(inputs_of inputs) {
  properties result = result_of(inputs);
  for (std::size_t index = 0; index < inputs[0].width(); ++index)
    copy_column(result, *inputs[0], index);
  result.keys = inputs[0]->keys;
  return result;
}

void make_revised(properties& result) {
  result.changes = change_mode::retracts;
  result.times.assign(result.times.size(), std::nullopt);
}

void add_key(properties& to, key_columns key) {
  std::ranges::sort(key);
  key.erase(std::unique(key.begin(), key.end()), key.end());
  if (to.keys.size() < most_keys && !has(to.keys, key)) to.keys.push_back(std::move(key));
}

/// The column that an equality ties to something which reads no column in `[begin, end)`.
std::optional<std::size_t> pinned_column(const expression& condition, std::size_t begin,
                                         std::size_t end) {
  if (!condition.calls("=")) return std::nullopt;
  const auto is_inside = [&](const expression& part) {
    return part.is_column() && part.index >= begin && part.index < end;
  };
  for (const std::size_t side : {0U, 1U}) {
    if (is_inside(condition.arguments[side]) && !contains(condition.arguments[1 - side], is_inside))
      return condition.arguments[side].index - begin;
  }
  return std::nullopt;
}

properties apply_filter(const filter& op, properties rows) {
  for (const expression& condition : op.conditions) {
    std::vector<bool> used(rows.columns.size());
    mark_columns(condition, used);
    for (std::size_t index = 0; index < used.size(); ++index) {
      if (used[index] && rejects_nulls(condition, index, index + 1)) rows.nullable[index] = false;
    }
    const auto pinned = pinned_column(condition, 0, used.size());
    for (key_columns key : std::vector{rows.keys}) {
      if (pinned && std::erase(key, *pinned) > 0) add_key(rows, std::move(key));
    }
  }
  return rows;
}

properties apply_project(const project& op, const properties& rows) {
  properties result{.changes = rows.changes, .is_static = rows.is_static};
  for (std::size_t index = 0; index < op.results.size(); ++index) {
    const expression& formula = op.results[index];
    add_column(result, {op.names.at(index), formula.type}, may_be_null(formula, rows.nullable),
               time_of(formula, rows));
  }
  for (const key_columns& key : rows.keys) {
    key_columns moved;
    for (const std::size_t part : key) {
      const auto found = std::ranges::find_if(op.results, [&](const expression& each) {
        return each.is_column() && each.index == part;
      });
      if (found != op.results.end())
        moved.push_back(static_cast<std::size_t>(found - op.results.begin()));
    }
    if (moved.size() == key.size()) add_key(result, std::move(moved));
  }
  return result;
}

/// Whether a row of the other side has at most one partner in `side`, whose columns start at
/// `begin`.
bool matches_once(const join& op, const relation& side, key_columns pinned, std::size_t begin) {
  for (const expression& condition : op.conditions) {
    if (const auto found = pinned_column(condition, begin, begin + side.width()))
      pinned.push_back(*found);
  }
  return std::ranges::any_of(side->keys, [&](const key_columns& key) {
    return std::ranges::all_of(key, [&](std::size_t part) { return has(pinned, part); });
  });
}

void add_join_keys(properties& result, const join& op, const relation& left,
                   const relation& right) {
  const auto on_the_right = [&](key_columns key) {
    for (std::size_t& part : key) part += left.width();
    return key;
  };
  const auto is_never_null = [](const relation& side, const key_columns& key) {
    return std::ranges::any_of(key, [&](std::size_t part) { return !side->nullable[part]; });
  };
  if (!pads_left(op.how) && matches_once(op, right, op.right_key, left.width())) {
    for (const key_columns& key : left->keys) add_key(result, key);
  }
  if (!pads_right(op.how) && matches_once(op, left, op.left_key, 0)) {
    for (const key_columns& key : right->keys) add_key(result, on_the_right(key));
  }
  for (const key_columns& one : left->keys) {
    for (const key_columns& other : right->keys) {
      // Otherwise an unmatched row of each side could have only nulls in both.
      if (op.how == join_kind::full && !is_never_null(left, one) && !is_never_null(right, other))
        continue;
      add_key(result, concatenated(one, on_the_right(other)));
    }
  }
}

void add_window_bounds(properties& result,
                       const std::variant<fixed_windows, session_windows>& windows,
                       data_type type) {
  const auto* fixed = std::get_if<fixed_windows>(&windows);
  add_column(result, {"window_start", type}, false,
             fixed != nullptr ? std::optional{start_of_window(*fixed)} : std::nullopt);
  add_column(result, {"window_end", type}, false, end_of_window());
}

void add_results(properties& result, const std::vector<aggregate_call>& calls) {
  for (const aggregate_call& each : calls)
    add_column(result, each.result, each.function != "count");
}

} // namespace

properties joined(const join& op, inputs_of inputs) {
  const relation& left = inputs[0];
  const relation& right = inputs[1];
  properties result = result_of(inputs);
  for (std::size_t index = 0; index < left.width(); ++index)
    add_column(result, left->columns[index], left->nullable[index] || pads_left(op.how));
  if (op.how == join_kind::mark) add_column(result, {"exists", column_type::boolean}, false);
  if (!yields_right(op.how)) {
    result.keys = left->keys;
    return result;
  }
  for (std::size_t index = 0; index < right.width(); ++index)
    add_column(result, right->columns[index], right->nullable[index] || pads_right(op.how));
  add_join_keys(result, op, left, right);
  if (op.how != join_kind::inner) return result;
  for (const std::size_t part : op.left_key) result.nullable[part] = false;
  for (const std::size_t part : op.right_key) result.nullable[left.width() + part] = false;
  return apply_filter({op.conditions}, std::move(result));
}

properties derive(const values& op, inputs_of /*inputs*/) {
  properties result{.is_static = true};
  for (std::size_t index = 0; index < op.columns.size(); ++index) {
    add_column(result, op.columns[index], std::ranges::any_of(op.rows, [&](const std::string& row) {
                 return row_view{row}[index].is_null();
               }));
  }
  if (op.rows.size() <= 1) add_key(result, {});
  return result;
}

properties derive(const filter& op, inputs_of inputs) {
  return apply_filter(op, like_input(inputs));
}

properties derive(const project& op, inputs_of inputs) {
  return apply_project(op, like_input(inputs));
}

properties derive(const calc& op, inputs_of inputs) {
  return apply_project(op.made, derive(op.kept, inputs));
}

properties derive(const unnest& op, inputs_of inputs) {
  properties result = like_input(inputs);
  for (const set_call& set : op.sets) {
    for (const column& each : set.columns) add_column(result, each, true);
  }
  result.keys.clear();
  if (!op.ordinality) return result;
  add_column(result, {"ordinality", column_type::integer}, op.keeps_empty);
  for (const key_columns& key : inputs[0]->keys)
    add_key(result, concatenated(key, {result.columns.size() - 1}));
  return result;
}

properties derive(const union_all& /*op*/, inputs_of inputs) {
  properties result = like_input(inputs);
  result.keys.clear();
  for (const relation& other : inputs) {
    for (std::size_t index = 0; index < result.columns.size(); ++index) {
      result.nullable[index] = result.nullable[index] || other->nullable.at(index);
      std::optional<time_relation>& own = result.times[index];
      const std::optional<time_relation>& theirs = other->times[index];
      if (!own || !theirs) {
        own.reset();
        continue;
      }
      const bool same = own->grid == theirs->grid && own->least == theirs->least;
      own = {std::min(own->least, theirs->least), std::max(own->most, theirs->most),
             same ? own->grid : std::nullopt, own->is_window && theirs->is_window};
    }
  }
  return result;
}

properties derive(const join& op, inputs_of inputs) {
  properties result = joined(op, inputs);
  if (op.how != join_kind::inner && op.how != join_kind::semi) make_revised(result);
  return result;
}

properties derive(const static_join& op, inputs_of inputs) {
  properties result = joined(op.on, inputs);
  result.changes = change_mode::appends;
  std::ranges::copy(inputs[0]->times, result.times.begin());
  return result;
}

properties derive(const dependent_join& op, inputs_of inputs) {
  // The right input's keys hold for one left row at a time.
  properties result = joined({.how = join_kind::left}, inputs);
  const std::vector<key_columns> keys = result.keys;
  result = derive(join{.how = op.how}, inputs);
  if (yields_right(op.how)) result.keys = keys;
  return result;
}

properties derive(const aggregate& op, inputs_of inputs) {
  properties result = result_of(inputs);
  make_revised(result);
  for (const std::size_t part : op.key) copy_column(result, *inputs[0], part);
  add_results(result, op.calls);
  add_key(result, column_range(0, op.key.size()));
  return result;
}

properties derive(const top_n& op, inputs_of inputs) {
  properties result = like_input(inputs);
  if (op.when == timing::revised) make_revised(result);
  const bool has_no_ties = op.places == top_n::ranking::row_number;
  if (has_no_ties && op.limit && *op.limit <= 1) add_key(result, op.partition);
  if (!op.place_column) return result;
  add_column(result, {*op.place_column, column_type::integer}, false);
  if (has_no_ties) add_key(result, concatenated(op.partition, {result.columns.size() - 1}));
  return result;
}

properties derive(const over& op, inputs_of inputs) {
  properties result = like_input(inputs);
  if (op.when == timing::revised) make_revised(result);
  for (const over_call& each : op.calls) add_column(result, each.call.result, true);
  return result;
}

properties derive(const assign_windows& op, inputs_of inputs) {
  properties result = like_input(inputs);
  const auto* fixed = std::get_if<fixed_windows>(&op.windows);
  // The row's event time becomes the window's last instant.
  for (std::optional<time_relation>& time : result.times) {
    if (time && fixed != nullptr) {
      time = {.least = time->least - longest_of(*fixed),
              .most = time->most,
              .is_window = time->is_window};
    } else {
      time.reset();
    }
  }
  add_window_bounds(result, op.windows, result.columns.at(op.time).type);
  result.keys.clear();
  for (const key_columns& key : inputs[0]->keys)
    add_key(result, concatenated(key, {inputs[0].width()}));
  return result;
}

properties derive(const window_aggregate& op, inputs_of inputs) {
  properties result = result_of(inputs);
  const auto* fixed = std::get_if<fixed_windows>(&op.windows);
  for (const std::size_t part : op.key) {
    copy_column(result, *inputs[0], part);
    std::optional<time_relation>& time = result.times.back();
    if (!time || fixed == nullptr) {
      time.reset();
    } else if (time->grid == *fixed) {
      // Constant in a window, so it is furthest behind at the last instant, where the result is.
      if (start_of_window(*fixed).is_exact()) time->most = time->least;
      add_key(result, column_range(0, op.key.size()));
    } else if (longest_of(*fixed) > duration{1}) {
      time = {.least = time->least - longest_of(*fixed),
              .most = time->most,
              .is_window = time->is_window};
    } else if (time->is_exact()) {
      add_key(result, column_range(0, op.key.size()));
    }
  }
  add_window_bounds(result, op.windows, op.bounds);
  add_results(result, op.calls);
  add_key(result, column_range(0, op.key.size() + 1));
  add_key(result, concatenated(column_range(0, op.key.size()), {op.key.size() + 1}));
  return result;
}

properties derive(const retime& op, inputs_of inputs) {
  properties result = like_input(inputs);
  const time_relation chosen = result.times.at(op.time).value();
  for (std::optional<time_relation>& time : result.times) {
    if (time)
      time = {.least = time->least - chosen.most - op.shift,
              .most = time->most - chosen.least - op.shift,
              .is_window = time->is_window};
  }
  result.times[op.time] = {.least = -op.shift, .most = -op.shift, .is_window = chosen.is_window};
  return result;
}

properties derive(const versions& /*op*/, inputs_of inputs) {
  const properties& table = *inputs[0];
  properties result{.is_static = table.is_static};
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    copy_column(result, table, index);
    // A deletion may lack all else.
    if (!has(table.keys.at(0), index) && !table.times[index]) result.nullable[index] = true;
  }
  add_column(result, {"deleted", column_type::boolean}, false);
  return result;
}

std::vector<properties> derive(const view_output& /*op*/, inputs_of inputs) {
  properties failed;
  for (const char* name : {"reason", "formula", "row"})
    add_column(failed, {name, column_type::text}, false);
  return {like_input(inputs), failed};
}

} // namespace weir::logical
