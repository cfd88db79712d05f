#include <weir/actors/operators/aggregates/call_family.hpp>

#include <weir/serialization/text/cell_text.hpp>

#include <algorithm>
#include <array>

namespace weir {
namespace {

struct known_call {
  std::string_view name;
  call_family family;
};

constexpr auto known_calls = std::to_array<known_call>({
    {"count", call_family::count},
    {"sum", call_family::sum},
    {"avg", call_family::average},
    {"min", call_family::extreme},
    {"max", call_family::extreme},
    {"any_value", call_family::extreme},
    {"bool_and", call_family::boolean},
    {"bool_or", call_family::boolean},
    {"every", call_family::boolean},
    {"bit_and", call_family::bits},
    {"bit_or", call_family::bits},
    {"bit_xor", call_family::bits},
    {"variance", call_family::variance},
    {"var_samp", call_family::variance},
    {"var_pop", call_family::variance},
    {"stddev", call_family::variance},
    {"stddev_samp", call_family::variance},
    {"stddev_pop", call_family::variance},
    {"covar_samp", call_family::regression},
    {"covar_pop", call_family::regression},
    {"corr", call_family::regression},
    {"regr_count", call_family::regression},
    {"regr_avgx", call_family::regression},
    {"regr_avgy", call_family::regression},
    {"regr_sxx", call_family::regression},
    {"regr_syy", call_family::regression},
    {"regr_sxy", call_family::regression},
    {"regr_slope", call_family::regression},
    {"regr_intercept", call_family::regression},
    {"regr_r2", call_family::regression},
    {"string_agg", call_family::collection},
    {"array_agg", call_family::collection},
    {"jsonb_agg", call_family::collection},
    {"jsonb_object_agg", call_family::collection},
    {"percentile_cont", call_family::percentile},
    {"percentile_disc", call_family::percentile},
    {"mode", call_family::mode},
    {"row_number", call_family::place},
    {"rank", call_family::place},
    {"dense_rank", call_family::place},
    {"percent_rank", call_family::place},
    {"cume_dist", call_family::place},
    {"ntile", call_family::place},
    {"lag", call_family::neighbour},
    {"lead", call_family::neighbour},
    {"first_value", call_family::frame_value},
    {"last_value", call_family::frame_value},
    {"nth_value", call_family::frame_value},
});

std::optional<call_family> find_family(std::string_view name) {
  const auto* found = std::ranges::find(known_calls, name, &known_call::name);
  return found == known_calls.end() ? std::nullopt : std::optional{found->family};
}

} // namespace

bool is_aggregate(std::string_view name) {
  return find_family(name).value_or(call_family::place) < call_family::place;
}

bool is_window_function(std::string_view name) {
  return find_family(name).value_or(call_family::count) >= call_family::place;
}

std::vector<std::string> aggregate_and_window_names() {
  std::vector<std::string> names;
  names.reserve(known_calls.size());
  for (const known_call& each : known_calls) names.emplace_back(each.name);
  return names;
}

call_family family_of(const aggregate_call& call) {
  if (const auto found = find_family(call.function)) return *found;
  throw error{errc::invalid_job, "function " + call.function + " does not exist"};
}

bool has_accumulator(const aggregate_call& call, bool retracts) {
  const call_family family = family_of(call);
  return family < call_family::collection && !(retracts && family == call_family::extreme);
}

bool needs_distinct(const aggregate_call& call) {
  const call_family family = family_of(call);
  return call.distinct && family != call_family::extreme && family != call_family::boolean &&
         call.function != "bit_and" && call.function != "bit_or";
}

bool can_fail(const aggregate_call& call) {
  const data_type result = call.result.type.element();
  switch (family_of(call)) {
  case call_family::sum:
  case call_family::average:
  case call_family::variance: return !is_plain(call) && !result.is(column_type::numeric);
  case call_family::regression: return call.function != "regr_count";
  case call_family::collection: return true;
  case call_family::percentile:
    return call.function == "percentile_cont" && result.is(column_type::interval);
  default: return false;
  }
}

bool can_fail(std::span<const aggregate_call> calls) {
  return std::ranges::any_of(calls, [](const aggregate_call& each) { return can_fail(each); });
}

bool runs_in_time_order(const over_call& call) {
  switch (family_of(call.call)) {
  case call_family::place:
    return call.call.function == "row_number" || call.call.function == "rank" ||
           call.call.function == "dense_rank";
  case call_family::neighbour: return true;
  default:
    const bool counts_rows = call.frame.counts == window_frame::unit::rows;
    return call.frame.end.what <=
           (counts_rows ? frame_bound::kind::following : frame_bound::kind::current_row);
  }
}

expression empty_result(const aggregate_call& call) {
  if (call.function != "count" && call.function != "regr_count") return constant(call.result.type);
  return is_plain(call) ? constant(call.result.type, {cell_kind::json, "0"}) : integer_constant(0);
}

void call_error::write(row_view subject, byte_buffer& to) const {
  row_writer{to}.text(what()).text(formula_).text(to_string(subject));
}

} // namespace weir
