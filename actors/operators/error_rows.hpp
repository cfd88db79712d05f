#pragma once

#include <weir/actors/plan/plan.hpp>

// An operator that computes expressions has a second output for the rows on which one fails. An
// error has its row's count, so it is taken back with that row.

namespace weir {

/// The reason, the expression and the row, as texts.
schema error_columns();

/// `NAME/errors`.
stream_info error_stream(const std::string& name, bool retracts = false);

/// The errors of a stage, if it can have any.
std::optional<stream_id> errors_of(const plan& job, std::size_t stage);

/// One such row, as a message.
std::string error_text(row_view failure);

} // namespace weir
