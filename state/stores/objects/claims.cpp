#include <weir/state/stores/objects/claims.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <random>

namespace weir {
namespace {

std::uint64_t highest_number(object_store& objects, std::string_view kind) {
  const std::string stem = fmt::format("{}{}-", mirror_object_prefix, kind);
  std::uint64_t highest = 0;
  for (const std::string& name : objects.list(stem)) {
    std::uint64_t number = 0;
    std::from_chars(name.data() + stem.size(), name.data() + name.size(), number);
    highest = std::max(highest, number);
  }
  return highest;
}

} // namespace

std::string numbered_object(std::string_view kind, std::uint64_t number) {
  return fmt::format("{}{}-{}", mirror_object_prefix, kind, number);
}

std::uint64_t newest_claim(object_store& objects) {
  const std::uint64_t newest = highest_number(objects, "claim");
  // A copy of a mirror may have left out the claims, but its head has the number too.
  return newest != 0 ? newest : highest_number(objects, "head");
}

mirror_claim::mirror_claim() {
  std::random_device entropy;
  token_ = fmt::format("{:08x}{:08x}{:08x}\n", entropy(), entropy(), entropy());
}

bool mirror_claim::take_after(object_store& objects, std::uint64_t predecessor) {
  const std::string name = numbered_object("claim", predecessor + 1);
  if (!objects.create(name, token_) && objects.get(name) != token_) return false;
  if (newest_claim(objects) != predecessor + 1) return false;
  number_ = predecessor + 1;
  return true;
}

bool mirror_claim::holds(object_store& objects) const {
  const std::uint64_t newest = newest_claim(objects);
  if (newest < number_) {
    throw error{errc::io, "the mirror in " + objects.label() +
                              " is gone; mount or restore it, or start the job again to fill it "
                              "from the state folder"};
  }
  return newest == number_;
}

void mirror_claim::require(object_store& objects) const {
  if (holds(objects)) return;
  throw error{errc::incompatible_state,
              "another run has taken over the mirror in " + objects.label() + "; this one stops"};
}

} // namespace weir
