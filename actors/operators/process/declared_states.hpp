#pragma once

// The states that a user's logic has as members are known before it runs, so `check` can judge
// them.

#include <weir/actors/operators/process/process_scope.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>

#include <vector>

namespace weir {

using state_declarations = std::vector<std::shared_ptr<const detail::state_declaration>>;

/// The states that `copy_logic` copies on this thread, each once.
state_declarations states_of(const std::function<void()>& copy_logic);

/// The note that holds the layout of a state's values.
std::string layout_note_of(std::string_view state);

/// Adds notes on the states' layouts. Throws `invalid_job`, naming `owner`, if two share a name.
void describe_states(const std::string& owner, const state_declarations& states, settings& to);

/// Why a state that both describe cannot be read as it was stored, if there is one.
std::optional<std::string> changed_state(const settings& stored, const settings& current);

} // namespace weir
