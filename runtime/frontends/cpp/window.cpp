#include <weir/runtime/frontends/cpp/window.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/frontends/cpp/typed_formulas.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

namespace weir::detail {
namespace {

std::string settings_of(const window_declaration& window) {
  try {
    return window.settings ? window.settings() : "accumulator";
  } catch (const error& failure) {
    if (failure.code() != errc::invalid_job) throw;
    logical::refuse_node(window.name, {}, failure.what());
  }
}

aggregation_spec users_spec(const window_declaration& window) {
  constexpr std::array types{"list", "text", "integer", "real", "boolean", "time"};
  std::string description = settings_of(window);
  for (const column& each : window.accumulator) {
    description +=
        fmt::format(", {} ({})", each.name, types.at(static_cast<std::size_t>(each.type.id)));
    if (each.type != column_type::any && !each.representation.empty())
      description += fmt::format("[in {}]", each.representation);
  }
  return {window.value, description, window.make};
}

} // namespace

firing to_firing(cell value) {
  const auto* found = std::ranges::find(firing_names, value.bytes);
  if (found != firing_names.end()) return static_cast<firing>(found - firing_names.begin());
  throw error{errc::bad_input, fmt::format("'{}' is not one of early, on_time, refined and final",
                                           to_string(value))};
}

stream_handle declare_window(const window_declaration& window) {
  window_declaration kept = window;
  kept.from.rows = {};
  auto bound = [kept](const planning& known) {
    logical::window op{.by = kept.from.key,
                       .windows = kept.windows,
                       .fires = kept.fires,
                       .typed = {{kept.key, kept.value, kept.convert}}};
    if (kept.make) {
      op.own = users_spec(kept);
    } else {
      op.formulas = typed_formulas(kept.name, kept.formulas, kept.value, known.inputs[0]->columns);
    }
    return op;
  };
  return declare({window.from.rows}, {window.name, std::move(bound)});
}

} // namespace weir::detail
