#pragma once

// A `jsonb` is held as the text that PostgreSQL prints for it: keys once each, by length and then
// by bytes, one space after each comma and colon, and numbers without exponents. So writing one is
// a copy, and each part of one is itself a `jsonb`.

#include <weir/serialization/base/bytes.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Bounds the stack and the time that one value can take.
inline constexpr int deepest_jsonb = 500;

/// In the order in which they sort.
enum class jsonb_kind : std::uint8_t { null, string, number, boolean, array, object };

jsonb_kind jsonb_kind_of(std::string_view value);

/// Appends any JSON text as a `jsonb`, or appends nothing and returns PostgreSQL's reason.
std::optional<std::string_view> parse_jsonb(std::string_view text, byte_buffer& to);

/// Appends `text` as a JSON string.
void quote_jsonb(std::string_view text, byte_buffer& to);

/// Appends the text that a `jsonb` string, with its quotes, stands for.
void unquote_jsonb(std::string_view string, byte_buffer& to);

/// An element of an array, or a member of an object with its key, which is in quotes.
struct jsonb_item {
  std::string_view key;
  std::string_view value;
};

/// Reads the items of an array or an object. A scalar has none.
class jsonb_reader {
public:
  explicit jsonb_reader(std::string_view value);

  bool next(jsonb_item& item);

private:
  std::string_view rest_;
  bool has_keys_ = false;
};

std::size_t jsonb_size(std::string_view value);

/// Appends an object of these members, which it sorts. Of equal keys, the last counts.
void append_jsonb_object(std::vector<jsonb_item>& members, byte_buffer& to);

/// Appends the value without trailing zeros in its numbers, so that equal values have equal bytes.
void append_canonical_jsonb(std::string_view value, byte_buffer& to);

/// Appends bytes that sort as the values do, and of which none is a prefix of another.
void append_jsonb_sort_key(std::string_view value, byte_buffer& to);

} // namespace weir
