#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/actors/operators/stateless/transform.hpp>

namespace weir {

job_operator read_union(job_table& table) {
  job_operator result{.origin = column_origin::every_input};
  table.require("from");
  for (mention& stream : table.names("from")) result.inputs.push_back({std::move(stream)});
  result.add = [name = table.name()](plan& job, const std::vector<stream_id>& from) {
    return add_union(job, name, from);
  };
  return result;
}

} // namespace weir
