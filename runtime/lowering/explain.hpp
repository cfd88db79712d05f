#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir {

/// The plan for people to read: a paragraph for each step, after those of its inputs.
std::string explain(const logical::job& job);

} // namespace weir
