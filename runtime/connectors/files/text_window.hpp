#pragma once

#include <weir/runtime/connectors/files/decoding.hpp>
#include <weir/serialization/text/text_parser.hpp>

struct XXH3_state_s;

namespace weir {

/// A place in a file's decoded text, with enough about what precedes it to know the file again:
/// hashes of up to 256 KiB at the start and of the last 1 KiB.
struct text_mark {
  std::uint64_t offset = 0;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;

  bool operator==(const text_mark&) const = default;
};

/// A hash of all the text before a place. It goes by blocks, so that a reader that resumes can
/// carry it on without reading everything again.
struct text_digest {
  std::uint64_t whole_blocks = 0;
  std::uint64_t last_block = 0;

  bool operator==(const text_digest&) const = default;
};

enum class text_match : std::uint8_t {
  differs,
  same,   ///< The text ends at the mark.
  longer, ///< More follows the mark.
};

/// The part of a file's text that has been fetched and not yet consumed.
class text_window {
public:
  static constexpr std::size_t small_step = 16'384;

  // Marks are stored, so these never change.
  static constexpr std::uint64_t hashed_block = std::uint64_t{256} * 1024;
  static constexpr std::size_t marked_tail = 1024;

  static std::uint64_t hash_block(std::string_view block);

  /// Fetches `step` bytes at a time, and more while little is consumed.
  text_window(std::shared_ptr<raw_input> raw, std::string encoding, std::size_t step = small_step);

  /// Has `text_padding`.
  [[nodiscard]] std::string_view unread() const { return buffer_.view().substr(start_); }

  /// A cursor on `unread`, past any byte-order mark, and past the hole that a log has at its start
  /// if it was truncated under a writer that keeps its own offset.
  [[nodiscard]] text_cursor cursor() const;

  /// Whether `unread` is all that is left.
  [[nodiscard]] bool ended() const { return ended_; }

  /// The last byte that was consumed, or 0.
  [[nodiscard]] char last_byte() const { return start_ == 0 ? '\0' : buffer_.data()[start_ - 1]; }

  /// Says whether it got more text or found the end.
  bool fetch(duration patience);

  void consume(std::size_t bytes);

  /// The same, with the `hash_block` of a block, which it then need not hash.
  void consume_hashed(std::size_t bytes, std::uint64_t block, std::uint64_t hash);

  /// Swaps what it has fetched for padded text from `text_offset` on, which starts at least a
  /// `marked_tail` before the window, and says whether that is the same file's. It `is_plain`.
  bool adopt(byte_buffer& text, std::uint64_t text_offset);

  [[nodiscard]] bool is_plain() const { return input_.is_plain(); }

  /// About how much memory it holds.
  [[nodiscard]] std::size_t footprint() const {
    return buffer_.capacity() + input_.footprint(offset_);
  }

  /// The bytes consumed.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  [[nodiscard]] text_mark mark() const;

  /// Consumes all before `target`, from the start or from there, and says whether it is the same
  /// text.
  bool skip_to(const text_mark& target);

  /// Of all that was consumed. After `skip_to` it needs `trust`, with the digest of that place.
  [[nodiscard]] text_digest digest() const;
  void trust(const text_digest& skipped) { whole_blocks_ = skipped.whole_blocks; }

  /// Consumes all before `offset`, skipping nothing, and says whether there was that much.
  bool consume_to(std::uint64_t offset);

  /// `skip_to`, and a look beyond.
  text_match compare(const text_mark& target);

private:
  struct free_hash {
    void operator()(XXH3_state_s* state) const;
  };

  void end_block(std::uint64_t hash);

  decoded_input input_;
  std::size_t step_;
  byte_buffer buffer_;
  std::size_t start_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::unique_ptr<XXH3_state_s, free_hash> block_;
  std::uint64_t first_block_ = 0;
  std::uint64_t whole_blocks_ = 0;
};

} // namespace weir
