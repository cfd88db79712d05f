#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace weir::simulation {

/// A message from one machine to another, or an object on its way to or from the bucket.
struct transfer {
  /// The name of the message, or of the call to the bucket. It lasts.
  std::string_view kind;
  std::size_t bytes = 0;

  /// The leading coordinator is at one end.
  bool passes_coordinator = false;
};

using transfer_meter = std::function<void(const transfer&)>;

} // namespace weir::simulation
