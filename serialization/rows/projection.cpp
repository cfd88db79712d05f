#include <weir/serialization/rows/projection.hpp>

#include <algorithm>

namespace weir {

projection::projection(picks columns) : picks_{std::move(columns)}, fallbacks_(picks_.size()) {
  for (const auto& pick : picks_) {
    if (pick && *pick >= cells_.size()) cells_.resize(*pick + 1);
  }
}

projection projection::by_name(const schema& from, const schema& to) {
  picks columns;
  // Where a name repeats, its second column is matched with the second, and so on.
  std::vector<char> taken(from.size());
  for (const column& wanted : to) {
    std::size_t index = 0;
    while (index < from.size() && (taken[index] != 0 || from[index].name != wanted.name)) ++index;
    columns.push_back(index < from.size() ? std::optional{index} : find_column(from, wanted.name));
    if (index < from.size()) taken[index] = 1;
  }
  projection made{std::move(columns)};
  for (std::size_t index = 0; index < to.size(); ++index)
    made.fallbacks_[index] = to[index].fallback;
  return made;
}

void projection::apply(row_view row, row_writer to) {
  cell_reader reader = row.cells();
  for (cell& value : cells_) value = reader.next();
  for (std::size_t index = 0; index < picks_.size(); ++index) {
    const std::optional<std::size_t>& pick = picks_[index];
    to.add(pick ? cells_[*pick] : row_view{fallbacks_[index]}[0]);
  }
}

std::optional<projection> upgrade_between(const schema& stored, const schema& current) {
  const auto same_name = [](const column& one, const column& other) {
    return one.name == other.name;
  };
  if (std::equal(stored.begin(), stored.end(), current.begin(), current.end(), same_name))
    return std::nullopt;
  return projection::by_name(stored, current);
}

} // namespace weir
