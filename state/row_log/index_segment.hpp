#pragma once

#include <weir/state/blocks/page_fetcher.hpp>
#include <weir/state/row_log/row_search.hpp>

#include <span>

namespace weir {

/// An immutable index of a stretch of a log: a word for each row, in the order of key and time.
/// The words are cut into pieces of one size, which can go to the store as blocks. A piece starts
/// with a directory of its keys' range, so a search reads two places in it.
class index_segment {
public:
  /// The high half is the key, and the low one the row's number.
  using entry = std::uint64_t;

  /// A hash, spread again: those of one instance share their top bits.
  static std::uint32_t key_for(key_hash hash) { return hash * 0x9E3779B1U; }
  static std::uint32_t key_of(entry each) { return static_cast<std::uint32_t>(each >> 32); }
  static row_number number_of(entry each) { return static_cast<row_number>(each); }

  /// A piece has 2 to this power of entries, at most 32,768.
  explicit index_segment(unsigned piece_bits) : piece_bits_{piece_bits} {}

  /// Only the last piece may be short.
  void add_piece(std::span<const entry> entries, const word_allocator& allocate);

  [[nodiscard]] std::size_t piece_size() const { return std::size_t{1} << piece_bits_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] entry operator[](std::size_t position) const {
    return load<entry>(address_of(position));
  }

  /// Frees the piece before the one that starts at `position`, if one does.
  void release_before(std::size_t position);

  /// The memory that is not in blocks, and so cannot be spilled.
  [[nodiscard]] std::size_t loose_bytes() const { return loose_bytes_; }

  /// Turns one more piece into a block.
  void seal_piece(block_manager& manager);

  /// A search for a key. Its three steps each read what the one before has fetched.
  struct probe {
    const index_segment* in = nullptr;
    std::uint32_t query = 0;
    std::uint32_t key = 0;

    /// At the end, the positions of the key's entries.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  /// Returns false if the key is surely not there.
  bool find_piece(probe& search, page_fetcher& pages) const;
  void find_bucket(probe& search, page_fetcher& pages) const;
  void find_entries(probe& search) const;

  /// The first position in `[begin, end)` whose entry fails `test`.
  template <class Test>
  [[nodiscard]] std::uint32_t first_failing(std::uint32_t begin, std::uint32_t end,
                                            Test test) const {
    while (begin < end) {
      const std::uint32_t middle = begin + (end - begin) / 2;
      if (test((*this)[middle])) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }

  /// Bounds of its rows' numbers and times.
  row_number end_number = 0;
  timestamp oldest = end_of_time;
  timestamp newest = start_of_time;

private:
  struct piece {
    shared_bytes loose;
    held_block sealed;
    std::uint32_t first_key = 0;
    std::uint32_t directory_bytes = 0;

    /// A key's bucket is its distance from the first, shifted by this.
    unsigned shift = 0;

    [[nodiscard]] const char* data() const {
      return sealed ? sealed->bytes.view.data() : loose.view.data();
    }
    [[nodiscard]] bool mapped() const { return sealed && sealed->mapped; }
    [[nodiscard]] const char* bucket_of(std::uint32_t key) const {
      return data() + (std::uint64_t{key - first_key} >> shift) * sizeof(std::uint16_t);
    }
  };

  [[nodiscard]] const char* address_of(std::size_t position) const {
    const piece& own = pieces_[position >> piece_bits_];
    return own.data() + own.directory_bytes + (position & (piece_size() - 1)) * sizeof(entry);
  }

  unsigned piece_bits_;
  std::vector<piece> pieces_;
  std::vector<std::uint32_t> last_keys_;
  std::size_t size_ = 0;
  std::size_t loose_bytes_ = 0;

  /// The pieces before this one are sealed or freed.
  std::size_t first_loose_ = 0;
};

} // namespace weir
