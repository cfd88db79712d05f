#include <weir/runtime/logical/fingerprints.hpp>

#include <fmt/core.h>
#include <xxhash.h>

// Fingerprints find stored state, so the texts that go into them are part of the stored format.

namespace weir::logical {
namespace {

std::string hex_digest(const std::string& text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// A description names columns, and names may repeat or look like formulas. So it is made over
/// stand-ins whose columns have names that cannot; places would do too, but change when a source
/// gains a column.
std::string unambiguous_description(const node& which) {
  std::vector<relation> stand_ins;
  std::map<std::string, int> uses;
  for (const relation& input : which.inputs) {
    properties renamed = *input;
    for (column& each : renamed.columns) {
      const int use = ++uses[fmt::format("{}:{}", stand_ins.size(), each.name)];
      each.name = fmt::format("c{}_{}_{}", stand_ins.size(), use, hex_digest(each.name));
    }
    stand_ins.push_back({std::make_shared<const node>(node{.outputs = {std::move(renamed)}})});
  }
  return describe(which.op, stand_ins);
}

} // namespace

const std::string& fingerprints::of(const node& which) {
  if (const auto found = known_.find(&which); found != known_.end()) return found->second;
  std::string meaning = fmt::format("{}:{}", which.name.size(), which.name);
  if (std::holds_alternative<sink>(which.op)) meaning += " sink";
  if (which.name.empty()) {
    meaning += unambiguous_description(which);
    for (const column& each : which.outputs.at(0).columns)
      meaning += fmt::format("\n{}:{} {}", each.name.size(), each.name, to_string(each.type));
  }
  if (which.name.empty() || std::holds_alternative<view_output>(which.op)) {
    for (const relation& input : which.inputs)
      meaning += fmt::format("\n{}.{}", of(*input.from), input.port);
  }
  return known_[&which] = hex_digest(meaning);
}

std::string fingerprints::stage_name(const node& which, const std::string& owner) {
  if (!which.name.empty()) return which.name;
  const std::string line = describe(which.op, which.inputs);
  const bool joins =
      std::holds_alternative<join>(which.op) || std::holds_alternative<static_join>(which.op);
  const std::string kind =
      joins ? "join" : line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
  return fmt::format("{}/{}#{:.12}", owner.substr(0, owner.find('/')), kind, of(which));
}

} // namespace weir::logical
