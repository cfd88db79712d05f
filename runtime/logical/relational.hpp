#pragma once

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/actors/operators/joins/join_kind.hpp>
#include <weir/runtime/logical/properties.hpp>

// The operations of relational algebra. All take rows back if their inputs do. Columns go by their
// places, so their names need not differ. An expression over two inputs sees the left columns and
// then the right ones.

namespace weir::logical {

/// Rows of constants, as a static table.
struct values {
  schema columns;
  /// Encoded.
  std::vector<std::string> rows;
};

/// The rows for which all conditions are true.
struct filter {
  std::vector<expression> conditions;
};

struct project {
  std::vector<expression> results;
  std::vector<std::string> names;
};

/// A filter and the projection after it, as one step.
struct calc {
  filter kept;
  project made;
};

/// Each row once for every place in the longest of these sets, followed by their columns, padded
/// with nulls, and then by that place, from 1, if there is `ordinality`.
struct unnest {
  std::vector<set_call> sets;
  bool ordinality = false;
  /// A row whose sets are empty appears once, with nulls.
  bool keeps_empty = false;
};

/// The rows of all inputs, which have the same types, under the first one's names.
struct union_all {};

/// The left columns and the right ones. A semi or anti join has only the left ones, and a mark join
/// adds to those whether the row has a partner, which is never null.
struct join {
  join_kind how = join_kind::inner;
  /// A pair must be equal and not null in these, which may be none, and fulfil all conditions.
  key_columns left_key = {};
  key_columns right_key = {};
  std::vector<expression> conditions = {};
};

/// A join, other than right or full, of rows that only append with a static table. They wait until
/// it is complete, are never stored after that, and keep their event time.
struct static_join {
  join on;
};

/// A join, other than right or full, whose right input is computed for each left row, and names
/// that row's columns by `outer_ref` at depth 0. In `conditions`, depth 0 is the next one out.
struct dependent_join {
  join_kind how = join_kind::inner;
  std::vector<expression> conditions = {};
};

/// For each group, its key and then the results. Without a key there always is one row.
struct aggregate {
  key_columns key;
  std::vector<aggregate_call> calls = {};
};

using timing = result_timing;

/// The rows of each partition that are in places `offset + 1` to `offset + limit`. Ties in the
/// order are broken by the rows' content.
struct top_n {
  using ranking = row_ranking;

  key_columns partition;
  std::vector<sort_column> order;
  std::optional<std::uint64_t> limit;
  std::uint64_t offset = 0;
  ranking places = ranking::row_number;
  /// If set, names a last column, a `bigint`, with the row's place.
  std::optional<std::string> place_column = {};
  timing when = timing::revised;
};

/// Each row followed by the results. Ties in the order are broken by the rows' content.
struct over {
  key_columns partition;
  std::vector<sort_column> order;
  std::vector<over_call> calls;
  timing when = timing::revised;
};

/// Each row once for every window that its `time` is in, followed by `window_start` and
/// `window_end` in the type of that column. Sessions are those of each `key`.
struct assign_windows {
  std::size_t time = 0;
  std::variant<fixed_windows, session_windows> windows;
  key_columns key = {};
};

/// For each window of the rows' event time and each key: the key, `window_start`, `window_end` and
/// the results, once, when the window closes.
struct window_aggregate {
  key_columns key;
  std::variant<fixed_windows, session_windows> windows;
  std::vector<aggregate_call> calls;
  /// Of the bounds.
  data_type bounds = column_type::timestamptz;
};

/// Makes a column that follows the watermark the rows' event time.
struct retime {
  std::size_t time = 0;
  /// Added to the column.
  duration shift{0};
};

/// Every change of a stream of upserts as an event, with a last column `deleted`.
struct versions {};

/// What a materialized view publishes: its net changes at each barrier, and nothing while an error
/// of its expressions stands. Its node has the view's name, and a second output with the rows that
/// failed (`reason`, `formula`, `row`).
struct view_output {
  static constexpr std::size_t bad_port = 1;

  bool skips_errors = false;
};

} // namespace weir::logical
