#include <weir/runtime/frontends/job_file/operator_types.hpp>

namespace weir {

job_operator read_table(job_table& table) {
  table.require("key");
  job_input from = read_input(table, "from", table.names("key"));
  logical::keyed_table op{names_of(from.columns)};
  if (const std::optional<mention> flag = table.name_of("deleted")) {
    op.deleted = flag->name;
    from.columns.push_back(*flag);
  }
  return {.inputs = {std::move(from)}, .operation = [op](auto /*from*/) { return op; }};
}

} // namespace weir
