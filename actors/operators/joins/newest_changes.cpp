#include <weir/actors/operators/joins/newest_changes.hpp>

#include <weir/state/keyed/sortable.hpp>

namespace weir {

newest_changes::newest_changes(operator_context& context)
    : context_{context}, values_{context.blocks(), "newest", keyed_options_for(context)},
      tombstones_{context.blocks(), "tombstones", keyed_options_for(context)} {}

std::string_view newest_changes::find(const state_key& key) {
  const std::optional<std::string_view> stored = values_.get(key);
  return stored ? stored->substr(header_bytes) : std::string_view{};
}

bool newest_changes::apply(const keyed_record& change, std::string_view value,
                           byte_buffer* replaced) {
  value_.clear();
  append_sortable(value_, change.row.time);
  append_sortable(value_, change.row.rank);
  value_.append(value);
  const std::optional<std::string_view> stored = values_.get(change.key);
  // Stored values order as `comes_before` does.
  if (stored && *stored >= value_.view()) return false;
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

void newest_changes::save(snapshot& to) {
  values_.save(to);
  tombstones_.save(to);
}

void newest_changes::restore(keyed_restore from) {
  tombstones_.restore({.snapshots = from.snapshots, .keeps = from.keeps});
  values_.restore(std::move(from));
}

} // namespace weir
