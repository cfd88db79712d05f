#pragma once

// What joins mean, computed the slow and obvious way over whole inputs.

#include <weir/actors/operators/joins/join_layout.hpp>
#include <weir/tests/support/window_model.hpp>

namespace weir::test {

enum class join_type : std::uint8_t { interval, window, temporal, stream_table, table };

/// All rows of a stream, with those of equal time in the order of their ranks. A view is given as
/// the rows that remain.
struct model_input {
  stream_info stream;
  std::vector<window_model_row> rows;
};

/// What a table holds in the end, oldest first.
std::vector<window_model_row> final_rows(const model_input& table);

struct join_model {
  join_type type = join_type::interval;
  join_kind how = join_kind::inner;
  std::vector<std::string> on;

  /// Each type reads only its own.
  duration lower{0};
  duration upper{0};
  fixed_windows windows;
  std::optional<duration> max_age;
  bool broadcast = false;

  /// Adds the real operator. Its inputs must write times in seconds.
  stream_id add_to(plan& job, const std::string& name, stream_id left, stream_id right) const;

  /// What that must emit. A stream-table join is taken to see the whole table. For a table join it
  /// is the rows that remain, whose times mean nothing. Knows no calendars.
  [[nodiscard]] std::vector<window_model_row> results(const model_input& left,
                                                      const model_input& right) const;
};

/// Any kind that the type has, with bounds of up to twenty seconds.
join_model random_join_model(std::mt19937_64& random, join_type type, std::vector<std::string> on);

} // namespace weir::test
