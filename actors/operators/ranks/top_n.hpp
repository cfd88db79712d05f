#pragma once

#include <weir/actors/operators/groups/group_stage.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir {

/// The rows in places `offset + 1` to `offset + limit`. Ties are broken by the rows' content.
struct top_list {
  std::vector<sort_column> order;
  std::optional<std::uint64_t> limit;
  std::uint64_t offset = 0;
  row_ranking places = row_ranking::row_number;

  /// If set, names a last column with the row's place.
  std::optional<std::string> place_column = {};

  /// For each undeclared column of the order, how its sources write times.
  std::vector<std::vector<time_format>> times = {};
};

stream_id add_top_n(plan& job, const std::string& name, group_request request,
                    const top_list& list);

} // namespace weir
