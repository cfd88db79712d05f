#pragma once

#include <weir/actors/operators/windows/trigger.hpp>
#include <weir/runtime/frontends/cpp/record.hpp>

namespace weir {

/// The result of one key's window `[window_start, window_end)`.
template <class Key, class Value>
struct windowed {
  Key key{};
  timestamp window_start;
  timestamp window_end;
  Value value{};

  BOOST_DESCRIBE_CLASS(windowed, (), (key, window_start, window_end, value), (), ())
};

/// One of the best results of a window. The best of all has rank 1.
template <class Key, class Value>
struct ranked {
  std::int64_t rank = 0;
  Key key{};
  timestamp window_start;
  timestamp window_end;
  Value value{};

  BOOST_DESCRIBE_CLASS(ranked, (), (rank, key, window_start, window_end, value), (), ())
};

namespace detail {

/// Throws `bad_input` if the cell names none.
firing to_firing(cell value);

template <>
struct codec<firing> : cell_codec<firing, column_type::text> {
  static void write(firing value, byte_buffer& to) {
    row_writer{to}.text(firing_names.at(static_cast<std::size_t>(value)));
  }
  static void assign(cell value, firing& into) { into = to_firing(value); }
};

} // namespace detail

/// A result of a window with a trigger. As in a `view_change`, its first column is `_op`.
template <class Key, class Value>
struct window_update {
  /// Takes back an earlier update, which it equals in all else.
  bool retracts = false;

  Key key{};
  timestamp window_start;
  timestamp window_end;
  firing timing = firing::final;
  Value value{};

  BOOST_DESCRIBE_CLASS(window_update, (), (key, window_start, window_end, timing, value), (), ())
};

template <detail::has_codec Key, detail::has_codec Value>
struct detail::codec<window_update<Key, Value>>
    : change_codec<window_update<Key, Value>, members_codec<window_update<Key, Value>>> {};

} // namespace weir
