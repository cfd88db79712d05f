#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/runtime/frontends/job_file/read_grid.hpp>

namespace weir {

std::vector<aggregate_formula> read_aggregates(job_table& table, job_input& input) {
  std::vector<aggregate_formula> formulas;
  for (const std::string& name : table.keys()) {
    const std::string text = table.text(name).value_or("");
    const job_place place = table.place(name);
    formulas.push_back(place.blame([&] { return aggregate_formula::parse(name, text); }));
    if (!formulas.back().column.empty())
      input.columns.push_back(aggregated_column(formulas.back(), place));
  }
  return formulas;
}

job_operator read_window(job_table& table) {
  job_input input = read_input(table, "from", table.names("by"));
  logical::window op{.by = names_of(input.columns)};
  const auto align = read_alignment(table);
  const auto grid = read_grid(table);
  const auto gap = table.span("gap");
  table.require("aggregates");
  auto aggregates = table.table("aggregates");
  table.finish();

  if (grid.has_value() == gap.has_value()) {
    table.place("gap").fail("a window needs either 'size', or 'gap' for sessions");
  }
  if (gap) refuse_grid_keys(table);
  if (gap) op.windows = sessions(*gap);
  if (grid) op.windows = *grid;
  op.formulas = read_aggregates(aggregates.value(), input);

  job_operator result{.inputs = {std::move(input)},
                      .origin = column_origin::itself,
                      .makes = op.by,
                      .groups = op.by};
  result.makes.insert(result.makes.end(), {"window_start", "window_end"});
  for (const aggregate_formula& each : op.formulas) result.makes.push_back(each.name);
  result.operation = [op](auto /*from*/) { return op; };
  result.options.align = align;
  return result;
}

} // namespace weir
