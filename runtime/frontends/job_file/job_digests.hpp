#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/runtime/frontends/job_file/job_value.hpp>
#include <weir/runtime/frontends/job_file/job_variables.hpp>

namespace weir {

/// Gives each stage of `job` the notes that describe its table in `file`, and puts digests in the
/// place of settings that may hold the value of a variable.
void add_digests(plan& job, const job_value& file, const variable_lookup& lookup);

} // namespace weir
