#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/operators/joins/join_layout.hpp>
#include <weir/actors/operators/process/process.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/actors/operators/windows/built_in_aggregates.hpp>
#include <weir/runtime/logical/properties.hpp>
#include <weir/serialization/text/row_format.hpp>

// The operations that job files and C++ graphs name: sources, sinks and the operators of the
// manual. Users' functions are leaves that the plan cannot see into, so their nodes need names.

namespace weir {
struct topology_definition;
} // namespace weir

namespace weir::logical {

/// Its outputs are at the ports of `source_spec`: rows, late rows and bad rows.
struct source {
  row_format rows;
  source_spec spec;
  /// Its records have an event time without any column for it.
  bool brings_time = false;
};

/// Its one output only says what is written; nothing may read it.
struct sink {
  sink_spec spec;
  /// The names of those to write, in order; none for all.
  std::vector<std::string> columns = {};
};

/// A user's `map` or `flat_map`, which `kind` names. A `map` keeps upserts, by passing their key on
/// in columns after its own if need be; any other kind reads them as retractions.
struct transform {
  std::string kind;
  schema columns;
  row_transform apply;
  /// How many of the input's first columns it passes on in their places.
  std::size_t kept = 0;
  /// A column that it fills with the event time.
  std::optional<std::size_t> time_column = {};
};

/// The rows that a function lets stay.
struct predicate {
  std::function<void(std::span<const record> rows, std::span<char> stays)> keep;
  /// The conditions, if they are known.
  std::string text = {};
};

/// The rows of all inputs, with columns matched by name.
struct union_by_name {};

/// A table with this primary key. Events replace their keys' rows, and a view becomes upserts.
struct keyed_table {
  std::vector<std::string> key;
  /// If not empty, names the boolean column by which an event deletes its key.
  std::string deleted = {};
};

/// Each change as an event, whose own column for that says what it does.
struct change_events {};

/// What the joins below have in common. A semi, anti or mark join has the columns of a relational
/// one.
struct join_terms {
  join_kind how = join_kind::inner;
  key_columns left_key = {};
  key_columns right_key = {};
  /// What else a pair must fulfil, over the left columns and then the right ones.
  std::vector<expression> conditions = {};
  join_shape shape = join_shape::columns;
};

/// Pairs whose event times have `left + lower <= right <= left + upper`.
struct interval_join {
  join_terms on;
  duration lower{0};
  duration upper{0};
};

/// Pairs in each window that they share, followed by `window_start` and `window_end`.
struct window_join {
  join_terms on;
  fixed_windows windows;
};

/// Each left row with the newest right row of its key that is not later than it.
struct temporal_join {
  join_terms on;
  std::optional<duration> max_age = {};
  /// If not empty, names a last column with the right row's event time.
  std::string version_column = {};
};

/// Each left row with the row that the table has now.
struct stream_table_join {
  join_terms on;
  bool broadcast = false;
};

/// The changing join of two changelogs.
struct table_join {
  join_terms on;
};

/// For each window and key: the key, `window_start`, `window_end` and the aggregates.
struct window {
  /// The columns of a C++ graph's results, and what turns those of `formulas` into `value`.
  struct record_layout {
    schema key;
    schema value;
    void (*convert)(row_view numbers, byte_buffer& to) = nullptr;
  };

  std::vector<std::string> by;
  window_kind windows;
  std::vector<aggregate_formula> formulas = {};
  /// A user's aggregator, in place of `formulas`.
  std::optional<aggregation_spec> own = {};
  std::optional<trigger> fires = {};
  std::optional<record_layout> typed = {};
};

/// In event-time order, each row unless one with its key was emitted at most `within` earlier.
struct dedup {
  std::vector<std::string> on;
  duration within{0};
};

/// A user's operator with state and timers for each key.
struct process {
  /// By input.
  std::vector<std::vector<std::string>> keys;
  std::vector<schema> outputs;
  bool ordered = false;
  decltype(process_definition::make) make;
};

/// A spout, a bolt, or the relay that feeds a stream to bolts. Each of its readers has a port.
struct component {
  std::shared_ptr<const topology_definition> topology;
  std::size_t index = 0;
};

/// What follows a topology's tuple trees. It reads the last port of every component.
struct ackers {
  std::shared_ptr<const topology_definition> topology;
};

} // namespace weir::logical
