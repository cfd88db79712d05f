#pragma once

// Built-in aggregates over C++ records. This header is not installed.

#include <weir/actors/operators/windows/built_in_aggregates.hpp>

namespace weir::detail {

/// Parses one of `texts` for each of `results`. Throws `invalid_job`, naming `owner`, if a result
/// cannot hold what its formula makes of the `input`.
std::vector<aggregate_formula> typed_formulas(const std::string& owner,
                                              const std::vector<std::string>& texts,
                                              const schema& results, const schema& input);

} // namespace weir::detail
