#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/serialization/rows/key.hpp>

namespace weir {

/// A stored key is canonical, so it forgets that rows said `1.00` for `1.0`, or the JSON number `7`
/// for the text. This accumulator finds the spelling to show: of those that stand, the least by
/// content. Columns whose values have only one take no space.
class key_spelling {
public:
  key_spelling(const schema& input, const key_columns& key, bool retracts);

  void add(accumulator_reader& stored, record_list rows, byte_buffer& to);
  void merge(accumulator_reader& one, accumulator_reader& other, byte_buffer& to);

  /// Appends the cells of `key`, which `write_key` made.
  void write(std::string_view key, accumulator_reader& stored, byte_buffer& to) const;

  /// Moves past what `add` stored.
  void skip(accumulator_reader& stored) const;

private:
  enum class method : std::uint8_t {
    as_stored,
    boolean,
    /// A byte, which is set once a row has spelled it as text.
    text_flag,
    /// The `cell_counts` of its spellings, as a cell.
    counted,
  };

  struct part {
    std::size_t column;
    method how;
  };

  std::vector<part> parts_;
  cell_counts spellings_;
  cell_counts others_;
};

} // namespace weir
