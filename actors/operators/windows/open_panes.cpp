#include <weir/actors/operators/windows/open_panes.hpp>

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/keyed_state.hpp>

namespace weir {
namespace {

/// How many keys are moved or taken at once, so that their stored state can be fetched together.
constexpr std::size_t pane_burst = 64;

/// A stored pane is named by its key, the number of its first window, and whether it is longer.
constexpr std::size_t pane_suffix_bytes = sizeof(std::int64_t) + 1;

/// The key's cells as the row has them.
[[gnu::always_inline]] inline std::string_view spelled_key(row_view row, const key_columns& key,
                                                           byte_buffer& scratch) {
  if (key.size() == 1) {
    cell_reader cells = row.cells();
    cells.skip(key[0]);
    const char* start = cells.rest().data();
    cells.next();
    if (cells.rest().data() != start) return {start, cells.rest().data()};
  }
  scratch.clear();
  for (const std::size_t column : key) row_writer{scratch}.add(row[column]);
  return scratch.view();
}

} // namespace

open_panes::open_panes(operator_context& context, key_columns key, const window_grid& grid,
                       aggregation& aggregate)
    : key_{std::move(key)}, grid_{&grid},
      aggregate_{&aggregate}, stored_{context.blocks(), "panes", keyed_options_for(context)},
      timers_{context.blocks(), keyed_options_for(context)},
      most_bytes_{std::clamp(context.blocks().budget() / 16, keyed_options_for(context).sealed_at(),
                             std::size_t{4} << 20)},
      share_{context.blocks()} {}

[[gnu::always_inline]] inline partial_pane& open_panes::partial(pane_id pane) {
  const auto number = static_cast<std::size_t>(pane.first_window) * 2 + (pane.longer ? 1 : 0);
  auto& [id, found] = recent_[number % recent_.size()];
  if (found == nullptr || id != pane) [[unlikely]] {
    id = pane;
    found = &open_partial(pane);
  }
  return *found;
}

[[gnu::noinline]] partial_pane& open_panes::open_partial(pane_id pane) {
  std::unique_ptr<partial_pane>& found = partials_[pane];
  if (found) return *found;
  found = spare_ ? std::move(spare_) : std::make_unique<partial_pane>();
  found->clear();
  partial_bytes_ += found->heap_bytes();
  return *found;
}

std::unique_ptr<partial_pane> open_panes::detach(pane_id pane) {
  auto found = partials_.extract(pane);
  if (found.empty()) return nullptr;
  for (recent_pane& each : recent_) {
    if (each.id == pane) each.pane = nullptr;
  }
  partial_keys_ -= found.mapped()->entries().size();
  partial_bytes_ -= found.mapped()->heap_bytes();
  return std::move(found.mapped());
}

void open_panes::recycle(std::unique_ptr<partial_pane> pane) {
  if (pane->heap_bytes() <= most_bytes_ / 4) spare_ = std::move(pane);
}

template <class Change>
void open_panes::change(partial_pane& pane, key_hash hash, std::string_view key, Change apply) {
  partial_keys_ -= pane.entries().size();
  partial_bytes_ -= pane.heap_bytes();
  apply(pane.find_or_add(hash, key));
  partial_keys_ += pane.entries().size();
  partial_bytes_ += pane.heap_bytes();
}

void open_panes::add(const row_groups::group& rows) {
  partial_pane& pane = partial(pane_of(rows.windows));
  change(pane, rows.key.hash(), rows.key.bytes(),
         [&](partial_pane::entry& found) { pane.add(found, *aggregate_, rows.rows); });
}

[[gnu::flatten]] void open_panes::count(std::span<const record> rows) {
  for (std::size_t index = 0; index < rows.size(); ++index) {
    // Another core wrote these bytes.
    constexpr std::size_t ahead = 16;
    if (index + ahead < rows.size()) prefetch_line(rows[index + ahead].data);
    const record& row = rows[index];
    const window_range windows = grid_->windows_at(row.time);
    if (windows.empty()) continue;
    partial_pane& pane = partial(pane_of(windows));
    const std::string_view spelled = spelled_key(row.row(), key_, spelled_);
    if (!pane.count(row.hash, spelled)) count_first(pane, row, spelled);
  }
}

/// For a key's first row in the pane, or one that spells the key unlike the first.
[[gnu::noinline, gnu::flatten]] void open_panes::count_first(partial_pane& pane, const record& row,
                                                             std::string_view spelled) {
  key_bytes_.clear();
  write_key(row.row(), key_, row_writer{key_bytes_});
  change(pane, row.hash, key_bytes_.view(), [&](partial_pane::entry& found) {
    if (found.counted == 0) return pane.start_counting(found, spelled);
    const record* const only = &row;
    pane.add(found, *aggregate_, {&only, 1});
  });
}

void open_panes::visit_at(std::int64_t window, const state_key& key) {
  change(partial({window, false}), key.hash(), key.bytes(), [](partial_pane::entry& /*found*/) {});
}

std::int64_t open_panes::next_window() const {
  const std::int64_t stored = to_nanos(timers_.queue().next_time());
  return partials_.empty() ? stored : std::min(stored, partials_.begin()->first.first_window);
}

void open_panes::close(std::int64_t window) {
  closing_ = window;
  closing_panes_ = {detach({window, false}), detach({window, true})};
  next_closing_ = {};
}

std::span<const open_panes::visit> open_panes::take_some() {
  taken_.clear();
  taken_bytes_.clear();
  // Keys with timers come first, so that those left in the partial panes have nothing stored.
  while (due_.empty() && timers_.queue().next_time() == from_nanos(closing_))
    due_ = timers_.take_through(from_nanos(closing_));
  due_.empty() ? take_partial() : take_stored();

  visits_.clear();
  const char* next = taken_bytes_.data();
  const auto view = [&next](std::size_t size) {
    return std::string_view{std::exchange(next, next + size), size};
  };
  for (const taken_sizes& each : taken_) {
    visit& made = visits_.emplace_back(visit{{each.hash, view(each.key)}, {}});
    if (each.panes[0]) made.panes[0] = view(*each.panes[0]);
    if (each.panes[1]) made.panes[1] = view(*each.panes[1]);
  }
  return visits_;
}

bool open_panes::has_taken_enough() const {
  return taken_.size() >= 4 * pane_burst || taken_bytes_.size() >= most_bytes_;
}

void open_panes::keep(taken_sizes& sizes, bool longer, std::optional<std::string_view> sum) {
  if (!sum) return;
  sizes.panes[longer ? 1 : 0] = sum->size();
  taken_bytes_.append(*sum);
}

void open_panes::append_name(std::string_view key, pane_id pane) {
  name_bytes_.append(key);
  append_value(name_bytes_, pane.first_window);
  name_bytes_.push_back(pane.longer ? 1 : 0);
}

void open_panes::take_stored() {
  const bool has_shorter = grid_->whole_slides() > 0;
  const bool has_longer = !grid_->slide_divides_size();
  const auto timers = due_.first(std::min(due_.size(), pane_burst));
  name_bytes_.clear();
  for (const due_timers::timer& each : timers) {
    if (has_shorter) append_name(each.key.bytes(), {closing_, false});
    if (has_longer) append_name(each.key.bytes(), {closing_, true});
  }
  names_.clear();
  const char* next = name_bytes_.data();
  for (const due_timers::timer& each : timers) {
    const std::size_t size = each.key.bytes().size() + pane_suffix_bytes;
    for (int count = has_shorter && has_longer ? 2 : 1; count > 0; --count)
      names_.push_back({{each.key.hash(), {std::exchange(next, next + size), size}}});
  }

  std::size_t next_name = 0;
  for (; taken_.size() < timers.size() && !has_taken_enough(); due_ = due_.subspan(1)) {
    const state_key& key = due_.front().key;
    taken_sizes& sizes = taken_.emplace_back(taken_sizes{key.hash(), key.bytes().size(), {}});
    taken_bytes_.append(key.bytes());
    for (const bool longer : {false, true}) {
      if (!(longer ? has_longer : has_shorter)) continue;
      prefetch_ahead(stored_, std::span<const stored_name>{names_}, next_name);
      const state_key& name = names_[next_name++].key;
      partial_pane* const pane = closing_panes_[longer ? 1 : 0].get();
      const auto recent =
          pane != nullptr ? pane->take(key.hash(), key.bytes(), *aggregate_) : std::nullopt;
      const std::optional<std::string_view> stored = stored_.get(name);
      keep(sizes, longer, stored ? aggregate_->merge(*stored, recent.value_or("")) : recent);
      if (stored) stored_.erase(name);
    }
  }
}

void open_panes::take_partial() {
  for (const bool longer : {false, true}) {
    std::unique_ptr<partial_pane>& pane = closing_panes_[longer ? 1 : 0];
    if (!pane) continue;
    for (std::size_t& next = next_closing_[longer ? 1 : 0]; next < pane->entries().size(); ++next) {
      if (has_taken_enough()) return;
      partial_pane::entry& each = pane->entries()[next];
      if (each.taken) continue;
      const std::string_view key = pane->view(each.key);
      taken_sizes& sizes = taken_.emplace_back();
      sizes.hash = each.hash;
      sizes.key = key.size();
      taken_bytes_.append(key);
      keep(sizes, longer, pane->take(each, *aggregate_));
      if (!longer && closing_panes_[1])
        keep(sizes, true, closing_panes_[1]->take(each.hash, key, *aggregate_));
    }
    recycle(std::move(pane));
  }
}

/// Moves a few keys of the partial panes into the store. Returns false if none were left.
bool open_panes::store_some() {
  if (!leaving_) {
    if (partials_.empty()) return false;
    leaving_id_ = partials_.begin()->first;
    leaving_ = detach(leaving_id_);
    next_leaving_ = 0;
  }
  const std::span<partial_pane::entry> rest = leaving_->entries().subspan(next_leaving_);
  const std::span<partial_pane::entry> entries = rest.first(std::min(rest.size(), pane_burst));
  name_bytes_.clear();
  for (const partial_pane::entry& each : entries)
    append_name(leaving_->view(each.key), leaving_id_);
  names_.clear();
  const char* next = name_bytes_.data();
  for (const partial_pane::entry& each : entries) {
    const std::size_t size = each.key.size + pane_suffix_bytes;
    names_.push_back({{each.hash, {std::exchange(next, next + size), size}}});
  }

  for (std::size_t index = 0; index < entries.size(); ++index) {
    prefetch_ahead(stored_, std::span<const stored_name>{names_}, index);
    const state_key& name = names_[index].key;
    const std::optional<std::string_view> stored = stored_.get(name);
    if (!stored) {
      timers_.set(from_nanos(leaving_id_.first_window),
                  {name.hash(), leaving_->view(entries[index].key)});
    }
    if (const auto sum = leaving_->take(entries[index], *aggregate_))
      stored_.put(name, aggregate_->merge(stored.value_or(""), *sum));
  }
  next_leaving_ += entries.size();
  if (entries.size() == rest.size()) recycle(std::move(leaving_));
  return true;
}

bool open_panes::compact() {
  storing_ = storing_ || partial_bytes_ > most_bytes_;
  while (storing_ && !stored_.overdue()) storing_ = store_some();
  share_.set(partial_bytes_);
  return stored_.compact() || timers_.queue().compact() || storing_;
}

void open_panes::save(snapshot& to) {
  for (bool more = true; more;) more = store_some();
  share_.set(0);
  stored_.save(to);
  timers_.queue().save(to);
}

void open_panes::restore(const keyed_restore& from) {
  stored_.restore(from);
  timers_.queue().restore(from);
}

} // namespace weir
