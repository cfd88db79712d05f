#include <weir/actors/plan/stage_settings.hpp>

#include <fmt/core.h>
#include <xxhash.h>

namespace weir {
namespace {

constexpr std::string_view digest_prefix = "digest:";

} // namespace

bool is_digest(std::string_view value) { return value.starts_with(digest_prefix); }

std::string_view state_id(std::string_view stage_name) {
  const std::size_t slash = stage_name.find('/');
  return stage_name.find('#', slash) == std::string_view::npos ? stage_name
                                                               : stage_name.substr(slash);
}

std::string digest_of(const std::string& value) {
  if (is_digest(value)) return value;
  return fmt::format("{}{:016x}", digest_prefix, XXH3_64bits(value.data(), value.size()));
}

} // namespace weir
