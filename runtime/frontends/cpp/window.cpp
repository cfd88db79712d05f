#include <weir/runtime/frontends/cpp/window.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

namespace weir::detail {
namespace {

/// Calls `work`, and adds the window's name to any `invalid_job` that it throws.
template <class Work>
auto on_behalf_of(const window_declaration& window, const Work& work) {
  try {
    return work();
  } catch (const error& failure) {
    if (failure.code() != errc::invalid_job) throw;
    throw error{errc::invalid_job, fmt::format("'{}': {}", window.name, failure.what())};
  }
}

/// Unlike a job file's, these columns have types, so the job need not run to show the mistake.
void require_numbers(const aggregate_formula& formula, const schema& input, const column& result) {
  using enum aggregate_formula::function;
  const auto is_no_number = [](const column& each) {
    return each.type == column_type::time || each.type == column_type::boolean ||
           each.type == column_type::any;
  };
  const std::optional<std::size_t> operand = find_column(input, formula.column);
  const bool counts = formula.computes == count || formula.computes == count_distinct;
  const column& suspect =
      !counts && operand && is_no_number(input[*operand]) ? input[*operand] : result;
  if (!is_no_number(suspect)) return;
  throw error{errc::invalid_job,
              fmt::format("built-in aggregates take and give numbers, and '{}' is none; write an "
                          "aggregator of your own",
                          suspect.name)};
}

/// A null would be read as the member's default, which passes for a result.
void require_room_for_null(const aggregate_formula& formula, const schema& input,
                           const column& result) {
  using enum aggregate_formula::function;
  const std::optional<std::size_t> operand = find_column(input, formula.column);
  if (formula.computes == count || formula.computes == count_distinct) return;
  if (!operand || input[*operand].required || !result.required) return;
  throw error{
      errc::invalid_job,
      fmt::format("'{0}' is null for a window in which '{1}' is always absent; make '{0}' a "
                  "std::optional",
                  result.name, formula.column)};
}

std::vector<aggregate_formula> formulas_of(const window_declaration& window, const schema& input) {
  if (window.formulas.size() != window.value.size()) {
    throw error{errc::invalid_job,
                fmt::format("its result has {} members for {} aggregates; give one for each",
                            window.value.size(), window.formulas.size())};
  }
  std::vector<aggregate_formula> formulas;
  for (std::size_t index = 0; index < window.formulas.size(); ++index) {
    formulas.push_back(aggregate_formula::parse(window.value[index].name, window.formulas[index]));
    require_numbers(formulas.back(), input, window.value[index]);
    require_room_for_null(formulas.back(), input, window.value[index]);
  }
  return formulas;
}

aggregation_spec users_spec(const window_declaration& window) {
  constexpr std::array types{"list", "text", "integer", "real", "boolean", "time"};
  std::string description = window.settings ? on_behalf_of(window, window.settings) : "accumulator";
  for (const column& each : window.accumulator) {
    description +=
        fmt::format(", {} ({})", each.name, types.at(static_cast<std::size_t>(each.type.id)));
    if (each.type != column_type::any && !each.representation.empty())
      description += fmt::format("[in {}]", each.representation);
  }
  return {window.value, description, window.make};
}

} // namespace

firing to_firing(cell value) {
  const auto* found = std::ranges::find(firing_names, value.bytes);
  if (found != firing_names.end()) return static_cast<firing>(found - firing_names.begin());
  throw error{errc::bad_input, fmt::format("'{}' is not one of early, on_time, refined and final",
                                           to_string(value))};
}

stream_handle declare_window(const window_declaration& window) {
  window_declaration kept = window;
  kept.from.rows = {};
  auto bound = [kept](const planning& known) {
    logical::window op{.by = kept.from.key,
                       .windows = kept.windows,
                       .fires = kept.fires,
                       .typed = {{kept.key, kept.value, kept.convert}}};
    if (kept.make) {
      op.own = users_spec(kept);
    } else {
      op.formulas = on_behalf_of(kept, [&] { return formulas_of(kept, known.inputs[0]->columns); });
    }
    return op;
  };
  return declare({window.from.rows}, {window.name, std::move(bound)});
}

} // namespace weir::detail
