#include <weir/runtime/frontends/job_file/operator_types.hpp>

namespace weir {

job_operator read_union(job_table& table) {
  job_operator result{.origin = column_origin::every_input};
  table.require("from");
  for (mention& stream : table.names("from")) result.inputs.push_back({std::move(stream)});
  result.operation = [](auto /*from*/) { return logical::union_by_name{}; };
  return result;
}

} // namespace weir
