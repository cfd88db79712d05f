#include <weir/state/row_log/row_log.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/keyed/sortable.hpp>

#include <algorithm>
#include <bit>

namespace weir {
namespace {

constexpr std::size_t fewest_heads = 64;
constexpr const char* unmatched_suffix = " unmatched";

} // namespace

row_log::row_log(block_manager& manager, const options& chosen)
    : manager_{manager}, options_{chosen}, row_bits_{static_cast<unsigned>(
                                               std::countr_zero(chosen.chunk_rows))},
      row_mask_{static_cast<row_number>(chosen.chunk_rows - 1)},
      // Two to four times a search's range, so that most searches look into one span.
      span_bits_{std::min(63U, 65U - static_cast<unsigned>(std::countl_zero(
                                         static_cast<std::uint64_t>(chosen.search_span.count()))))},
      first_{row_mask_ + 1}, unindexed_{first_} {
  WEIR_ASSERT(std::has_single_bit(chosen.chunk_rows) && chosen.chunk_rows <= 65536);
  chunks_.push_back(std::make_unique<chunk>());
  renumber();
}

row_log::~row_log() { manager_.charge(-static_cast<std::ptrdiff_t>(charged_)); }

std::uint32_t row_log::slot_of(key_hash hash, std::uint64_t span) {
  // Neighbouring spans never share a slot, so one search cannot meet a row twice.
  return static_cast<std::uint32_t>((hash * 0x9E3779B97F4A7C15 + span * 0xD6E8FEB86659FD93) >> 32);
}

row_number row_log::number_of(std::size_t chunk_index, std::size_t row) const {
  return static_cast<row_number>(first_ + (chunk_index << row_bits_) + row);
}

void row_log::append(std::span<const record> rows, std::span<const char> matched) {
  while (!rows.empty()) {
    chunk& last = *chunks_.back();
    const std::size_t before = last.rows.size();
    const std::size_t most = std::min(rows.size(), options_.chunk_rows - before);
    std::size_t count = 0;
    for (std::size_t bytes = last.rows.open_bytes(); count < most && bytes < options_.chunk_bytes;
         ++count) {
      bytes += rows[count].size;
    }
    last.rows.append(rows.first(count));
    link_rows(last, before);
    for (std::size_t index = 0; options_.tracks_unmatched && index < count; ++index) {
      if (matched[index] == 0) note_unmatched(last, before + index);
    }
    rows = rows.subspan(count);
    matched = matched.subspan(count);
    if (last.rows.size() == options_.chunk_rows || last.rows.open_bytes() >= options_.chunk_bytes) {
      auto next = std::make_unique<chunk>();
      last.rows.seal(manager_, allocator_of(block_arena_), next->rows);
      close_chunk(std::move(next));
    }
  }
}

/// Only a large log repays huge pages: in a virtual machine, fresh ones cost more than small ones.
word_allocator row_log::allocator_of(slab_arena& arena) const {
  const bool large = size_ >= std::size_t{1} << 21 && manager_.budget() >= 16 * huge_page_bytes;
  return [&arena, large](std::size_t words) {
    return large ? arena.allocate(words) : std::make_shared_for_overwrite<std::uint64_t[]>(words);
  };
}

/// Makes the links of the last chunk's rows from `from` on, but leaves them out of their chains.
void row_log::link_rows(chunk& last, std::size_t from) {
  const std::size_t count = last.rows.size();
  if (open_links_.size() < count) open_links_.resize(count);
  link* const links = last.links = open_links_.data();
  const char* const times = last.rows.times();
  const char* const hashes = last.rows.hashes();
  const unsigned span_bits = span_bits_;
  timestamp newest = last.newest;
  for (std::size_t index = from; index < count; ++index) {
    const timestamp time = from_nanos(load<std::int64_t>(times + index * sizeof time));
    links[index].slot =
        slot_of(load<key_hash>(hashes + index * sizeof(key_hash)), order_of(time) >> span_bits);
    newest = std::max(newest, time);
  }
  last.newest = newest;
  size_ += count - from;
}

void row_log::close_chunk(std::unique_ptr<chunk> next) {
  static_assert(sizeof(link) == sizeof(std::uint64_t));
  chunk& last = *chunks_.back();
  last.link_storage = allocator_of(link_arena_)(last.rows.size());
  last.links = static_cast<link*>(
      std::memcpy(last.link_storage.get(), last.links, last.rows.size() * sizeof(link)));
  open_chunk(std::move(next));
}

void row_log::note_unmatched(chunk& last, std::size_t index) {
  const timestamp earliest = last.unmatched.earliest(last.rows);
  last.unmatched.add(last.rows, index);
  if (last.rows.time(index) >= earliest) return;
  const row_number number = number_of(chunks_.size() - 1, 0);
  owing_.erase({earliest, number});
  owing_.emplace(last.rows.time(index), number);
}

void row_log::open_chunk(std::unique_ptr<chunk> next) {
  chunks_.push_back(std::move(next));
  ++chunks_since_sweep_;
  const auto end = [&] { return std::uint64_t{first_} + (chunks_.size() << row_bits_); };
  if (end() > options_.last_number) renumber();
  if (end() > options_.last_number) {
    throw error{errc::invalid_job, "one instance of a join holds more rows than it can number; "
                                   "raise the parallelism, or narrow the interval"};
  }
}

void row_log::index_appended() {
  if (size_ > heads_.size()) renumber();
  for (std::size_t index = (unindexed_ - first_) >> row_bits_; index < chunks_.size(); ++index) {
    link* const links = chunks_[index]->links;
    const std::size_t count = chunks_[index]->rows.size();
    const row_number start = number_of(index, 0);
    row_number* const heads = &heads_[0];
    const unsigned shift = head_shift_;
    constexpr std::size_t ahead = 32;
    for (std::size_t row = std::max(unindexed_, start) - start; row < count; ++row) {
      if (row + ahead < count) __builtin_prefetch(&heads[links[row + ahead].slot >> shift], 1);
      links[row].previous =
          std::exchange(heads[links[row].slot >> shift], start + static_cast<row_number>(row));
    }
    newest_ = std::max(newest_, chunks_[index]->newest);
  }
  unindexed_ = number_of(chunks_.size() - 1, chunks_.back()->rows.size());
  recharge();
}

/// Empties the index and sizes it anew; `index_appended` then fills it.
void row_log::renumber() {
  first_ = row_mask_ + 1;
  unindexed_ = first_;
  // A small table grows fourfold, to be rebuilt less often; a large one must mind the memory.
  const std::size_t wanted = size_ < (std::size_t{1} << 22) ? size_ * 2 : size_;
  heads_ = {};
  heads_ = large_array<row_number>{std::bit_ceil(std::max(wanted + 1, fewest_heads))};
  head_shift_ = 32 - static_cast<unsigned>(std::countr_zero(heads_.size()));
  owing_.clear();
  for (std::size_t index = 0; index < chunks_.size(); ++index) {
    const timestamp earliest = chunks_[index]->unmatched.earliest(chunks_[index]->rows);
    if (earliest != end_of_time) owing_.emplace(earliest, number_of(index, 0));
  }
}

void row_log::recharge() {
  const std::size_t per_row =
      sizeof(link) + (options_.tracks_unmatched ? sizeof(std::uint16_t) : 0);
  const std::size_t bytes = heads_.size() * sizeof(row_number) + size_ * per_row;
  manager_.charge(static_cast<std::ptrdiff_t>(bytes - std::exchange(charged_, bytes)));
}

void row_log::begin_search(std::span<const query> queries) {
  cursors_.clear();
  if (size_ == 0) return;
  // A search covers one span or two, about at random, so both cursors are written and one may be
  // overwritten: that is quicker than a branch.
  cursors_.resize(queries.size() * 2);
  cursor* end = cursors_.data();
  const timestamp newest = newest_;
  const unsigned span_bits = span_bits_;
  for (std::uint32_t index = 0; index < queries.size(); ++index) {
    const query wanted = queries[index];
    if (wanted.from > newest || has_null(wanted.hash)) continue;
    const std::uint64_t first = order_of(wanted.from) >> span_bits;
    const std::uint64_t last = order_of(std::min(wanted.to, newest)) >> span_bits;
    end[0] = {.query = index, .slot = slot_of(wanted.hash, first)};
    end[1] = {.query = index, .slot = slot_of(wanted.hash, last)};
    end += first == last ? 1 : 2;
  }
  const row_number* const heads = &heads_[0];
  const unsigned shift = head_shift_;
  const row_number first_number = first_;
  cursor* live = cursors_.data();
  for (cursor* next = cursors_.data(); next != end; ++next)
    next->number = heads[next->slot >> shift];
  for (const cursor* next = cursors_.data(); next != end; ++next) {
    *live = *next;
    live += next->number >= first_number ? 1 : 0;
  }
  cursors_.resize(static_cast<std::size_t>(live - cursors_.data()));
}

bool row_log::continue_search(std::span<const query> queries, std::vector<hit>& hits) {
  hits.clear();
  if (cursors_.empty()) return false;
  for (const cursor& each : cursors_) __builtin_prefetch(&link_of(each.number));
  std::size_t live = 0;
  for (cursor each : cursors_) {
    const link found = link_of(each.number);
    if (found.slot == each.slot) {
      chunk_of(each.number).rows.prefetch(each.number & row_mask_);
      hits.push_back({.query = each.query, .number = each.number});
    }
    each.number = found.previous;
    cursors_[live] = each;
    live += each.number >= first_ ? 1 : 0;
  }
  cursors_.resize(live);

  std::size_t kept = 0;
  for (hit each : hits) {
    const row_chunk& rows = chunk_of(each.number).rows;
    each.time = rows.time(each.number & row_mask_);
    if (each.time < queries[each.query].from || each.time > queries[each.query].to) continue;
    each.row = rows.row(each.number & row_mask_);
    __builtin_prefetch(&each.row.bytes().front());
    __builtin_prefetch(&each.row.bytes().back());
    hits[kept++] = each;
  }
  hits.resize(kept);
  return true;
}

bool row_log::take_unmatched(timestamp horizon, std::vector<hit>& rows) {
  rows.clear();
  if (owing_.empty() || owing_.begin()->first >= horizon) return false;
  const row_number number = owing_.extract(owing_.begin()).value().second;
  chunk& oldest = chunk_of(number);
  std::vector<std::size_t> indexes;
  oldest.unmatched.take(oldest.rows, horizon, indexes);
  for (const std::size_t index : indexes) {
    rows.push_back({.time = oldest.rows.time(index), .row = oldest.rows.row(index)});
  }
  const timestamp earliest = oldest.unmatched.earliest(oldest.rows);
  if (earliest != end_of_time) owing_.emplace(earliest, number);
  return true;
}

void row_log::expire(timestamp horizon) {
  WEIR_ASSERT(owing_.empty() || owing_.begin()->first >= horizon);
  if (size_ == 0) return;
  auto live = chunks_.begin();
  for (; live != chunks_.end() && (*live)->newest < horizon; ++live) size_ -= (*live)->rows.size();
  first_ = number_of(static_cast<std::size_t>(live - chunks_.begin()), 0);
  unindexed_ = std::max(unindexed_, first_);
  chunks_.erase(chunks_.begin(), live);
  if (chunks_.empty()) open_chunk(std::make_unique<chunk>());
  if (chunks_since_sweep_ * 4 > chunks_.size()) sweep(horizon);
  index_appended();
}

/// One row from the far future holds its chunk, and with it all that came after. When most chunks
/// are dead weight of that kind, or the table has become far too large, starts the index afresh.
void row_log::sweep(timestamp horizon) {
  chunks_since_sweep_ = 0;
  const auto expired = [&](const std::unique_ptr<chunk>& each) {
    return each->newest < horizon && each != chunks_.back();
  };
  const auto dead =
      static_cast<std::size_t>(std::count_if(chunks_.begin(), chunks_.end(), expired));
  if (dead * 2 < chunks_.size() && heads_.size() / 64 < std::max(size_, options_.chunk_rows))
    return;
  std::erase_if(chunks_, expired);
  size_ = 0;
  for (const auto& each : chunks_) size_ += each->rows.size();
  renumber();
}

void row_log::save(const std::string& name, snapshot& to) {
  state_part rows{.name = name};
  state_part flags{.name = name + unmatched_suffix};
  rows.blocks.reserve(chunks_.size());
  for (const auto& each : chunks_) {
    if (each->rows.size() == 0) continue;
    rows.blocks.push_back(each->rows.stored(manager_));
    if (options_.tracks_unmatched) flags.blocks.push_back(each->unmatched.stored(manager_));
  }
  to.parts.push_back(std::move(rows));
  if (options_.tracks_unmatched) to.parts.push_back(std::move(flags));
}

std::size_t row_log::saved_chunks(const std::string& name, const snapshot& from) {
  const state_part* rows = from.find(name);
  return rows == nullptr ? 0 : rows->blocks.size();
}

void row_log::restore(const std::string& name, const snapshot& from, std::size_t saved,
                      const std::function<bool(key_hash)>& keeps, projection* upgrade) {
  row_chunk rows{manager_.adopt(from.find(name)->blocks.at(saved))};
  const state_part* flag_part =
      options_.tracks_unmatched ? from.find(name + unmatched_suffix) : nullptr;
  const block* flag_block = flag_part == nullptr ? nullptr : &flag_part->blocks.at(saved);
  const std::string_view flags =
      flag_block == nullptr ? "" : decode_columns(flag_block->bytes.view).at(0);

  chunk& last = *chunks_.back();
  if (!keeps && upgrade == nullptr && rows.size() <= options_.chunk_rows && last.rows.size() == 0) {
    last.rows = std::move(rows);
    link_rows(last, 0);
    for (std::size_t index = 0; !flags.empty() && index < last.rows.size(); ++index) {
      if (unmatched_rows::is_set(flags, index)) note_unmatched(last, index);
    }
    if (flag_block != nullptr) last.unmatched.adopt(manager_.adopt(*flag_block));
    close_chunk(std::make_unique<chunk>());
    return;
  }
  std::vector<record> kept;
  std::vector<char> matched;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (keeps && !keeps(rows.hash(index))) continue;
    const std::string_view bytes = rows.row(index).bytes();
    kept.push_back({rows.time(index), made_rank, bytes.data(),
                    static_cast<std::uint32_t>(bytes.size()), rows.hash(index)});
    matched.push_back(unmatched_rows::is_set(flags, index) ? 0 : 1);
  }
  byte_buffer upgraded;
  for (std::size_t index = 0; upgrade != nullptr && index < kept.size(); ++index) {
    upgraded.clear();
    upgrade->apply(kept[index].row(), row_writer{upgraded});
    kept[index].data = upgraded.data();
    kept[index].size = static_cast<std::uint32_t>(upgraded.size());
    append({&kept[index], 1}, {&matched[index], 1});
  }
  if (upgrade == nullptr) append(kept, matched);
  recharge();
}

} // namespace weir
