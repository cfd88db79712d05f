#pragma once

#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/rows/values.hpp>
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
  /// The cells of the `unread` columns are checked like the others, and then left out.
  row_converter(row_format format, std::vector<std::string> nulls, number_format numbers = {},
                const std::vector<bool>& unread = {});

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
    const std::uint32_t plain_sizes = passes_checks(field) ? plain_sizes_ : 0;
    const std::size_t room = (count + 1) * short_cell + text_padding;
    char* out = bytes.room(room);
    std::int64_t time = no_time;
    for (std::size_t index = 0; index < count; ++index) {
      const rule& how = rules[index];
      const cell value = field(index);
      const std::size_t size = value.bytes.size();
      const bool is_plain =
          (plain_sizes >> std::min<std::size_t>(size, detail::long_cell) & 1U) != 0;
      char* end = nullptr;
      if (!is_plain) [[unlikely]] {
        if (value.is_null() && how.nullable) end = detail::put_cell_header(out, cell_kind::null, 0);
      } else if (how.reads == way::integer) {
        end = put_integer(how, value.bytes, out);
      } else if (how.reads == way::text || how.reads == way::undeclared) {
        if (!how.is_kept) continue;
        if (size >= detail::long_cell) {
          bytes.grow_to(out);
          out = bytes.room(room + size);
        }
        end = put_text(how, value, out);
      } else if (how.reads == way::instant) {
        end = put_instant(how, value.bytes, time, out);
      }
      if (end != nullptr) [[likely]] {
        out = how.is_kept ? end : out;
        continue;
      }
      bytes.grow_to(out);
      const bool is_deletion = format_.deleted && marks_deletion(field(*format_.deleted));
      if (!put_any(index, value, is_deletion, into)) return false;
      out = bytes.room(room);
    }
    bytes.grow_to(out);
    if (event_time == nullptr && time == no_time) {
      return has_typed_time_ ? finish_typed(rank, into) : finish(field, rank, into);
    }
    into.finish_row(event_time != nullptr ? *event_time : from_nanos(time), rank);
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

  static constexpr std::int64_t no_time = INT64_MIN;

  enum class way : std::uint8_t { closer_look, text, undeclared, integer, instant };

  /// What can be done with a column's fields without a closer look.
  struct rule {
    way reads = way::closer_look;
    column_type type = column_type::any;
    bool nullable = false;
    bool is_kept = true;

    /// It is parsed once, for the cell and the row.
    bool is_event_time = false;

    /// Of an integer: whether it may be as far below zero as `most` is above.
    bool is_signed = false;
    std::uint64_t most = 0;
  };

  // Each returns the end of the cell, or null if the field needs a closer look.

  [[gnu::always_inline]] static char* put_text(const rule& how, const cell& value, char* out) {
    const std::size_t size = value.bytes.size();
    char* payload =
        detail::put_cell_header(out, how.reads == way::text ? cell_kind::text : value.kind, size);
    if (size < detail::long_cell) {
      std::memcpy(payload, value.bytes.data(), short_cell);
      return payload + size;
    }
    for (std::size_t done = 0; done < size; done += text_padding)
      std::memcpy(payload + done, value.bytes.data() + done, text_padding);
    return payload + size;
  }

  [[gnu::always_inline]] static char* put_integer(const rule& how, std::string_view text,
                                                  char* out) {
    std::uint64_t number = 0;
    std::uint64_t sign = 0;
    if (!read_digits(text, number) || number > how.most) [[unlikely]] {
      if (!how.is_signed || text.front() != '-' || !read_digits(text.substr(1), number) ||
          number - 1 >= how.most) {
        return nullptr;
      }
      --number;
      sign = UINT64_MAX;
    }
    const auto width = static_cast<std::size_t>(71 - std::countl_zero(number << 1 | 1)) / 8;
    char* payload = detail::put_cell_header(out, cell_kind::integer, width);
    store(payload, number ^ sign);
    return payload + width;
  }

  [[gnu::always_inline]] char* put_instant(const rule& how, std::string_view text,
                                           std::int64_t& event_time, char* out) const {
    const bool is_local = how.type == column_type::timestamp;
    timestamp time;
    const time_spelling spelling =
        (is_local ? cells_.local_times() : times()).parse_quickly(text, time);
    if (spelling == time_spelling::other || (is_local && spelling == time_spelling::offset))
      return nullptr;
    std::int64_t nanos = to_nanos(time);
    if (how.type == column_type::time) {
      out = detail::put_cell_header(out, cell_kind::time, sizeof nanos);
      store(out, nanos);
    } else {
      // PostgreSQL rounds further digits, while those of a count are cut off.
      const std::int64_t micros = nanos / 1000;
      if (micros * 1000 != nanos && spelling != time_spelling::count) return nullptr;
      nanos = micros * 1000;
      out = detail::put_cell_header(out, cell_kind::tagged, 1 + sizeof micros);
      *out++ = static_cast<char>(how.type);
      store(out, micros);
    }
    if (how.is_event_time) event_time = nanos;
    return out + sizeof nanos;
  }

  [[nodiscard]] bool spells_null(std::string_view text) const {
    return !nulls_.empty() && std::find(nulls_.begin(), nulls_.end(), text) != nulls_.end();
  }

  [[nodiscard]] bool is_null(cell value) const {
    return value.is_null() || spells_null(value.bytes);
  }

  [[nodiscard]] bool is_key(std::size_t index) const;
  bool put_any(std::size_t index, cell value, bool is_deletion, batch_builder& into);
  bool put_checked(std::size_t index, cell value, bool is_deletion, batch_builder& into);
  bool finish_typed(row_rank rank, batch_builder& into);
  bool refuse_time(cell value, batch_builder& into);
  bool refuse(std::size_t index, std::string_view cause, batch_builder& into);

  row_format format_;
  std::vector<std::string> nulls_;
  cell_converter cells_;
  std::vector<rule> rules_;

  /// Bit n is set if no field of n bytes is null. The last bit stands for all larger sizes too.
  std::uint32_t plain_sizes_ = ~1U;

  /// The undeclared columns whose values are checked.
  std::vector<std::size_t> numbers_;
  std::vector<std::size_t> booleans_;

  /// The time column has one of SQL's types, and the event time is that of its cell. This has the
  /// cell if it took a closer look.
  bool has_typed_time_ = false;
  byte_buffer time_cell_;
  std::string problem_;
};

} // namespace weir
