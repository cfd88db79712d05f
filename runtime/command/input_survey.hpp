#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/state/files/file_system.hpp>

namespace weir {

/// What a look at the files of one source suggests for its settings.
struct input_survey {
  std::vector<std::string> columns;

  /// The rows are Debezium's change events, which bring their time, and `columns` are the table's.
  bool change_events = false;

  /// The likeliest event-time column; empty if there is none.
  std::string time;
  std::string time_example;

  /// Whether its values can be read without a unit or pattern that only the user knows.
  bool time_is_readable = false;

  /// For epoch numbers, the only unit that puts them in this century.
  std::string time_unit;

  delay_histogram delays;
  std::uint64_t rows = 0;
  std::uint64_t bad_rows = 0;

  /// The input goes on past the rows that were read.
  bool cut_short = false;
};

struct surveyed_source {
  std::string name;
  std::string path;
  input_survey survey;
};

/// `path` is a file or a glob. Reads twenty million rows at most. Throws `bad_input` if it finds no
/// columns.
input_survey survey_input(const std::string& path, file_system& files);

} // namespace weir
