#include <weir/serialization/text/cell_text.hpp>

#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/serialization/text/value_text.hpp>

#include <charconv>

namespace weir {
namespace {

template <class Number>
void append_number(Number value, byte_buffer& to) {
  constexpr std::size_t longest = 32;
  char* start = to.room(longest);
  to.grow_to(std::to_chars(start, start + longest, value).ptr);
}

} // namespace

void append_text(cell value, byte_buffer& to) {
  switch (value.kind) {
  case cell_kind::null: return;
  case cell_kind::text:
  case cell_kind::json: return to.append(value.bytes);
  case cell_kind::integer: return append_number(value.integer(), to);
  case cell_kind::real: return append_number(value.real(), to);
  case cell_kind::numeric: return numeric_of(value).append_to(to);
  case cell_kind::tagged: return append_tagged_text(value, to);
  case cell_kind::time: return append_time(value.time(), std::nullopt, to);
  }
}

std::string to_string(cell value) {
  byte_buffer text;
  append_text(value, text);
  return std::string{text.view()};
}

std::string to_string(row_view row) {
  byte_buffer text;
  for (cell_reader cells = row.cells(); !cells.done();) {
    append_text(cells.next(), text);
    if (!cells.done()) text.push_back(',');
  }
  return std::string{text.view()};
}

} // namespace weir
