#include <weir/state/keyed/keyed_store.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>

namespace weir {

keyed_store::keyed_store(block_manager& manager, std::string name, const keyed_options& options)
    : name_{std::move(name)}, runs_{{&manager, options.sealed_at(), options.filter_bits},
                                    equal_entries::newest_wins},
      share_{manager} {}

entry_table::slot& keyed_store::locate(const state_key& key) {
  entry_table::slot& place = table_.find(key);
  if (place != 0 || table_is_complete_) return place;
  WEIR_ASSERT(!rebuilding_);
  for (std::size_t index = runs_.runs().size(); index-- > 0;) {
    const std::optional<run_entry> found = runs_.runs()[index].find(key.order(), key.bytes());
    if (!found) continue;
    if (found->erased) break;
    entry_table::slot& taken = table_.insert(place, key, found->value.size());
    entry_table::entry& cached = table_.at(taken);
    found->value.copy(cached.value_data(), found->value.size());
    cached.stored = 1;
    return taken;
  }
  return place;
}

void keyed_store::prefetch(const state_key& key) const {
  table_.prefetch_slot(key);
  if (table_is_complete_) return;
  for (const sorted_run& run : runs_.runs()) {
    if (const auto blocks = run.blocks_from(key.order()); !blocks.empty()) {
      blocks.front().prefetch_filter(key.order());
    }
  }
}

void keyed_store::prefetch_value(const state_key& key) const {
  if (table_.prefetch_entry(key) || table_is_complete_) return;
  for (std::size_t index = runs_.runs().size(); index-- > 0;) {
    const auto blocks = runs_.runs()[index].blocks_from(key.order());
    if (!blocks.empty() && blocks.front().prefetch_entry(key.order())) return;
  }
}

std::optional<std::string_view> keyed_store::get(const state_key& key) {
  const entry_table::slot place = locate(key);
  if (place == 0 || table_.at(place).erased != 0) return std::nullopt;
  return table_.at(place).value();
}

std::pair<entry_table::entry*, std::size_t> keyed_store::claim(const state_key& key,
                                                               std::size_t size) {
  entry_table::slot& place = locate(key);
  if (place == 0) {
    entry_table::slot& taken = table_.insert(place, key, size);
    ++size_;
    return {&table_.change(taken, size), 0};
  }
  const std::size_t kept = std::min<std::size_t>(table_.at(place).value_size, size);
  entry_table::entry& changed = table_.change(place, size);
  size_ += changed.erased;
  changed.erased = 0;
  return {&changed, kept};
}

bool keyed_store::put(const state_key& key, std::string_view value) {
  const std::size_t before = size_;
  char* to = claim(key, value.size()).first->value_data();
  if (!value.empty()) std::memmove(to, value.data(), value.size());
  return size_ > before;
}

std::span<char> keyed_store::edit(const state_key& key, std::size_t size) {
  const auto [changed, kept] = claim(key, size);
  if (kept < size) std::memset(changed->value_data() + kept, 0, size - kept);
  return {changed->value_data(), size};
}

bool keyed_store::erase(const state_key& key) {
  entry_table::slot& place = locate(key);
  if (place == 0 || table_.at(place).erased != 0) return false;
  if (table_.at(place).stored != 0) {
    table_.change(place, 0).erased = 1;
  } else {
    table_.remove(place);
  }
  --size_;
  return true;
}

std::optional<keyed_store::entry> keyed_store::cursor::next() {
  if (std::exchange(started_, true) && !merged_.empty()) merged_.pop_front();
  for (; !merged_.empty(); merged_.pop_front()) {
    const run_entry found = merged_.front();
    if (!found.erased) return entry{static_cast<key_hash>(found.order), found.key, found.value};
  }
  return std::nullopt;
}

keyed_store::cursor keyed_store::scan() {
  write_changes();
  return cursor{runs_.runs()};
}

void keyed_store::write_changes() {
  WEIR_ASSERT(!rebuilding_);
  if (table_.dirty_count() == 0) return;
  // Writing a complete table afresh is cheaper than the merge that its changes would soon cause.
  const bool whole = table_is_complete_ && runs_.entries() + table_.dirty_count() >= 2 * size_;
  if (whole) runs_.clear();
  run_writer changes{runs_.format()};
  table_.write(changes, whole);
  runs_.push(changes.finish());
  written_size_ = size_;
  share_.set(table_.heap_bytes());
}

bool keyed_store::compact() {
  if (rebuilding_) {
    rebuild_some();
    return true;
  }
  if (size_ == 0 && written_size_ + runs_.runs().size() > 0) {
    runs_.clear();
    table_ = {};
    written_size_ = 0;
    table_is_complete_ = true;
  }
  table_.reclaim();
  share_.set(table_.heap_bytes());
  if (share_.must_shrink() || table_.crowded()) {
    write_changes();
    table_ = {};
    table_is_complete_ = size_ == 0;
    share_.set(0);
    return true;
  }
  const bool is_mostly_dead = runs_.entries() > 3 * written_size_;
  // Nothing searches the runs of a complete table, so a merge would only store them again.
  constexpr std::size_t most_unread_runs = 16;
  if (table_is_complete_ && !is_mostly_dead && !runs_.is_merging() &&
      runs_.runs().size() < most_unread_runs)
    return false;
  return runs_.merge_some(is_mostly_dead);
}

void keyed_store::save(snapshot& to) {
  write_changes();
  to.parts.push_back(runs_.save(name_, size_));
}

void keyed_store::restore(keyed_restore from) {
  WEIR_ASSERT(size_ == 0 && runs_.runs().empty());
  run_stack::loaded found = runs_.load(from.snapshots, name_);
  if (found.live == 0) return;
  table_is_complete_ = false;
  if (from.changes_nothing()) {
    for (sorted_run& run : found.runs) runs_.push(std::move(run));
    size_ = written_size_ = found.live;
    return;
  }
  rebuilding_.emplace(
      rebuild{std::move(from), cursor{std::move(found.runs)}, run_writer{runs_.format()}});
}

void keyed_store::rebuild_some() {
  const keyed_restore& rules = rebuilding_->rules;
  const std::size_t slice = runs_.format().slice_bytes();
  byte_buffer rewritten;
  for (std::size_t done = 0; done < slice;) {
    const std::optional<entry> found = rebuilding_->input.next();
    if (!found) {
      runs_.push(rebuilding_->output.finish());
      rebuilding_.reset();
      written_size_ = size_;
      table_is_complete_ = size_ == 0;
      return;
    }
    if (rules.keeps && !rules.keeps(found->hash)) continue;
    const run_entry kept{state_key{found->hash, found->key}.order(), found->key,
                         rules.rewritten(found->key, found->value, rewritten)};
    rebuilding_->output.add(kept);
    done += kept.stored_bytes();
    ++size_;
  }
}

} // namespace weir
