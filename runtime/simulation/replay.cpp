#include <weir/runtime/simulation/replay.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

namespace weir::simulation {

seed_range seeds_or_replay(std::uint64_t count) {
  const char* given = std::getenv("WEIR_SEED");
  if (given == nullptr) return {.count = count};
  seed_range only{.count = 1};
  const std::string_view text = given;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), only.first);
  if (problem != std::errc{} || end != text.end())
    throw error{errc::invalid_job, fmt::format("WEIR_SEED must be a number, not '{}'", text)};
  if (const char* level = std::getenv("WEIR_TRACE")) {
    only.trace = {.print = [](const std::string& line) { fmt::print("{}\n", line); },
                  .every_event = std::string_view{level} == "all"};
  }
  return only;
}

std::string replay_variables(std::uint64_t seed) {
  return fmt::format("WEIR_SEED={} WEIR_TRACE=1", seed);
}

} // namespace weir::simulation
