#include <weir/runtime/connectors/files/text_window.hpp>

#include <weir/serialization/text/row_converter.hpp>

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
// The same hashes, by the widest vectors that the processor has.
#include <xxh_x86dispatch.h>
#endif

#include <algorithm>

namespace weir {

std::uint64_t text_window::hash_block(std::string_view block) {
  return XXH3_64bits(block.data(), block.size());
}

void text_window::free_hash::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

text_window::text_window(std::shared_ptr<raw_input> raw, std::string encoding, std::size_t step)
    : input_{std::move(raw), std::move(encoding)}, step_{step}, block_{XXH3_createState()} {
  if (!block_) throw std::bad_alloc{};
  XXH3_64bits_reset(block_.get());
}

text_cursor text_window::cursor() const {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view text = unread();
  if (last_byte() == '\0') {
    text.remove_prefix(std::min(text.find_first_not_of('\0'), text.size()));
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  }
  // The first half of this line end came with an earlier fetch.
  if (last_byte() == '\r' && text.starts_with('\n')) text.remove_prefix(1);
  return {.next = text.data(), .end = text.data() + text.size(), .final = ended_};
}

bool text_window::fetch(duration patience) {
  if (ended_) return false;
  if (start_ > marked_tail) {
    const std::string_view kept = buffer_.view().substr(start_ - marked_tail);
    std::memmove(buffer_.data(), kept.data(), kept.size());
    buffer_.truncate(kept.size());
    start_ = marked_tail;
  }
  // Doubling keeps the work linear for a long row, which is parsed anew after each fetch.
  const std::size_t waiting = unread().size();
  const std::size_t wanted =
      std::max(step_, std::min(waiting, longest_row - std::min(waiting, longest_row)));
  constexpr std::size_t least_read = 4;
  char* const room = buffer_.room(wanted + least_read + text_padding);
  std::size_t got = 0;
  while (got < wanted) {
    const std::optional<std::size_t> count =
        input_.read({room + got, wanted + least_read - got}, got == 0 ? patience : no_wait);
    ended_ = !count;
    if (count.value_or(0) == 0) break;
    got += *count;
    buffer_.grow_to(room + got);
  }
  std::memset(room + got, 0, text_padding);
  return got > 0 || ended_;
}

void text_window::consume(std::size_t bytes) {
  while (bytes > 0) {
    const std::size_t part = std::min(bytes, hashed_block - offset_ % hashed_block);
    XXH3_64bits_update(block_.get(), unread().data(), part);
    start_ += part;
    offset_ += part;
    bytes -= part;
    if (offset_ % hashed_block == 0) end_block(XXH3_64bits_digest(block_.get()));
  }
}

void text_window::end_block(std::uint64_t hash) {
  if (offset_ == hashed_block) first_block_ = hash;
  whole_blocks_ = XXH3_64bits_withSeed(&hash, sizeof hash, whole_blocks_);
  XXH3_64bits_reset(block_.get());
}

void text_window::consume_hashed(std::size_t bytes, std::uint64_t block, std::uint64_t hash) {
  const std::size_t rest = hashed_block - offset_ % hashed_block;
  if (offset_ / hashed_block != block || bytes < rest) return consume(bytes);
  start_ += rest;
  offset_ += rest;
  end_block(hash);
  consume(bytes - rest);
}

bool text_window::adopt(byte_buffer& text, std::uint64_t text_offset) {
  const std::size_t start = offset_ - text_offset;
  const std::size_t tail = std::min(start_, marked_tail);
  if (text.view().substr(start - tail, tail) != buffer_.view().substr(start_ - tail, tail) ||
      !input_.seek(text_offset + text.size())) {
    return false;
  }
  std::swap(buffer_, text);
  start_ = start;
  ended_ = false;
  return true;
}

text_digest text_window::digest() const {
  return {whole_blocks_, XXH3_64bits_digest(block_.get())};
}

text_mark text_window::mark() const {
  if (offset_ == 0) return {};
  const std::size_t tail = std::min(start_, marked_tail);
  const std::uint64_t head = offset_ < hashed_block ? digest().last_block : first_block_;
  return {offset_, head, XXH3_64bits(unread().data() - tail, tail)};
}

bool text_window::skip_to(const text_mark& target) {
  if (target.offset == 0) return true;
  if (offset_ == target.offset) return mark() == target;
  if (!consume_to(std::min(target.offset, hashed_block)) || mark().head != target.head)
    return false;
  const std::uint64_t landing =
      (target.offset - std::min(target.offset, marked_tail)) / hashed_block * hashed_block;
  if (landing > offset_ + unread().size() && input_.seek(landing)) {
    buffer_.clear();
    start_ = 0;
    offset_ = landing;
  }
  return consume_to(target.offset) && mark() == target;
}

text_match text_window::compare(const text_mark& target) {
  if (!skip_to(target)) return text_match::differs;
  if (unread().empty()) fetch(wait_for_ever);
  return unread().empty() ? text_match::same : text_match::longer;
}

bool text_window::consume_to(std::uint64_t offset) {
  do {
    consume(std::min(unread().size(), offset - offset_));
  } while (offset_ < offset && fetch(wait_for_ever));
  return offset_ == offset;
}

} // namespace weir
