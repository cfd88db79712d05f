#pragma once

#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

/// A change to a joined view. Its columns are `_op`, which is `+` or `-`, and those of `T`.
template <class T>
struct view_change {
  /// Takes back an equal value that was added earlier.
  bool retracts = false;
  T value{};

  bool operator==(const view_change&) const = default;
};

namespace detail {

template <class T>
struct view_value_codec : codec<T> {
  static void write(const view_change<T>& change, byte_buffer& to) {
    codec<T>::write(change.value, to);
  }

  static void read(cell_reader& from, view_change<T>& into, const view_change<T>& fallback) {
    codec<T>::read(from, into.value, fallback.value);
  }
};

template <has_codec T>
struct codec<view_change<T>> : change_codec<view_change<T>, view_value_codec<T>> {};

struct view_results : join_results<> {
  template <class Combine, class ReadLeft, class ReadRight>
  static auto call(Combine& combine, ReadLeft& read_left, ReadRight& read_right,
                   cell_reader cells) {
    const bool retracts = cells.next().bytes == "-";
    auto value = join_results::call(combine, read_left, read_right, cells);
    return view_change<decltype(value)>{retracts, std::move(value)};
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
