#pragma once

// A row is a run of cells, each a tag byte and its payload. The tag holds the kind in its top three
// bits and the payload's length in the other five; 31 means that a 32-bit length follows. Rows are
// stored and sent as they are, so this layout is part of the stored format.

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/base/time.hpp>

#include <bit>
#include <compare>
#include <cstdint>
#include <string_view>

namespace weir {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

enum class cell_kind : std::uint8_t {
  null = 0,
  text = 1,    ///< UTF-8, or any bytes in a C++ string.
  json = 2,    ///< A JSON number, boolean, array or object, as it was written.
  integer = 3, ///< Two's complement, in the fewest bytes that hold it.
  real = 4,    ///< An IEEE 754 double.
  time = 5,    ///< Nanoseconds since 1970, in eight bytes.
  numeric = 6, ///< An exact decimal number with its scale.
  tagged = 7,  ///< A `column_type` in one byte, and a value of that type.
};

namespace detail {

inline constexpr unsigned kind_shift = 5;
inline constexpr unsigned long_cell = 31;
inline constexpr std::size_t longest_cell_header = 5;

/// Writes a cell's tag and length, and returns where its payload goes.
inline char* put_cell_header(char* to, cell_kind kind, std::size_t size) {
  const unsigned kind_bits = static_cast<unsigned>(kind) << kind_shift;
  if (size < long_cell) [[likely]] {
    *to = static_cast<char>(kind_bits | size);
    return to + 1;
  }
  *to = static_cast<char>(kind_bits | long_cell);
  store(to + 1, static_cast<std::uint32_t>(size));
  return to + longest_cell_header;
}

} // namespace detail

/// One value of a row. It points into the row's bytes.
struct cell {
  cell_kind kind = cell_kind::null;
  std::string_view bytes;

  [[nodiscard]] bool is_null() const { return kind == cell_kind::null; }
  [[nodiscard]] bool is_textual() const {
    return kind == cell_kind::text || kind == cell_kind::json;
  }

  /// These three read the payload of a cell of that very kind; they convert nothing.
  [[nodiscard]] std::int64_t integer() const {
    if (bytes.empty()) return 0;
    // Overlapping reads from both ends, since a loop over the bytes is mispredicted.
    const std::size_t size = bytes.size() < 8 ? bytes.size() : 8;
    const auto part = [&]<class Word>(Word /*unused*/, std::size_t place) {
      return std::uint64_t{load<Word>(bytes.data() + place)} << 8 * place;
    };
    const std::uint64_t value = size >= 4
                                    ? part(std::uint32_t{}, 0) | part(std::uint32_t{}, size - 4)
                                    : part(std::uint8_t{}, 0) | part(std::uint8_t{}, size / 2) |
                                          part(std::uint8_t{}, size - 1);
    const std::size_t unused_bits = 64 - 8 * size;
    return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
  }
  [[nodiscard]] double real() const { return load<double>(bytes.data()); }
  [[nodiscard]] timestamp time() const { return from_nanos(load<std::int64_t>(bytes.data())); }

  bool operator==(const cell&) const = default;
};

/// Reads a row's cells from first to last. Past the end every cell is null.
class cell_reader {
public:
  explicit cell_reader(std::string_view row) : next_{row.data()}, end_{row.data() + row.size()} {}

  [[nodiscard]] bool done() const { return next_ == end_; }

  /// The encoded cells that have not been read yet.
  [[nodiscard]] std::string_view rest() const {
    return {next_, static_cast<std::size_t>(end_ - next_)};
  }

  cell next() {
    if (done()) return {};
    const auto tag = static_cast<unsigned char>(*next_++);
    std::size_t size = tag & detail::long_cell;
    if (size == detail::long_cell) [[unlikely]] {
      size = load<std::uint32_t>(next_);
      next_ += sizeof(std::uint32_t);
    }
    const cell found{static_cast<cell_kind>(tag >> detail::kind_shift), {next_, size}};
    next_ += size;
    return found;
  }

  void skip(std::size_t count) {
    for (; count > 0; --count) next();
  }

private:
  const char* next_;
  const char* end_;
};

/// An encoded row that something else owns. Rows order by their bytes.
class row_view {
public:
  row_view() = default;
  explicit row_view(std::string_view bytes) : bytes_{bytes} {}

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] cell_reader cells() const { return cell_reader{bytes_}; }

  /// Walks the cells before `column`, so use `cells()` to read many.
  cell operator[](std::size_t column) const {
    cell_reader reader{bytes_};
    reader.skip(column);
    return reader.next();
  }

  auto operator<=>(const row_view&) const = default;

private:
  std::string_view bytes_;
};

/// Appends cells to a buffer.
class row_writer {
public:
  explicit row_writer(byte_buffer& to) : to_{&to} {}

  row_writer& add(cell value) {
    const std::size_t size = value.bytes.size();
    char* payload =
        detail::put_cell_header(to_->room(detail::longest_cell_header + size), value.kind, size);
    to_->grow_to(copy_short(value.bytes, payload));
    return *this;
  }

  row_writer& null() { return fixed(cell_kind::null, std::int64_t{0}, 0); }
  row_writer& text(std::string_view value) { return add({cell_kind::text, value}); }
  row_writer& json(std::string_view literal) { return add({cell_kind::json, literal}); }
  row_writer& real(double value) { return fixed(cell_kind::real, value, sizeof value); }
  row_writer& time(timestamp value) { return fixed(cell_kind::time, to_nanos(value), 8); }

  row_writer& integer(std::int64_t value) {
    const auto magnitude = static_cast<std::uint64_t>(value < 0 ? ~value : value);
    return fixed(cell_kind::integer, value,
                 (72U - static_cast<unsigned>(std::countl_zero(magnitude))) / 8);
  }

  /// Appends every cell of `row`.
  row_writer& cells(row_view row) {
    to_->append(row.bytes());
    return *this;
  }

private:
  template <class T>
  row_writer& fixed(cell_kind kind, T value, std::size_t size) {
    char* payload = detail::put_cell_header(to_->room(1 + sizeof value), kind, size);
    store(payload, value);
    to_->grow_to(payload + size);
    return *this;
  }

  byte_buffer* to_;
};

/// Whether `bytes` can be read as a row. Bytes from outside the process must pass this first.
bool is_valid_row(std::string_view bytes);

} // namespace weir
