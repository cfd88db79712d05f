#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir {

/// The stream of the rows that the sink of this name sets aside. Make it once for each sink.
logical::relation rejected_rows_of(const std::string& sink);

/// Throws `invalid_job` if a sink's rejected rows can reach it again, to be rejected for ever.
void check_rejected_rows_end(const plan& job);

} // namespace weir
