#include <weir/actors/operators/process/user_state.hpp>

#include <weir/actors/operators/process/map_keys.hpp>
#include <weir/state/keyed/sortable.hpp>

namespace weir {
namespace {

constexpr std::uint32_t timers_id = 0;

/// At one instant, timers fire while the entries that expire then are still there.
constexpr row_rank timer_rank = 0;
constexpr row_rank sweep_rank = 1;

/// A stored value is a row: its layout, when it expires, when its sweep is due, and the user's
/// cells. Both times are null if it never expires.
struct stored_value {
  explicit stored_value(std::string_view bytes) {
    cell_reader cells{bytes};
    layout = static_cast<std::uint32_t>(cells.next().integer());
    for (timestamp* time : {&expires, &swept_at}) {
      const cell found = cells.next();
      if (!found.is_null()) *time = found.time();
    }
    value = row_view{cells.rest()};
  }

  stored_value(std::uint32_t its_layout, row_view cells) : layout{its_layout}, value{cells} {}

  std::string_view encode(byte_buffer& to) const {
    to.clear();
    row_writer cells{to};
    cells.integer(layout);
    for (const timestamp time : {expires, swept_at})
      time == end_of_time ? cells.null() : cells.time(time);
    cells.cells(value);
    return to.view();
  }

  std::uint32_t layout = 0;
  timestamp expires = end_of_time;
  timestamp swept_at = end_of_time;
  row_view value;
};

} // namespace

user_state::user_state(operator_context& context)
    : store_{context.blocks(), "entries", keyed_options_for(context)},
      event_queue_{context.blocks(), "event time", keyed_options_for(context)},
      wall_queue_{context.blocks(), "processing time", keyed_options_for(context)} {}

void user_state::select(key_hash hash, row_view key, timestamp time) {
  hash_ = hash;
  key_ = key;
  time_ = time;
}

state_key user_state::key_for(std::uint32_t state_id) {
  key_bytes_.clear();
  key_bytes_.append(key_.bytes());
  key_bytes_.append(bytes_of(std::span<const std::uint32_t>{&state_id, 1}));
  return {hash_, key_bytes_.view()};
}

row_view user_state::value_in(const detail::state_declaration& state, std::string_view stored) {
  const stored_value found{stored};
  return catalog_.upgraded(state, found.layout, found.value);
}

void user_state::release_key() {
  if (store_.count(key_for(timers_id)) > 0) return;
  catalog_.for_each_id([this](std::uint32_t id) { store_.erase_all(key_for(id)); });
}

std::string_view user_state::subkey_of(const detail::state_declaration& state, row_view key) {
  subkey_bytes_.clear();
  if (state.kind == detail::state_kind::map) append_map_key(key, subkey_bytes_);
  return subkey_bytes_.view();
}

std::optional<row_view> user_state::get(const detail::state_declaration& state, row_view key) {
  const auto stored = store_.get(key_for(state), subkey_of(state, key));
  return stored ? std::optional{value_in(state, *stored)} : std::nullopt;
}

void user_state::put(const detail::state_declaration& state, row_view key, row_view value) {
  put_at(state, subkey_of(state, key), value);
}

void user_state::put_at(const detail::state_declaration& state, std::string_view subkey,
                        row_view value) {
  const state_catalog::entry& known = catalog_.find(state);
  const state_key key = key_for(known.id);
  stored_value next{known.layout, value};
  if (state.expiry) {
    next.expires = shifted(time_, *state.expiry);
    if (const auto earlier = store_.get(key, subkey)) {
      // Records may come out of order, and an older one must not shorten a newer one's term.
      const stored_value was{*earlier};
      if (was.expires != end_of_time) next.expires = std::max(next.expires, was.expires);
      next.swept_at = was.swept_at;
    }
    if (next.swept_at == end_of_time) {
      next.swept_at = next.expires;
      enqueue(event_queue_, next.swept_at, sweep_rank, key, subkey);
    }
  }
  store_.put(key, subkey, next.encode(value_bytes_));
}

bool user_state::erase(const detail::state_declaration& state, row_view key) {
  return store_.erase(key_for(state), subkey_of(state, key));
}

void user_state::clear(const detail::state_declaration& state) { store_.erase_all(key_for(state)); }

std::size_t user_state::size(const detail::state_declaration& state) {
  return store_.count(key_for(state));
}

/// Seeks each entry anew, so that a visitor finds its own changes ahead of it, as in a `std::map`.
void user_state::for_each(const detail::state_declaration& state, const detail::key_range& range,
                          const visitor& visit) {
  if (state.kind != detail::state_kind::map) return for_each_element(state, visit);
  const std::string from{range.from ? subkey_of(state, *range.from) : ""};
  const std::string to{range.to ? subkey_of(state, *range.to) : ""};
  const auto before = [&](std::string_view subkey) {
    return store_.at_or_before(key_for(state), subkey.substr(0, subkey.size() - 1));
  };
  std::optional<sorted_entry> each = !range.descending ? store_.at_or_after(key_for(state), from)
                                     : range.to        ? before(to)
                                                       : store_.last(key_for(state));
  std::string place;
  byte_buffer key;
  while (each && each->subkey >= from && (!range.to || each->subkey < to)) {
    place = each->subkey;
    key.clear();
    read_map_key(place, key);
    if (!visit(row_view{key.view()}, value_in(state, each->value))) return;
    each = range.descending ? before(place) : store_.after(key_for(state), place);
  }
}

void user_state::for_each_element(const detail::state_declaration& state, const visitor& visit) {
  sorted_store::cursor entries{store_};
  entries.seek(key_for(state));
  while (const auto each = entries.next()) {
    if (!visit({}, value_in(state, each->value))) return;
  }
}

void user_state::push_back(const detail::state_declaration& state, row_view value) {
  const auto last = store_.last(key_for(state));
  subkey_bytes_.clear();
  append_sortable(subkey_bytes_, last ? load_sortable(last->subkey.data()) + 1 : 0);
  put_at(state, subkey_bytes_.view(), value);
}

std::optional<row_view> user_state::pop_front(const detail::state_declaration& state) {
  const state_key key = key_for(state);
  const auto first = store_.first(key);
  if (!first) return std::nullopt;
  value_bytes_.clear();
  value_bytes_.append(first->value);
  store_.erase(key, first->subkey);
  return value_in(state, value_bytes_.view());
}

std::string_view user_state::subkey_of(const timer& which) {
  subkey_bytes_.clear();
  subkey_bytes_.push_back(static_cast<char>(which.clock));
  append_sortable(subkey_bytes_, which.at);
  subkey_bytes_.append(which.tag);
  return subkey_bytes_.view();
}

void user_state::set_timer(const timer& wanted) {
  const state_key key = key_for(timers_id);
  const std::string_view subkey = subkey_of(wanted);
  if (!store_.put(key, subkey, {})) return;
  // An event-time timer cannot fire in the past: its results would be behind the watermark.
  const bool by_events = wanted.clock == timer_clock::event_time;
  const timestamp due =
      std::min(by_events ? std::max(wanted.at, time_) : wanted.at, end_of_time - duration{1});
  enqueue(by_events ? event_queue_ : wall_queue_, due, timer_rank, key, subkey);
}

void user_state::cancel_timer(const timer& unwanted) {
  store_.erase(key_for(timers_id), subkey_of(unwanted));
}

void user_state::enqueue(time_queue& queue, timestamp due, row_rank rank, const state_key& key,
                         std::string_view subkey) {
  queued_bytes_.clear();
  row_writer{queued_bytes_}.text(key.bytes()).text(subkey);
  queue.push(due, rank, key.hash(), queued_bytes_.view());
}

std::optional<user_state::due_timer> user_state::take_due(timer_clock clock) {
  const auto queued =
      (clock == timer_clock::event_time ? event_queue_ : wall_queue_).pop_through(end_of_time);
  if (!queued) return std::nullopt;
  const state_key key{queued->hash, queued->row()[0].bytes};
  const std::string_view subkey = queued->row()[1].bytes;
  if (queued->rank == sweep_rank) {
    sweep(key, subkey, queued->time);
    return std::nullopt;
  }
  if (!store_.erase(key, subkey)) return std::nullopt;
  return due_timer{
      {load_sortable_time(&subkey[1]), clock, std::string{subkey.substr(1 + sizeof(timestamp))}},
      key.hash(),
      row_view{key.bytes().substr(0, key.bytes().size() - sizeof timers_id)},
      queued->time};
}

void user_state::sweep(const state_key& key, std::string_view subkey, timestamp due) {
  const auto stored = store_.get(key, subkey);
  if (!stored) return;
  stored_value found{*stored};
  // Otherwise the sweep belongs to an entry that was erased, and this one has its own.
  if (found.swept_at != due) return;
  if (found.expires <= due) {
    store_.erase(key, subkey);
    return;
  }
  found.swept_at = found.expires;
  store_.put(key, subkey, found.encode(value_bytes_));
  enqueue(event_queue_, found.swept_at, sweep_rank, key, subkey);
}

void user_state::save(snapshot& to) {
  catalog_.save(to);
  store_.save(to);
  event_queue_.save(to);
  wall_queue_.save(to);
}

void user_state::restore(const keyed_restore& from) {
  for (const snapshot* each : from.snapshots) catalog_.restore(*each);
  store_.restore(from);
  event_queue_.restore(from);
  wall_queue_.restore(from);
}

} // namespace weir
