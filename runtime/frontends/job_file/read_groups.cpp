#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/runtime/logical/input_rules.hpp>

namespace weir {

job_operator read_aggregate(job_table& table) {
  job_input input = read_input(table, "from", table.names("by"));
  const std::vector<std::string> by = names_of(input.columns);
  table.require("aggregates");
  auto aggregates = table.table("aggregates");
  table.finish();
  const auto formulas = read_aggregates(aggregates.value(), input);
  if (by.empty() && formulas.empty()) table.place("aggregates").fail("'aggregates' is empty");

  job_operator result{
      .inputs = {std::move(input)}, .origin = column_origin::itself, .makes = by, .groups = by};
  for (const aggregate_formula& each : formulas) result.makes.push_back(each.name);
  result.operation = [by, formulas](std::span<const logical::relation> from) {
    logical::aggregate op{columns_named(from[0], by)};
    schema results;
    for (const std::size_t part : op.key) results.push_back(from[0]->columns[part]);
    for (const aggregate_formula& each : formulas) {
      op.calls.push_back(each.bind(from[0]->columns));
      results.push_back(op.calls.back().result);
    }
    logical::require_distinct_names(results);
    return op;
  };
  return result;
}

job_operator read_top(job_table& table) {
  constexpr std::size_t most_places = 1'000'000'000;
  job_input input = read_input(table, "from", table.names("by"));
  const std::vector<std::string> by = names_of(input.columns);
  const auto highest = table.names("highest");
  const auto lowest = table.names("lowest");
  table.require("limit");
  const logical::top_n outline{.limit = table.count("limit", most_places),
                               .place_column = table.text("rank")};
  table.finish();
  if (highest.empty() == lowest.empty())
    table.place("lowest").fail("it needs either 'highest' or 'lowest', the columns to rank by");

  const bool descending = lowest.empty();
  const std::vector<mention>& scores = descending ? highest : lowest;
  for (const mention& each : scores)
    input.columns.push_back({each.name, each.place, {.ordered = true}});
  job_operator result{.inputs = {std::move(input)}};
  if (outline.place_column) result.makes = {*outline.place_column};
  result.operation = [outline, by, descending,
                      order = names_of(scores)](std::span<const logical::relation> from) {
    logical::top_n op = outline;
    schema results = from[0]->columns;
    if (op.place_column) results.push_back({op.place_column.value()});
    logical::require_distinct_names(results);
    op.partition = columns_named(from[0], by);
    for (const std::size_t index : columns_named(from[0], order))
      op.order.push_back({index, descending});
    return op;
  };
  return result;
}

} // namespace weir
