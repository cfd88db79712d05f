#include <weir/actors/operators/windows/built_in_aggregates.hpp>

#include <weir/actors/operators/aggregates/loose_value.hpp>
#include <weir/actors/operators/windows/call_aggregation.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr std::array<const char*, 6> formula_names{"count", "count_distinct", "sum", "min", "max",
                                                   "avg"};

bool holds_numbers(const data_type& type) {
  using enum column_type;
  return !type.is_array &&
         std::ranges::count(std::array{any, int2, int4, integer, float4, real, numeric}, type.id) >
             0;
}

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

} // namespace

aggregate_formula aggregate_formula::parse(std::string name, std::string_view text) {
  text = without_spaces(text);
  const std::size_t open = text.find('(');
  const std::string_view called = without_spaces(text.substr(0, open));
  const auto* found = std::ranges::find(formula_names, called);
  if (found == formula_names.end()) {
    const std::vector<std::string> known{formula_names.begin(), formula_names.end()};
    throw error{errc::invalid_job,
                fmt::format("unknown aggregate '{}'{}", called, suggest(called, known))};
  }
  aggregate_formula result{std::move(name), static_cast<function>(found - formula_names.begin())};
  if (text == "count") return result;
  if (open != std::string_view::npos && text.ends_with(')')) {
    result.column = without_spaces(text.substr(open + 1, text.size() - open - 2));
  }
  if (result.computes == function::count && result.column == "*") {
    result.column.clear();
  } else if (result.column.empty()) {
    throw error{errc::invalid_job,
                fmt::format("'{}' needs a column, as in '{}(amount)'", text, called)};
  }
  return result;
}

aggregate_call aggregate_formula::bind(const schema& input) const {
  const bool is_distinct = computes == function::count_distinct;
  aggregate_call call{.function =
                          formula_names.at(is_distinct ? 0 : static_cast<std::size_t>(computes)),
                      .distinct = is_distinct,
                      .result = {name}};
  if (column.empty()) return call;
  const std::optional<std::size_t> operand = find_column(input, column);
  if (!operand) {
    std::vector<std::string> known;
    known.reserve(input.size());
    for (const weir::column& each : input) known.push_back(each.name);
    throw error{errc::invalid_job,
                fmt::format("there is no column '{}'{}", column, suggest(column, known))};
  }
  call.arguments = {*operand};
  const data_type& type = input[*operand].type;
  const bool picks = computes == function::min || computes == function::max;
  const bool spells_numbers = type.is(column_type::text) && (!picks || reads_text);
  if (call.function == "count" || holds_numbers(type) || spells_numbers) {
    set_time_formats(call, times);
    return call;
  }
  if (!picks && !type.is(column_type::interval)) {
    throw error{errc::invalid_job,
                fmt::format("{}({}) needs numbers, but that column is of type {}", call.function,
                            column, to_string(type))};
  }
  call.result.type = type;
  return call;
}

aggregation_spec built_in_aggregates(const plan& job, const std::string& owner, stream_id from,
                                     const std::vector<std::string>& by,
                                     const std::vector<aggregate_formula>& formulas) {
  const schema& input = job.stream(from).columns;
  aggregation_spec spec;
  std::vector<aggregate_call> calls;
  for (const aggregate_formula& each : formulas) {
    spec.description += fmt::format("{}{} = {}", calls.empty() ? "" : ", ", each.name,
                                    formula_names.at(static_cast<std::size_t>(each.computes)));
    if (!each.column.empty()) {
      const data_type& type = input[job.column_of(from, each.column, owner)].type;
      const bool is_typed = !is_plain(each.bind(input));
      spec.description += fmt::format("({}{})", each.column, is_typed ? " " + to_string(type) : "");
    }
    spec.columns.push_back(calls.emplace_back(each.bind(input)).result);
  }
  spec.make = [input, key = job.columns_of(from, by, owner), calls] {
    return std::make_unique<call_aggregation>(input, key, calls);
  };
  return spec;
}

} // namespace weir
