#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {
namespace detail {

stream_handle declare_window_join(const join_declaration& join, const fixed_windows& windows);

} // namespace detail

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::window_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                       const fixed_windows& windows, Combine combine) const {
  return detail::typed_join<How, detail::join_results<2>>(
      std::move(name), *this, right, std::move(combine),
      [&](const auto& join) { return detail::declare_window_join(join, windows); });
}

} // namespace weir
