#include <weir/runtime/frontends/cpp/window.hpp>

#include <weir/actors/operators/windows/built_in_aggregates.hpp>
#include <weir/runtime/frontends/cpp/planner.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

namespace weir::detail {
namespace {

/// Gives the built-in aggregates' results the kinds of cell that a C++ type has.
class converted_aggregation final : public aggregation {
public:
  converted_aggregation(std::unique_ptr<aggregation> numbers,
                        decltype(window_declaration::convert) convert)
      : numbers_{std::move(numbers)}, convert_{convert} {}

  void write_result(std::string_view accumulator, std::span<const std::uint64_t> distinct,
                    byte_buffer& to) override {
    result_.clear();
    numbers_->write_result(accumulator, distinct, result_);
    convert_(row_view{result_.view()}, to);
  }

  [[nodiscard]] std::vector<std::size_t> distinct_columns() const override {
    return numbers_->distinct_columns();
  }

private:
  void write_added(std::string_view accumulator, row_list rows, byte_buffer& to) override {
    to.append(numbers_->add(accumulator, rows));
  }

  void write_merged(std::string_view one, std::string_view other, byte_buffer& to) override {
    to.append(numbers_->merge(one, other));
  }

  std::unique_ptr<aggregation> numbers_;
  decltype(window_declaration::convert) convert_;
  byte_buffer result_;
};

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
  }
  return formulas;
}

aggregation_spec built_in_spec(const plan& job, stream_id from, const window_declaration& window) {
  const auto formulas =
      on_behalf_of(window, [&] { return formulas_of(window, job.stream(from).columns); });
  const aggregation_spec numbers = built_in_aggregates(job, window.name, from, {}, formulas);
  return {window.value, numbers.description, [make = numbers.make, convert = window.convert] {
            return std::make_unique<converted_aggregation>(make(), convert);
          }};
}

aggregation_spec users_spec(const window_declaration& window) {
  constexpr std::array types{"list", "text", "integer", "real", "boolean", "time"};
  std::string description = window.settings ? on_behalf_of(window, window.settings) : "accumulator";
  for (const column& each : window.accumulator) {
    description +=
        fmt::format(", {} ({})", each.name, types.at(static_cast<std::size_t>(each.type.id)));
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
  return declare({window.from.rows}, [kept](planner& making, const std::vector<stream_id>& inputs) {
    return add_window(
        making.job, kept.name,
        {.from = inputs[0],
         .by = kept.from.key,
         .windows = kept.windows,
         .aggregate = kept.make ? users_spec(kept) : built_in_spec(making.job, inputs[0], kept),
         .fires = kept.fires,
         .typed_key = kept.key});
  });
}

} // namespace weir::detail
