#include <weir/runtime/logical/time_formats.hpp>

#include <set>

namespace weir::logical {
namespace {

void find_time_formats(const relation& rows, const std::string& name,
                       std::set<std::pair<relation, std::string>>& visited,
                       std::vector<time_format>& found) {
  if (!visited.emplace(rows, name).second) return;
  if (const auto* read = rows.as<source>()) {
    const row_format& format = read->rows;
    if (format.time_column && (name.empty() || format.columns[*format.time_column].name == name)) {
      found.push_back(name.empty() ? time_format{.unit = format.times.unit} : format.times);
    }
    return;
  }
  const auto& inputs = rows.from->inputs;
  const auto has = [](const relation& input, std::string_view column) {
    return find_column(input->columns, column).has_value();
  };
  const bool is_bound = name == "window_start" || name == "window_end";
  const bool is_union = rows.as<union_by_name>() != nullptr;
  if (const auto* windows = rows.as<window>()) {
    for (const aggregate_formula& formula : windows->formulas) {
      const bool picks = formula.computes == aggregate_formula::function::min ||
                         formula.computes == aggregate_formula::function::max;
      if (formula.name != name) continue;
      if (picks) find_time_formats(inputs[0], formula.column, visited, found);
      return;
    }
  }
  if (const auto* groups = rows.as<aggregate>()) {
    for (const aggregate_call& call : groups->calls) {
      if (call.result.name != name) continue;
      if (call.function == "min" || call.function == "max")
        find_time_formats(inputs[0], inputs[0]->columns[call.arguments[0]].name, visited, found);
      return;
    }
  }
  for (const relation& input : inputs) {
    // An empty name stands for the unit in which bounds are written.
    if (!name.empty() && !is_bound && !has(input, name)) continue;
    find_time_formats(input, has(input, name) ? name : "", visited, found);
    if (!is_union) return;
  }
  if (constexpr std::string_view suffix = "_right"; inputs.size() == 2 && name.ends_with(suffix)) {
    find_time_formats(inputs[1], name.substr(0, name.size() - suffix.size()), visited, found);
  }
}

} // namespace

std::vector<time_format> time_formats_of(const relation& rows, const std::string& column) {
  std::set<std::pair<relation, std::string>> visited;
  std::vector<time_format> found;
  find_time_formats(rows, column, visited, found);
  return found;
}

} // namespace weir::logical
