#pragma once

#include <weir/actors/expressions/evaluator.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

/// Computes `results` for the rows that fulfil all `conditions`, and keeps their times, ranks and
/// counts. If an expression can fail, the stage has a second output, which error_rows.hpp
/// describes.
stream_id add_calc(plan& job, const std::string& name, stream_id from,
                   std::vector<expression> conditions, std::vector<expression> results,
                   stream_info result);

/// Sends `row` to the operator's second output.
void report_failure(const row_error& failure, const record& row, operator_context& context);

/// A stage with one input that keeps nothing, and has an output for errors if it `may_fail`.
stage computing_stage(const plan& job, const std::string& name, const std::string& type,
                      stream_id from, stream_info result, bool may_fail, operator_spec spec);

} // namespace weir
