#pragma once

// How a stage is matched with what a checkpoint holds of it.

#include <string>
#include <string_view>

namespace weir {

/// A note is stored like a setting, but state does not depend on it, so it may change.
constexpr bool is_note(std::string_view key) { return key.starts_with('.'); }

/// A digest of all that decides the stage's rows, by which a finished job knows that it has
/// changed.
inline constexpr const char* definition_note = ".definition";

/// What a step without a name does, in the words of its query.
inline constexpr const char* step_note = ".step";

/// Stands for a value that must not be stored. A digest is its own digest.
std::string digest_of(const std::string& value);

bool is_digest(std::string_view value);

/// What finds a stage's state. In a name such as `revenue/aggregate#1a2b3c4d5e6f`, which has a
/// fingerprint, the first part only says who reads the stage, and may change.
std::string_view state_id(std::string_view stage_name);

} // namespace weir
