#include <weir/serialization/base/suggest.hpp>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <vector>

namespace weir {
namespace {

/// Names come from files too, and comparing two takes time quadratic in their length.
std::string comparable(std::string_view name) {
  std::string start{name.substr(0, 128)};
  for (char& letter : start) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return start;
}

/// Two letters that are swapped count as one edit.
std::size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> last = older;
  std::vector<std::size_t> costs = older;
  std::iota(costs.begin(), costs.end(), 0);
  for (std::size_t row = 0; row < from.size(); ++row) {
    older.swap(last);
    last.swap(costs);
    costs[0] = row + 1;
    for (std::size_t at = 0; at < to.size(); ++at) {
      std::size_t& cost = costs[at + 1];
      cost = std::min({last[at] + (from[row] == to[at] ? 0 : 1), last[at + 1] + 1, costs[at] + 1});
      if (row > 0 && at > 0 && from[row] == to[at - 1] && from[row - 1] == to[at]) {
        cost = std::min(cost, older[at - 1] + 1);
      }
    }
  }
  return costs.back();
}

} // namespace

std::string suggest(std::string_view unknown, std::span<const std::string> known) {
  const std::string written = comparable(unknown);
  const std::string* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const std::string& name : known) {
    const std::string meant = comparable(name);
    const std::size_t distance = edit_distance(written, meant);
    const bool is_shorter = written.size() < meant.size();
    const std::string& shorter = is_shorter ? written : meant;
    const std::string& longer = is_shorter ? meant : written;
    const bool is_part = shorter.size() >= 3 && longer.find(shorter) != std::string::npos;
    if (distance < least && (is_part || distance <= (longer.size() + 1) / 3)) {
      nearest = &name;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : "; did you mean '" + *nearest + "'?";
}

std::string suggest_or_list(std::string_view unknown, std::span<const std::string> known) {
  constexpr std::size_t most_listed = 12;
  std::string text = suggest(unknown, known);
  if (!text.empty()) return text;
  for (const std::string& name : known.first(std::min(known.size(), most_listed))) {
    text.append(text.empty() ? "; it has '" : ", '").append(name, 0, 80).append("'");
  }
  return known.size() > most_listed ? text + " and more" : text;
}

bool is_near_miss(std::string_view written, std::string_view meant) {
  return edit_distance(comparable(written), comparable(meant)) <=
         std::min<std::size_t>(meant.size() / 3, 2);
}

} // namespace weir
