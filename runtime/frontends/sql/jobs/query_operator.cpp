#include <weir/runtime/frontends/sql/jobs/script.hpp>

#include <weir/runtime/frontends/sql/jobs/embedded_query.hpp>
#include <weir/runtime/rewrites/passes.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <fmt/core.h>

#include <utility>

namespace weir::sql {
namespace {

/// An undeclared time column is text in whatever form its source has. A query sees the time itself,
/// for as long as it still is the rows' event time.
logical::relation with_typed_time(const logical::relation& rows, const std::string& name) {
  logical::relation origin = rows;
  while (origin.as<logical::predicate>() != nullptr || origin.as<logical::dedup>() != nullptr) {
    origin = logical::relation{origin.input()};
  }
  const auto* source = origin.as<logical::source>();
  if (source == nullptr || origin.port != 0 || !source->rows.time_column || !rows->appends())
    return rows;
  const std::size_t time = source->rows.time_column.value();
  if (rows->columns[time].type != column_type::any) return rows;

  logical::transform typed{.kind = "map", .columns = rows->columns, .time_column = time};
  typed.columns[time].type = column_type::time;
  typed.apply = [time](std::span<const record> batch, batch_builder& out) {
    for (const record& each : batch) {
      cell_reader cells = each.row().cells();
      for (std::size_t place = 0; place < time; ++place) out.row().add(cells.next());
      cells.skip(1);
      out.row().time(each.time).cells(row_view{cells.rest()});
      out.finish_row(each.time, each.rank);
    }
  };
  return logical::make(std::move(typed), {rows}, name);
}

} // namespace

job_operator read_query_operator(job_table& settings) {
  settings.require("query");
  const std::string text = settings.text("query").value_or("");
  const logical::view_output output{settings.choice("on_error", {"fail", "skip"}) == 1U};
  const function_scope functions{.timezone = settings.text("timezone").value_or("UTC")};
  settings.finish();
  if (!zone_rules::find_iana(functions.timezone)) {
    settings.place("timezone").fail(fmt::format("unknown time zone '{}'", functions.timezone));
  }

  const job_place place = settings.place("query");
  const auto written =
      place.blame([&] { return std::make_shared<const embedded_query>("query", text); });
  const std::vector<identifier> names = written->tables();
  job_operator result{.origin = column_origin::itself};
  result.inputs.reserve(names.size());
  for (const identifier& each : names) result.inputs.push_back({{each.name, place}});
  result.expand = [written, names, functions,
                   own = settings.name()](std::span<const logical::relation> from) {
    std::map<std::string, table> streams;
    for (std::size_t index = 0; index < names.size(); ++index) {
      table& stream = streams[names[index].name] = {
          with_typed_time(from[index], fmt::format("{}/time of {}", own, names[index].name))};
      // Change events bring a mark of deletion that is no column of their table.
      if (from[index]->columns.back().name == "__deleted") stream.width = from[index].width() - 1;
    }
    return logical::optimize(written->bind(streams, functions));
  };
  result.operation = [output](auto /*from*/) { return output; };
  return result;
}

} // namespace weir::sql
