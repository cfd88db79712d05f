#pragma once

// To add a type of operator to job files, write a `read_TYPE` in a file of its own, declare it here
// and list it in operator_types.cpp.

#include <weir/runtime/frontends/job_file/job_table.hpp>
#include <weir/runtime/frontends/job_file/optional_readers.hpp>
#include <weir/runtime/logical/node.hpp>

namespace weir {

struct job_input {
  mention stream;

  /// The columns of that stream that the job names here.
  std::vector<mention> columns;
};

/// Where the columns of an operator's output come from.
enum class column_origin : std::uint8_t {
  first_input, ///< The first input that has one of that name, as in a join or filter.
  every_input, ///< All inputs that have it, as in a union.
  itself,      ///< No column passes through but those that it names, as in a window.
};

/// An `[op.NAME]` that has been read, and becomes a node once its inputs have.
struct job_operator {
  std::vector<job_input> inputs;
  column_origin origin = column_origin::first_input;

  /// Columns that it adds to those that pass through.
  std::vector<std::string> makes;

  /// Those among `makes` that have the values of the input's columns of the same names.
  std::vector<std::string> groups;

  /// Gets the streams of `inputs`, which have the named columns.
  std::function<logical::operation(std::span<const logical::relation> from)> operation;

  logical::node_options options;

  /// If set, makes of those streams the one input of `operation`, as a query does.
  std::function<logical::relation(std::span<const logical::relation> from)> expand;
};

/// Reads the operator of whatever `type` the table has, and finishes the table.
job_operator read_operator(job_table& table, const optional_readers& readers);

/// The input column of an aggregate, with what the aggregate needs of it.
mention aggregated_column(const aggregate_formula& formula, const job_place& place);

/// A required key that names a stream.
job_input read_input(job_table& table, const std::string& key, std::vector<mention> columns = {});

/// `align`: a duration, or `false`.
std::optional<alignment> read_alignment(job_table& table);

/// The table `aggregates`. Adds the columns that its formulas name to `input`.
std::vector<aggregate_formula> read_aggregates(job_table& table, job_input& input);

job_operator read_aggregate(job_table& table);
job_operator read_dedup(job_table& table);
job_operator read_filter(job_table& table);
job_operator read_interval_join(job_table& table);
job_operator read_stream_table_join(job_table& table);
job_operator read_table(job_table& table);
job_operator read_table_join(job_table& table);
job_operator read_temporal_join(job_table& table);
job_operator read_top(job_table& table);
job_operator read_union(job_table& table);
job_operator read_window(job_table& table);
job_operator read_window_join(job_table& table);

} // namespace weir
