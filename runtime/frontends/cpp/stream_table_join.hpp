#pragma once

#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

struct lookup_options {
  /// Every instance holds the whole table, so the stream is spread evenly whatever its keys.
  bool broadcast = false;
};

namespace detail {

stream_handle declare_stream_table_join(const join_declaration& join, lookup_options options);

} // namespace detail

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::stream_table_join(std::string name,
                                             const keyed_stream<Right, RightKey>& table,
                                             const lookup_options& options, Combine combine) const {
  detail::require_lookup_kind<How>();
  return detail::typed_join<How>(
      std::move(name), *this, table, std::move(combine),
      [&](const auto& join) { return detail::declare_stream_table_join(join, options); });
}

template <class T, class Key>
template <join_kind How, class Right, class RightKey, class Combine>
auto keyed_stream<T, Key>::stream_table_join(std::string name,
                                             const keyed_stream<Right, RightKey>& table,
                                             Combine combine) const {
  return stream_table_join<How>(std::move(name), table, lookup_options{}, std::move(combine));
}

} // namespace weir
