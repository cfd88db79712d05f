#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// A `strptime` pattern as the patterns that cctz is to try in turn; none for an empty one. Throws
/// `invalid_job` if it cannot name one instant: cctz would fill in 1970, or ignore a directive.
std::vector<std::string> cctz_patterns_for(std::string_view pattern);

} // namespace weir
