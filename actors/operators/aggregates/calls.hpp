#pragma once

#include <weir/actors/expressions/expression.hpp>

#include <optional>
#include <span>

// Aggregates and window functions, as plans name them. Their arguments are columns: a projection in
// front has computed and cast them.

namespace weir {

struct sort_column {
  std::size_t index = 0;
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const sort_column&) const = default;
};

/// When the results of a group or partition are computed.
enum class result_timing : std::uint8_t {
  /// At once, and again after each change.
  revised,
  /// Once, when the watermark passes the event time that its rows all have.
  by_instant,
  /// Row by row, as the watermark passes them: the first order column is the event time, rising.
  in_time_order,
};

enum class row_ranking : std::uint8_t { row_number, rank, dense_rank };

struct aggregate_call {
  /// PostgreSQL's name. `count` without arguments counts rows, and `any_value` is the least value.
  std::string function;
  /// Of an ordered-set aggregate such as `percentile_cont`, the direct arguments.
  std::vector<expression> constants = {};
  std::vector<std::size_t> arguments = {};
  bool distinct = false;
  /// A boolean column.
  std::optional<std::size_t> filter = {};
  /// From `ORDER BY` in the call, or from `WITHIN GROUP`, whose column is also the argument.
  std::vector<sort_column> order = {};
  /// Its result. With no type, it is a job file's: see `aggregate_formula`.
  column result = {};
  /// The session's, for times in `jsonb` and for the days and months of a `RANGE`.
  std::string timezone = "UTC";

  bool operator==(const aggregate_call&) const = default;
};

struct frame_bound {
  enum class kind : std::uint8_t {
    unbounded_preceding,
    preceding,
    current_row,
    following,
    unbounded_following
  };

  kind what = kind::current_row;
  /// A constant: a `bigint`, or for `RANGE` what can be added to the one order column.
  std::optional<expression> offset = {};

  bool operator==(const frame_bound&) const = default;
};

struct window_frame {
  enum class unit : std::uint8_t { range, rows, groups };
  enum class exclusion : std::uint8_t { none, current_row, group, ties };

  unit counts = unit::range;
  frame_bound start = {frame_bound::kind::unbounded_preceding};
  frame_bound end = {};
  exclusion excludes = exclusion::none;

  bool operator==(const window_frame&) const = default;
};

/// An aggregate over a frame, or a function such as `rank` or `lag`. The offset of `lag`, `lead`,
/// `nth_value` and `ntile` is the one entry of `constants`; a default is the second argument.
struct over_call {
  aggregate_call call;
  window_frame frame = {};

  bool operator==(const over_call&) const = default;
};

/// The types that a function's arguments must be cast to, and that of its result.
struct call_signature {
  std::vector<data_type> arguments;
  data_type result;
};

bool is_aggregate(std::string_view name);
/// Those that need `OVER`.
bool is_window_function(std::string_view name);
std::vector<std::string> aggregate_and_window_names();

/// For both kinds. `arguments` are all in the order written, those of `WITHIN GROUP` last. Throws
/// `invalid_job` in PostgreSQL's words.
call_signature resolve_aggregate(std::string_view name, std::span<const data_type> arguments);

/// What the offset of a `RANGE` frame must be cast to. Throws `invalid_job` in PostgreSQL's words.
data_type range_offset_type(const data_type& order);

/// Whether a row's result follows from its peers, the rows before them, and a fixed number of rows
/// after it.
bool runs_in_time_order(const over_call& call);

/// Whether some rows could make it raise an error.
bool can_fail(const aggregate_call& call);
bool can_fail(std::span<const aggregate_call> calls);

/// The constant that an aggregate gives for no rows.
expression empty_result(const aggregate_call& call);

/// As SQL; see that of `expression`.
std::string to_string(const aggregate_call& call, const schema& columns = {});
std::string to_string(const over_call& call, const schema& columns = {});
std::string to_string(std::span<const sort_column> order, const schema& columns = {});

} // namespace weir
