#pragma once

// For .cpp files only, like message.hpp.

#include <weir/schemas/connector_state.capnp.h>
#include <weir/serialization/wire/message.hpp>

#include <array>

namespace weir::wire {

/// The message that `fill(root)` makes.
template <class Fill>
std::string write_connector_state(Fill fill) {
  std::array<capnp::word, 64> scratch{};
  capnp::MallocMessageBuilder message{{scratch.data(), scratch.size()}};
  auto root = message.initRoot<ConnectorState>();
  root.setVersion(format_version);
  fill(root);
  return flatten(message);
}

/// Returns `read(root)`. Throws `incompatible_state` if another kind of connector has written it.
template <class Read>
auto read_connector_state(ConnectorState::Which kind, std::string_view message, Read read) {
  return read_unaligned<ConnectorState>(
      "a connector's state", message, [&](ConnectorState::Reader root) {
        if (root.which() == kind) return read(root);
        throw error{errc::incompatible_state,
                    "a source has so far read another kind of input; undo the change, or drop its "
                    "positions with --reset-state and its name"};
      });
}

} // namespace weir::wire
