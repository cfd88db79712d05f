#include <weir/state/row_log/row_index.hpp>

namespace weir {
namespace {

constexpr std::size_t least_chain_capacity = 64;

/// A round of a search has about this many rows, so that their cache misses overlap.
constexpr std::size_t round_rows = 256;

/// How many steps along chains a query and a hit may cost before the rest count as wasted.
constexpr std::int64_t steps_per_query = 16;
constexpr std::int64_t steps_per_hit = 8;

/// Sorting a row costs about as much as this many steps.
constexpr std::size_t steps_per_sorted_row = 4;

constexpr std::size_t fewest_merged = 4;

} // namespace

row_index::row_index(block_manager& manager, const numbered_chunks& chunks, duration search_span,
                     bool only_unmatched)
    : manager_{manager}, chunks_{chunks},
      only_unmatched_{only_unmatched}, expires_{search_span != duration::max()},
      arena_{manager.budget()}, recent_{search_span}, share_{manager} {
  reset();
}

void row_index::reset() {
  segments_.clear();
  recent_.reset(chunks_.first, least_chain_capacity);
  wasted_steps_ = 0;
  stale_visits_ = 0;
  recharge();
}

void row_index::drop_expired() {
  recent_.drop_before(chunks_.first);
  if (segments_.empty() || segments_.front().end_number > chunks_.first) return;
  std::erase_if(segments_,
                [&](const index_segment& each) { return each.end_number <= chunks_.first; });
  recharge();
}

bool row_index::compact() {
  if (merger_) {
    merge_some();
  } else if (merged_ = due_for_merge(); !merged_.empty()) {
    merger_.emplace(chunks_, merged_, rules());
  } else if (!index_new_rows()) {
    return false;
  }
  recharge();
  return true;
}

/// Returns whether it has made a segment.
bool row_index::index_new_rows() {
  const std::size_t numbers = chunks_.end() - recent_.begin();
  // With 12 bytes a number, the chains take at most a tenth of the budget.
  const std::size_t most = std::clamp<std::size_t>(
      std::bit_floor(manager_.budget() / 128),
      std::max<std::size_t>(chunks_.row_mask + 1, least_chain_capacity), std::size_t{1} << 25);
  if (numbers > recent_.capacity() && recent_.capacity() < most) {
    // A small table grows fourfold, to be rebuilt less often; a large one must mind the memory.
    std::size_t capacity = recent_.capacity();
    while (capacity < numbers) capacity *= capacity < std::size_t{1} << 20 ? 4 : 2;
    recent_.reset(recent_.begin(), std::min(capacity, most));
    recharge();
  }
  const auto affordable = static_cast<std::int64_t>(numbers * steps_per_sorted_row + round_rows);
  if (numbers > recent_.capacity() || wasted_steps_ > affordable) {
    freeze(static_cast<row_number>(recent_.begin() + std::min(numbers, recent_.capacity())));
    return true;
  }
  if (recent_.end() < chunks_.end()) recent_.extend(chunks_, chunks_.end());
  return false;
}

void row_index::freeze(row_number end) {
  index_segment made = sort_into_segment(chunks_, recent_.begin(), end, recent_.scratch(), rules());
  if (made.size() > 0) segments_.push_back(std::move(made));
  recent_.drop_before(end);
  wasted_steps_ = 0;
  may_merge_ = true;
}

/// A merge at least doubles the segment that a row is in, so a row is rewritten a logarithmic
/// number of times. Since segments expire whole, none may have more than a quarter of the log.
std::span<index_segment> row_index::due_for_merge() {
  const std::size_t numbers = chunks_.end() - chunks_.first;
  if (stale_visits_ > numbers * steps_per_sorted_row + round_rows) {
    stale_visits_ = 0;
    return segments_;
  }
  for (std::size_t end = may_merge_ ? segments_.size() : 0; end >= fewest_merged; --end) {
    std::size_t sum = 0;
    std::size_t largest = 0;
    for (std::size_t begin = end; begin-- > 0;) {
      sum += segments_[begin].size();
      largest = std::max(largest, segments_[begin].size());
      if (expires_ && sum > numbers / 4) break;
      if (end - begin >= fewest_merged && largest * 3 <= sum)
        return std::span{segments_}.subspan(begin, end - begin);
    }
  }
  may_merge_ = false;
  return {};
}

void row_index::merge_some() {
  segment_merger& merger = merger_.value();
  for (int pieces = 0; pieces < 8; ++pieces) {
    if (merger.advance()) continue;
    const auto first = segments_.begin() + (merged_.data() - segments_.data());
    const auto place = segments_.erase(first, first + std::ssize(merged_));
    if (merger.result().size() > 0) segments_.insert(place, std::move(merger.result()));
    return merger_.reset();
  }
}

segment_rules row_index::rules() {
  return {.piece_bits = std::min(chunks_.row_bits + 2, 15U),
          .only_unmatched = only_unmatched_,
          .allocate = arena_.allocator(chunks_.end() - chunks_.first)};
}

/// Every search reads the index, and only a hit reads a row. So pieces become blocks, which may be
/// spilled, only when they would leave too little of the budget to the rows.
void row_index::recharge() {
  const auto trim = [&](index_segment& each, std::size_t& bytes) {
    while (each.loose_bytes() > 0 && manager_.charged_bytes() > manager_.budget() / 3 * 2) {
      bytes -= each.loose_bytes();
      each.seal_piece(manager_);
      share_.set(bytes += each.loose_bytes());
    }
  };
  std::size_t bytes = recent_.bytes() + (merger_ ? merger_->result().loose_bytes() : 0);
  for (const index_segment& each : segments_) bytes += each.loose_bytes();
  share_.set(bytes);
  if (merger_) trim(merger_->result(), bytes);
  for (index_segment& each : segments_) trim(each, bytes);
}

void row_index::begin_search(std::span<const row_query> queries, page_fetcher& pages) {
  recent_.begin_search(queries);
  wasted_steps_ = std::max<std::int64_t>(wasted_steps_ - std::ssize(queries) * steps_per_query, 0);
  runs_.clear();
  for (const index_segment& each : segments_) {
    for (std::uint32_t index = 0; index < queries.size(); ++index) {
      const row_query& wanted = queries[index];
      if (wanted.from > each.newest || wanted.to < each.oldest || has_null(wanted.hash)) continue;
      index_segment::probe search{&each, index, index_segment::key_for(wanted.hash)};
      if (each.find_piece(search, pages)) runs_.push_back(search);
    }
  }
  steps_ += runs_.size();
  for (index_segment::probe& each : runs_) each.in->find_bucket(each, pages);
  std::size_t live = 0;
  for (index_segment::probe each : runs_) {
    each.in->find_entries(each);
    if (each.end - each.begin > 4) narrow_to_times(each, queries[each.query]);
    runs_[live] = each;
    live += each.begin < each.end ? 1 : 0;
  }
  runs_.resize(live);
}

void row_index::narrow_to_times(index_segment::probe& run, const row_query& wanted) const {
  const auto first_from = [&](timestamp time) {
    return run.in->first_failing(run.begin, run.end, [&](index_segment::entry each) {
      return chunks_.is_before(index_segment::number_of(each), time);
    });
  };
  // No query reaches back to the time of an expired row, so those keep the order.
  if (wanted.from > run.in->oldest) run.begin = first_from(wanted.from);
  if (wanted.to < run.in->newest) run.end = first_from(wanted.to + duration{1});
}

bool row_index::continue_search(std::span<const row_query> queries, std::vector<row_hit>& found) {
  if (!recent_.searching() && runs_.empty()) return false;
  while (found.size() < round_rows && (recent_.searching() || !runs_.empty())) {
    const std::size_t seen = recent_.step(queries, found);
    wasted_steps_ += static_cast<std::int64_t>(seen);
    steps_ += seen + runs_.size();
    step_through_segments(queries, found);
  }
  if (only_unmatched_)
    std::erase_if(found, [&](const row_hit& each) { return !chunks_.is_unmatched(each.number); });
  return true;
}

void row_index::step_through_segments(std::span<const row_query> queries,
                                      std::vector<row_hit>& found) {
  std::size_t live = 0;
  for (index_segment::probe each : runs_) {
    if (queries[each.query].satisfied) continue;
    const row_number number = index_segment::number_of((*each.in)[each.begin++]);
    if (number >= chunks_.first) {
      found.push_back({.query = each.query, .number = number});
      if (only_unmatched_ && !chunks_.is_unmatched(number)) ++stale_visits_;
    }
    runs_[live] = each;
    live += each.begin < each.end ? 1 : 0;
  }
  runs_.resize(live);
}

void row_index::note_hits(std::size_t count) {
  wasted_steps_ -= static_cast<std::int64_t>(count) * steps_per_hit;
}

} // namespace weir
