#include <weir/runtime/frontends/job_file/operator_types.hpp>

namespace weir {

job_operator read_dedup(job_table& table) {
  table.require("on");
  table.require("within");
  job_input from = read_input(table, "from", table.names("on"));
  const logical::dedup op{names_of(from.columns), table.span("within").value_or(duration{})};
  return {.inputs = {std::move(from)},
          .operation = [op](auto /*from*/) { return logical::operation{op}; },
          .options = {.align = read_alignment(table)}};
}

} // namespace weir
