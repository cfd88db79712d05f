#pragma once

#include <weir/actors/expressions/kernels/call_frame.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <functional>
#include <optional>

namespace weir {

/// The loop that computes a call for a frame's rows, and what planners may assume about it.
struct kernel {
  /// Null for the lazy forms, which the evaluator runs itself.
  void (*run)(call_frame&) = nullptr;
  /// Throws what preparing a constant argument, such as a pattern, would throw for every row.
  void (*check)(std::size_t index, std::string_view text) = nullptr;
  /// A bit for each argument that it prepares.
  std::uint32_t prepares = 0;
  bool strict = false;
  bool can_fail = false;
  bool keeps_non_null = true;
};

struct function_parameter {
  enum class kind : std::uint8_t {
    fixed,
    /// `T` and `T[]`: all of a call's have one type of element.
    element,
    array,
    /// `value`: any type.
    anything,
  };

  kind takes = kind::fixed;
  data_type type = {};
  /// The literal that stands for it if the call ends before it.
  std::optional<std::string> fallback = {};
};

struct scalar_function {
  /// Reads a signature such as `lpad(text, int4, text= ) text`. After the types of the parameters
  /// may come `...`, which repeats the last any number of times, or `zone`, the session's. A result
  /// of `setof TYPE` or `setof NAME TYPE, ...` is computed as one row of all the set's cells, and
  /// one of `series TYPE` as a row of the arguments.
  scalar_function(std::string_view signature, kernel loop);
  explicit scalar_function(kernel loop) : body{loop} {}

  kernel body;
  std::string name;
  std::vector<function_parameter> parameters;
  bool is_variadic = false;
  bool takes_zone = false;
  function_parameter result;

  enum class shape : std::uint8_t { scalar, set, series };
  shape gives = shape::scalar;
  /// Of a set, if it has names of its own.
  schema columns;

  /// Of a user's function.
  std::function<void(std::span<const cell>, row_writer)> callback;
};

} // namespace weir
