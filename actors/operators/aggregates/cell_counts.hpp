#pragma once

#include <weir/serialization/rows/row.hpp>

#include <compare>
#include <string>

namespace weir {

/// Orders cells by how they are encoded, which decides ties between equal values.
inline std::strong_ordering compare_content(cell one, cell other) {
  if (one.kind != other.kind) return one.kind <=> other.kind;
  if (one.bytes.size() != other.bytes.size()) return one.bytes.size() <=> other.bytes.size();
  return one.bytes <=> other.bytes;
}

/// A multiset of a few different cells, such as the spellings of one value, that is stored whole.
class cell_counts {
public:
  void assign(std::string_view stored) { bytes_.assign(stored); }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  void add(cell value, std::int64_t count);
  void merge(const cell_counts& other);

  /// The first by `compare_content`, or null. Valid until the next change.
  [[nodiscard]] cell least() const { return row_view{bytes_}[0]; }

private:
  /// Each cell is followed by its count, which is not zero.
  std::string bytes_;
};

} // namespace weir
