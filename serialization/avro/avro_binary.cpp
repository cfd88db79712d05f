#include <weir/serialization/avro/avro_binary.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>

namespace weir {

void avro_input::fail(const char* reason) { throw error{errc::bad_input, reason}; }

void append_avro_long(std::int64_t value, byte_buffer& to) {
  constexpr std::size_t longest = 10;
  char* out = to.room(longest);
  auto bits = static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
  for (; bits >= 0x80; bits >>= 7) *out++ = static_cast<char>(bits | 0x80);
  *out++ = static_cast<char>(bits);
  to.grow_to(out);
}

void append_avro_bytes(std::string_view bytes, byte_buffer& to) {
  append_avro_long(std::ssize(bytes), to);
  to.append(bytes);
}

decimal decimal_of_avro(std::string_view bytes, std::int64_t scale) {
  // Enough for the 1,000 digits of the widest declared `numeric`.
  constexpr std::size_t most_bytes = 416;
  constexpr std::size_t narrow_bytes = 15;
  if (bytes.empty() || bytes.size() > most_bytes)
    avro_input::fail("a decimal must have 1 to 416 bytes");
  if (scale < -decimal::most_digits || scale > decimal::most_scale)
    avro_input::fail("a decimal's scale is outside the range of a numeric");
  __int128 start = static_cast<std::uint8_t>(bytes.front()) < 0x80 ? 0 : -1;
  for (const char byte : bytes.substr(0, narrow_bytes))
    start = start * 256 + static_cast<std::uint8_t>(byte);
  if (bytes.size() <= narrow_bytes && scale >= 0)
    return decimal::scaled(start, static_cast<int>(scale));
  decimal digits = decimal::scaled(start, 0);
  for (const char byte : bytes.substr(std::min(bytes.size(), narrow_bytes)))
    digits = digits * decimal{256} + decimal{static_cast<std::uint8_t>(byte)};
  const auto places = static_cast<int>(scale);
  return digits.shifted(-places).rounded(std::max(places, 0));
}

std::string avro_bytes_of(const decimal& value) {
  std::string bytes;
  std::optional<std::int64_t> narrow = value.short_coefficient();
  for (decimal rest = narrow ? decimal{} : value.shifted(value.scale()).rounded(0); !narrow;) {
    const decimal high = rest.divide(decimal{256}, 0, decimal::rounding::down);
    bytes.push_back(static_cast<char>((rest - high * decimal{256}).to_integer().value()));
    rest = high;
    narrow = rest.to_integer();
  }
  for (std::int64_t rest = *narrow;; rest >>= 8) {
    bytes.push_back(static_cast<char>(rest));
    if (rest >= INT8_MIN && rest <= INT8_MAX) break;
  }
  std::ranges::reverse(bytes);
  return bytes;
}

std::optional<avro_frame> avro_frame::of(std::string_view message) {
  if (message.size() < header_size || message.front() != 0) return std::nullopt;
  return avro_frame{__builtin_bswap32(load<std::uint32_t>(message.data() + 1)),
                    message.substr(header_size)};
}

void avro_frame::append_header(std::uint32_t id, byte_buffer& to) {
  to.push_back(0);
  append_avro_fixed(__builtin_bswap32(id), to);
}

} // namespace weir
