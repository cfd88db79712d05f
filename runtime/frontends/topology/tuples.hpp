#pragma once

// The streams of a spout or bolt beside its default one, and tuples without a C++ type.

#include <weir/actors/topology/components.hpp>
#include <weir/runtime/frontends/cpp/keyed_state.hpp>

namespace weir {

/// The tuple type of a spout or bolt that has no default stream.
struct no_tuple {};

/// Names a stream for both those who emit to it and those who read it.
template <class T>
struct named_stream {
  std::string name;
};

/// The same for tuples whose fields are known only at run time.
struct dynamic_stream {
  std::string name;
  std::vector<std::string> fields;
};

/// A tuple for a `dynamic_stream`: one number, string, time or optional for each field.
class values {
public:
  template <class... Fields>
  explicit values(const Fields&... fields) {
    (add(fields), ...);
  }

  template <class Field>
  values& add(const Field& field) {
    if constexpr (std::is_convertible_v<const Field&, std::string_view>) {
      row_writer{cells_}.text(field);
      ++size_;
    } else if constexpr (detail::require_storable<Field>()) {
      write_record(field, cells_);
      size_ += detail::codec<Field>::width;
    }
    return *this;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] row_view row() const { return row_view{cells_.view()}; }

private:
  byte_buffer cells_;
  std::size_t size_ = 0;
};

/// A tuple of any stream, read by the names of its fields. Valid during the call that is given it.
class dynamic_row {
public:
  dynamic_row(row_view cells, const schema& columns) : cells_{cells}, columns_{&columns} {}

  /// Throws `invalid_job` if there is no such field, and `bad_input` if it does not hold a `T`.
  template <storable T>
  [[nodiscard]] T get(std::string_view field) const {
    return detail::decoded<T>(from(field));
  }

  [[nodiscard]] const schema& columns() const { return *columns_; }
  [[nodiscard]] row_view row() const { return cells_; }

private:
  [[nodiscard]] row_view from(std::string_view field) const;

  row_view cells_;
  const schema* columns_;
};

/// A spout tuple that has failed as often as it may. For a dynamic stream, `T` is its text.
template <class T>
struct dead_letter {
  T tuple{};
  std::int64_t tries = 0;

  /// Of the last failure, with the name of the bolt.
  std::string reason;

  BOOST_DESCRIBE_CLASS(dead_letter, (), (tuple, tries, reason), (), ())
};

} // namespace weir
