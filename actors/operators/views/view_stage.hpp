#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Passes a view's rows on. A row in one of `errors` ends the job, or with `skips` leaves on the
/// second output, `NAME.bad`. Errors that are taken back change nothing any more.
stream_id add_view(plan& job, const std::string& name, stream_id rows,
                   const std::vector<stream_id>& errors, bool skips);

/// Ends the job at the first row of `errors`, which are those of the operator `name`.
void add_error_check(plan& job, const std::string& name, stream_id errors);

} // namespace weir
