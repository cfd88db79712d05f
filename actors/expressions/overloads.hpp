#pragma once

#include <weir/actors/expressions/functions.hpp>

#include <map>

namespace weir {

using overload_set = std::vector<std::shared_ptr<const scalar_function>>;

const std::map<std::string, overload_set, std::less<>>& built_in_functions();

/// Picks among the overloads of `name`, casts the arguments and adds those left out. Does not fold.
expression resolve_call(std::string_view name, std::vector<expression> arguments,
                        const function_scope& scope);

[[noreturn]] void refuse_operator(std::string_view sign, const data_type& left,
                                  const data_type& right);

} // namespace weir
