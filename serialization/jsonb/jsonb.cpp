// These read only what `parse_jsonb` wrote, but stay within bounds on any bytes.

#include <weir/serialization/jsonb/jsonb.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/sorted_bytes.hpp>
#include <weir/serialization/numbers/decimal.hpp>

#include <algorithm>

namespace weir {
namespace {

/// The length of the string that `text` starts with.
std::size_t jsonb_string_size(std::string_view text) {
  std::size_t place = 1;
  while (place < text.size() && text[place] != '"') place += text[place] == '\\' ? 2U : 1U;
  return std::min(place + 1, text.size());
}

/// Takes a value or a key, and the two bytes that separate it from the next.
std::string_view take_jsonb_part(std::string_view& text) {
  std::size_t place = 0;
  for (int depth = 0; place < text.size();) {
    const char byte = text[place];
    if (depth == 0 && (byte == ',' || byte == ':')) break;
    if (byte == '[' || byte == '{') ++depth;
    if (byte == ']' || byte == '}') --depth;
    place += byte == '"' ? jsonb_string_size(text.substr(place)) : 1;
  }
  const std::string_view part = text.substr(0, place);
  text.remove_prefix(std::min(place + 2, text.size()));
  return part;
}

void append_sorted_string(std::string_view string, byte_buffer& to) {
  // A `jsonb` holds no zero byte.
  unquote_jsonb(string, to);
  to.push_back(0);
}

void append_sorted_jsonb(std::string_view value, int depth, byte_buffer& to) {
  if (depth > 2 * deepest_jsonb) throw error{errc::bad_input, "jsonb is nested too deeply"};
  const jsonb_kind kind = jsonb_kind_of(value);
  to.push_back(static_cast<char>(1 + static_cast<int>(kind)));
  switch (kind) {
  case jsonb_kind::null: return;
  case jsonb_kind::string: return append_sorted_string(value, to);
  case jsonb_kind::number: return decimal::restore(value).value_or(decimal{}).append_sort_key(to);
  case jsonb_kind::boolean: return to.push_back(value.front());
  case jsonb_kind::array:
  case jsonb_kind::object: break;
  }
  append_sorted_integer(static_cast<std::int64_t>(jsonb_size(value)), to);
  jsonb_reader items{value};
  for (jsonb_item item; items.next(item);) {
    if (kind == jsonb_kind::object) append_sorted_string(item.key, to);
    append_sorted_jsonb(item.value, depth + 1, to);
  }
}

bool jsonb_key_precedes(const jsonb_item& one, const jsonb_item& other) {
  const auto order = [](std::string_view left, std::string_view right) {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  };
  if (one.key.find('\\') == std::string_view::npos &&
      other.key.find('\\') == std::string_view::npos)
    return order(one.key, other.key);
  byte_buffer left;
  byte_buffer right;
  unquote_jsonb(one.key, left);
  unquote_jsonb(other.key, right);
  return order(left.view(), right.view());
}

constexpr std::string_view escaped_bytes = "\"\\\b\f\n\r\t";
constexpr std::string_view escape_letters = "\"\\bfnrt";

} // namespace

jsonb_kind jsonb_kind_of(std::string_view value) {
  switch (value.empty() ? 'n' : value.front()) {
  case 'n': return jsonb_kind::null;
  case '"': return jsonb_kind::string;
  case 't':
  case 'f': return jsonb_kind::boolean;
  case '[': return jsonb_kind::array;
  case '{': return jsonb_kind::object;
  default: return jsonb_kind::number;
  }
}

void quote_jsonb(std::string_view text, byte_buffer& to) {
  const auto is_plain = [](char byte) {
    return static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\';
  };
  to.push_back('"');
  for (to.append(take_while(text, is_plain)); !text.empty();
       to.append(take_while(text, is_plain))) {
    const auto byte = static_cast<unsigned char>(text.front());
    to.push_back('\\');
    if (const std::size_t place = escaped_bytes.find(text.front());
        place != std::string_view::npos) {
      to.push_back(escape_letters[place]);
    } else {
      to.append("u00");
      to.push_back(hex_digits[byte / 16]);
      to.push_back(hex_digits[byte % 16]);
    }
    text.remove_prefix(1);
  }
  to.push_back('"');
}

void unquote_jsonb(std::string_view string, byte_buffer& to) {
  if (string.size() < 2) return;
  std::string_view rest = string.substr(1, string.size() - 2);
  for (;;) {
    to.append(take_while(rest, [](char byte) { return byte != '\\'; }));
    if (rest.size() < 2) return;
    if (const std::size_t place = escape_letters.find(rest[1]); place != std::string_view::npos) {
      to.push_back(escaped_bytes[place]);
      rest.remove_prefix(2);
    } else {
      if (rest.size() < 6) return;
      to.push_back(static_cast<char>(hex_value(rest[4]) * 16 + hex_value(rest[5])));
      rest.remove_prefix(6);
    }
  }
}

jsonb_reader::jsonb_reader(std::string_view value) : has_keys_{value.starts_with('{')} {
  if (value.size() >= 2 && jsonb_kind_of(value) >= jsonb_kind::array)
    rest_ = value.substr(1, value.size() - 2);
}

bool jsonb_reader::next(jsonb_item& item) {
  if (rest_.empty()) return false;
  item.key = has_keys_ ? take_jsonb_part(rest_) : std::string_view{};
  item.value = take_jsonb_part(rest_);
  return true;
}

std::size_t jsonb_size(std::string_view value) {
  std::size_t count = 0;
  jsonb_reader items{value};
  for (jsonb_item item; items.next(item);) ++count;
  return count;
}

void append_jsonb_object(std::vector<jsonb_item>& members, byte_buffer& to) {
  if (!std::is_sorted(members.begin(), members.end(), jsonb_key_precedes))
    std::stable_sort(members.begin(), members.end(), jsonb_key_precedes);
  to.push_back('{');
  for (std::size_t index = 0; index < members.size(); ++index) {
    const bool is_last = index + 1 == members.size();
    if (!is_last && members[index].key == members[index + 1].key) continue;
    to.append(members[index].key);
    to.append(": ");
    to.append(members[index].value);
    if (!is_last) to.append(", ");
  }
  to.push_back('}');
}

void append_canonical_jsonb(std::string_view value, byte_buffer& to) {
  for (;;) {
    to.append(take_while(value, [](char byte) { return byte != '"' && byte != '.'; }));
    if (value.empty()) return;
    if (take_byte(value, '.')) {
      const std::string_view digits = take_while(value, is_ascii_digit);
      const std::size_t last = digits.find_last_not_of('0');
      if (last == std::string_view::npos) continue;
      to.push_back('.');
      to.append(digits.substr(0, last + 1));
    } else {
      const std::size_t size = jsonb_string_size(value);
      to.append(value.substr(0, size));
      value.remove_prefix(size);
    }
  }
}

void append_jsonb_sort_key(std::string_view value, byte_buffer& to) {
  // In PostgreSQL an empty array, at the top only, is less than any scalar.
  if (value == "[]") return to.push_back(0);
  append_sorted_jsonb(value, 0, to);
}

} // namespace weir
