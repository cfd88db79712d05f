#include <weir/runtime/frontends/cpp/groups.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/frontends/cpp/typed_formulas.hpp>

namespace weir::detail {
namespace {

stream_handle declare_view_records(const stream_handle& rows, batch_function to_records) {
  stream_handle records = declare_transform(rows, {}, "changes", std::move(to_records));
  records.graph->list[records.index].completes_input = true;
  return records;
}

} // namespace

stream_handle declare_aggregate(const keyed_handle& from, const std::string& name,
                                std::vector<std::string> formulas, schema value,
                                batch_function to_records) {
  auto bound = [name, key = from.key, formulas = std::move(formulas),
                value = std::move(value)](const planning& known) {
    logical::aggregate op{columns_named(known.inputs[0], key)};
    schema input = known.inputs[0]->columns;
    // Without a key there is a result even for no records.
    for (column& each : input) each.required = each.required && !key.empty();
    for (const aggregate_formula& each : typed_formulas(name, formulas, value, input)) {
      if (!each.column.empty()) columns_named(known.inputs[0], std::span{&each.column, 1});
      op.calls.push_back(each.bind(input));
    }
    return op;
  };
  return declare_view_records(declare({from.rows}, {name, std::move(bound)}),
                              std::move(to_records));
}

stream_handle declare_top(const keyed_handle& from, const std::string& name, std::size_t limit,
                          batch_function append_score, batch_function to_records) {
  // No member can have such a name.
  std::vector<std::string> scores;
  for (column& part : append_score.result) {
    part.name = "#score." + part.name;
    scores.push_back(part.name);
  }
  auto scored = [append_score = std::move(append_score)](const planning& known) {
    schema columns = known.inputs[0]->columns;
    columns.insert(columns.end(), append_score.result.begin(), append_score.result.end());
    return logical::transform{"score", std::move(columns), append_score.apply,
                              known.inputs[0].width()};
  };
  auto bound = [name, key = from.key, scores, limit](const planning& known) {
    if (limit == 0) logical::refuse_node(name, {}, "its limit must be above zero");
    logical::top_n op{
        .partition = columns_named(known.inputs[0], key), .limit = limit, .place_column = "#rank"};
    for (const std::size_t index : columns_named(known.inputs[0], scores))
      op.order.push_back({.index = index, .descending = true});
    return op;
  };
  const stream_handle rows =
      declare({from.rows}, {.operation = std::move(scored), .kind = "score"});
  return declare_view_records(declare({rows}, {name, std::move(bound)}), std::move(to_records));
}

row_view last_cell(row_view row) {
  row_view last;
  for (cell_reader cells = row.cells(); !cells.done(); cells.skip(1)) last = row_view{cells.rest()};
  return last;
}

} // namespace weir::detail
