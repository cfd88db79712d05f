#include <weir/actors/operators/process/state_catalog.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/key.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// A row with the name and kind of each state.
constexpr const char* states_part = "states";
constexpr const char* layout_part = "layout";

/// One for each state. A row with its name, and the ids of its layouts.
constexpr const char* history_part = "history";

[[noreturn]] void refuse_state(const detail::state_declaration& state, const std::string& reason) {
  throw error{errc::incompatible_state,
              fmt::format("its state '{}' {}; give the state another name, or "
                          "drop what is stored with --reset-state",
                          state.name, reason)};
}

void refuse_change(const detail::state_declaration& state, const std::optional<std::string>& why) {
  if (why) refuse_state(state, "has changed: " + *why);
}

} // namespace

std::uint32_t state_catalog::id_of(std::string_view text) {
  byte_buffer row;
  row_writer{row}.text(text);
  return hash_key(row_view{row.view()}, key_columns{0}) | 1U;
}

void state_catalog::for_each_id(const std::function<void(std::uint32_t)>& visit) const {
  for (const auto& each : states_) {
    if (each.second.id != 0) visit(each.second.id);
  }
}

state_catalog::entry& state_catalog::find(const detail::state_declaration& state) {
  entry& known = states_.try_emplace(state.name, entry{.kind = state.kind}).first->second;
  if (known.last_used == &state) return known;
  if (!known.owner.expired()) refuse_state(state, "has the name of another of its states");
  if (known.columns != state.columns || known.kind != state.kind) declare(state, known);
  // This keeps the memory of a declaration that ends, so no other can come to have its address.
  known.owner = state.weak_from_this();
  known.last_used = &state;
  return known;
}

void state_catalog::declare(const detail::state_declaration& state, entry& known) {
  if (state.expiry && state.expiry->count() < 0) {
    throw error{errc::invalid_job,
                fmt::format("the expiry of its state '{}' cannot be negative", state.name)};
  }
  if (known.kind != state.kind)
    refuse_state(state, "is also used, or was stored, as another kind of state");
  const std::string layout = encode_layout(state.columns());
  if (known.columns != nullptr && known.layout != id_of(layout))
    refuse_state(state, "is used with two types");
  known.id = id_of(state.name);
  known.layout = id_of(layout);
  known.columns = state.columns;
  for (const auto& other : states_) {
    if (other.first != state.name && id_of(other.first) == known.id) {
      refuse_state(state, "has a name whose hash equals that of '" + other.first + "'");
    }
  }
  if (layouts_.try_emplace(known.layout, layout).first->second != layout) {
    refuse_state(state, "has fields whose hash equals that of other stored ones");
  }
  if (!known.history.empty()) {
    if (known.history.back() == known.layout) return;
    const schema latest = decode_layout(layouts_.at(known.history.back()));
    refuse_change(state, renamed_column(latest, state.columns()));
    std::erase(known.history, known.layout);
  }
  known.history.push_back(known.layout);
}

row_view state_catalog::upgraded(const detail::state_declaration& state, std::uint32_t layout,
                                 row_view value) {
  entry& known = find(state);
  if (layout == known.layout) return value;
  auto upgrade = known.upgrades.find(layout);
  if (upgrade == known.upgrades.end()) {
    const schema stored = decode_layout(layouts_.at(layout));
    const schema current = state.columns();
    refuse_change(state, retyped_column(stored, current));
    if (std::ranges::count(known.history, layout) == 0)
      refuse_change(state, renamed_column(stored, current));
    upgrade = known.upgrades.emplace(layout, projection::by_name(stored, current)).first;
  }
  upgraded_.clear();
  upgrade->second.apply(value, row_writer{upgraded_});
  return row_view{upgraded_.view()};
}

void state_catalog::save(snapshot& to) const {
  byte_buffer row;
  for (const auto& [name, known] : states_)
    row_writer{row}.text(name).integer(static_cast<int>(known.kind));
  to.parts.push_back({.name = states_part, .data = std::string{row.view()}});
  for (const auto& layout : layouts_)
    to.parts.push_back({.name = layout_part, .data = layout.second});
  for (const auto& [name, known] : states_) {
    row.clear();
    row_writer{row}.text(name);
    for (const std::uint32_t layout : known.history) row_writer{row}.integer(layout);
    to.parts.push_back({.name = history_part, .data = std::string{row.view()}});
  }
}

void state_catalog::restore(const snapshot& from) {
  for (const state_part& part : from.parts) {
    if (part.name == layout_part) layouts_.emplace(id_of(part.data), part.data);
    for (cell_reader cells{part.data}; part.name == states_part && !cells.done();) {
      entry& known = states_[std::string{cells.next().bytes}];
      known.kind = static_cast<detail::state_kind>(cells.next().integer());
    }
    if (part.name != history_part) continue;
    cell_reader cells{part.data};
    std::vector<std::uint32_t>& history = states_[std::string{cells.next().bytes}].history;
    while (!cells.done()) {
      const auto layout = static_cast<std::uint32_t>(cells.next().integer());
      if (std::ranges::count(history, layout) == 0) history.push_back(layout);
    }
  }
}

} // namespace weir
