#pragma once

// The rows of a stream as its user knows them: without a tuple's envelope, and of a changelog only
// those that remain.

#include <weir/runtime/diagnosis/finding.hpp>
#include <weir/runtime/diagnosis/transcript.hpp>
#include <weir/runtime/simulation/output_judge.hpp>

namespace weir::diagnostics {

using simulation::row_counts;

/// The user's cells of a row of `stream`.
row_view payload_of(const stream_info& stream, row_view row);

/// How often each payload remains, leaving out those that do not.
row_counts net_rows(const stream_info& stream, std::span<const record> rows);

/// The same for the rows of one input of a stage.
row_counts net_rows(const plan& job, std::size_t stage, std::size_t input, const arrivals& rows);

/// Whether a spout that replays single tuples feeds the stage, which may then get any twice.
bool gets_tuples_at_least_once(const plan& job, std::size_t stage);

/// The stage and all that feed it, ascending.
std::vector<std::size_t> stage_and_ancestors(const plan& job, std::size_t stage);

/// The rows of `one` as text, sorted: all if both sides have few, or else those that `other` lacks.
exhibit show_rows(std::string label, const row_counts& one, const row_counts& other);

/// The rows as text, in their order, and with the name of their input if there are several.
exhibit show_input(std::string label, const plan& job, std::size_t stage, const arrivals& rows);

/// The keys by which the rows were routed, if any were.
std::optional<exhibit> show_keys(const plan& job, std::size_t stage, const arrivals& rows);

} // namespace weir::diagnostics
