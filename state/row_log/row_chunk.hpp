#pragma once

#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/blocks/block_manager.hpp>
#include <weir/state/blocks/page_fetcher.hpp>

#include <array>

namespace weir {

/// Consecutive rows of a log. They gather in buffers and are then sealed into one block of four
/// columns: times, key hashes, where each row ends, and the rows.
class row_chunk {
public:
  row_chunk() = default;

  /// Throws `damaged_state` if the block is not a chunk.
  explicit row_chunk(held_block sealed);

  void append(std::span<const record> rows);

  /// Freezes the chunk, and passes its buffers on to `next`, which must be empty.
  void seal(block_manager& manager, const word_allocator& allocate, row_chunk& next);

  /// The chunk as it is now. For an open chunk that is a copy, made anew only if rows were added.
  const block& stored(block_manager& manager);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t open_bytes() const { return open_[rows_column].size(); }

  [[nodiscard]] timestamp time(std::size_t index) const {
    return from_nanos(at<std::int64_t>(times_column, index));
  }

  [[nodiscard]] std::uint32_t hash(std::size_t index) const {
    return at<std::uint32_t>(hashes_column, index);
  }

  [[nodiscard]] row_view row(std::size_t index) const {
    const std::uint32_t begin = index == 0 ? 0 : at<std::uint32_t>(ends_column, index - 1);
    return row_view{{start(rows_column) + begin, at<std::uint32_t>(ends_column, index) - begin}};
  }

  /// Whole columns, for loops over many rows.
  [[nodiscard]] const char* times() const { return start(times_column); }
  [[nodiscard]] const char* hashes() const { return start(hashes_column); }

  [[nodiscard]] bool mapped() const { return sealed_ && sealed_->mapped; }

  /// These fetch what `time` will read, and what `row` will, short of the row itself.
  void fetch_time(std::size_t index, page_fetcher& pages) const {
    pages.fetch(start(times_column) + index * sizeof(std::int64_t), mapped());
  }

  void fetch_bounds(std::size_t index, page_fetcher& pages) const {
    constexpr std::size_t width = sizeof(std::uint32_t);
    const std::size_t before = index == 0 ? 0 : index - 1;
    pages.fetch({start(ends_column) + before * width, (index + 1 - before) * width}, mapped());
  }

private:
  enum column_index : std::size_t {
    times_column,
    hashes_column,
    ends_column,
    rows_column,
    columns
  };

  [[nodiscard]] const char* start(column_index column) const {
    return sealed_ ? sealed_->bytes.view.data() + offsets_[column] : open_[column].data();
  }

  template <class T>
  [[nodiscard]] T at(column_index column, std::size_t index) const {
    return load<T>(start(column) + index * sizeof(T));
  }

  [[nodiscard]] shared_bytes encode(const word_allocator& allocate) const;

  held_block sealed_;
  std::array<std::uint32_t, columns> offsets_{};
  std::size_t size_ = 0;

  std::array<byte_buffer, columns> open_;
  held_block copy_;
  std::size_t copied_rows_ = 0;
};

} // namespace weir
