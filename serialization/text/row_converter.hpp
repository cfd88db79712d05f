#pragma once

#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/text/cell_converter.hpp>
#include <weir/serialization/text/number_text.hpp>

#include <algorithm>
#include <array>

namespace weir {

/// How many bytes must be readable past the end of any text that is parsed. Their values do not
/// matter; they let short cells be moved and scanned at a fixed width.
inline constexpr std::size_t text_padding = 64;

/// Makes rows of the fields that CSV or JSON offers: finds nulls, converts to the columns' types,
/// checks what is required and reads the event time.
class row_converter {
public:
  row_converter(row_format format, std::vector<std::string> nulls, number_format numbers = {});

  [[nodiscard]] const row_format& format() const { return format_; }
  [[nodiscard]] const time_parser& times() const { return cells_.times(); }

  /// For a file whose delimiter leaves the comma free to be the decimal mark.
  void allow_decimal_commas() { cells_.allow_decimal_commas(); }

  /// Text fields are JSON strings, and so not themselves JSON.
  void expect_json() { cells_.expect_json(); }

  /// Adds one row, or else adds nothing and leaves the reason in `problem`. `field(column)` is a
  /// null, text or JSON cell with `text_padding`. A given `event_time` overrides the time column.
  template <class Field>
  [[gnu::always_inline]] bool convert(const Field& field, row_rank rank, batch_builder& into,
                                      const timestamp* event_time = nullptr) {
    byte_buffer& bytes = into.bytes();
    const std::size_t count = rules_.size();
    const rule* rules = rules_.data();
    const std::size_t room = (count + 1) * short_cell;
    char* out = bytes.room(room);
    timestamp parsed;
    const bool is_checked = passes_checks(field);
    for (std::size_t index = 0; index < count; ++index) {
      if (rules[index].is_event_time && put_event_time(field(index), parsed, out)) {
        if (event_time == nullptr) event_time = &parsed;
        continue;
      }
      if (is_checked && put_simple(rules[index], field(index), out)) [[likely]] {
        continue;
      }
      bytes.grow_to(out);
      const bool is_deletion = format_.deleted && marks_deletion(field(*format_.deleted));
      if (!put_any(index, field(index), is_deletion, into)) return false;
      out = bytes.room(room);
    }
    bytes.grow_to(out);
    if (event_time == nullptr) {
      return has_typed_time_ ? finish_typed(rank, into) : finish(field, rank, into);
    }
    into.finish_row(*event_time, rank);
    return true;
  }

  /// True only if the fields that must be numbers or booleans are, and can stay as they are.
  template <class Field>
  [[nodiscard, gnu::always_inline]] bool passes_checks(const Field& field) const {
    for (const std::size_t index : numbers_) {
      const std::string_view text = field(index).bytes;
      std::uint64_t whole = 0;
      short_number number;
      if (!read_digits(text, whole) && !field(index).is_null() &&
          !(read_short_number(text, number) && (number.scale == 0 || cells_.trusts_points()))) {
        return false;
      }
    }
    for (const std::size_t index : booleans_) {
      const cell value = field(index);
      if (!value.is_null() && value.bytes != "false" && value.bytes != "true" &&
          value.bytes != "0" && value.bytes != "1") {
        return false;
      }
    }
    return true;
  }

  /// For each size of a short text field, the tag under which every column takes such a field as it
  /// is, or else `needs_conversion`. If a row `passes_checks`, a reader may write such cells itself
  /// and then call `finish`.
  static constexpr std::uint8_t needs_conversion = 0xFF;
  using tag_table = std::array<std::uint8_t, detail::long_cell + 1>;
  [[nodiscard]] tag_table verbatim_tags() const;

  /// The last step of `convert`: gives the open row its event time.
  template <class Field>
  [[gnu::always_inline]] bool finish(const Field& field, row_rank rank, batch_builder& into) {
    timestamp time = start_of_time;
    if (format_.time_column) {
      const std::string_view text = field(*format_.time_column).bytes;
      if (!times().parse(text, time) || spells_null(text)) [[unlikely]] {
        return refuse_time(field(*format_.time_column), into);
      }
    }
    into.finish_row(time, rank);
    return true;
  }

  [[nodiscard]] const std::string& problem() const { return problem_; }

  static bool marks_deletion(cell value) {
    const std::string_view word = value.bytes;
    return !word.empty() && word != "false" && spelled_boolean(word).value_or(false);
  }

private:
  static constexpr std::size_t short_cell = 32;

  /// What can be done with a column's fields without a closer look. Bit n stands for a size of n.
  struct alignas(short_cell) rule {
    std::uint32_t copied_text = 0;
    std::uint32_t copied_json = 0;
    std::uint32_t digits = 0;
    bool nullable = false;

    /// The time column, if its type is `time`: it is parsed once, for the cell and the row.
    bool is_event_time = false;
    std::uint64_t most = 0;
  };

  [[gnu::always_inline]] static bool put_simple(const rule& how, const cell& value, char*& out) {
    const std::size_t size = value.bytes.size();
    if (size >= detail::long_cell) return false;
    const std::uint32_t size_bit = 1U << size;
    const bool is_json = value.kind == cell_kind::json;
    if (((is_json ? how.copied_json : how.copied_text) & size_bit) != 0) {
      char* payload =
          detail::put_cell_header(out, is_json ? cell_kind::json : cell_kind::text, size);
      std::memcpy(payload, value.bytes.data(), short_cell);
      out = payload + size;
      return true;
    }
    std::uint64_t number = 0;
    if ((how.digits & size_bit) != 0 && read_digits(value.bytes, number) && number <= how.most) {
      const auto width = static_cast<std::size_t>(71 - std::countl_zero(number << 1 | 1)) / 8;
      char* payload = detail::put_cell_header(out, cell_kind::integer, width);
      store(payload, number);
      out = payload + width;
      return true;
    }
    if (!value.is_null() || !how.nullable) return false;
    out = detail::put_cell_header(out, cell_kind::null, 0);
    return true;
  }

  [[gnu::always_inline]] bool put_event_time(const cell& value, timestamp& time, char*& out) const {
    if (!times().parse(value.bytes, time) || spells_null(value.bytes)) return false;
    char* payload = detail::put_cell_header(out, cell_kind::time, sizeof time);
    store(payload, to_nanos(time));
    out = payload + sizeof time;
    return true;
  }

  [[nodiscard]] bool spells_null(std::string_view text) const {
    return !nulls_.empty() && std::find(nulls_.begin(), nulls_.end(), text) != nulls_.end();
  }

  [[nodiscard]] bool is_null(cell value) const {
    return value.is_null() || spells_null(value.bytes);
  }

  [[nodiscard]] bool is_key(std::size_t index) const;
  bool put_any(std::size_t index, cell value, bool is_deletion, batch_builder& into);
  bool finish_typed(row_rank rank, batch_builder& into);
  bool refuse_time(cell value, batch_builder& into);
  bool refuse(std::size_t index, std::string_view cause, batch_builder& into);

  row_format format_;
  std::vector<std::string> nulls_;
  cell_converter cells_;
  std::vector<rule> rules_;

  /// The undeclared columns whose values are checked.
  std::vector<std::size_t> numbers_;
  std::vector<std::size_t> booleans_;

  /// The time column has one of SQL's types, and the event time is that of its cell, which starts
  /// here in the open row's buffer.
  bool has_typed_time_ = false;
  std::size_t time_cell_ = 0;
  std::string problem_;
};

} // namespace weir
