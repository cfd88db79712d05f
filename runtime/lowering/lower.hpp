#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir {

/// The stages that run a logical plan. Equal nodes without names share theirs. Throws
/// `invalid_job`.
plan lower(const logical::job& job);

} // namespace weir
