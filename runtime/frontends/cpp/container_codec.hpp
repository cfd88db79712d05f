#pragma once

// An array is its elements' cells in order. A vector or map is one cell that holds a mark of its
// elements' layout and a cell for each element; these are the only columns of type `any` that a C++
// record has.

#include <weir/runtime/frontends/cpp/record_codec.hpp>

#include <array>
#include <map>
#include <utility>

namespace weir::detail {

/// The row that a container's cell holds. Throws `bad_input` if it holds none.
row_view to_nested_row(cell value);

/// A hash of the names and types of no column, of the first, of the first two, and so on.
std::vector<std::int64_t> layout_marks(void (*describe)(const std::string&, schema&));

/// Elements are read by position, so stored ones fit only if they have the leading columns of
/// today's. Throws `incompatible_state` if `stored` is none of `marks`.
void check_layout_mark(cell stored, const std::vector<std::int64_t>& marks);

/// Writes the header of a cell whose length `close_cell` fills in, and returns where it starts.
std::size_t open_cell(byte_buffer& to);
void close_cell(std::size_t start, byte_buffer& to);

std::string elements_representation(void (*describe)(const std::string&, schema&));

/// What containers share whose elements are stored as an `Element` is.
template <class Container, class Element>
struct list_codec : cell_codec<Container, column_type::any, false> {
  static void describe(const std::string& name, schema& to) {
    cell_codec<Container, column_type::any, false>::describe(name, to);
    to.back().representation = elements_representation(&codec<Element>::describe);
  }

  static void write(const Container& values, byte_buffer& to) {
    const std::size_t list = open_cell(to);
    if (!values.empty()) row_writer{to}.integer(marks().back());
    for (const auto& value : values) {
      const std::size_t element = open_cell(to);
      codec<Container>::write_element(value, to);
      close_cell(element, to);
    }
    close_cell(list, to);
  }

protected:
  static cell_reader elements_of(cell value) {
    cell_reader elements = to_nested_row(value).cells();
    if (!elements.done()) check_layout_mark(elements.next(), marks());
    return elements;
  }

  static void read_element(cell_reader& elements, Element& into) {
    cell_reader element = to_nested_row(elements.next()).cells();
    codec<Element>::read(element, into, default_value<Element>());
  }

private:
  static const std::vector<std::int64_t>& marks() {
    static const std::vector<std::int64_t> all = layout_marks(&codec<Element>::describe);
    return all;
  }
};

template <has_codec T>
requires(!std::is_same_v<T, bool>) struct codec<std::vector<T>> : list_codec<std::vector<T>, T> {
  static void write_element(const T& value, byte_buffer& to) { codec<T>::write(value, to); }

  static void assign(cell value, std::vector<T>& into) {
    std::size_t count = 0;
    for (cell_reader elements = codec::elements_of(value); !elements.done(); ++count) {
      if (count == into.size()) into.emplace_back();
      codec::read_element(elements, into[count]);
    }
    into.resize(count);
  }
};

template <has_codec Key, has_codec T, class Order>
struct codec<std::map<Key, T, Order>> : list_codec<std::map<Key, T, Order>, std::pair<Key, T>> {
  static void write_element(const std::pair<const Key, T>& entry, byte_buffer& to) {
    codec<Key>::write(entry.first, to);
    codec<T>::write(entry.second, to);
  }

  static void assign(cell value, std::map<Key, T, Order>& into) {
    into.clear();
    for (cell_reader elements = codec::elements_of(value); !elements.done();) {
      std::pair<Key, T> entry{};
      codec::read_element(elements, entry);
      into.insert(into.end(), std::move(entry));
    }
  }
};

template <has_codec T, std::size_t Size>
struct codec<std::array<T, Size>> {
  static constexpr std::size_t width = Size * codec<T>::width;

  static void describe(const std::string& name, schema& to) {
    for (std::size_t index = 0; index != Size; ++index)
      codec<T>::describe(nested_name(name, std::to_string(index)), to);
  }

  static void write(const std::array<T, Size>& values, byte_buffer& to) {
    for (const T& value : values) codec<T>::write(value, to);
  }

  static void read(cell_reader& from, std::array<T, Size>& into,
                   const std::array<T, Size>& fallback) {
    for (std::size_t index = 0; index != Size; ++index)
      codec<T>::read(from, into[index], fallback[index]);
  }
};

} // namespace weir::detail
