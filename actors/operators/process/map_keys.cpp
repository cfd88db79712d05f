#include <weir/actors/operators/process/map_keys.hpp>

#include <weir/serialization/text/digits.hpp>
#include <weir/state/keyed/sortable.hpp>

#include <bit>
#include <string>

namespace weir {
namespace {

/// Starts each cell. `huge` is a number above any integer cell, and `literal` a boolean.
enum class key_tag : char { end, null, integer, huge, real, time, literal, text };

constexpr std::uint64_t key_sign = std::uint64_t{1} << 63;

void append_tag(key_tag tag, byte_buffer& to) { to.push_back(static_cast<char>(tag)); }

/// A zero byte is followed by 1, and two of them end the text.
void append_escaped(std::string_view text, byte_buffer& to) {
  for (const char byte : text) {
    to.push_back(byte);
    if (byte == '\0') to.push_back('\1');
  }
  to.append({"\0\0", 2});
}

std::string take_escaped(const char*& next) {
  std::string text;
  for (; next[0] != '\0' || next[1] != '\0'; next += *next == '\0' ? 2 : 1) text += *next;
  next += 2;
  return text;
}

void append_key_cell(cell part, byte_buffer& to) {
  if (part.is_null()) {
    append_tag(key_tag::null, to);
  } else if (part.kind == cell_kind::integer) {
    append_tag(key_tag::integer, to);
    append_sortable(to, from_nanos(part.integer()));
  } else if (part.kind == cell_kind::time) {
    append_tag(key_tag::time, to);
    append_sortable(to, part.time());
  } else if (part.kind == cell_kind::real) {
    append_tag(key_tag::real, to);
    // Adding zero makes -0 and 0 one key.
    const auto bits = std::bit_cast<std::uint64_t>(part.real() + 0.0);
    append_sortable(to, bits >= key_sign ? ~bits : bits | key_sign);
  } else if (part.kind == cell_kind::json && !part.bytes.empty() && is_digit(part.bytes.front())) {
    append_tag(key_tag::huge, to);
    to.push_back(static_cast<char>(part.bytes.size()));
    append_escaped(part.bytes, to);
  } else {
    append_tag(part.kind == cell_kind::json ? key_tag::literal : key_tag::text, to);
    append_escaped(part.bytes, to);
  }
}

} // namespace

void append_map_key(row_view key, byte_buffer& to) {
  for (cell_reader cells = key.cells(); !cells.done();) append_key_cell(cells.next(), to);
  append_tag(key_tag::end, to);
}

void read_map_key(std::string_view subkey, byte_buffer& to) {
  row_writer cells{to};
  const char* next = subkey.data();
  const auto take_number = [&next] {
    next += sizeof(std::uint64_t);
    return load_sortable(next - sizeof(std::uint64_t));
  };
  for (;;) {
    switch (static_cast<key_tag>(*next++)) {
    case key_tag::end: return;
    case key_tag::null: cells.null(); break;
    case key_tag::integer: cells.integer(to_nanos(time_at_order(take_number()))); break;
    case key_tag::time: cells.time(time_at_order(take_number())); break;
    case key_tag::real: {
      const std::uint64_t bits = take_number();
      cells.real(std::bit_cast<double>(bits >= key_sign ? bits ^ key_sign : ~bits));
      break;
    }
    case key_tag::huge: ++next; [[fallthrough]];
    case key_tag::literal: cells.json(take_escaped(next)); break;
    case key_tag::text: cells.text(take_escaped(next)); break;
    }
  }
}

} // namespace weir
