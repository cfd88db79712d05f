#include <weir/runtime/frontends/cpp/typed_formulas.hpp>

#include <weir/runtime/logical/input_rules.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir::detail {
namespace {

void require_number(const column& suspect) {
  if (suspect.type != column_type::time && suspect.type != column_type::boolean &&
      suspect.type != column_type::any)
    return;
  logical::refuse_input(fmt::format("built-in aggregates take and give numbers, and min and max "
                                    "also times, but '{}' does not fit; write an aggregator of "
                                    "your own",
                                    suspect.name));
}

/// Unlike a job file's, these columns have types, so the job need not run to show the mistake.
void check_formula(const aggregate_formula& formula, const schema& input, const column& result) {
  using enum aggregate_formula::function;
  const std::optional<std::size_t> place = find_column(input, formula.column);
  if (formula.computes == count || formula.computes == count_distinct || !place)
    return require_number(result);

  const column& operand = input[*place];
  const bool picks = formula.computes == min || formula.computes == max;
  if (!picks || operand.type != column_type::time || result.type != column_type::time) {
    require_number(operand);
    require_number(result);
  }
  // A null would be read as the member's default, which passes for a result.
  if (operand.required || !result.required) return;
  logical::refuse_input(fmt::format("'{0}' is null where no record has a '{1}'; make '{0}' a "
                                    "std::optional",
                                    result.name, formula.column));
}

} // namespace

std::vector<aggregate_formula> typed_formulas(const std::string& owner,
                                              const std::vector<std::string>& texts,
                                              const schema& results, const schema& input) {
  std::vector<aggregate_formula> formulas;
  try {
    if (texts.size() != results.size()) {
      logical::refuse_input(
          fmt::format("its result has {} members for {} aggregates; give one for each",
                      results.size(), texts.size()));
    }
    for (std::size_t index = 0; index < texts.size(); ++index) {
      formulas.push_back(aggregate_formula::parse(results[index].name, texts[index]));
      formulas.back().reads_text = true;
      check_formula(formulas.back(), input, results[index]);
    }
  } catch (const error& failure) {
    if (failure.code() != errc::invalid_job) throw;
    logical::refuse_node(owner, {}, failure.what());
  }
  return formulas;
}

} // namespace weir::detail
