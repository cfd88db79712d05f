#include <weir/runtime/frontends/sql/jobs/script.hpp>

#include <weir/runtime/frontends/sql/jobs/embedded_query.hpp>
#include <weir/runtime/rewrites/passes.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <fmt/core.h>

#include <utility>

namespace weir::sql {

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
  result.expand = [written, names, functions](std::span<const logical::relation> from) {
    std::map<std::string, table> streams;
    for (std::size_t index = 0; index < names.size(); ++index) {
      table& stream = streams[names[index].name] = {from[index]};
      // Change events bring a mark of deletion that is no column of their table.
      if (from[index]->columns.back().name == "__deleted") stream.width = from[index].width() - 1;
    }
    return logical::optimize(written->bind(streams, functions));
  };
  result.operation = [output](auto /*from*/) { return output; };
  return result;
}

} // namespace weir::sql
