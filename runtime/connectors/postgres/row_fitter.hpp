#pragma once

#include <weir/runtime/connectors/postgres/table_shape.hpp>
#include <weir/serialization/text/time_parser.hpp>

namespace weir {

/// Makes of a sink's rows those that its table is sent: times as weir has read them, in a form that
/// no setting of the server can misread, and JSON arrays as arrays where the column is one.
class row_fitter {
public:
  /// Both must outlive it. `orders_dates` says that the user has chosen whether days come first.
  row_fitter(const table_shape& shape, const change_layout& layout, bool orders_dates);

  /// From the columns of the layout to those that are written. Of a keyed deletion only the key
  /// stays. The result is valid until the next call. Throws `bad_input`.
  row_view fit(row_view row, bool deletes);

private:
  struct calendar_column {
    bool is_instant = false;
    bool has_pattern = false;

    /// One for each way in which its sources write it, if it needs any.
    std::vector<time_parser> parsers;
  };

  void add_time(std::size_t index, const calendar_column& how, cell value);

  const table_shape& shape_;
  const change_layout& layout_;
  bool orders_dates_;

  /// By column of the layout.
  std::vector<std::optional<calendar_column>> calendars_;
  std::vector<std::optional<data_type>> arrays_;
  bool converts_ = false;
  byte_buffer row_;
  byte_buffer text_;
};

/// Both throw `bad_input` for what no table takes.
void refuse_null_key(row_view row, const change_layout& layout);
void refuse_nul(cell value, std::string_view column);

} // namespace weir
