#pragma once

#include <weir/actors/status/job_status.hpp>

#include <string>

namespace weir {

/// What would have kept a source's late rows, as a sentence. Requires that it had some.
std::string remedy_for_late_rows(const stage_status& source);

/// Lines on the rows that were set aside, and on what holds results back. Often none.
std::string advice_after_run(const job_status& status);

} // namespace weir
