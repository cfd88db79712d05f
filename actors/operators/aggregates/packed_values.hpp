#pragma once

// Operators keep a fixed header and bytes, such as an accumulator, in one value of a store.

#include <weir/serialization/base/bytes.hpp>

#include <type_traits>

namespace weir {

template <class T>
void append_value(byte_buffer& to, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be stored");
  char* start = to.room(sizeof value);
  store(start, value);
  to.grow_to(start + sizeof value);
}

template <class Header>
struct packed_value {
  Header head{};
  std::string_view rest;

  static packed_value read(std::string_view bytes) {
    return {load<Header>(bytes.data()), bytes.substr(sizeof(Header))};
  }

  /// Replaces what `to` holds, which `rest` must not point into.
  std::string_view write(byte_buffer& to) const {
    to.clear();
    append_value(to, head);
    to.append(rest);
    return to.view();
  }
};

} // namespace weir
