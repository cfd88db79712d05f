#include <weir/actors/operators/process/declared_states.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir {
namespace {

constexpr std::string_view values_note = ".state values ";
constexpr std::string_view shape_note = ".state shape ";

/// Set only within `states_of`.
thread_local state_declarations* copied_states = nullptr;

} // namespace

detail::state_handle::state_handle(std::string name, state_kind kind,
                                   std::optional<duration> expiry, schema (*columns)(),
                                   schema (*key_columns)()) {
  auto made = std::make_shared<state_declaration>();
  made->name = std::move(name);
  made->kind = kind;
  made->expiry = expiry;
  made->columns = columns;
  made->key_columns = key_columns;
  declared_ = std::move(made);
}

detail::state_handle::state_handle(const state_handle& other) : declared_{other.declared_} {
  if (copied_states != nullptr && std::ranges::count(*copied_states, declared_) == 0)
    copied_states->push_back(declared_);
}

state_declarations states_of(const std::function<void()>& copy_logic) {
  state_declarations found;
  state_declarations* outer = std::exchange(copied_states, &found);
  try {
    copy_logic();
  } catch (...) {
    copied_states = outer;
    throw;
  }
  copied_states = outer;
  return found;
}

std::string layout_note_of(std::string_view state) {
  return std::string{values_note}.append(state);
}

void describe_states(const std::string& owner, const state_declarations& states, settings& to) {
  for (const auto& each : states) {
    if (!to.emplace(layout_note_of(each->name), encode_layout(each->columns())).second) {
      throw error{errc::invalid_job,
                  fmt::format("'{}': two of its states are named '{}'; give each its own name",
                              owner, each->name)};
    }
    to[std::string{shape_note} + each->name] =
        std::to_string(static_cast<int>(each->kind)) +
        (each->key_columns != nullptr ? encode_layout(each->key_columns()) : "");
  }
}

std::optional<std::string> changed_state(const settings& stored, const settings& current) {
  for (const auto& [note, now] : current) {
    const auto was = stored.find(note);
    if (was == stored.end() || was->second == now) continue;
    if (note.starts_with(shape_note)) {
      return fmt::format("its state '{}' is of another kind, or has other keys",
                         note.substr(shape_note.size()));
    }
    if (!note.starts_with(values_note)) continue;
    const schema before = decode_layout(was->second);
    const schema after = decode_layout(now);
    auto reason = retyped_column(before, after);
    if (!reason) reason = renamed_column(before, after);
    if (reason)
      return fmt::format("in its state '{}', {}", note.substr(values_note.size()), *reason);
  }
  return std::nullopt;
}

} // namespace weir
