#pragma once

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/row.hpp>

#include <string>

namespace weir {

/// What the file connectors put in a checkpoint is a row whose first cell is this version.
inline constexpr std::int64_t stored_fields_version = 1;

class field_writer {
public:
  field_writer() { row_writer{bytes_}.integer(stored_fields_version); }

  template <class... Fields>
  std::string operator()(const Fields&... fields) {
    (add(fields), ...);
    return std::string{bytes_.view()};
  }

private:
  template <std::integral Number>
  void add(Number value) {
    row_writer{bytes_}.integer(static_cast<std::int64_t>(value));
  }
  void add(const std::string& text) { row_writer{bytes_}.text(text); }

  byte_buffer bytes_;
};

class field_reader {
public:
  explicit field_reader(std::string_view bytes) : cells_{bytes} {
    if (!is_valid_row(bytes) || cells_.next().integer() != stored_fields_version) {
      throw error{errc::damaged_state, "the checkpoint describes files in a way that this weir "
                                       "does not know; use the version that wrote it"};
    }
  }

  template <class... Fields>
  void operator()(Fields&... fields) {
    (take(fields), ...);
  }

private:
  template <std::integral Number>
  void take(Number& value) {
    value = static_cast<Number>(cells_.next().integer());
  }
  void take(std::string& text) { text = cells_.next().bytes; }

  cell_reader cells_;
};

} // namespace weir
