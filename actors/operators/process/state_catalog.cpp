#include <weir/actors/operators/process/state_catalog.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/key.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// A row with the name and kind of each state.
constexpr const char* states_part = "states";
constexpr const char* layout_part = "layout";

std::uint32_t id_of(std::string_view text) {
  byte_buffer row;
  row_writer{row}.text(text);
  return hash_key(row_view{row.view()}, key_columns{0}) | 1U;
}

std::string encode_layout(const schema& columns) {
  byte_buffer row;
  for (const column& each : columns)
    row_writer{row}.text(each.name).integer(static_cast<int>(each.type.id));
  return std::string{row.view()};
}

schema decode_layout(std::string_view layout) {
  schema columns;
  for (cell_reader cells{layout}; !cells.done();) {
    columns.push_back(
        {std::string{cells.next().bytes}, static_cast<column_type>(cells.next().integer())});
  }
  return columns;
}

[[noreturn]] void refuse_state(const detail::state_declaration& state, const std::string& reason) {
  throw error{errc::incompatible_state,
              fmt::format("its state '{}' {}; give the state another name, or "
                          "drop what is stored with --reset-state",
                          state.name, reason)};
}

} // namespace

state_catalog::entry& state_catalog::find(const detail::state_declaration& state) {
  entry& known = states_.try_emplace(state.name, entry{.kind = state.kind}).first->second;
  if (known.columns != state.columns || known.kind != state.kind) declare(state, known);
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
}

row_view state_catalog::upgraded(const detail::state_declaration& state, std::uint32_t layout,
                                 row_view value) {
  entry& known = find(state);
  if (layout == known.layout) return value;
  auto upgrade = known.upgrades.find(layout);
  if (upgrade == known.upgrades.end()) {
    const schema stored = decode_layout(layouts_.at(layout));
    const schema current = state.columns();
    bool shares_a_field = false;
    for (const column& was : stored) {
      const auto found = find_column(current, was.name);
      if (found && current[*found].type != was.type)
        refuse_state(state, "stored '" + was.name + "' with another type");
      shares_a_field = shares_a_field || found.has_value();
    }
    if (!shares_a_field) refuse_state(state, "was stored with another type");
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
}

void state_catalog::restore(const snapshot& from) {
  for (const state_part& part : from.parts) {
    if (part.name == layout_part) layouts_.emplace(id_of(part.data), part.data);
    for (cell_reader cells{part.data}; part.name == states_part && !cells.done();) {
      entry& known = states_[std::string{cells.next().bytes}];
      known.kind = static_cast<detail::state_kind>(cells.next().integer());
    }
  }
}

} // namespace weir
