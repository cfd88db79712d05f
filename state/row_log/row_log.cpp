#include <weir/state/row_log/row_log.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <bit>

namespace weir {
namespace {

/// What is known of a chunk wherever its rows are: here, in the store, and in a checkpoint.
constexpr std::size_t bytes_per_chunk = 1024;

constexpr const char* unmatched_suffix = " unmatched";

} // namespace

row_log::row_log(block_manager& manager, const options& chosen)
    : manager_{manager}, options_{chosen}, arena_{manager.budget()}, chunks_{chosen.chunk_rows},
      index_{manager, chunks_, chosen.search_span, chosen.finds_only_unmatched}, share_{manager} {
  WEIR_ASSERT(std::has_single_bit(chosen.chunk_rows) && chosen.chunk_rows <= 65536);
  WEIR_ASSERT(chosen.tracks_unmatched || !chosen.finds_only_unmatched);
}

void row_log::append(std::span<const record> rows, std::span<const char> matched) {
  while (!rows.empty()) {
    log_chunk& last = *chunks_.all.back();
    const std::size_t before = last.rows.size();
    const std::size_t most = std::min(rows.size(), options_.chunk_rows - before);
    std::size_t count = 0;
    for (std::size_t bytes = last.rows.open_bytes(); count < most && bytes < options_.chunk_bytes;
         ++count) {
      bytes += rows[count].size;
    }
    last.rows.append(rows.first(count));
    note_rows(last, before);
    for (std::size_t index = 0; options_.tracks_unmatched && index < count; ++index) {
      if (matched[index] == 0) note_unmatched(last, before + index);
    }
    rows = rows.subspan(count);
    matched = matched.subspan(count);
    if (last.rows.size() == options_.chunk_rows || last.rows.open_bytes() >= options_.chunk_bytes) {
      auto next = std::make_unique<log_chunk>();
      last.rows.seal(manager_, arena_.allocator(size_), next->rows);
      open_chunk(std::move(next));
    }
  }
}

void row_log::note_rows(log_chunk& last, std::size_t from) {
  const char* const times = last.rows.times();
  timestamp oldest = last.oldest;
  timestamp newest = last.newest;
  for (std::size_t index = from; index < last.rows.size(); ++index) {
    const timestamp time = from_nanos(load<std::int64_t>(times + index * sizeof time));
    oldest = std::min(oldest, time);
    newest = std::max(newest, time);
  }
  last.oldest = oldest;
  last.newest = newest;
  size_ += last.rows.size() - from;
}

void row_log::note_unmatched(log_chunk& last, std::size_t index) {
  const timestamp earliest = last.unmatched.earliest();
  last.unmatched.add(last.rows, index);
  if (last.unmatched.earliest() == earliest) return;
  const row_number number = chunks_.start_of(chunks_.all.size() - 1);
  owing_.erase({earliest, number});
  owing_.emplace(last.unmatched.earliest(), number);
}

void row_log::open_chunk(std::unique_ptr<log_chunk> next) {
  chunks_.all.push_back(std::move(next));
  ++chunks_since_sweep_;
  const std::size_t flag_bytes = options_.tracks_unmatched ? options_.chunk_rows / 8 : 0;
  share_.set((chunks_.all.size() - 1) * (bytes_per_chunk + flag_bytes));
  const auto end = [&] { return chunks_.first + (chunks_.all.size() << chunks_.row_bits); };
  if (end() > options_.last_number) renumber();
  if (end() > options_.last_number) {
    throw error{errc::invalid_job, "one instance of a join holds more rows than it can number; "
                                   "raise the parallelism, or narrow the interval"};
  }
}

void row_log::renumber() {
  chunks_.first = chunks_.row_mask + 1;
  index_.reset();
  owing_.clear();
  for (std::size_t index = 0; index < chunks_.all.size(); ++index) {
    const timestamp earliest = chunks_.all[index]->unmatched.earliest();
    if (earliest != end_of_time) owing_.emplace(earliest, chunks_.start_of(index));
  }
}

void row_log::begin_search(std::span<const row_query> queries) {
  pages_.start();
  index_.begin_search(queries, pages_);
}

bool row_log::continue_search(std::span<const row_query> queries, std::vector<row_hit>& hits) {
  hits.clear();
  if (!index_.continue_search(queries, hits)) {
    pages_.finish();
    return false;
  }
  const auto needs_time = [](const log_chunk& chunk, const row_query& wanted) {
    return chunk.oldest < wanted.from || chunk.newest > std::min(wanted.to, wanted.least_time);
  };
  for (const row_hit& each : hits) {
    const log_chunk& chunk = chunks_.of(each.number);
    if (needs_time(chunk, queries[each.query]))
      chunk.rows.fetch_time(chunks_.place(each.number), pages_);
    chunk.rows.fetch_bounds(chunks_.place(each.number), pages_);
  }
  std::size_t kept = 0;
  for (row_hit each : hits) {
    const log_chunk& chunk = chunks_.of(each.number);
    const row_chunk& rows = chunk.rows;
    const row_query& wanted = queries[each.query];
    each.time = wanted.least_time;
    if (needs_time(chunk, wanted)) {
      const timestamp own = rows.time(chunks_.place(each.number));
      if (own < wanted.from || own > wanted.to) continue;
      each.time = std::max(each.time, own);
    }
    each.row = rows.row(chunks_.place(each.number));
    pages_.fetch(each.row.bytes(), rows.mapped());
    hits[kept++] = each;
  }
  hits.resize(kept);
  index_.note_hits(kept);
  return true;
}

bool row_log::take_unmatched(timestamp horizon, std::vector<row_hit>& rows) {
  rows.clear();
  if (owing_.empty() || owing_.begin()->first >= horizon) return false;
  const row_number number = owing_.extract(owing_.begin()).value().second;
  log_chunk& oldest = chunks_.of(number);
  std::vector<std::size_t> indexes;
  oldest.unmatched.take(oldest.rows, horizon, indexes);
  for (const std::size_t index : indexes) {
    rows.push_back({.time = oldest.rows.time(index), .row = oldest.rows.row(index)});
  }
  if (oldest.unmatched.earliest() != end_of_time)
    owing_.emplace(oldest.unmatched.earliest(), number);
  return true;
}

void row_log::expire(timestamp horizon) {
  WEIR_ASSERT(owing_.empty() || owing_.begin()->first >= horizon);
  if (size_ == 0) return;
  auto& all = chunks_.all;
  auto live = all.begin();
  for (; live != all.end() && (*live)->newest < horizon; ++live) size_ -= (*live)->rows.size();
  chunks_.first = chunks_.start_of(static_cast<std::size_t>(live - all.begin()));
  all.erase(all.begin(), live);
  index_.drop_expired();
  if (all.empty()) open_chunk(std::make_unique<log_chunk>());
  if (chunks_since_sweep_ * 4 > all.size()) sweep(horizon);
}

/// One row from the far future holds its chunk, and with it all that came after. When most chunks
/// are dead weight of that kind, or the table has become far too large, starts the index afresh.
void row_log::sweep(timestamp horizon) {
  chunks_since_sweep_ = 0;
  auto& all = chunks_.all;
  const auto expired = [&](const std::unique_ptr<log_chunk>& each) {
    return each->newest < horizon && each != all.back();
  };
  const auto dead = static_cast<std::size_t>(std::count_if(all.begin(), all.end(), expired));
  if (dead * 2 < all.size() && index_.chain_capacity() / 64 < all.size() << chunks_.row_bits)
    return;
  std::erase_if(all, expired);
  size_ = 0;
  for (const auto& each : all) size_ += each->rows.size();
  renumber();
}

void row_log::save(const std::string& name, snapshot& to) {
  state_part rows{.name = name};
  state_part flags{.name = name + unmatched_suffix};
  rows.blocks.reserve(chunks_.all.size());
  for (const auto& each : chunks_.all) {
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

  log_chunk& last = *chunks_.all.back();
  if (!keeps && upgrade == nullptr && rows.size() <= options_.chunk_rows && last.rows.size() == 0) {
    last.rows = std::move(rows);
    note_rows(last, 0);
    for (std::size_t index = 0; !flags.empty() && index < last.rows.size(); ++index) {
      if (unmatched_rows::is_set(flags, index)) note_unmatched(last, index);
    }
    if (flag_block != nullptr) last.unmatched.adopt(manager_.adopt(*flag_block));
    open_chunk(std::make_unique<log_chunk>());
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
}

} // namespace weir
