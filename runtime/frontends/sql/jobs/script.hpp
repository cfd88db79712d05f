#pragma once

#include <weir/runtime/frontends/job_file/job_loader.hpp>
#include <weir/runtime/frontends/job_file/operator_types.hpp>

// The readers that `add_sql_readers` hands to the loader of jobs.

namespace weir::sql {

logical::job read_script(job_loader& loader);
sql_answer read_query_script(job_loader& loader);
job_operator read_query_operator(job_table& table);

} // namespace weir::sql
