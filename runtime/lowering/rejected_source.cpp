#include <weir/runtime/lowering/rejected_source.hpp>

#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/runtime/connectors/constant/constant_source.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir {

logical::relation rejected_rows_of(const std::string& sink) {
  const logical::source empty{.rows = {.columns = rejected_columns()},
                              .spec = {.connector = constant_source({}, true)},
                              .brings_time = true};
  // Like late rows they come behind the watermark, and they take the same port.
  return {logical::make(empty, {}, rejected_source_name(sink)).from, source_spec::late_port};
}

void check_rejected_rows_end(const plan& job) {
  const std::vector<stage>& stages = job.stages();
  const auto is_sink = [&](std::size_t index) { return stages[index].type == "sink"; };
  for (std::size_t first = 0; first < stages.size(); ++first) {
    if (!is_sink(first) || !rejected_source_of(job, first)) continue;
    std::set<std::size_t> reached;
    for (std::vector<std::size_t> next{first}; !next.empty();) {
      const auto source = rejected_source_of(job, next.back());
      next.pop_back();
      for (std::size_t index = 0; source && index < stages.size(); ++index) {
        if (is_sink(index) && std::ranges::count(job.sources_of({index}), *source) > 0 &&
            reached.insert(index).second) {
          next.push_back(index);
        }
      }
    }
    if (!reached.contains(first)) continue;
    throw error{errc::invalid_job,
                fmt::format("the rows of '{0}.bad' come back to sink '{0}'; send them elsewhere",
                            stages[first].name)};
  }
}

} // namespace weir
