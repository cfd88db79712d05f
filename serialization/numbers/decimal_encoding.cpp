// A `numeric` cell's payload starts with a byte that is the scale, if it is below `long_form`. The
// coefficient then follows in two's complement, in the fewest bytes. In the long form, two bytes of
// scale and one of sign come first, and then the coefficient's magnitude. NaN and the infinities
// are one byte each.

#include <weir/serialization/base/sorted_bytes.hpp>
#include <weir/serialization/numbers/decimal_digits.hpp>

#include <algorithm>
#include <bit>

namespace weir {
namespace {

constexpr unsigned long_form = 0xFB;
constexpr unsigned first_special = 0xFC;
constexpr std::size_t long_header = 4;

/// Reads 1 to 8 bytes of two's complement, by overlapping reads from both ends.
std::int64_t load_signed(std::string_view bytes) {
  const std::size_t size = bytes.size();
  const auto byte = [&](std::size_t place) {
    return std::uint64_t{load<std::uint8_t>(bytes.data() + place)} << 8 * place;
  };
  const auto word = [&](std::size_t place) {
    return std::uint64_t{load<std::uint32_t>(bytes.data() + place)} << 8 * place;
  };
  const std::uint64_t value =
      size >= 4 ? word(0) | word(size - 4) : byte(0) | byte(size / 2) | byte(size - 1);
  return static_cast<std::int64_t>(value << (64 - 8 * size)) >> (64 - 8 * size);
}

/// Reads 1 to 16 bytes of two's complement.
__int128 read_coefficient(std::string_view bytes) {
  if (bytes.size() <= 8) [[likely]] {
    return load_signed(bytes);
  }
  return __int128{load_signed(bytes.substr(8))} << 64 | load<std::uint64_t>(bytes.data());
}

} // namespace

decimal decimal::decode(std::string_view payload) {
  const auto first = static_cast<unsigned char>(payload.front());
  if (first < long_form) [[likely]] {
    decimal result;
    result.coefficient_ = read_coefficient({payload.data() + 1, payload.size() - 1});
    result.scale_ = first;
    return result;
  }
  if (first != long_form) return decimal{static_cast<category>(first - first_special)};
  wide coefficient;
  const auto* bytes = reinterpret_cast<const unsigned char*>(payload.data());
  import_bits(coefficient.value, bytes + long_header, bytes + payload.size(), 8);
  if (payload[3] != 0) coefficient.value = -coefficient.value;
  return from_wide(std::move(coefficient), load<std::uint16_t>(payload.data() + 1));
}

bool decimal::is_valid_encoding(std::string_view payload) {
  if (payload.empty()) return false;
  const auto first = static_cast<unsigned char>(payload.front());
  if (first >= first_special) return payload.size() == 1;
  if (first == long_form) {
    return payload.size() > long_header && payload.size() < (most_whole_digits + most_scale) / 2 &&
           load<std::uint16_t>(payload.data() + 1) <= most_scale;
  }
  return payload.size() >= 2 && payload.size() <= 17 &&
         detail::has_at_most(read_coefficient(payload.substr(1)), detail::narrow_digits);
}

std::size_t decimal::wide_size() const { return long_header + msb(abs(wide_->value)) / 8 + 1; }

char* decimal::encode(char* to) const {
  if (!is_finite()) [[unlikely]] {
    *to = static_cast<char>(first_special + static_cast<unsigned>(category_));
    return to + 1;
  }
  if (!wide_ && static_cast<unsigned>(scale_) < long_form) [[likely]] {
    *to = static_cast<char>(scale_);
    store(to + 1, coefficient_);
    const __int128 size = coefficient_ < 0 ? ~coefficient_ : coefficient_;
    const auto high = static_cast<std::uint64_t>(size >> 64);
    const int bits = high != 0 ? 128 - std::countl_zero(high)
                               : 64 - std::countl_zero(static_cast<std::uint64_t>(size));
    return to + 2 + bits / 8;
  }
  *to = static_cast<char>(long_form);
  store(to + 1, static_cast<std::uint16_t>(scale_));
  to[3] = sign() < 0 ? 1 : 0;
  auto* bytes = reinterpret_cast<unsigned char*>(to + long_header);
  return reinterpret_cast<char*>(export_bits(abs(wide_at(scale_).value), bytes, 8));
}

void decimal::append_sort_key(byte_buffer& to) const {
  const int side = sign();
  const int rank = is_finite() ? 2 + side : is_nan() ? 5 : 2 + 2 * side;
  to.push_back(static_cast<char>(rank));
  if (!is_finite() || side == 0) return;

  // Three bytes of magnitude, then pairs of digits as 1 to 100, then a zero.
  const std::size_t start = to.size();
  to.append("___");
  append_digits(to);
  const std::size_t first = start + 3;
  const auto exponent =
      static_cast<unsigned>(static_cast<int>(to.size() - first) - scale_ + 0x800000);
  const std::size_t end = to.view().find_last_not_of('0') + 1;
  char* bytes = to.data();
  for (std::size_t place = 0; place < 3; ++place)
    bytes[start + place] = static_cast<char>(exponent >> (16 - 8 * place));
  std::size_t written = first;
  for (std::size_t read = first; read < end; read += 2) {
    const int second = read + 1 < end ? bytes[read + 1] - '0' : 0;
    bytes[written++] = static_cast<char>(1 + 10 * (bytes[read] - '0') + second);
  }
  to.truncate(written);
  to.push_back(0);
  if (side < 0) invert_from(start, to);
}

} // namespace weir
