#include <weir/state/row_log/index_segment.hpp>

#include <numeric>

namespace weir {

void index_segment::add_piece(std::span<const entry> entries, const word_allocator& allocate) {
  piece added{.first_key = key_of(entries.front())};
  const std::uint64_t range = key_of(entries.back()) - added.first_key;
  while (range >> added.shift > entries.size() / 4) ++added.shift;

  // For each bucket where it starts, and then where the last one ends.
  std::vector<std::uint16_t> starts(((range >> added.shift) + 5) / 4 * 4);
  for (const entry each : entries)
    ++starts[(std::uint64_t{key_of(each) - added.first_key} >> added.shift) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  added.directory_bytes = static_cast<std::uint32_t>(starts.size() * sizeof(std::uint16_t));

  const std::size_t words = starts.size() / 4 + entries.size();
  std::shared_ptr<std::uint64_t[]> memory = allocate(words);
  std::memcpy(memory.get(), starts.data(), added.directory_bytes);
  std::ranges::copy(entries, memory.get() + starts.size() / 4);
  added.loose.view = bytes_of(std::span<const std::uint64_t>{memory.get(), words});
  added.loose.owner = std::move(memory);

  loose_bytes_ += added.loose.view.size();
  size_ += entries.size();
  last_keys_.push_back(key_of(entries.back()));
  pieces_.push_back(std::move(added));
}

void index_segment::release_before(std::size_t position) {
  if ((position & (piece_size() - 1)) != 0) return;
  const std::size_t next = position >> piece_bits_;
  loose_bytes_ -= pieces_[next - 1].loose.view.size();
  pieces_[next - 1] = {};
  first_loose_ = std::max(first_loose_, next);
}

void index_segment::seal_piece(block_manager& manager) {
  piece& next = pieces_.at(first_loose_++);
  loose_bytes_ -= next.loose.view.size();
  next.sealed = manager.seal(std::exchange(next.loose, {}));
}

bool index_segment::find_piece(probe& search, page_fetcher& pages) const {
  // Without branches, which would go either way at random.
  std::size_t index = 0;
  for (std::size_t count = last_keys_.size(); count > 1; count -= count / 2)
    index += last_keys_[index + count / 2 - 1] < search.key ? count / 2 : 0;
  const piece& own = pieces_[index];
  if (search.key < own.first_key || search.key > last_keys_[index]) return false;
  search.begin = static_cast<std::uint32_t>(index << piece_bits_);
  pages.fetch(own.bucket_of(search.key), own.mapped());
  return true;
}

void index_segment::find_bucket(probe& search, page_fetcher& pages) const {
  const piece& own = pieces_[search.begin >> piece_bits_];
  const char* const bucket = own.bucket_of(search.key);
  search.end = search.begin + load<std::uint16_t>(bucket + sizeof(std::uint16_t));
  search.begin += load<std::uint16_t>(bucket);
  if (search.begin == search.end) return;
  const std::size_t count = std::min(search.end - search.begin, 9U);
  pages.fetch({address_of(search.begin), count * sizeof(entry)}, own.mapped());
}

void index_segment::find_entries(probe& search) const {
  if (search.begin == search.end) return;
  const std::uint32_t key = search.key;
  const std::size_t index = search.begin >> piece_bits_;
  const bool goes_on = index + 1 < pieces_.size() && pieces_[index + 1].first_key == key;
  if (goes_on || search.end - search.begin > 16) {
    search.begin =
        first_failing(search.begin, search.end, [&](entry each) { return key_of(each) < key; });
    search.end =
        first_failing(search.begin, goes_on ? static_cast<std::uint32_t>(size_) : search.end,
                      [&](entry each) { return key_of(each) == key; });
    return;
  }
  const char* next = address_of(search.begin);
  std::uint32_t less = 0;
  std::uint32_t equal = 0;
  for (std::uint32_t left = search.end - search.begin; left > 0; --left, next += sizeof(entry)) {
    less += key_of(load<entry>(next)) < key ? 1 : 0;
    equal += key_of(load<entry>(next)) == key ? 1 : 0;
  }
  search.begin += less;
  search.end = search.begin + equal;
}

} // namespace weir
