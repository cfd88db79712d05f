#include <weir/actors/operators/joins/version_table.hpp>

#include <weir/actors/operators/joins/join_layout.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>

namespace weir {
namespace {

version_table::version version_in(const sorted_entry& stored) {
  const std::string_view row = stored.value.substr(sizeof(row_rank));
  return {load_sortable_time(stored.subkey.data()),
          row.empty() ? std::nullopt : std::optional{row_view{row}}};
}

} // namespace

version_table::version_table(operator_context& context, const stream_info& /*changes*/,
                             std::optional<duration> max_age)
    : context_{context}, max_age_{max_age}, versions_{context.blocks(), "versions",
                                                      keyed_options_for(context)},
      takeovers_{context.blocks(), keyed_options_for(context)}, expiries_{
                                                                    context.blocks(), "expiries",
                                                                    keyed_options_for(context)} {}

void version_table::add(const keyed_record& change) {
  value_.clear();
  append_sortable(value_, change.row.rank);
  if (change.row.count > 0) value_.append(change.row.row().bytes());
  const std::string_view subkey = subkey_of(change.row.time);
  const std::optional<std::string_view> rival = versions_.get(change.key, subkey);
  // Values order as `comes_before` does.
  if (rival && *rival >= value_.view()) return;
  if (!rival) takeovers_.set(change.row.time, change.key);
  versions_.put(change.key, subkey, value_.view());
}

std::optional<version_table::version> version_table::as_of(const state_key& key, timestamp time) {
  const auto found = versions_.at_or_before(key, subkey_of(time));
  if (!found) return std::nullopt;
  const version newest = version_in(*found);
  return newest.time < oldest_at(time) ? std::nullopt : std::optional{newest};
}

step version_table::prune(timestamp horizon) {
  while (takeovers_.queue().next_time() < horizon) {
    const auto due = takeovers_.take_through(horizon - duration{1});
    for (std::size_t index = 0; index < due.size(); ++index) {
      prefetch_ahead(versions_, due, index);
      take_force(due[index].key, due[index].time);
    }
    co_await compact_all(context_, *this);
  }
  const timestamp oldest = oldest_at(horizon);
  while (expiries_.next_time() < oldest) {
    for (const record& timer : slices_.take_before(expiries_, oldest)) {
      expire({timer.hash, timer.row().bytes()}, oldest);
    }
    co_await compact_all(context_, *this);
  }
}

void version_table::save(snapshot& to) {
  versions_.save(to);
  takeovers_.queue().save(to);
  expiries_.save(to);
}

void version_table::restore(restored_state& from) {
  versions_.restore(restore_rows(context_, from, right_side, sizeof(row_rank)));
  takeovers_.queue().restore(keyed_restore_for(context_, from));
  expiries_.restore(keyed_restore_for(context_, from));
}

std::string_view version_table::subkey_of(timestamp time) {
  subkey_.clear();
  append_sortable(subkey_, time);
  return subkey_.view();
}

timestamp version_table::oldest_at(timestamp time) const {
  return max_age_ ? shifted(time, -*max_age_) : start_of_time;
}

void version_table::take_force(const state_key& key, timestamp time) {
  const bool had_one = versions_.erase_before(key, subkey_of(time)) > 0;
  if (max_age_) {
    if (!had_one) expiries_.push(time, 0, key.hash(), key.bytes());
  } else if (!version_in(versions_.first(key).value()).row) {
    versions_.erase(key, subkey_of(time));
  }
}

void version_table::expire(const state_key& key, timestamp oldest) {
  const timestamp in_force = version_in(versions_.first(key).value()).time;
  if (in_force < oldest) {
    versions_.erase(key, subkey_of(in_force));
  } else {
    expiries_.push(in_force, 0, key.hash(), key.bytes());
  }
}

} // namespace weir
