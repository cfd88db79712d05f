#include <weir/actors/contracts/stream_operator.hpp>

#include <algorithm>

namespace weir {

frontier least_of(std::span<const frontier> all) {
  frontier least{.watermark = end_of_time, .loaded = true};
  for (const frontier& each : all) {
    least.watermark = std::min(least.watermark, each.watermark);
    least.loaded = least.loaded && each.loaded;
  }
  return least;
}

} // namespace weir
