#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace weir::diagnostics {

/// Delta debugging: drops ever smaller runs of `items` for as long as what is left `still_fails`.
/// No single item can be dropped from the result, unless `may_go_on` has said no.
template <class T, class Fails, class MayGoOn>
std::vector<T> fewest(std::vector<T> items, Fails still_fails, MayGoOn may_go_on) {
  for (std::size_t run = (items.size() + 1) / 2; items.size() > 1 && may_go_on();) {
    const std::size_t before = items.size();
    // From the end, since what follows a failure is the least likely to matter.
    for (std::size_t end = items.size(); end > 0 && may_go_on();) {
      const std::size_t start = end - std::min(run, end);
      std::vector<T> rest{items.begin(), items.begin() + static_cast<std::ptrdiff_t>(start)};
      rest.insert(rest.end(), items.begin() + static_cast<std::ptrdiff_t>(end), items.end());
      if (!rest.empty() && still_fails(rest)) items = std::move(rest);
      end = start;
    }
    if (run == 1 && items.size() == before) break;
    run = (std::min(run, items.size()) + 1) / 2;
  }
  return items;
}

} // namespace weir::diagnostics
