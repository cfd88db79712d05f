#include <weir/state/row_log/row_chunk.hpp>

#include <weir/serialization/base/bytes.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/wire/columns.hpp>

namespace weir {

row_chunk::row_chunk(held_block sealed) : sealed_{std::move(sealed)} {
  const std::string_view bytes = sealed_->bytes.view;
  const std::vector<std::string_view> found = decode_columns(bytes);
  size_ = found.empty() ? 0 : found[times_column].size() / sizeof(std::int64_t);
  const std::size_t narrow = size_ * sizeof(std::uint32_t);
  if (found.size() != columns || size_ == 0 || found[hashes_column].size() != narrow ||
      found[ends_column].size() != narrow ||
      load<std::uint32_t>(&found[ends_column][narrow - sizeof(std::uint32_t)]) !=
          found[rows_column].size()) {
    throw error{errc::damaged_state, "a block of a join's state does not hold rows"};
  }
  for (std::size_t column = 0; column < columns; ++column) {
    offsets_[column] =
        found[column].empty() ? 0 : static_cast<std::uint32_t>(found[column].data() - bytes.data());
  }
}

void row_chunk::append(std::span<const record> rows) {
  std::size_t bytes = 0;
  for (const record& each : rows) bytes += each.size;
  char* times = open_[times_column].room(rows.size() * sizeof(std::int64_t));
  char* hashes = open_[hashes_column].room(rows.size() * sizeof(std::uint32_t));
  char* ends = open_[ends_column].room(rows.size() * sizeof(std::uint32_t));
  char* cells = open_[rows_column].room(bytes);
  const char* const first_cell = open_[rows_column].data();
  const auto put = [](char*& to, auto value) {
    store(std::exchange(to, to + sizeof value), value);
  };
  for (const record& each : rows) {
    cells = copy_short(each.row().bytes(), cells);
    put(times, to_nanos(each.time));
    put(hashes, each.hash);
    put(ends, static_cast<std::uint32_t>(cells - first_cell));
  }
  open_[times_column].grow_to(times);
  open_[hashes_column].grow_to(hashes);
  open_[ends_column].grow_to(ends);
  open_[rows_column].grow_to(cells);
  size_ += rows.size();
}

shared_bytes row_chunk::encode(const word_allocator& allocate) const {
  const std::array views{open_[0].view(), open_[1].view(), open_[2].view(), open_[3].view()};
  return encode_columns(views, allocate);
}

void row_chunk::seal(block_manager& manager, const word_allocator& allocate, row_chunk& next) {
  held_block whole = manager.seal(encode(allocate));
  next.open_ = std::move(open_);
  for (byte_buffer& buffer : next.open_) buffer.clear();
  *this = row_chunk{std::move(whole)};
}

const block& row_chunk::stored(block_manager& manager) {
  if (sealed_) return *sealed_;
  if (std::exchange(copied_rows_, size_) != size_) copy_ = manager.seal(encode({}));
  return *copy_;
}

} // namespace weir
