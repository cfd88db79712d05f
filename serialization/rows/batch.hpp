#pragma once

#include <weir/serialization/rows/row.hpp>

#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

namespace weir {

/// Orders rows of equal event time: by source name, then partition, then position.
using row_rank = std::uint64_t;

/// The bits of a rank that hold the position. Those above are the label of the partition.
inline constexpr row_rank position_mask = (row_rank{1} << 40) - 1;

/// The rank of a row that a join or window made. Such rows order by their content.
inline constexpr row_rank made_rank = UINT64_MAX;

/// A row in transit, with what operators know about it. It points into its batch's bytes.
struct record {
  timestamp time;
  row_rank rank = made_rank;
  const char* data = nullptr;
  std::uint32_t size = 0;

  /// The hash of the key, on an edge that is routed by key.
  std::uint32_t hash = 0;
  /// How many copies of the row it adds, or, if negative, takes back. Of an event, always 1.
  /// With 0 it is about every key, and an edge that is routed by key takes it to all instances.
  std::int64_t count = 1;

  [[nodiscard]] row_view row() const { return row_view{{data, size}}; }
};

/// Event-time order with repeatable ties, whatever the order of arrival.
inline bool comes_before(const record& one, const record& other) {
  return std::tuple{one.time, one.rank, one.row()} <
         std::tuple{other.time, other.rank, other.row()};
}

/// Rows that travel together. Splitting a batch copies its records and shares its bytes.
struct batch {
  std::vector<record> records;
  shared_bytes storage;
};

using batch_ptr = std::shared_ptr<const batch>;

/// Builds a batch row by row: write cells through `row()`, then call `finish_row`.
class batch_builder {
public:
  [[nodiscard]] row_writer row() { return row_writer{bytes_}; }

  /// The buffer behind `row()`, for code that encodes cells itself.
  [[nodiscard]] byte_buffer& bytes() { return bytes_; }

  void finish_row(timestamp time, row_rank rank = made_rank, std::int64_t count = 1) {
    const auto size = static_cast<std::uint32_t>(bytes_.size() - row_start_);
    // In place: a temporary would be read back in wider pieces than it was written, which stalls.
    record& added = records_.emplace_back();
    added.time = time;
    added.rank = rank;
    added.size = size;
    added.count = count;
    row_start_ = bytes_.size();
  }

  /// The cells written since the last finished row.
  [[nodiscard]] row_view open_row() const { return row_view{bytes_.view().substr(row_start_)}; }

  void discard_row() { bytes_.truncate(row_start_); }

  /// Undoes the last `finish_row`, and returns what that had noted.
  record reopen_row() {
    const record last = records_.back();
    records_.pop_back();
    row_start_ -= last.size;
    return last;
  }

  void add(const record& other) {
    row().cells(other.row());
    finish_row(other.time, other.rank, other.count);
  }

  /// Adds rows that lie end to end, as those of one built batch do, with ranks higher by `shift`.
  void add_run(std::span<const record> run, row_rank shift);

  [[nodiscard]] std::size_t rows() const { return records_.size(); }
  [[nodiscard]] std::size_t byte_size() const { return row_start_; }
  [[nodiscard]] bool empty() const { return records_.empty(); }

  /// Hands over the finished rows and starts anew.
  batch take();

private:
  byte_buffer bytes_;
  std::vector<record> records_;
  std::size_t row_start_ = 0;
};

} // namespace weir
