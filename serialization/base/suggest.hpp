#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weir {

/// The end of a message about an unknown name: "; did you mean 'x'?", or nothing if no known name
/// is near.
std::string suggest(std::string_view unknown, std::span<const std::string> known);

/// The same, but without a near name it lists the first known ones: "; it has 'x', 'y'".
std::string suggest_or_list(std::string_view unknown, std::span<const std::string> known);

/// Whether `written` looks like a slip of the finger for `meant`.
bool is_near_miss(std::string_view written, std::string_view meant);

} // namespace weir
