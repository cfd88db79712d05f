#pragma once

#include <string>
#include <string_view>

namespace weir {

/// Without the white space, also non-breaking, at either end.
std::string_view trimmed(std::string_view text);

/// Trimmed, case-folded and composed, for comparing names.
std::string folded(std::string_view name);

bool is_utf8(std::string_view text);

/// With U+FFFD for each byte that is not part of a character.
std::string repaired_utf8(std::string_view text);

/// Says which byte of `text` is not UTF-8, and what to do about it.
std::string explain_encoding(std::string_view text);

/// A value as a message shows it: in quotes, on one line, and cut short if it is long.
std::string excerpt(std::string_view value);

} // namespace weir
