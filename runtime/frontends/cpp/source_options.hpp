#pragma once

#include <weir/runtime/frontends/cpp/record.hpp>

namespace weir {

/// How a source reads event time, and what it makes of disorder.
struct time_options {
  /// How far a record may trail the newest earlier one of its partition. Without it none is late.
  std::optional<duration> max_delay = {};

  /// A lone record further than this ahead of its partition is bad.
  std::optional<duration> max_jump = {};

  /// Stop waiting for a partition that has been silent this long.
  std::optional<duration> idle_after = {};

  /// While caught up, keep the watermark at most this far behind the wall clock.
  std::optional<duration> wall_clock_lag = {};

  /// A late record fails the job instead of leaving on `late()`.
  bool fail_on_late = false;

  /// In text, times are numbers since 1970 in this unit, or follow a `strptime` pattern, or else
  /// are ISO 8601. Those without an offset are in this IANA zone, by default UTC.
  std::optional<duration> unit = {};
  std::string format = {};
  std::string timezone = {};
};

struct source_options {
  /// A row that cannot be read leaves on `bad()` instead of failing the job.
  bool skip_bad_rows = false;

  /// Rows per second of wall time, for replays.
  std::optional<double> rate = {};
};

namespace detail {

struct time_declaration {
  /// Empty for a static table.
  std::string column = {};
  time_options options = {};
};

struct changelog_declaration {
  /// Empty for a stream of events.
  std::vector<std::string> key = {};
  std::string deleted = {};
};

} // namespace detail

/// Names the member that holds a record's event time.
template <class T>
struct event_time : detail::time_declaration {
  explicit event_time(timestamp T::*member, const time_options& how = {}) {
    if constexpr (detail::require_storable<T>()) column = detail::column_names<T>(member).front();
    options = how;
  }

  event_time(timestamp T::*member, duration max_delay)
      : event_time{member, time_options{.max_delay = max_delay}} {}
};

/// Says that a source's records are changes to a table with this primary key.
template <class T>
struct changelog : detail::changelog_declaration {
  template <class... Fields>
  explicit changelog(Fields T::*... primary_key) {
    key = detail::column_names<T>(primary_key...);
  }

  /// A record in which `flag` is true deletes its key, and may lack its other values.
  [[nodiscard]] changelog deleted_if(bool T::*flag) const {
    changelog result = *this;
    result.deleted = detail::column_names<T>(flag).front();
    return result;
  }
};

template <class T, class Field, class... Others>
changelog(Field T::*, Others...) -> changelog<T>;

/// A row that a source could not read.
struct bad_record {
  std::string file;
  std::int64_t line = 0;
  std::string reason;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(bad_record, (), (file, line, reason, text))

} // namespace weir
