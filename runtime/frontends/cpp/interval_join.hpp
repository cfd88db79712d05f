#pragma once

#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

/// A pair matches if `left + lower <= right <= left + upper`.
struct interval {
  duration lower{0};
  duration upper{0};
};

namespace detail {

stream_handle declare_interval_join(const join_declaration& join, interval bounds);

} // namespace detail

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::interval_join(std::string name,
                                         const keyed_stream<Right, RightKey>& right,
                                         const interval& bounds, Combine combine) const {
  return detail::typed_join<How>(
      std::move(name), *this, right, std::move(combine),
      [&](const auto& join) { return detail::declare_interval_join(join, bounds); });
}

} // namespace weir
