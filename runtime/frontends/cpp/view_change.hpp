#pragma once

#include <weir/runtime/frontends/cpp/record.hpp>

namespace weir {

/// A change to a view. Its columns are `_op`, which is `+` or `-`, and those of `T`.
template <class T>
struct view_change {
  /// Takes back an equal value that was added earlier or, in a table with a key, deletes that key.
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

/// `T`, or the value in it if it is a change.
template <class T>
struct without_change : std::type_identity<T> {};

template <class T>
struct without_change<view_change<T>> : std::type_identity<T> {};

} // namespace detail
} // namespace weir
