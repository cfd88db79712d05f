#pragma once

#include <weir/actors/status/job_status.hpp>

namespace weir {

/// The JSON that `--report` writes.
std::string report_json(const job_status& status);

/// What a run did with every row, for people.
std::string run_summary(const job_status& status);

} // namespace weir
