#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/actors/operators/process/dedup.hpp>

namespace weir {

job_operator read_dedup(job_table& table) {
  table.require("on");
  table.require("within");
  job_input from = read_input(table, "from", table.names("on"));
  const dedup_options options{.on = names_of(from.columns),
                              .within = table.span("within").value_or(duration{}),
                              .align = read_alignment(table)};
  return {.inputs = {std::move(from)},
          .add = [options, name = table.name()](plan& job, const std::vector<stream_id>& inputs) {
            return add_dedup(job, name, inputs[0], options);
          }};
}

} // namespace weir
