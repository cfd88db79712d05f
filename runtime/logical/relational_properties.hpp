#pragma once

#include <weir/runtime/logical/node.hpp>

// What follows from each relational operation and its inputs, and how a plan prints it.

namespace weir::logical {

using inputs_of = std::span<const relation>;

/// The columns and keys of any kind of join. None of its columns follows a watermark.
properties joined(const join& op, inputs_of inputs);

properties derive(const values& op, inputs_of inputs);
properties derive(const filter& op, inputs_of inputs);
properties derive(const project& op, inputs_of inputs);
properties derive(const calc& op, inputs_of inputs);
properties derive(const unnest& op, inputs_of inputs);
properties derive(const union_all& op, inputs_of inputs);
properties derive(const join& op, inputs_of inputs);
properties derive(const static_join& op, inputs_of inputs);
properties derive(const dependent_join& op, inputs_of inputs);
properties derive(const aggregate& op, inputs_of inputs);
properties derive(const top_n& op, inputs_of inputs);
properties derive(const over& op, inputs_of inputs);
properties derive(const assign_windows& op, inputs_of inputs);
properties derive(const window_aggregate& op, inputs_of inputs);
properties derive(const retime& op, inputs_of inputs);
properties derive(const versions& op, inputs_of inputs);
std::vector<properties> derive(const view_output& op, inputs_of inputs);

std::string describe(const values& op, inputs_of inputs);
std::string describe(const filter& op, inputs_of inputs);
std::string describe(const project& op, inputs_of inputs);
std::string describe(const calc& op, inputs_of inputs);
std::string describe(const unnest& op, inputs_of inputs);
std::string describe(const union_all& op, inputs_of inputs);
std::string describe(const join& op, inputs_of inputs);
std::string describe(const static_join& op, inputs_of inputs);
std::string describe(const dependent_join& op, inputs_of inputs);
std::string describe(const aggregate& op, inputs_of inputs);
std::string describe(const top_n& op, inputs_of inputs);
std::string describe(const over& op, inputs_of inputs);
std::string describe(const assign_windows& op, inputs_of inputs);
std::string describe(const window_aggregate& op, inputs_of inputs);
std::string describe(const retime& op, inputs_of inputs);
std::string describe(const versions& op, inputs_of inputs);
std::string describe(const view_output& op, inputs_of inputs);

} // namespace weir::logical
