#pragma once

// What the typed joins share: the call of the user's function on rows of `join_shape::nested`.

#include <weir/runtime/frontends/cpp/keyed_stream.hpp>

#include <array>

namespace weir::detail {

/// Reads one side of a join's results.
template <class T, bool MayBeAbsent>
class join_side {
public:
  using argument = std::conditional_t<MayBeAbsent, std::optional<T>, T>;

  const argument& operator()(cell side) {
    if constexpr (MayBeAbsent) {
      if (side.is_null()) return default_value<argument>();
      read_record(row_view{side.bytes}, value_ ? *value_ : value_.emplace());
    } else {
      read_record(row_view{side.bytes}, value_);
    }
    return value_;
  }

private:
  argument value_{};
};

template <class T, join_kind How>
using left_side_of = join_side<T, How == join_kind::right || How == join_kind::full>;

template <class T, join_kind How>
using right_side_of = join_side<T, How == join_kind::left || How == join_kind::full>;

struct join_declaration {
  std::string name;
  keyed_handle left;
  keyed_handle right;
  join_kind how = join_kind::inner;
  batch_function combine;
};

/// How a join's rows become calls of the user's function, if `Times` times follow the two sides.
/// The function may take them as further arguments.
template <std::size_t Times = 0>
struct join_results {
  template <class Combine, class Left, class Right, std::size_t... Index>
  static constexpr bool takes_times(std::index_sequence<Index...> /*unused*/) {
    return std::is_invocable_v<Combine&, const Left&, const Right&,
                               decltype((void)Index, timestamp{})...>;
  }

  template <class Combine, class Left, class Right>
  static constexpr bool fits = std::is_invocable_v<Combine&, const Left&, const Right&> ||
                               takes_times<Combine, Left, Right>(std::make_index_sequence<Times>{});

  template <class Combine, class ReadLeft, class ReadRight>
  static auto call(Combine& combine, ReadLeft& read_left, ReadRight& read_right,
                   cell_reader cells) {
    const auto& left = read_left(cells.next());
    const auto& right = read_right(cells.next());
    if constexpr (std::is_invocable_v<Combine&, decltype(left), decltype(right)>) {
      return combine(left, right);
    } else {
      std::array<timestamp, Times> times;
      for (timestamp& each : times) codec<timestamp>::read(cells, each, start_of_time);
      return std::apply([&](auto... each) { return combine(left, right, each...); }, times);
    }
  }
};

/// Checks the types of a join, and returns the stream whose handle `declare(join_declaration)`
/// makes.
template <join_kind How, class Results = join_results<>, class Left, class LeftKey, class Right,
          class RightKey, class Combine, class Declare>
auto typed_join(std::string name, const keyed_stream<Left, LeftKey>& left,
                const keyed_stream<Right, RightKey>& right, Combine combine, Declare declare) {
  require_same_keys<LeftKey, RightKey>();
  using left_reader = left_side_of<Left, How>;
  using right_reader = right_side_of<Right, How>;
  constexpr bool fits = Results::template fits<Combine, typename left_reader::argument,
                                               typename right_reader::argument>;
  static_assert(fits, "weir: a join's function must take the left and the right record, each as a "
                      "std::optional if that side can be absent");
  if constexpr (fits) {
    using result = decltype(Results::call(combine, std::declval<left_reader&>(),
                                          std::declval<right_reader&>(), cell_reader{{}}));
    if constexpr (require_storable<result>()) {
      auto apply = [combine, read_left = left_reader{}, read_right = right_reader{}](
                       std::span<const record> rows, batch_builder& out) mutable {
        for (const record& each : rows) {
          write_record<result>(Results::call(combine, read_left, read_right, each.row().cells()),
                               out.bytes());
          out.finish_row(each.time, each.rank, each.count);
        }
      };
      return stream<result>{declare(join_declaration{
          std::move(name), left.handle(), right.handle(), How, {columns_of<result>(), apply}})};
    }
  }
}

template <join_kind How>
constexpr void require_lookup_kind() {
  static_assert(How == join_kind::inner || How == join_kind::left,
                "weir: a join that looks up each left record is inner or left");
}

} // namespace weir::detail
