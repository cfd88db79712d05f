#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

// Calls that are steps of the plan: aggregates, window functions and functions that return sets.

namespace weir::sql {
namespace {

/// Which argument of a window function is a number of rows.
std::optional<std::size_t> offset_argument(const std::string& name) {
  if (name == "ntile") return 0;
  if (name == "lag" || name == "lead" || name == "nth_value") return 1;
  return std::nullopt;
}

bool is_ordered_set(const std::string& name) {
  return name == "percentile_cont" || name == "percentile_disc" || name == "mode";
}

bool collects(const std::string& name) {
  return name == "array_agg" || name == "string_agg" || name == "jsonb_agg" ||
         name == "jsonb_object_agg";
}

/// Those window functions that tell rows apart which their window's order does not.
bool counts_rows(const std::string& name) {
  return name == "row_number" || name == "lag" || name == "lead" || name == "ntile";
}

void add_input_order(const scope& in, std::vector<expression>& inputs,
                     std::vector<sort_column>& order) {
  for (sort_column by : in.order) {
    by.index = place_in(inputs, column_of(in.rows, by.index));
    order.push_back(by);
  }
}

void add_once(std::vector<const term*>& terms, const term& added) {
  if (std::ranges::none_of(terms, [&](const term* each) { return *each == added; })) {
    terms.push_back(&added);
  }
}

} // namespace

std::vector<sort_column> binder::bind_order(const std::vector<sort_term>& order, scope& in,
                                            std::vector<expression>& inputs) {
  std::vector<sort_column> columns;
  columns.reserve(order.size());
  for (const sort_term& each : order) {
    columns.push_back(
        {place_in(inputs, with_type(bind(each.value, in))), each.descending, each.nulls_first});
  }
  return columns;
}

aggregate_call binder::bind_call(const term& written, scope& in, std::vector<expression>& inputs) {
  const std::string& name = written.text;
  const call_clauses& clauses = *written.clauses;
  if (clauses.within_group != is_ordered_set(name)) {
    fail(written.at,
         fmt::format("{} {} WITHIN GROUP", name, clauses.within_group ? "does not take" : "needs"));
  }
  if (is_aggregate(name) && written.arguments.empty() && !clauses.star && !clauses.within_group) {
    fail(written.at, fmt::format("{} needs an argument, or * to count rows", name));
  }
  aggregate_call call{.function = name, .distinct = clauses.distinct};
  call.timezone = catalog_.functions.timezone;
  std::optional<expression> filter;
  if (clauses.filter) {
    filter = bind_condition(*clauses.filter, in, "FILTER");
    call.filter = place_in(inputs, filter.value());
  }
  // A row that the filter drops must raise no error.
  const auto input_for = [&](expression value) {
    const data_type type = value.type;
    if (filter && can_fail(value)) {
      value =
          convert(apply("case", {copy_of(filter.value()), std::move(value), constant(type)}), type);
    }
    return place_in(inputs, std::move(value));
  };

  std::vector<expression> values;
  if (name == "count" && written.arguments.size() == 1 &&
      written.arguments[0].what == term::kind::row) {
    // A row is never null, and equals another if no entries are distinct.
    std::vector<expression> keys = bind_row(written.arguments[0], in);
    for (expression& each : keys) each = apply("sort_key", {with_type(std::move(each))});
    values.push_back(apply("array", std::move(keys)));
  } else {
    values = bind_all(written.arguments, in);
  }
  const std::size_t direct = values.size();
  const std::vector<expression> uncast = values;
  std::vector<expression> order;
  order.reserve(clauses.order.size());
  for (const sort_term& each : clauses.order) order.push_back(bind(each.value, in));
  if (clauses.within_group) values.insert(values.end(), order.begin(), order.end());

  std::vector<data_type> types;
  types.reserve(values.size());
  for (const expression& each : values) types.push_back(each.type);
  const call_signature signature = resolve_aggregate(name, types);
  call.result = {name, signature.result};
  for (std::size_t index = 0; index < values.size(); ++index) {
    expression value = with_type(convert(std::move(values[index]), signature.arguments.at(index)));
    if (clauses.within_group ? index < direct : offset_argument(name) == index) {
      if (!value.is_constant()) {
        fail(written.arguments[index].at,
             fmt::format("this argument of {} must be a constant", name));
      }
      call.constants.push_back(std::move(value));
    } else {
      call.arguments.push_back(input_for(std::move(value)));
    }
  }

  for (std::size_t index = 0; index < order.size(); ++index) {
    const sort_term& by = clauses.order[index];
    const auto argument = std::ranges::find(uncast, order[index]) - uncast.begin();
    if (clauses.distinct && argument == std::ssize(uncast)) {
      fail(by.value.at,
           "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list");
    }
    call.order.push_back({clauses.within_group ? call.arguments.at(index)
                          : clauses.distinct ? call.arguments.at(static_cast<std::size_t>(argument))
                                             : input_for(with_type(order[index])),
                          by.descending, by.nulls_first});
  }
  if (collects(name) && order.empty() && !clauses.distinct && !clauses.over)
    add_input_order(in, inputs, call.order);
  return call;
}

window_definition binder::complete_window(const window_definition& written,
                                          std::span<const window_definition> named) const {
  if (written.base.empty()) return written;
  const auto found = std::ranges::find(named, written.base, &window_definition::name);
  if (found == named.end()) {
    std::vector<std::string> known;
    known.reserve(named.size());
    for (const window_definition& each : named) known.push_back(each.name);
    fail(written.at,
         fmt::format("window \"{}\" does not exist{}", written.base, suggest(written.base, known)));
  }
  if (written.is_reference) return *found;
  const char* clash = !written.partition.empty()                        ? "override PARTITION BY of"
                      : !written.order.empty() && !found->order.empty() ? "override ORDER BY of"
                      : found->frame                                    ? "copy the frame of"
                                                                        : nullptr;
  if (clash != nullptr)
    fail(written.at, fmt::format("cannot {} window \"{}\"", clash, written.base));
  window_definition window = written;
  window.partition = found->partition;
  if (window.order.empty()) window.order = found->order;
  return window;
}

window_frame binder::bind_frame(const window_definition& window,
                                const std::vector<data_type>& order, const scope& in) {
  window_frame frame = window.frame.value_or(window_frame{});
  if (frame.counts == window_frame::unit::groups && order.empty()) {
    fail(window.at, "GROUPS mode requires an ORDER BY clause");
  }
  const auto bind_offset = [&](const term& written) {
    data_type type = column_type::integer;
    if (frame.counts == window_frame::unit::range) {
      if (order.size() != 1) {
        fail(written.at,
             "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
      }
      type = source_->blame(written.at, [&] { return range_offset_type(order.front()); });
      // Unlike a number of rows, it is not rounded.
      scope nothing{.level = in.level, .clause = "a frame"};
      if (!has_subquery(written)) {
        source_->blame(written.at, [&] { return convert(bind(written, nothing), type); });
      }
    }
    expression offset = bind_constant(written, type, in, "a frame");
    const expression is_negative =
        apply("<", {offset, constant(column_type::unknown, {cell_kind::text, "0"})});
    if (is_negative != boolean_constant(false)) {
      fail(written.at, "a frame's offset must not be null or negative");
    }
    return offset;
  };
  if (window.start_offset) frame.start.offset = bind_offset(*window.start_offset);
  if (window.end_offset) frame.end.offset = bind_offset(*window.end_offset);
  return frame;
}

void binder::compute_windows(const select_body& select, std::span<const term* const> terms,
                             scope& in) {
  std::vector<window_definition> named;
  for (const window_definition& each : select.windows) {
    if (std::ranges::count(named, each.name, &window_definition::name) > 0) {
      fail(each.at, fmt::format("window \"{}\" is already defined", each.name));
    }
    named.push_back(complete_window(each, named));
    // Its names must be right even if nothing uses it.
    scope unused = in;
    unused.clause = "a window";
    bind_all(each.partition, unused);
    for (const sort_term& by : each.order) bind(by.value, unused);
  }
  std::vector<const term*> calls;
  for (const term* whole : terms) {
    any_part(*whole, [&](const term& part) {
      if (calls_window_function(part)) add_once(calls, part);
      return false;
    });
  }
  if (calls.empty()) return;

  // Everything is bound before any result has a column, so that one cannot use another.
  in.clause = "a window function or its window";
  std::vector<expression> inputs;
  std::vector<logical::over> steps;
  std::vector<std::vector<const term*>> results;
  for (const term* each : calls) {
    const call_clauses& clauses = *each->clauses;
    if (!is_aggregate(each->text) && !is_window_function(each->text)) {
      fail(each->at, fmt::format("{} is not a window function nor an aggregate function{}",
                                 each->text, suggest(each->text, aggregate_and_window_names())));
    }
    if (clauses.distinct || !clauses.order.empty() ||
        (clauses.filter && !is_aggregate(each->text))) {
      fail(each->at,
           "a window function takes no DISTINCT or ORDER BY, and only an aggregate FILTER");
    }
    const window_definition window = complete_window(*clauses.over, named);
    logical::over step;
    for (const term& key : window.partition) {
      const std::size_t place = place_in(inputs, with_type(bind(key, in)));
      if (std::ranges::count(step.partition, place) == 0) step.partition.push_back(place);
    }
    step.order = bind_order(window.order, in, inputs);
    if (step.order.empty() && counts_rows(each->text) && !window.frame)
      add_input_order(in, inputs, step.order);
    std::vector<data_type> order_types;
    order_types.reserve(step.order.size());
    for (const sort_column& by : step.order) order_types.push_back(inputs[by.index].type);

    const auto place =
        static_cast<std::size_t>(std::ranges::find_if(steps,
                                                      [&](const logical::over& other) {
                                                        return other.partition == step.partition &&
                                                               other.order == step.order;
                                                      }) -
                                 steps.begin());
    if (place == steps.size()) {
      steps.push_back(std::move(step));
      results.emplace_back();
    }
    steps[place].calls.push_back(
        {source_->blame(each->at, [&] { return bind_call(*each, in, inputs); }),
         bind_frame(window, order_types, in)});
    results[place].push_back(each);
  }

  const key_columns places = materialize(std::move(inputs), in);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    logical::over& step = steps[index];
    for (auto& key : step.partition) key = places[key];
    for (sort_column& by : step.order) by.index = places[by.index];
    for (over_call& each : step.calls) {
      for (std::size_t& argument : each.call.arguments) argument = places[argument];
      if (each.call.filter) each.call.filter = places[each.call.filter.value()];
    }
    std::size_t next = in.rows.width();
    in.rows = source_->blame(results[index].front()->at, [&] { return add(step, {in.rows}); });
    for (const term* each : results[index]) in.computed.emplace_back(*each, next++);
  }
}

/// Calls at the same depth run side by side, the innermost first.
void binder::compute_sets(std::span<const term* const> terms, scope& in) {
  for (;;) {
    std::vector<const term*> ready;
    const std::function<bool(const term&)> gather = [&](const term& whole) {
      if (in.find_computed(whole) || calls_aggregate(whole)) return false;
      bool has_inner = false;
      for_each_part(whole, [&](const term& part) { has_inner = gather(part) || has_inner; });
      if (has_inner && (whole.text == "case" || whole.is_operation("coalesce"))) {
        fail(whole.at, "set-returning functions are not allowed in CASE or COALESCE");
      }
      if (!has_inner && calls_set_function(whole)) add_once(ready, whole);
      return has_inner || calls_set_function(whole);
    };
    for (const term* each : terms) gather(*each);
    if (ready.empty()) return;

    logical::unnest step{.ordinality = true};
    step.sets.reserve(ready.size());
    for (const term* each : ready) {
      if (*each->clauses != call_clauses{}) {
        fail(each->at, fmt::format("{} is not an aggregate function", each->text));
      }
      step.sets.push_back(source_->blame(each->at, [&] {
        return call_set_function(each->text, bind_all(each->arguments, in), catalog_.functions);
      }));
      if (step.sets.back().columns.size() != 1) {
        fail(each->at,
             fmt::format("{} returns rows of several columns; call it in FROM", each->text));
      }
    }
    std::size_t next = in.rows.width();
    in.rows = add(std::move(step), {in.rows});
    for (const term* each : ready) in.computed.emplace_back(*each, next++);
    in.order.push_back({next});
  }
}

} // namespace weir::sql
