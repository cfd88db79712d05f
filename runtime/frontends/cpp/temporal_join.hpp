#pragma once

#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

struct temporal_options {
  /// A right record is in force for at most this long.
  std::optional<duration> max_age = {};
};

namespace detail {

stream_handle declare_temporal_join(const join_declaration& join, temporal_options options);

} // namespace detail

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::temporal_join(std::string name,
                                         const keyed_stream<Right, RightKey>& right,
                                         const temporal_options& options, Combine combine) const {
  detail::require_lookup_kind<How>();
  return detail::typed_join<How, detail::join_results<1>>(
      std::move(name), *this, right, std::move(combine),
      [&](const auto& join) { return detail::declare_temporal_join(join, options); });
}

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::temporal_join(std::string name,
                                         const keyed_stream<Right, RightKey>& right,
                                         Combine combine) const {
  return temporal_join<How>(std::move(name), right, temporal_options{}, std::move(combine));
}

} // namespace weir
