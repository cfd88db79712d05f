#include <weir/state/row_log/segment_writer.hpp>

#include <array>
#include <numeric>

namespace weir {
namespace {

using index_entry = index_segment::entry;

/// Sorts entries that differ only in this many low bits of their keys.
void sort_by_key(std::span<index_entry> entries, unsigned bits, std::vector<index_entry>& spare) {
  // So many are mostly of one key, and then need no sorting, nor the memory for it.
  if (entries.size() < 256 || entries.size() > std::size_t{1} << 16) {
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    return;
  }
  constexpr unsigned digit_bits = 11;
  spare.resize(entries.size());
  std::span<index_entry> from = entries;
  std::span<index_entry> to = spare;
  for (unsigned shift = 32; shift < 32 + bits; shift += digit_bits) {
    std::array<std::uint32_t, 1U << digit_bits> starts{};
    for (const index_entry each : from) ++starts[(each >> shift) % starts.size()];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const index_entry each : from) to[starts[(each >> shift) % starts.size()]++] = each;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::ranges::copy(from, entries.begin());
}

void sort_keys_by_time(std::span<index_entry> entries, const numbered_chunks& chunks) {
  const auto is_earlier = [&](index_entry one, index_entry other) {
    return chunks.is_earlier(index_segment::number_of(one), index_segment::number_of(other));
  };
  for (auto begin = entries.begin(), end = begin; begin != entries.end(); begin = end) {
    const std::uint32_t key = index_segment::key_of(*begin);
    while (end != entries.end() && index_segment::key_of(*end) == key) ++end;
    if (!std::is_sorted(begin, end, is_earlier)) std::sort(begin, end, is_earlier);
  }
}

} // namespace

index_segment sort_into_segment(const numbered_chunks& chunks, row_number begin, row_number end,
                                std::span<std::uint64_t> scratch, const segment_rules& rules) {
  index_segment made{rules.piece_bits};
  made.end_number = end;
  const auto for_each_entry = [&](auto visit) {
    chunks.for_each(
        begin, end,
        [&](const log_chunk& chunk, row_number start, std::size_t from, std::size_t to) {
          const char* const hashes = chunk.rows.hashes();
          for (std::size_t row = from; row < to; ++row) {
            if (rules.only_unmatched && !chunk.unmatched.contains(row)) continue;
            const auto hash = load<key_hash>(hashes + row * sizeof(key_hash));
            visit(index_entry{index_segment::key_for(hash)} << 32 | (start + row));
          }
          made.oldest = std::min(made.oldest, chunk.oldest);
          made.newest = std::max(made.newest, chunk.newest);
        });
  };

  // First into parts that fit the cache, by the keys' top bits.
  const auto top_bits = std::clamp<unsigned>(std::bit_width((end - begin) >> 13), 1, 10);
  const unsigned shift = 64 - top_bits;
  std::vector<std::uint32_t> ends(std::size_t{1} << top_bits);
  for_each_entry([&](index_entry each) { ++ends[each >> shift]; });
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  for_each_entry([&](index_entry each) {
    index_entry* const to = scratch.data() + ends[each >> shift]++;
    *to = each;
    __builtin_prefetch(to + 8, 1);
  });

  std::vector<index_entry> spare;
  std::size_t sorted = 0;
  for (const std::size_t part_end : ends) {
    const std::span<index_entry> part = scratch.subspan(sorted, part_end - sorted);
    sort_by_key(part, 32 - top_bits, spare);
    sort_keys_by_time(part, chunks);
    for (sorted = part_end; sorted - made.size() >= made.piece_size();)
      made.add_piece(scratch.subspan(made.size(), made.piece_size()), rules.allocate);
  }
  if (sorted > made.size())
    made.add_piece(scratch.subspan(made.size(), sorted - made.size()), rules.allocate);
  return made;
}

segment_merger::segment_merger(const numbered_chunks& chunks, std::span<index_segment> inputs,
                               segment_rules rules)
    : chunks_{chunks}, rules_{std::move(rules)}, result_{rules_.piece_bits} {
  for (index_segment& each : inputs) {
    result_.end_number = each.end_number;
    result_.oldest = std::min(result_.oldest, each.oldest);
    result_.newest = std::max(result_.newest, each.newest);
    if (reader input{&each}; read(input)) readers_.push_back(input);
  }
}

bool segment_merger::read(reader& input) const {
  while (input.position < input.from->size()) {
    input.current = (*input.from)[input.position];
    input.from->release_before(++input.position);
    const row_number number = index_segment::number_of(input.current);
    if (number >= chunks_.first && (!rules_.only_unmatched || chunks_.is_unmatched(number)))
      return true;
  }
  return false;
}

bool segment_merger::advance() {
  const auto comes_first = [&](const reader& one, const reader& other) {
    if ((one.current ^ other.current) >> 32 != 0) return one.current < other.current;
    return chunks_.is_earlier(index_segment::number_of(one.current),
                              index_segment::number_of(other.current));
  };
  pending_.clear();
  while (!readers_.empty() && pending_.size() < result_.piece_size()) {
    const auto next = std::ranges::min_element(readers_, comes_first);
    pending_.push_back(next->current);
    if (!read(*next)) readers_.erase(next);
  }
  if (!pending_.empty()) result_.add_piece(pending_, rules_.allocate);
  return !readers_.empty();
}

} // namespace weir
