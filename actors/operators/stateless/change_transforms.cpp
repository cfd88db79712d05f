#include <weir/actors/operators/stateless/change_transforms.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/row_converter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace weir {
namespace {

void add_with_cell(const record& from, std::size_t place, cell value, batch_builder& to) {
  cell_reader cells = from.row().cells();
  for (std::size_t index = 0; index < place; ++index) to.row().add(cells.next());
  cells.skip(1);
  to.row().add(value).cells(row_view{cells.rest()});
  to.finish_row(from.time, from.rank, from.count);
}

batch results_of(row_transform& function, std::span<const record> rows) {
  batch_builder results;
  function(rows, results);
  return results.take();
}

} // namespace

row_transform map_upserts(row_transform map, std::size_t width, std::size_t kept,
                          key_columns carried) {
  return [map = std::move(map), width, kept, carried = std::move(carried),
          live = std::vector<record>{}](std::span<const record> rows, batch_builder& out) mutable {
    live.clear();
    std::ranges::copy_if(rows, std::back_inserter(live),
                         [](const record& each) { return each.count > 0; });
    const batch mapped = results_of(map, live);
    std::size_t next = 0;
    for (const record& each : rows) {
      if (each.count > 0) {
        out.row().cells(mapped.records.at(next++).row());
      } else {
        cell_reader cells = each.row().cells();
        for (std::size_t index = 0; index < width; ++index)
          out.row().add(index < kept ? cells.next() : cell{});
      }
      for (const std::size_t index : carried) out.row().add(each.row()[index]);
      out.finish_row(each.time, each.rank, each.count);
    }
  };
}

row_predicate with_signs(row_predicate keep) {
  return [keep = std::move(keep)](std::span<const record> rows, std::span<char> stays) {
    if (std::ranges::all_of(rows, [](const record& each) { return each.count > 0; }))
      return keep(rows, stays);
    batch_builder shown;
    for (const record& each : rows)
      add_with_cell(each, 0, {cell_kind::text, each.count < 0 ? "-" : "+"}, shown);
    keep(shown.take().records, stays);
  };
}

row_transform heeding_marks(row_transform function, std::size_t mark, bool is_sign,
                            std::string name) {
  return [function = std::move(function), mark, is_sign, name = std::move(name),
          heeds = false](std::span<const record> rows, batch_builder& out) mutable {
    for (std::size_t index = 0; !heeds && index < rows.size(); ++index) {
      const cell given = rows[index].row()[mark];
      const bool removes = is_sign ? given.bytes == "-" : row_converter::marks_deletion(given);
      batch_builder flipped;
      add_with_cell(rows[index], mark,
                    is_sign ? cell{cell_kind::text, removes ? "+" : "-"}
                            : cell{cell_kind::json, removes ? "false" : "true"},
                    flipped);
      const batch real = results_of(function, rows.subspan(index, 1));
      const batch other = results_of(function, flipped.take().records);
      heeds = !std::ranges::equal(real.records, other.records, {}, &record::row, &record::row);
      if (heeds || !removes || real.records.empty()) continue;
      throw error{errc::invalid_job,
                  fmt::format("'{}' makes the same of a row that leaves as of one that comes, so "
                              "its reader could not tell them apart; call changes() on its result, "
                              "or as_events() on its input if that is meant",
                              name)};
    }
    function(rows, out);
  };
}

} // namespace weir
