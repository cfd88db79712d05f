#pragma once

#include <weir/runtime/logical/relational_properties.hpp>

// What follows from each operation of operators.hpp and its inputs, and how a plan prints it.
// `derive` throws `invalid_job` if the inputs do not suit the operation; `make` adds its name.

namespace weir::logical {

std::vector<properties> derive(const source& op, inputs_of inputs);
properties derive(const sink& op, inputs_of inputs);
properties derive(const transform& op, inputs_of inputs);
properties derive(const predicate& op, inputs_of inputs);
properties derive(const union_by_name& op, inputs_of inputs);
properties derive(const interval_join& op, inputs_of inputs);
properties derive(const window_join& op, inputs_of inputs);
properties derive(const temporal_join& op, inputs_of inputs);
properties derive(const stream_table_join& op, inputs_of inputs);
properties derive(const table_join& op, inputs_of inputs);
properties derive(const window& op, inputs_of inputs);
properties derive(const keyed_table& op, inputs_of inputs);
properties derive(const change_events& op, inputs_of inputs);
properties derive(const dedup& op, inputs_of inputs);
std::vector<properties> derive(const process& op, inputs_of inputs);
std::vector<properties> derive(const component& op, inputs_of inputs);
properties derive(const ackers& op, inputs_of inputs);

std::string describe(const source& op, inputs_of inputs);
std::string describe(const sink& op, inputs_of inputs);
std::string describe(const transform& op, inputs_of inputs);
std::string describe(const predicate& op, inputs_of inputs);
std::string describe(const union_by_name& op, inputs_of inputs);
std::string describe(const interval_join& op, inputs_of inputs);
std::string describe(const window_join& op, inputs_of inputs);
std::string describe(const temporal_join& op, inputs_of inputs);
std::string describe(const stream_table_join& op, inputs_of inputs);
std::string describe(const table_join& op, inputs_of inputs);
std::string describe(const window& op, inputs_of inputs);
std::string describe(const keyed_table& op, inputs_of inputs);
std::string describe(const change_events& op, inputs_of inputs);
std::string describe(const dedup& op, inputs_of inputs);
std::string describe(const process& op, inputs_of inputs);
std::string describe(const component& op, inputs_of inputs);
std::string describe(const ackers& op, inputs_of inputs);

/// As in `size 1h, slide 5m`.
std::string describe_windows(const window_kind& windows);

} // namespace weir::logical
