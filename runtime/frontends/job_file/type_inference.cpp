#include <weir/runtime/frontends/job_file/type_inference.hpp>

#include <weir/runtime/frontends/job_file/input_scan.hpp>
#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace weir {
namespace {

/// What a value looks like, as bits.
enum value_form : unsigned {
  form_integer = 1,
  form_decimal = 2,
  form_decimal_comma = 4,
  form_exponent = 8,
  form_boolean = 16,
  form_date = 32,
  form_local_time = 64,
  form_instant = 128,
  form_json = 256,
  form_text = 512,

  /// Beside another form: it has more digits than a double keeps.
  form_long = 1024,
};

constexpr unsigned number_forms = form_integer | form_decimal | form_exponent;
constexpr std::ptrdiff_t digits_of_double = 15;
constexpr unsigned time_forms = form_date | form_local_time | form_instant;

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

/// A plus sign or a zero in front is that of a code or a telephone number.
value_form form_of_number(std::string_view text) {
  std::string_view rest = text.substr(text.starts_with('-') ? 1 : 0);
  const std::size_t whole = leading_digits(rest);
  if (whole > 1 && rest[0] == '0') return form_text;
  rest.remove_prefix(whole);
  if (rest.empty()) {
    std::int64_t value = 0;
    if (whole < 19) return whole == 0 ? form_text : form_integer;
    const bool fits =
        std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
    return fits ? form_integer : form_decimal;
  }
  const bool has_point = rest[0] == '.';
  if (has_point || rest[0] == ',') {
    const std::size_t fraction = leading_digits(rest.substr(1));
    if (fraction == 0) return form_text;
    if (fraction + 1 == rest.size()) return rest[0] == '.' ? form_decimal : form_decimal_comma;
    if (rest[0] == ',') return form_text;
    rest.remove_prefix(fraction + 1);
  } else if (whole == 0) {
    return form_text;
  }
  if (rest[0] != 'e' && rest[0] != 'E') return form_text;
  rest.remove_prefix(rest.size() > 1 && (rest[1] == '-' || rest[1] == '+') ? 2 : 1);
  if (rest.empty() || rest.size() >= 4 || leading_digits(rest) != rest.size()) return form_text;
  return has_point ? static_cast<value_form>(form_exponent | form_decimal) : form_exponent;
}

class form_finder {
public:
  /// In JSON a string is no number, whatever it spells.
  explicit form_finder(bool is_json) : is_json_{is_json} {}

  value_form operator()(cell value) {
    const std::string_view text = value.bytes;
    if (value.kind == cell_kind::json && (text[0] == '{' || text[0] == '[')) return form_json;
    if (text.size() >= 10 && text[4] == '-' && text[7] == '-' && leading_digits(text) == 4) {
      return form_of_time(text);
    }
    if (is_json_ && value.kind == cell_kind::text) return form_text;
    const auto spells = [&](std::string_view word) {
      return std::ranges::equal(text, word, {}, [](char letter) { return letter | 0x20; });
    };
    if (spells("true") || spells("false")) return form_boolean;
    const value_form form = form_of_number(text);
    // A fraction of 17 digits is how doubles are printed, but so long a whole part is an id.
    const bool is_long =
        form != form_text && std::ssize(text) > digits_of_double &&
        std::cmp_greater(leading_digits(text.substr(text[0] == '-' ? 1 : 0)), digits_of_double);
    return is_long ? static_cast<value_form>(form | form_long) : form;
  }

private:
  value_form form_of_time(std::string_view text) {
    scratch_.clear();
    if (!parse_value(text, column_type::timestamptz, utc_, scratch_, reason_)) return form_text;
    if (text.size() == 10) return form_date;
    return text.find_first_not_of("0123456789:.", 11) == std::string_view::npos ? form_local_time
                                                                                : form_instant;
  }

  bool is_json_;
  zone_rules utc_;
  byte_buffer scratch_;
  std::string reason_;
};

/// What the values of one column have looked like.
struct column_forms {
  unsigned seen = 0;
  std::size_t texts = 0;
  std::size_t others = 0;

  /// The first text, and where it is.
  std::string stray;

  /// Further values can change neither its type nor what is said of it.
  [[nodiscard]] bool is_decided(bool is_json) const {
    return is_json ? (seen & form_json) != 0 : texts > others + 100;
  }
};

column_type type_for(unsigned forms, bool is_json) {
  const column_type inexact = (forms & form_long) != 0 ? column_type::numeric : column_type::real;
  forms &= ~form_long;
  const auto only = [forms](unsigned allowed) { return forms != 0 && (forms & ~allowed) == 0; };
  if ((forms & form_json) != 0) return column_type::jsonb;
  if (only(form_integer)) return column_type::integer;
  if (only(form_integer | form_decimal | form_decimal_comma)) return column_type::numeric;
  // On their own, `12E3` and the like are more likely codes.
  if (only(number_forms) && (is_json || (forms & form_decimal) != 0)) return inexact;
  if (only(form_boolean)) return column_type::boolean;
  if (only(form_date)) return column_type::date;
  if (only(form_date | form_local_time)) return column_type::timestamp;
  return only(time_forms) ? column_type::timestamptz : column_type::text;
}

} // namespace

schema infer_types(const row_format& format, const source_input& input, file_system& files,
                   const column_warning& warn) {
  const auto connector = input.connector(format);
  const std::size_t most_rows = connector->endless() ? 1'000'000 : SIZE_MAX;
  std::vector<column_forms> forms(format.columns.size());
  form_finder form_of{input.open_ended};
  json_sampler late_fields{
      input.change_events && input.brings_time ? json_dialect::debezium : json_dialect::plain, {}};
  std::size_t rows_seen = 0;
  std::size_t bad_rows = 0;
  scan_source(*connector, format.columns, files, most_rows,
              [&](const partition& from, const batch& rows, std::span<const bad_row> bad) {
                rows_seen += rows.records.size();
                bad_rows += bad.size();
                for (const bad_row& each : bad) {
                  if (format.inferred && input.open_ended) late_fields.add(each.text);
                }
                for (const record& each : rows.records) {
                  cell_reader cells = each.row().cells();
                  for (column_forms& column : forms) {
                    const cell value = cells.next();
                    if (!value.is_textual() || column.is_decided(input.open_ended)) continue;
                    const value_form form = form_of(value);
                    column.seen |= form;
                    if (++(form == form_text ? column.texts : column.others) == 1 &&
                        form == form_text)
                      column.stray = fmt::format("'{:.40}' at {}:{}", value.bytes, from.name,
                                                 each.rank & position_mask);
                  }
                }
                return true;
              });
  // A row with a field that no column has is bad, and must be read again with one.
  row_format wider = format;
  wider.inferred = false;
  wider.uses.clear();
  for (std::string& name : late_fields.columns()) {
    if (!find_column(format.columns, name)) wider.columns.push_back({std::move(name)});
  }
  if (wider.columns.size() > format.columns.size()) return infer_types(wider, input, files, warn);
  if (rows_seen == 0 && connector->endless()) return {};

  schema columns = format.columns;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    data_type& type = columns[index].type = type_for(forms[index].seen, input.open_ended);
    if (const column_forms& found = forms[index]; type == column_type::text &&
                                                  format.time_column != index && found.texts > 0 &&
                                                  found.others > 2 * found.texts) {
      warn(columns[index].name,
           fmt::format("column '{}' is text, and is compared as text, because of {}. If that marks "
                       "a missing value, list it in the table's option `null`",
                       columns[index].name, found.stray));
    }
    if (format.time_column == index &&
        (type != column_type::timestamp || !format.times.timezone.empty())) {
      type = column_type::timestamptz;
    }
    if (type != column_type::numeric || (forms[index].seen & form_decimal_comma) == 0) continue;
    // Only the reader knows whether this file may have decimal commas.
    row_format trial = format;
    trial.columns[index].type = type;
    std::size_t now_bad = 0;
    scan_source(*input.connector(trial), trial.columns, files, most_rows,
                [&](const partition& /*from*/, const batch& /*rows*/,
                    std::span<const bad_row> bad) { return (now_bad += bad.size()) <= bad_rows; });
    if (now_bad > bad_rows) type = column_type::text;
  }
  return columns;
}

} // namespace weir
