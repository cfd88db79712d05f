#include <weir/runtime/connectors/postgres/row_fitter.hpp>

#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Like `03/04/2024`, which the server reads by its DateStyle.
bool starts_with_day_or_month(std::string_view text) {
  const auto take_part = [&] {
    const std::size_t digits = text.find_first_not_of("0123456789");
    if (digits == 0 || digits > 2 || text.find_first_of("/.- ") != digits) return false;
    text.remove_prefix(digits + 1);
    return true;
  };
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const bool has_first = take_part();
  return has_first && take_part();
}

} // namespace

void refuse_null_key(row_view row, const change_layout& layout) {
  if (layout.changes) return;
  for (const std::size_t part : layout.key) {
    if (!row[part].is_null()) continue;
    throw error{errc::bad_input, fmt::format("its key '{}' is null", layout.columns[part].name)};
  }
}

void refuse_nul(cell value, std::string_view column) {
  if (!value.is_textual() || value.bytes.find('\0') == std::string_view::npos) return;
  throw error{errc::bad_input,
              fmt::format("{} has a NUL character, which PostgreSQL cannot store", column)};
}

row_fitter::row_fitter(const table_shape& shape, const change_layout& layout, bool orders_dates)
    : shape_{shape}, layout_{layout}, orders_dates_{orders_dates},
      calendars_(layout.columns.size()), arrays_(layout.columns.size()) {
  for (std::size_t index = 0, place = 0; index < layout.columns.size(); ++index) {
    if (index == shape.sign) continue;
    const std::string& type = shape.written[place++].type;
    if (type.ends_with("[]")) {
      converts_ = true;
      arrays_[index] =
          data_type{type.starts_with("json") ? column_type::jsonb : column_type::text}.array();
    }
    if (type != "date" && !(type.starts_with("timestamp ") && type.ends_with(" zone"))) continue;
    converts_ = true;
    calendar_column& how = calendars_[index].emplace();
    how.is_instant = type == "timestamp with time zone";
    const auto formats = layout.times.find(layout.columns[index].name);
    if (formats == layout.times.end()) continue;
    for (time_format each : formats->second) {
      // A column without a zone keeps the date and hour that were written.
      if (!how.is_instant) each.timezone.clear();
      how.has_pattern = how.has_pattern || !each.pattern.empty();
      if (how.is_instant || each.unit || !each.pattern.empty())
        how.parsers.emplace_back(std::move(each));
    }
  }
}

row_view row_fitter::fit(row_view row, bool deletes) {
  refuse_null_key(row, layout_);
  const bool only_key = deletes && !layout_.key.empty();
  if (!converts_ && !shape_.sign && !only_key) return row;
  row_.clear();
  cell_reader cells = row.cells();
  for (std::size_t index = 0; index < calendars_.size(); ++index) {
    const cell value = cells.next();
    const std::optional<calendar_column>& calendar = calendars_[index];
    if (index == shape_.sign) continue;
    if (only_key && std::ranges::count(layout_.key, index) == 0) {
      row_writer{row_}.null();
    } else if (calendar && value.is_textual()) {
      add_time(index, *calendar, value);
    } else if (const auto& array = arrays_[index];
               array && value.kind == cell_kind::json && value.bytes.starts_with('[')) {
      std::string reason;
      if (!parse_json_value(value.bytes, *array, zone_rules{}, row_, reason))
        throw error{errc::bad_input, reason};
    } else {
      row_writer{row_}.add(value);
    }
  }
  return row_view{row_.view()};
}

void row_fitter::add_time(std::size_t index, const calendar_column& how, cell value) {
  const auto refuse = [&](std::string_view why) {
    throw error{errc::bad_input, fmt::format("{} in '{}' {}", excerpt(value.bytes),
                                             layout_.columns[index].name, why)};
  };
  std::optional<timestamp> read;
  if (!how.parsers.empty() && (how.has_pattern || !value.bytes.ends_with('Z'))) {
    text_.clear();
    text_.append(value.bytes);
    text_.room(text_padding);
    for (const time_parser& parser : how.parsers) {
      timestamp time;
      if (!parser.parse(text_.view(), time)) continue;
      if (read.value_or(time) != time) refuse("is another time in each source that it may be from");
      read = time;
    }
  }
  if (read) {
    row_writer{row_}.time(*read);
    return;
  }
  if (!orders_dates_ && starts_with_day_or_month(value.bytes)) {
    refuse("may have its day or its month first; put options=-cDateStyle%3DDMY, or MDY, among the "
           "parameters of the url");
  }
  row_writer{row_}.add(value);
}

} // namespace weir
