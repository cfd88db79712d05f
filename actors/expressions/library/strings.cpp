#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/text/byte_vectors.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::library {
namespace {

text head(text value, word count) { return value.substr(0, offset_of_character(value, count)); }
text tail(text value, word skipped) { return value.substr(offset_of_character(value, skipped)); }

text substring_of(text value, word start, word count) {
  if (count < 0) fail_row("negative substring length not allowed");
  return head(tail(value, start - 1), count + std::min<word>(start - 1, 0));
}

std::size_t find_part(text value, text part, std::size_t from = 0) {
  return part.size() == 1 ? value.find(part.front(), from) : value.find(part, from);
}

word position_in(text value, text part) {
  const std::size_t place = find_part(value, part);
  return place == text::npos ? 0 : count_characters(value.substr(0, place)) + 1;
}

text joined(frame& call, text one, text other) {
  check_value_size(one.size() + other.size());
  char* start = call.memory->allocate(one.size() + other.size());
  return {start, copy_short(other, copy_short(one, start))};
}

template <letter_case Wanted>
kernel changing_case() {
  return total([](frame& call, text value) {
    append_in_case(value, Wanted, call.start());
    return call.keep();
  });
}

template <bool Front, bool Back>
kernel trimming() {
  return total([](text value, text unwanted) {
    for (text rest = value;
         Front && !rest.empty() && unwanted.find(take_character(rest)) != text::npos;)
      value = rest;
    while (Back && !value.empty()) {
      std::size_t last = value.size() - 1;
      while (last > 0 && continues_character(value[last])) --last;
      if (unwanted.find(value.substr(last)) == text::npos) break;
      value = value.substr(0, last);
    }
    return value;
  });
}

void append_repeated(text value, word count, byte_buffer& to) {
  if (value.empty() || count <= 0) return;
  check_value_size(value.size() * static_cast<std::size_t>(count));
  for (; count > 0; --count) to.append(value);
}

template <bool Front>
kernel padding() {
  return partial([](frame& call, text value, word length, text fill) {
    const word missing = length - count_characters(value);
    const word each = count_characters(fill);
    if (missing <= 0 || each == 0) return head(value, length);
    byte_buffer& out = call.start();
    if (!Front) out.append(value);
    append_repeated(fill, missing / each, out);
    out.append(head(fill, missing % each));
    if (Front) out.append(value);
    return call.keep();
  });
}

text replaced(frame& call, text value, text old, text with) {
  std::size_t place = old.empty() ? text::npos : find_part(value, old);
  if (place == text::npos) return value;
  byte_buffer& out = call.start();
  for (; place != text::npos; place = find_part(value, old)) {
    out.append(value.substr(0, place));
    out.append(with);
    check_value_size(out.size());
    value.remove_prefix(place + old.size());
  }
  out.append(value);
  return call.keep();
}

/// Part `number`, from 1, in one pass. Parts are often too short to be worth a search each.
text part_between(text value, char separator, word number) {
  std::size_t start = 0;
  for (std::size_t base = 0; base < value.size(); base += byte_mask_width) {
    for (std::uint64_t found = byte_mask(value, base, separator); found != 0; found &= found - 1) {
      const std::size_t place = base + static_cast<std::size_t>(std::countr_zero(found));
      if (--number == 0) return value.substr(start, place - start);
      start = place + 1;
    }
  }
  return number == 1 ? value.substr(start) : "";
}

text split_part(text value, text separator, word number) {
  if (number == 0) fail_row("field position must not be zero");
  if (separator.size() == 1 && number > 0) return part_between(value, separator.front(), number);
  if (separator.empty()) return number == 1 || number == -1 ? value : "";
  if (number < 0) {
    for (std::size_t place = find_part(value, separator); place != text::npos;
         place = find_part(value, separator, place + separator.size()))
      ++number;
    number += 2;
  }
  for (; number > 1; --number) {
    const std::size_t place = find_part(value, separator);
    if (place == text::npos) return "";
    value.remove_prefix(place + separator.size());
  }
  return number == 1 ? value.substr(0, find_part(value, separator)) : "";
}

text translated(frame& call, text value, text from, text to) {
  byte_buffer& out = call.start();
  while (!value.empty()) {
    const text character = take_character(value);
    const word place = position_in(from, character);
    out.append(place == 0 ? character : substring_of(to, place, 1));
  }
  return call.keep();
}

text overlaid(frame& call, text value, text with, word start, word count) {
  return joined(call, joined(call, substring_of(value, 1, start - 1), with),
                tail(value, checked_integer(start + count, column_type::int4) - 1));
}

/// Of the arguments from `first` up to the zone, those that are not null.
text concatenated(frame& call, std::size_t first, text separator) {
  const std::size_t last = call.arguments.size() - 1;
  byte_buffer& out = call.start();
  bool is_first = true;
  for (std::size_t index = first; index < last; ++index) {
    if (call.at(index).is_null()) continue;
    if (!std::exchange(is_first, false)) out.append(separator);
    append_output_text(call.cell_at(index), call.prepared<session_zone>(last), out);
  }
  return call.keep();
}

std::string quoted_literal(text value) {
  std::string quoted = value.find('\\') == text::npos ? "'" : "E'";
  for (const char byte : value) quoted.append(byte == '\'' || byte == '\\' ? 2 : 1, byte);
  return quoted + "'";
}

/// Reads `%[position$][-][width]s`, the same with `L`, and `%%`.
text formatted(frame& call, text rest) {
  const std::size_t last = call.arguments.size() - 1;
  const auto take_count = [&rest] {
    std::size_t count = 0;
    for (const char digit : take_while(rest, is_ascii_digit))
      check_value_size(count = count * 10 + static_cast<std::size_t>(digit - '0'));
    return count;
  };
  byte_buffer& out = call.start();
  byte_buffer piece;
  for (std::size_t next = 1;;) {
    out.append(take_while(rest, [](char byte) { return byte != '%'; }));
    if (!take_byte(rest, '%')) return call.keep();
    if (take_byte(rest, '%')) {
      out.push_back('%');
      continue;
    }
    std::size_t width = take_count();
    if (take_byte(rest, '$')) next = std::exchange(width, 0);
    const bool pads_after = take_byte(rest, '-');
    if (width == 0) width = take_count();
    const bool is_literal = take_byte(rest, 'L');
    if (!is_literal && !take_byte(rest, 's')) fail_row("format() takes only %s, %L and %%");
    if (next == 0 || next >= last) fail_row("too few arguments for format()");
    const cell value = call.cell_at(next++);
    piece.clear();
    append_output_text(value, call.prepared<session_zone>(last), piece);
    const std::string shown = !is_literal       ? std::string{piece.view()}
                              : value.is_null() ? "NULL"
                                                : quoted_literal(piece.view());
    if (pads_after) out.append(shown);
    append_repeated(" ", static_cast<word>(width) - count_characters(shown), out);
    if (!pads_after) out.append(shown);
  }
}

} // namespace

table text_functions() {
  const kernel format = partial([](frame& f, text pattern) { return formatted(f, pattern); });
  const kernel join = total([](frame& f, text a, text b) { return joined(f, a, b); });
  return {
      {"||(text, text) text", join},
      {"||(bytea, bytea) bytea", join},
      {"length char_length character_length(text) int4",
       total([](text a) { return count_characters(a); })},
      {"octet_length(text) int4", total([](text a) { return a.size(); })},
      {"bit_length(text) int4", total([](text a) { return 8 * a.size(); })},
      {"lower(text) text", changing_case<letter_case::lower>()},
      {"upper(text) text", changing_case<letter_case::upper>()},
      {"initcap(text) text", changing_case<letter_case::title>()},
      {"btrim(text, text= ) text", trimming<true, true>()},
      {"ltrim(text, text= ) text", trimming<true, false>()},
      {"rtrim(text, text= ) text", trimming<false, true>()},
      {"lpad(text, int4, text= ) text", padding<true>()},
      {"rpad(text, int4, text= ) text", padding<false>()},
      {"substring substr(text, int4) text",
       total([](text a, word start) { return tail(a, start - 1); })},
      {"substring substr(text, int4, int4) text",
       partial([](text a, word start, word count) { return substring_of(a, start, count); })},
      {"left(text, int4) text",
       total([](text a, word n) { return head(a, n < 0 ? count_characters(a) + n : n); })},
      {"right(text, int4) text",
       total([](text a, word n) { return tail(a, n < 0 ? -n : count_characters(a) - n); })},
      {"position strpos(text, text) int4",
       total([](text a, text part) { return position_in(a, part); })},
      {"starts_with ^@(text, text) bool",
       total([](text a, text start) { return a.starts_with(start); })},
      {"replace(text, text, text) text",
       total([](frame& f, text a, text old, text with) { return replaced(f, a, old, with); })},
      {"translate(text, text, text) text",
       total([](frame& f, text a, text from, text to) { return translated(f, a, from, to); })},
      {"split_part(text, text, int4) text",
       partial([](text a, text separator, word n) { return split_part(a, separator, n); })},
      {"overlay(text, text, int4) text", partial([](frame& f, text a, text with, word start) {
         return overlaid(f, a, with, start, count_characters(with));
       })},
      {"overlay(text, text, int4, int4) text",
       partial([](frame& f, text a, text with, word start, word count) {
         return overlaid(f, a, with, start, count);
       })},
      {"repeat(text, int4) text", partial([](frame& f, text a, word count) {
         append_repeated(a, count, f.start());
         return f.keep();
       })},
      {"reverse(text) text", total([](frame& f, text a) {
         const std::size_t size = a.size();
         char* start = f.memory->allocate(size);
         while (!a.empty()) {
           const text character = take_character(a);
           copy_short(character, start + a.size());
         }
         return text{start, size};
       })},
      {"ascii(text) int4",
       total([](text a) { return a.empty() ? 0 : code_point_of(take_character(a)); })},
      {"chr(int4) text", partial([](frame& f, word code) {
         if (code == 0) fail_row("null character not permitted");
         if (code < 0 || code > 0x10FFFF || code >> 11 == 0xD800 >> 11)
           fail_row(fmt::format("requested character not valid for encoding: {}", code));
         append_code_point(static_cast<std::int32_t>(code), f.start());
         return f.keep();
       })},
      {"to_hex(int4) text", total([](frame& f, word a) {
         return f.memory->keep(fmt::format("{:x}", static_cast<std::uint32_t>(a)));
       })},
      {"to_hex(int8) text", total([](frame& f, word a) {
         return f.memory->keep(fmt::format("{:x}", static_cast<std::uint64_t>(a)));
       })},
      {"concat(value, ..., zone) text", total([](frame& f) { return concatenated(f, 0, ""); })},
      {"concat_ws(text, value, ..., zone) text",
       total([](frame& f, text separator) { return concatenated(f, 1, separator); })},
      {"format(text, zone) text", format},
      {"format(text, value, ..., zone) text", format},
      {"quote_literal(text) text",
       total([](frame& f, text a) { return f.memory->keep(quoted_literal(a)); })},
  };
}

} // namespace weir::library
