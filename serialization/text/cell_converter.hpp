#pragma once

#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/text/text_parser.hpp>
#include <weir/serialization/text/time_parser.hpp>

namespace weir {

/// As PostgreSQL spells a boolean, or `1.0` or `0.0`, which is what a column with nulls becomes in
/// pandas.
std::optional<bool> spelled_boolean(std::string_view text);

/// `timestamptz`, `timestamp` or `date`.
bool is_instant_type(const data_type& type);

/// The least and the greatest value of an integer column.
std::pair<std::int64_t, std::int64_t> range_of(const column& integers);

/// Turns one field of CSV or JSON into a cell of its column's type.
class cell_converter {
public:
  cell_converter(const time_format& times, number_format numbers);

  [[nodiscard]] const time_parser& times() const { return times_; }
  [[nodiscard]] const time_parser& local_times() const { return local_times_; }

  /// Whether a point in a number is always its decimal mark.
  [[nodiscard]] bool trusts_points() const {
    return numbers_.decimal ? numbers_.decimal == '.' : !numbers_.either_mark;
  }

  void allow_decimal_commas() { numbers_.either_mark = true; }
  void expect_json() { reads_json_ = true; }

  /// Appends the cell, or else leaves the cause in `reason`. `value` is text or JSON, with
  /// `text_padding`. An undeclared value stays as it is, but for a number's marks and currency.
  bool convert(cell value, const column& target, column_use use, bool is_event_time,
               byte_buffer& to);

  [[nodiscard]] const std::string& reason() const { return reason_; }

private:
  bool put_undeclared(cell value, column_use use, byte_buffer& to);
  bool put_number(cell value, const column& target, byte_buffer& to);
  bool put_integer(std::string_view digits, std::string_view text, const column& target,
                   byte_buffer& to);
  bool put_instant(std::string_view text, const data_type& type, bool is_event_time,
                   byte_buffer& to);
  bool put_nested(cell value, const data_type& type, byte_buffer& to);
  std::optional<std::string_view> number_in(cell value);
  bool fail(std::string reason);

  time_format format_;
  time_parser times_;

  /// For the types that have no zone.
  time_parser local_times_;
  time_parser iso_times_;
  zone_rules zone_;
  number_format numbers_;
  bool reads_json_ = false;
  std::string digits_;
  byte_buffer scratch_;
  std::string reason_;
};

} // namespace weir
