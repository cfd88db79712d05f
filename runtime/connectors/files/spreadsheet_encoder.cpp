#include <weir/runtime/connectors/files/spreadsheet_encoder.hpp>

#include <weir/serialization/csv/csv_encoder.hpp>

#include <charconv>

namespace weir {
namespace {

bool is_unsigned_number(std::string_view text) {
  if (text.find_first_not_of("0123456789.") == 0) return false;
  double value = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, value).ptr == end;
}

bool looks_like_formula(std::string_view text) {
  if (text.size() < 2) return false;
  if (text[0] == '=' || text[0] == '@') return true;
  return (text[0] == '+' || text[0] == '-') && !is_unsigned_number(text.substr(1));
}

bool has_formula(row_view row) {
  for (cell_reader cells = row.cells(); !cells.done();) {
    const cell value = cells.next();
    if (value.is_textual() && looks_like_formula(value.bytes)) return true;
  }
  return false;
}

class spreadsheet_encoder final : public row_encoder {
public:
  explicit spreadsheet_encoder(const schema& columns) : csv_{columns} {}

  [[nodiscard]] std::string_view header() const override { return csv_.header(); }

  void encode(row_view row, byte_buffer& to) const override {
    csv_.encode(has_formula(row) ? guarded(row) : row, to);
  }

  void encode_lines(std::span<const record> rows, byte_buffer& to) const override {
    for (const record& each : rows) {
      encode(each.row(), to);
      to.push_back('\n');
    }
  }

private:
  row_view guarded(row_view row) const {
    row_.clear();
    for (cell_reader cells = row.cells(); !cells.done();) {
      const std::string_view rest = cells.rest();
      const cell value = cells.next();
      if (value.is_textual() && looks_like_formula(value.bytes)) {
        row_writer{row_}.text(text_.assign("'").append(value.bytes));
      } else {
        row_.append(rest.substr(0, rest.size() - cells.rest().size()));
      }
    }
    return row_view{row_.view()};
  }

  csv_encoder csv_;
  mutable byte_buffer row_;
  mutable std::string text_;
};

} // namespace

std::unique_ptr<row_encoder> make_spreadsheet_encoder(schema columns) {
  for (column& each : columns) {
    if (looks_like_formula(each.name)) each.name.insert(0, "'");
  }
  return std::make_unique<spreadsheet_encoder>(columns);
}

} // namespace weir
