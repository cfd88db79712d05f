#pragma once

#include <weir/actors/operators/stateless/transform.hpp>

namespace weir::test {

/// The view that a stream spells out, with `+` or `-` in its first column.
inline stream_id add_signed_rows(plan& job, stream_id from) {
  stream_info view = job.stream(from);
  view.name += "/view";
  view.columns.erase(view.columns.begin());
  view.changelog = changelog_info{};
  return add_transform(job, "map", from, view,
                       [](std::span<const record> rows, batch_builder& out) {
                         for (const record& each : rows) {
                           cell_reader cells = each.row().cells();
                           const bool removes = cells.next().bytes == "-";
                           out.row().cells(row_view{cells.rest()});
                           out.finish_row(each.time, each.rank, removes ? -1 : 1);
                         }
                       });
}

} // namespace weir::test
