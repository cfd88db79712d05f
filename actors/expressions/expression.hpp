#pragma once

#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <memory>
#include <string>
#include <vector>

namespace weir {

/// One overload of a function or operator, with what evaluates it.
struct scalar_function;

/// A typed scalar expression over the columns of one row. It is a plain value: functions.hpp builds
/// calls, rewrites move columns about, and evaluator.hpp runs it.
struct expression {
  enum class form : std::uint8_t {
    column,
    /// A column of the left row of an enclosing `dependent_join`. Gone before anything runs.
    outer_column,
    constant,
    call,
  };

  form what = form::constant;
  data_type type;
  /// Of both kinds of column.
  std::size_t index = 0;
  /// Of an outer column: how many dependent joins lie between it and its own.
  std::size_t depth = 0;
  /// Of a constant, a row of one cell. Of a call, the function's name; functions.hpp lists those of
  /// operators and special forms.
  std::string text = {};
  std::shared_ptr<const scalar_function> function = {};
  std::vector<expression> arguments = {};

  [[nodiscard]] bool is_column() const { return what == form::column; }
  [[nodiscard]] bool is_constant() const { return what == form::constant; }
  [[nodiscard]] bool calls(std::string_view name) const {
    return what == form::call && text == name;
  }

  /// Of a constant.
  [[nodiscard]] cell value() const { return row_view{text}[0]; }

  /// A name and the types of the arguments decide the overload.
  bool operator==(const expression& other) const {
    return what == other.what && type == other.type && index == other.index &&
           depth == other.depth && text == other.text && arguments == other.arguments;
  }
};

inline expression column_ref(std::size_t index, data_type type) {
  return {.what = expression::form::column, .type = type, .index = index};
}

inline expression outer_ref(std::size_t depth, std::size_t index, data_type type) {
  return {.what = expression::form::outer_column, .type = type, .index = index, .depth = depth};
}

/// `value` is of `type`, or null.
inline expression constant(data_type type, cell value = {}) {
  byte_buffer row;
  row_writer{row}.add(value);
  return {.type = type, .text = std::string{row.view()}};
}

inline expression boolean_constant(bool value) {
  return constant(column_type::boolean, {cell_kind::json, value ? "true" : "false"});
}

inline expression integer_constant(std::int64_t value, data_type type = column_type::integer) {
  byte_buffer row;
  row_writer{row}.integer(value);
  return {.type = type, .text = std::string{row.view()}};
}

/// As SQL, with the names of `columns`, or with `#0`, `#1` and so on if there are none. Equal texts
/// mean equal results, so state ids are made of it.
std::string to_string(const expression& formula, const schema& columns = {});

} // namespace weir
