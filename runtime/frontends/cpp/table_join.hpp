#pragma once

#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

namespace detail {

struct view_results : join_results<> {
  template <class Combine, class ReadLeft, class ReadRight>
  static auto call(Combine& combine, ReadLeft& read_left, ReadRight& read_right,
                   cell_reader cells) {
    auto value = join_results::call(combine, read_left, read_right, cells);
    return view_change<decltype(value)>{false, std::move(value)};
  }
};

stream_handle declare_table_join(const join_declaration& join);

} // namespace detail

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::table_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                      Combine combine) const {
  return detail::typed_join<How, detail::view_results>(
      std::move(name), *this, right, std::move(combine), detail::declare_table_join);
}

} // namespace weir
