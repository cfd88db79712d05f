#include <weir/runtime/simulation/fault_injector.hpp>

namespace weir::simulation {

fault_injector::fault_injector(std::vector<fault> script) : script_{std::move(script)} {}

fault_injector::fault_injector(std::uint64_t seed, std::uint64_t input_rows,
                               std::span<const fault_kind> kinds)
    : random_{seed, fault_stream} {
  const std::uint64_t count = kinds.empty() ? 0 : random_.between(1, 7);
  for (std::uint64_t index = 0; index < count; ++index) {
    intent next{.kind = kinds[random_.below(kinds.size())],
                .patience = random_.scale(1, 15),
                .length = std::chrono::milliseconds{random_.scale(2, 127)}};
    // Long enough to be taken for a loss about half of the time.
    if (next.kind >= fault_kind::partition) next.length *= 25;
    if (index > 0 && random_.one_in(3)) {
      next.after_faults = random_.between(1, index);
    } else {
      // Some wait for the last row, to hit the end of the job.
      next.after_rows = std::min(input_rows, random_.below(input_rows + input_rows / 6 + 1));
    }
    intents_.push_back(next);
  }
}

std::optional<fault> fault_injector::at(const moment& now, std::uint64_t rows_read) {
  const std::uint64_t own =
      ++moments_.try_emplace({now.who, now.what}, now.site, 0).first->second.second;
  const std::uint64_t all = ++sorts_[now.what];

  const auto scripted = std::find_if(script_.begin(), script_.end(), [&](const fault& each) {
    return each.what == now.what && (each.who.empty() || each.who == now.who) &&
           (each.who.empty() ? all : own) >= each.nth && now.checkpoint >= each.checkpoint &&
           can_strike(each.kind, now.site);
  });
  if (scripted != script_.end()) {
    struck_.push_back(*scripted);
    script_.erase(scripted);
    return struck_.back();
  }

  // There are many more sorts of messages than of calls.
  const std::uint64_t rarity = now.site < fault_site::disk ? 3 * (all + 1) : all / 2 + 1;
  for (auto each = intents_.begin(); each != intents_.end(); ++each) {
    if (rows_read < each->after_rows || struck_.size() < each->after_faults ||
        !can_strike(each->kind, now.site) || !random_.one_in(rarity * each->patience + 1))
      continue;
    struck_.push_back({.kind = each->kind,
                       .who = std::string{now.who},
                       .what = std::string{now.what},
                       .nth = own,
                       .length = each->length});
    intents_.erase(each);
    return struck_.back();
  }
  return std::nullopt;
}

} // namespace weir::simulation
