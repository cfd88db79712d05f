#pragma once

#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <optional>
#include <vector>

namespace weir {

/// Picks and orders the cells of rows. It has scratch space, so each thread needs its own.
class projection {
public:
  /// For each column of the result, the column that it comes from; none makes it null.
  using picks = std::vector<std::optional<std::size_t>>;

  explicit projection(picks columns);

  /// Matches the columns of `to` with those of `from` by name. Others get their fallback.
  static projection by_name(const schema& from, const schema& to);

  void apply(row_view row, row_writer to);

private:
  picks picks_;
  std::vector<std::string> fallbacks_;
  std::vector<cell> cells_;
};

/// What turns rows stored with one set of columns into today's; nothing if they need no change.
std::optional<projection> upgrade_between(const schema& stored, const schema& current);

} // namespace weir
