#pragma once

// Records as rows, for those who write connectors and operators.

#include <weir/runtime/frontends/cpp/container_codec.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <boost/describe/class.hpp>
#include <boost/mp11/algorithm.hpp>

namespace weir {

/// What a stream can carry: an integer, `float`, `double`, `bool`, enum, `std::string`, `timestamp`
/// or `std::chrono::duration`, or an optional, vector, array, map, pair, tuple or described struct
/// of these.
template <class T>
concept storable = detail::has_codec<T> && std::is_default_constructible_v<T>;

/// The columns of `T`, named after its members. A `T` without members has the one column `value`.
template <storable T>
schema columns_of() {
  schema columns;
  detail::codec<T>::describe({}, columns);
  byte_buffer defaults;
  detail::codec<T>::write(detail::default_value<T>(), defaults);
  detail::set_fallbacks(row_view{defaults.view()}, columns);
  return columns;
}

/// Appends the cells of `value`.
template <storable T>
void write_record(const T& value, byte_buffer& to) {
  detail::codec<T>::write(value, to);
}

/// Appends `value` as a row. In a source, `rank` is its position in its partition.
template <storable T>
void append_record(batch_builder& to, const T& value, timestamp time, row_rank rank = made_rank) {
  write_record(value, to.bytes());
  to.finish_row(time, rank);
}

/// Reads the first cells of `row`. A null or missing one gives its field the default value.
template <storable T>
void read_record(row_view row, T& into) {
  cell_reader cells = row.cells();
  detail::codec<T>::read(cells, into, detail::default_value<T>());
}

/// Reads row after row into one object, whose strings and vectors keep their memory.
template <class T>
class record_reader {
public:
  /// Valid until the next call.
  const T& operator()(row_view row) {
    read_record(row, value_);
    return value_;
  }

private:
  T value_{};
};

namespace detail {

/// Whether `T` is storable; if not, compiling ends with the reason.
template <class T>
constexpr bool require_storable() {
  static_assert(storable<T>, "weir: a record must be a number, string or time, or a struct of "
                             "those with BOOST_DESCRIBE_STRUCT");
  return storable<T>;
}

/// Appends the names of the columns that hold a member of `T`.
template <class T, class Field, class Owner>
void name_columns(Field Owner::*member, std::vector<std::string>& names) {
  schema found;
  boost::mp11::mp_for_each<members_of<T>>([&](auto each) {
    if constexpr (std::is_same_v<typename member_part<T, decltype(each)>::type, Field>) {
      if (each.pointer == static_cast<Field T::*>(member)) codec<Field>::describe(each.name, found);
    }
  });
  if (found.empty()) {
    throw error{errc::invalid_job, "a member that is used as a key or a time is missing from its "
                                   "struct's BOOST_DESCRIBE_STRUCT; add it there"};
  }
  for (const column& each : found) names.push_back(each.name);
}

template <class T, class... Members>
std::vector<std::string> column_names(Members... members) {
  std::vector<std::string> names;
  (name_columns<T>(members, names), ...);
  return names;
}

} // namespace detail
} // namespace weir
