#pragma once

// Turns a function of one row's values, without captures, into a kernel. Its signature says how it
// wants them:
//
//   std::int64_t, bool, double     integers, dates and times; booleans; both floats
//   std::string_view               text, bytea or jsonb
//   decimal, time_interval         by value or by reference
//   row_view                       an array's elements
//   cell                           a value of any type
//   present                        a datum as it is
//   datum                          the same, but it may be null: the function is not strict
//   any other class                what `call_frame::prepared` makes of a text
//
// A first parameter may be the `call_frame`. The result is one of these, a `datum`, or an optional.

#include <weir/actors/expressions/kernels/scalar_function.hpp>

#include <type_traits>
#include <utility>

namespace weir {

struct present : datum {};

namespace detail {

template <class T>
inline constexpr bool is_prepared =
    !std::is_arithmetic_v<T> && !std::is_base_of_v<datum, T> && !std::is_same_v<T, cell> &&
    !std::is_same_v<T, std::string_view> && !std::is_same_v<T, decimal> &&
    !std::is_same_v<T, time_interval> && !std::is_same_v<T, row_view>;

template <class T>
[[gnu::always_inline]] inline decltype(auto) unpack([[maybe_unused]] call_frame& frame,
                                                    [[maybe_unused]] std::size_t index,
                                                    [[maybe_unused]] datum value) {
  if constexpr (is_prepared<T>) {
    return frame.prepared<T>(index);
  } else if constexpr (std::is_same_v<T, double>) {
    return value.real();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<T>(value.word);
  } else if constexpr (std::is_same_v<T, decimal>) {
    return value.numeric();
  } else if constexpr (std::is_same_v<T, time_interval>) {
    return load<time_interval>(value.bytes().data());
  } else if constexpr (std::is_same_v<T, cell>) {
    return frame.as_cell(value, frame.type_at(index));
  } else if constexpr (std::is_base_of_v<datum, T>) {
    return T{value};
  } else {
    return T{value.bytes()};
  }
}

template <class T>
inline constexpr bool may_be_null = std::is_same_v<T, datum> || std::is_same_v<T, cell>;
template <class T>
inline constexpr bool may_be_null<std::optional<T>> = true;

template <class T>
[[gnu::always_inline]] inline datum pack(call_frame& frame, const T& value) {
  if constexpr (std::is_base_of_v<datum, T>) {
    return value;
  } else if constexpr (std::is_same_v<T, cell>) {
    return read_datum(value, frame.result_type);
  } else if constexpr (may_be_null<T>) {
    return value ? pack(frame, *value) : datum{};
  } else if constexpr (std::is_same_v<T, decimal>) {
    return frame.memory->keep(value);
  } else if constexpr (std::is_same_v<T, time_interval>) {
    return datum::of(frame.memory->keep(bytes_of(std::span<const T>{&value, 1})));
  } else if constexpr (std::is_same_v<T, row_view>) {
    return datum::of(value.bytes());
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return datum::of(static_cast<std::int64_t>(value));
  } else {
    return datum::of(value);
  }
}

template <class T>
void check_constant([[maybe_unused]] bool is_this, [[maybe_unused]] std::string_view text) {
  if constexpr (is_prepared<T>) {
    if (is_this) static_cast<void>(T{text});
  }
}

template <class Body, bool TakesFrame, class Places, class... Types>
struct row_loop;

template <class Body, bool TakesFrame, std::size_t... Places, class... Types>
struct row_loop<Body, TakesFrame, std::index_sequence<Places...>, Types...> {
  static constexpr std::uint32_t prepares = (0U | ... | (is_prepared<Types> ? 1U << Places : 0U));

  static void run(call_frame& frame) {
    [[maybe_unused]] const operand inputs[]{frame.arguments[Places].values..., {}};
    datum* const results = frame.results;
    for (const std::uint32_t row : frame.rows) {
      frame.row = row;
      if (((!std::is_same_v<Types, datum> && inputs[Places][row].is_null()) || ...)) {
        results[row] = {};
      } else if constexpr (TakesFrame) {
        results[row] =
            pack(frame, Body{}(frame, unpack<Types>(frame, Places, inputs[Places][row])...));
      } else {
        results[row] = pack(frame, Body{}(unpack<Types>(frame, Places, inputs[Places][row])...));
      }
    }
  }

  static void check([[maybe_unused]] std::size_t index, [[maybe_unused]] std::string_view text) {
    (check_constant<Types>(index == Places, text), ...);
  }
};

template <class Body, bool TakesFrame, class Result, class... Types>
constexpr kernel kernel_for(bool can_fail) {
  using loop = row_loop<Body, TakesFrame, std::index_sequence_for<Types...>, Types...>;
  kernel made{.run = loop::run,
              .strict = sizeof...(Types) > 0 && !(std::is_same_v<Types, datum> || ...),
              .can_fail = can_fail,
              .keeps_non_null = !may_be_null<Result>};
  if constexpr ((is_prepared<Types> || ...)) {
    made.check = loop::check;
    made.prepares = loop::prepares;
  }
  return made;
}

template <class Body, class Result, class... Types>
constexpr kernel kernel_of(Result (Body::*)(call_frame&, Types...) const, bool can_fail, int) {
  return kernel_for<Body, true, Result, std::remove_cvref_t<Types>...>(can_fail);
}

template <class Body, class Result, class... Types>
constexpr kernel kernel_of(Result (Body::*)(Types...) const, bool can_fail, long) {
  return kernel_for<Body, false, Result, std::remove_cvref_t<Types>...>(can_fail);
}

} // namespace detail

/// Of a function that has a result for all arguments, once those that it prepares are good.
template <class Body>
constexpr kernel total(Body /*body*/) {
  return detail::kernel_of(&Body::operator(), false, 0);
}

/// Of a function that may call `fail_row`.
template <class Body>
constexpr kernel partial(Body /*body*/) {
  return detail::kernel_of(&Body::operator(), true, 0);
}

} // namespace weir
