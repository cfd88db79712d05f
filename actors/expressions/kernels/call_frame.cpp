#include <weir/actors/expressions/kernels/call_frame.hpp>

#include <weir/serialization/base/error.hpp>

namespace weir {

void fail_row(const std::string& reason) { throw error{errc::bad_input, reason}; }

cell call_frame::as_cell(datum value, const data_type& type) {
  if (value.is_null()) return {};
  if (type.is(column_type::text)) return {cell_kind::text, value.bytes()};
  cell_.clear();
  write_datum(value, type, cell_);
  return row_view{memory->keep(cell_.view())}[0];
}

void call_frame::prepare(argument& from, std::shared_ptr<void> (*make)(std::string_view)) const {
  constexpr std::size_t most_kept = 512;
  const std::string_view text = from.values[row].bytes();
  auto found = from.made.find(text);
  if (found == from.made.end()) {
    std::shared_ptr<void> made = make(text);
    if (from.made.size() >= most_kept) from.made.clear();
    found = from.made.emplace(text, std::move(made)).first;
  }
  from.last_text = found->first;
  from.last = found->second.get();
}

} // namespace weir
