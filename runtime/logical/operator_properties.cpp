#include <weir/runtime/logical/operator_properties.hpp>

#include <weir/actors/topology/definition.hpp>
#include <weir/runtime/logical/input_rules.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

namespace weir::logical {
namespace {

/// Whether the column's values are the instants that were read from it.
bool holds_instants(const data_type& type, const time_format& times) {
  return type.is(column_type::time) || type.is(column_type::timestamptz) ||
         (type.is(column_type::timestamp) && (times.timezone.empty() || times.timezone == "UTC"));
}

void check_source(const source_spec& spec) {
  const time_policy& time = spec.time;
  for (const auto& [key, value] : {std::pair{"max_delay", time.max_delay},
                                   {"max_jump", time.max_jump},
                                   {"idle_after", time.idle_after},
                                   {"wall_clock_lag", time.wall_clock_lag}}) {
    if (value && value->count() < 0) refuse_input(fmt::format("{} cannot be negative", key));
  }
  if (spec.connector->endless() && !time.max_delay) {
    refuse_input("an endless source needs max_delay, the time by which a row may trail newer ones; "
                 "without it no result could ever be final");
  }
}

void check_pace(std::optional<double> rate) {
  if (rate && !(*rate > 0)) refuse_input("rate must be above 0 rows a second");
}

/// Columns of which nothing more is known than that required ones are not null.
properties plain_rows(schema columns) {
  require_distinct_names(columns);
  properties rows{.columns = std::move(columns)};
  for (const column& each : rows.columns) rows.nullable.push_back(!each.required);
  rows.times.resize(rows.columns.size());
  return rows;
}

std::string in_brackets(const std::vector<std::string>& names) {
  return fmt::format("({})", fmt::join(names, ", "));
}

} // namespace

std::vector<properties> derive(const source& op, inputs_of /*inputs*/) {
  check_pace(op.spec.rate);
  check_source(op.spec);
  const row_format& format = op.rows;
  properties rows = plain_rows(format.columns);
  rows.is_timeless = !format.time_column && !op.brings_time;
  rows.is_static = rows.is_timeless && !op.spec.connector->endless();
  if (const auto time = format.time_column) {
    rows.nullable.at(*time) = false;
    if (holds_instants(format.columns[*time].type, format.times)) rows.times[*time].emplace();
  }
  if (!format.key.empty()) {
    rows.changes = change_mode::upserts;
    rows.keys = {format.key};
    for (const std::size_t part : format.key) rows.nullable.at(part) = false;
  }
  properties late = rows;
  late.changes = change_mode::appends;
  late.keys.clear();
  late.times.clear();
  late.ignores_watermarks = true;
  return {std::move(rows), std::move(late),
          properties{.columns = {{"file"}, {"line"}, {"reason"}, {"text"}},
                     .ignores_watermarks = true}};
}

properties derive(const sink& op, inputs_of inputs) {
  check_pace(op.spec.rate);
  if (op.columns.empty()) return *inputs[0];
  schema written;
  for (const std::string& name : op.columns) {
    if (names_mark(inputs[0], name)) continue;
    written.push_back(inputs[0]->columns[columns_named(inputs[0], std::span{&name, 1})[0]]);
  }
  properties rows = plain_rows(std::move(written));
  rows.changes = inputs[0]->changes;
  return rows;
}

properties derive(const transform& op, inputs_of inputs) {
  const properties& input = *inputs[0];
  properties rows = plain_rows(op.columns);
  rows.is_static = input.is_static;
  std::copy_n(input.times.begin(), op.kept, rows.times.begin());
  if (op.time_column) {
    rows.times.at(op.time_column.value()).emplace();
    rows.nullable.at(op.time_column.value()) = false;
  }
  const bool keeps_upserts = input.changes == change_mode::upserts && op.kind == "map";
  if (!input.appends()) rows.changes = keeps_upserts ? change_mode::upserts : change_mode::retracts;
  const auto is_kept = [&](const key_columns& key) {
    return std::ranges::all_of(key, [&](std::size_t part) { return part < op.kept; });
  };
  if (keeps_upserts && !is_kept(input.keys.at(0))) {
    key_columns& carried = rows.keys.emplace_back();
    for (const std::size_t part : input.keys[0]) {
      carried.push_back(rows.columns.size());
      rows.columns.push_back(
          {fmt::format("#primary.{}", carried.size()), input.columns[part].type});
    }
  } else if (op.kept > 0) {
    std::ranges::copy_if(input.keys, std::back_inserter(rows.keys), is_kept);
  }
  return rows;
}

properties derive(const predicate& /*op*/, inputs_of inputs) { return *inputs[0]; }

properties derive(const union_by_name& /*op*/, inputs_of inputs) {
  if (inputs.empty()) refuse_input("a union needs at least one input");
  const relation& first = inputs[0];
  properties rows = *first;
  // Upserts of one shape are changes to one table. Other changelogs add up their rows.
  const bool is_one_table = std::ranges::all_of(inputs, [&](const relation& part) {
    return part->changes == change_mode::upserts && part->columns == first->columns &&
           part->keys.at(0) == first->keys.at(0);
  });
  rows.keys.resize(is_one_table ? 1 : 0);
  for (const relation& part : inputs) {
    if (!part->appends() && !is_one_table) rows.changes = change_mode::retracts;
  }
  for (const relation& part : inputs.subspan(1)) {
    rows.is_static = rows.is_static && part->is_static;
    rows.is_timeless = rows.is_timeless || part->is_timeless;
    for (const column& each : part->columns) {
      const auto known = find_column(rows.columns, each.name);
      if (!known) {
        rows.columns.push_back(each);
      } else if (rows.columns[*known].type != each.type) {
        refuse_input(fmt::format("column '{}' of {} has another type than in the streams before "
                                 "it; give it one type, under 'types' in all their sources",
                                 each.name, mention_of(part)));
      }
    }
    rows.nullable.resize(rows.columns.size(), true);
    rows.times.resize(rows.columns.size());
    for (std::size_t index = 0; index < rows.columns.size(); ++index) {
      const auto own = find_column(part->columns, rows.columns[index].name);
      if (!own || part->nullable[*own]) rows.nullable[index] = true;
      auto& time = rows.times[index];
      const auto other = own ? part->times[*own] : time;
      if (time && other) {
        time->least = std::min(time->least, other->least);
        time->most = std::max(time->most, other->most);
        time->grid.reset();
        time->is_window = time->is_window && other->is_window;
      } else {
        time.reset();
      }
    }
  }
  return rows;
}

properties derive(const window& op, inputs_of inputs) {
  const relation& input = inputs[0];
  const bool counts = std::holds_alternative<count_windows>(op.windows);
  require_events(input, "window");
  if (!counts) require_event_time(input, "window");

  schema columns;
  if (op.fires) columns.push_back({op_column, column_type::text});
  const key_columns by = columns_named(input, op.by);
  for (std::size_t part = 0; part < by.size(); ++part)
    columns.push_back(op.typed ? op.typed->key.at(part) : input->columns[by[part]]);
  for (const char* bound : {"window_start", "window_end"})
    columns.push_back(op.typed ? column{bound, column_type::time, true} : column{bound});
  const std::size_t end = columns.size() - 1;
  if (op.fires) columns.push_back({"timing", column_type::text, true});
  for (const aggregate_formula& each : op.formulas) {
    if (!each.column.empty()) columns_named(input, std::span{&each.column, 1});
    if (!op.typed) columns.push_back({each.name});
  }
  if (op.typed) columns.insert(columns.end(), op.typed->value.begin(), op.typed->value.end());

  properties rows = plain_rows(std::move(columns));
  rows.nullable[end - 1] = rows.nullable[end] = false;
  if (op.fires && op.fires->mode == accumulation::retracting) rows.changes = change_mode::retracts;
  if (op.fires || counts) return rows;
  key_columns& key = rows.keys.emplace_back(end);
  std::iota(key.begin(), key.end(), 0);
  // A result's event time is its window's last instant.
  if (op.typed) rows.times[end] = time_relation{duration{1}, duration{1}};
  return rows;
}

properties derive(const dedup& op, inputs_of inputs) {
  require_events(inputs[0], "dedup");
  if (op.within < duration::zero()) refuse_input("within cannot be negative");
  columns_named(inputs[0], op.on);
  return *inputs[0];
}

std::vector<properties> derive(const process& op, inputs_of inputs) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    require_events(inputs[index], "process");
    columns_named(inputs[index], op.keys.at(index));
  }
  std::vector<properties> outputs;
  outputs.reserve(op.outputs.size());
  for (const schema& columns : op.outputs) outputs.push_back(plain_rows(columns));
  return outputs;
}

std::vector<properties> derive(const component& op, inputs_of inputs) {
  const component_definition& own = op.topology->components[op.index];
  if (std::holds_alternative<detail::bolt_definition>(own.logic)) {
    for (const relation& input : inputs) require_on_time(input, "bolt");
  }
  std::vector<properties> outputs;
  for (stream_info& port : ports_of(*op.topology, own))
    outputs.push_back(plain_rows(std::move(port.columns)));
  if (outputs.empty()) outputs.emplace_back();
  return outputs;
}

properties derive(const ackers& /*op*/, inputs_of /*inputs*/) { return {}; }

std::string describe(const source& op, inputs_of /*inputs*/) {
  std::string text = op.spec.connector->endless() ? "source, endless" : "source";
  if (op.rows.time_column) text += ", time " + op.rows.columns[*op.rows.time_column].name;
  if (op.spec.time.max_delay) text += ", max_delay " + format_duration(*op.spec.time.max_delay);
  return text;
}

std::string describe(const sink& /*op*/, inputs_of /*inputs*/) { return "sink"; }
std::string describe(const transform& op, inputs_of /*inputs*/) { return op.kind; }
std::string describe(const union_by_name& /*op*/, inputs_of /*inputs*/) { return "union"; }
std::string describe(const ackers& /*op*/, inputs_of /*inputs*/) { return "ackers"; }

std::string describe(const predicate& op, inputs_of /*inputs*/) {
  return op.text.empty() ? "filter" : "filter " + op.text;
}

std::string describe(const window& op, inputs_of /*inputs*/) {
  std::vector<std::string> results;
  results.reserve(op.formulas.size());
  constexpr std::array functions{"count", "count_distinct", "sum", "min", "max", "avg"};
  for (const aggregate_formula& each : op.formulas) {
    results.push_back(fmt::format("{}({})", functions.at(static_cast<std::size_t>(each.computes)),
                                  each.column.empty() ? "*" : each.column));
  }
  if (op.own) results.push_back(op.own->description);
  return fmt::format("window by {}, {}{}: {}", in_brackets(op.by), describe_windows(op.windows),
                     op.fires ? ", with a trigger" : "", fmt::join(results, ", "));
}

std::string describe(const dedup& op, inputs_of /*inputs*/) {
  return fmt::format("dedup on {} within {}", in_brackets(op.on), format_duration(op.within));
}

std::string describe(const process& op, inputs_of /*inputs*/) {
  return fmt::format("process by {}{}", in_brackets(op.keys.at(0)),
                     op.ordered ? ", in event-time order" : "");
}

std::string describe(const component& op, inputs_of /*inputs*/) {
  constexpr std::array kinds{"relay", "spout", "bolt"};
  return kinds.at(op.topology->components[op.index].logic.index());
}

std::string describe_windows(const window_kind& windows) {
  if (const auto* sessions = std::get_if<session_windows>(&windows))
    return "gap " + format_duration(sessions->gap);
  if (const auto* rows = std::get_if<count_windows>(&windows))
    return fmt::format("size {} rows, slide {}", rows->size, rows->slide.value_or(rows->size));
  const auto& fixed = std::get<fixed_windows>(windows);
  std::string text = fixed.months > 0 ? fmt::format("size {} months", fixed.months)
                                      : "size " + format_duration(fixed.size);
  if (fixed.slide && fixed.slide != fixed.size) text += ", slide " + format_duration(*fixed.slide);
  if (fixed.offset != duration::zero()) text += ", offset " + format_duration(fixed.offset);
  if (!fixed.timezone.empty()) text += ", timezone " + fixed.timezone;
  return text;
}

} // namespace weir::logical
