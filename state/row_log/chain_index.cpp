#include <weir/state/row_log/chain_index.hpp>

#include <weir/state/keyed/sortable.hpp>

namespace weir {
namespace {

/// Neighbouring spans never share a slot, so one search cannot meet a row twice.
std::uint32_t slot_of(key_hash hash, std::uint64_t span) {
  return static_cast<std::uint32_t>((hash * 0x9E3779B97F4A7C15 + span * 0xD6E8FEB86659FD93) >> 32);
}

} // namespace

// A span is two to four times a search's range, so that most searches look into one.
chain_index::chain_index(duration search_span)
    : span_bits_{std::min(63U, 65U - static_cast<unsigned>(std::countl_zero(
                                         static_cast<std::uint64_t>(search_span.count()))))} {}

void chain_index::reset(row_number begin, std::size_t capacity) {
  heads_ = {};
  links_ = {};
  heads_ = large_array<row_number>{capacity};
  links_ = large_array<std::uint64_t>{capacity};
  head_shift_ = 32 - static_cast<unsigned>(std::countr_zero(capacity));
  begin_ = end_ = 0;
  drop_before(begin);
}

void chain_index::extend(const numbered_chunks& chunks, row_number end) {
  row_number* const heads = heads_.begin();
  std::uint64_t* const links = links_.begin();
  const std::size_t ring = capacity() - 1;
  const unsigned span_bits = span_bits_;
  const unsigned shift = 32 + head_shift_;
  const auto link = [&](const log_chunk& chunk, row_number start, std::size_t from,
                        std::size_t to) {
    const char* const times = chunk.rows.times();
    const char* const hashes = chunk.rows.hashes();
    const auto file = [&](std::size_t row) {
      const timestamp time = from_nanos(load<std::int64_t>(times + row * sizeof time));
      const std::uint64_t slot =
          slot_of(load<key_hash>(hashes + row * sizeof(key_hash)), order_of(time) >> span_bits);
      links[(start + row) & ring] = slot << 32;
      __builtin_prefetch(&heads[slot << 32 >> shift], 1);
    };
    constexpr std::size_t ahead = 32;
    for (std::size_t row = from; row < std::min(to, from + ahead); ++row) file(row);
    for (std::size_t row = from; row < to; ++row) {
      if (row + ahead < to) file(row + ahead);
      std::uint64_t& own = links[(start + row) & ring];
      own |= std::exchange(heads[own >> shift], start + static_cast<row_number>(row));
    }
    oldest_ = std::min(oldest_, chunk.oldest);
    newest_ = std::max(newest_, chunk.newest);
  };
  chunks.for_each(std::exchange(end_, end), end, link);
}

void chain_index::drop_before(row_number begin) {
  begin_ = std::max(begin_, begin);
  if (begin_ < end_) return;
  end_ = begin_;
  oldest_ = end_of_time;
  newest_ = start_of_time;
}

void chain_index::begin_search(std::span<const row_query> queries) {
  if (begin_ == end_) return cursors_.clear();
  // A search covers one span or two, about at random, so both cursors are written and one may be
  // overwritten: that is quicker than a branch.
  cursors_.resize(queries.size() * 2);
  cursor* end = cursors_.data();
  const timestamp oldest = oldest_;
  const timestamp newest = newest_;
  const unsigned span_bits = span_bits_;
  for (std::uint32_t index = 0; index < queries.size(); ++index) {
    const row_query wanted = queries[index];
    if (wanted.from > newest || wanted.to < oldest || has_null(wanted.hash)) continue;
    const std::uint64_t first = order_of(std::max(wanted.from, oldest)) >> span_bits;
    const std::uint64_t last = order_of(std::min(wanted.to, newest)) >> span_bits;
    end[0] = {.query = index, .slot = slot_of(wanted.hash, first)};
    end[1] = {.query = index, .slot = slot_of(wanted.hash, last)};
    end += first == last ? 1 : 2;
  }
  const row_number* const heads = heads_.begin();
  const unsigned shift = head_shift_;
  const row_number begin = begin_;
  cursor* live = cursors_.data();
  for (cursor* next = cursors_.data(); next != end; ++next)
    next->number = heads[next->slot >> shift];
  for (const cursor* next = cursors_.data(); next != end; ++next) {
    *live = *next;
    live += next->number >= begin ? 1 : 0;
  }
  cursors_.resize(static_cast<std::size_t>(live - cursors_.data()));
}

std::size_t chain_index::step(std::span<const row_query> queries, std::vector<row_hit>& found) {
  const std::uint64_t* const links = links_.begin();
  const std::size_t ring = capacity() - 1;
  const std::size_t seen = cursors_.size();
  for (const cursor& each : cursors_) __builtin_prefetch(&links[each.number & ring]);
  std::size_t live = 0;
  for (cursor each : cursors_) {
    if (queries[each.query].satisfied) continue;
    const std::uint64_t link = links[each.number & ring];
    if (link >> 32 == each.slot) {
      row_hit& hit = found.emplace_back();
      hit.query = each.query;
      hit.number = each.number;
    }
    each.number = static_cast<row_number>(link);
    cursors_[live] = each;
    live += each.number >= begin_ ? 1 : 0;
  }
  cursors_.resize(live);
  return seen;
}

} // namespace weir
