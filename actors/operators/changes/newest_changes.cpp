#include <weir/actors/operators/changes/newest_changes.hpp>

#include <weir/state/keyed/sortable.hpp>

namespace weir {

newest_changes::newest_changes(operator_context& context)
    : context_{context}, values_{context.blocks(), "newest", keyed_options_for(context)},
      tombstones_{context.blocks(), "tombstones", keyed_options_for(context)} {}

std::string_view newest_changes::find(const state_key& key) {
  const std::optional<std::string_view> stored = values_.get(key);
  return stored ? stored->substr(header_bytes) : std::string_view{};
}

std::optional<record> newest_changes::last_change(const state_key& key) {
  const std::optional<std::string_view> stored = values_.get(key);
  return stored ? std::optional{change_in(*stored)} : std::nullopt;
}

record newest_changes::change_in(std::string_view stored) {
  const std::string_view value = stored.substr(header_bytes);
  return {.time = load_sortable_time(stored.data()),
          .rank = load_sortable(stored.data() + sizeof(timestamp)),
          .data = value.data(),
          .size = static_cast<std::uint32_t>(value.size()),
          .count = value.empty() ? -1 : 1};
}

bool newest_changes::apply(const keyed_record& change, std::string_view value,
                           byte_buffer* replaced) {
  value_.clear();
  append_sortable(value_, change.row.time);
  append_sortable(value_, change.row.rank);
  value_.append(value);
  const std::optional<std::string_view> stored = values_.get(change.key);
  // Stored values order as `comes_before` does.
  if (stored && *stored > value_.view()) return false;
  if (replaced != nullptr) {
    replaced->clear();
    if (stored) replaced->append(stored->substr(header_bytes));
  }
  values_.put(change.key, value_.view());
  if (value.empty()) tombstones_.push(change.row.time, 0, change.key.hash(), change.key.bytes());
  return true;
}

step newest_changes::forget_before(timestamp watermark) {
  while (tombstones_.next_time() < watermark) {
    for (const record& timer : slices_.take_before(tombstones_, watermark)) {
      const state_key key{timer.hash, timer.row().bytes()};
      const std::optional<std::string_view> stored = values_.get(key);
      if (!stored || stored->size() > header_bytes) continue;
      if (load_sortable_time(stored->data()) == timer.time) values_.erase(key);
    }
    co_await compact_all(context_, *this);
  }
}

waiting_changes::waiting_changes(operator_context& context)
    : context_{context}, queue_{context.blocks(), "waiting", keyed_options_for(context)} {}

void waiting_changes::push(const record& change) {
  entry_.clear();
  entry_.push_back(static_cast<char>(change.count + 1));
  entry_.append(change.row().bytes());
  queue_.push(change.time, change.rank, change.hash, entry_.view());
}

std::span<const record> waiting_changes::take_before(timestamp limit) {
  const std::span<const record> entries = slices_.take_before(queue_, limit);
  taken_.assign(entries.begin(), entries.end());
  for (record& each : taken_) {
    each.count = *each.data++ - 1;
    --each.size;
  }
  return taken_;
}

void waiting_changes::restore(restored_state& from) {
  queue_.restore(restore_rows(context_, from, 0, 1));
}

void newest_changes::save(snapshot& to) {
  values_.save(to);
  tombstones_.save(to);
}

void newest_changes::restore(keyed_restore from) {
  tombstones_.restore({.snapshots = from.snapshots, .keeps = from.keeps});
  values_.restore(std::move(from));
}

} // namespace weir
