#pragma once

#include <weir/actors/status/job_status.hpp>

#include <string>

namespace weir {

/// What would have kept the late ones among those rows of a source whose delays these are, as a
/// sentence. Requires that there were some.
std::string remedy_for_late_rows(const stage_status& source, const delay_histogram& delays);

/// Lines on the rows that were set aside, and on what holds results back. Often none.
std::string advice_after_run(const job_status& status);

} // namespace weir
