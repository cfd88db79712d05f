#pragma once

// Avro's binary encoding. Apache's C library is not used: it knows neither defaults, aliases nor
// logical types, allocates whatever a length claims, and overflows the stack on a deep record.

#include <weir/serialization/numbers/decimal.hpp>

namespace weir {

/// Records, arrays and maps may nest this deep.
inline constexpr std::size_t deepest_avro = 128;

/// Reads bytes that anyone may have written. It allocates nothing, and throws `bad_input`.
class avro_input {
public:
  explicit avro_input(std::string_view bytes)
      : rest_{bytes}, values_left_{free_values + 8 * bytes.size()} {}

  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::int64_t read_long() {
    std::uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(read_fixed(1).front());
      if (shift == 63 && byte > 1) fail("a number has more than 64 bits");
      bits |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(bits >> 1 ^ (0 - (bits & 1)));
    }
  }

  std::int32_t read_int() {
    const std::int64_t value = read_long();
    if (value < INT32_MIN || value > INT32_MAX) fail("an int has more than 32 bits");
    return static_cast<std::int32_t>(value);
  }

  std::string_view read_fixed(std::size_t size) {
    if (size > rest_.size()) fail("it ends in the middle of a value");
    const std::string_view bytes{rest_.data(), size};
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view read_bytes() {
    const std::int64_t size = read_long();
    if (size < 0) fail("a length is negative");
    return read_fixed(static_cast<std::size_t>(size));
  }

  /// Of a union's branch or an enum's symbol.
  std::size_t read_index(std::size_t choices) {
    const auto index = static_cast<std::uint64_t>(read_long());
    if (index >= choices) fail("it picks a branch or symbol that the schema lacks");
    return index;
  }

  /// How many items the next block of an array or map has; 0 after the last.
  std::uint64_t read_block() {
    const std::int64_t count = read_long();
    if (count >= 0) return static_cast<std::uint64_t>(count);
    read_long();
    return 0 - static_cast<std::uint64_t>(count);
  }

  /// Nulls and empty records take no bytes, so the end of the input alone bounds no loop.
  void count_value(std::size_t depth) {
    if (depth > deepest_avro) fail("it nests deeper than 128 levels");
    if (values_left_-- == 0) fail("it claims far more values than it has bytes");
  }

  [[noreturn]] static void fail(const char* reason);

private:
  static constexpr std::size_t free_values = 65'536;

  std::string_view rest_;
  std::size_t values_left_;
};

void append_avro_long(std::int64_t value, byte_buffer& to);
void append_avro_bytes(std::string_view bytes, byte_buffer& to);

template <class Number>
void append_avro_fixed(Number value, byte_buffer& to) {
  to.append(bytes_of(std::span<const Number>{&value, 1}));
}

/// A decimal's bytes are its digits without the point, in two's complement, the highest first.
decimal decimal_of_avro(std::string_view bytes, std::int64_t scale);

/// As few such bytes as hold a finite value at its own scale.
std::string avro_bytes_of(const decimal& value);

/// Confluent's framing: a zero, the schema's id in four bytes with the highest first, the datum.
struct avro_frame {
  static constexpr std::size_t header_size = 5;

  std::uint32_t id = 0;
  std::string_view datum = {};

  static std::optional<avro_frame> of(std::string_view message);
  static void append_header(std::uint32_t id, byte_buffer& to);
};

} // namespace weir
