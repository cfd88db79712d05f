#include <weir/serialization/rows/values.hpp>

#include <cstring>

namespace weir {

void write_numeric(const decimal& value, byte_buffer& to) {
  const std::size_t most = value.most_encoded_size();
  if (most < detail::long_cell) [[likely]] {
    char* header = to.room(1 + most);
    const char* end = value.encode(header + 1);
    detail::put_cell_header(header, cell_kind::numeric, static_cast<std::size_t>(end - header - 1));
    return to.grow_to(end);
  }
  const std::size_t start = begin_cell(to);
  to.grow_to(value.encode(to.room(most)));
  end_cell(start, cell_kind::numeric, to);
}

std::size_t begin_cell(byte_buffer& to) {
  to.push_back(0);
  return to.size() - 1;
}

void end_cell(std::size_t start, cell_kind kind, byte_buffer& to) {
  const std::size_t size = to.size() - start - 1;
  if (size >= detail::long_cell) {
    constexpr std::size_t more = detail::longest_cell_header - 1;
    to.grow_to(to.room(more) + more);
    std::memmove(to.data() + start + 1 + more, to.data() + start + 1, size);
  }
  detail::put_cell_header(to.data() + start, kind, size);
}

void write_event_time(timestamp time, column_type type, byte_buffer& to) {
  if (type == column_type::time) {
    row_writer{to}.time(time);
    return;
  }
  const std::int64_t micros = time == start_of_time ? INT64_MIN
                              : time == end_of_time ? INT64_MAX
                                                    : floor_div(to_nanos(time), 1000);
  if (type == column_type::date) return write_date(date_at(micros), to);
  write_micros(type, micros, to);
}

} // namespace weir
