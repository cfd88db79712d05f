#include <weir/actors/operators/joins/version_index.hpp>

#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

version_index::version_index(operator_context& context, const stream_info& changes,
                             std::optional<duration> max_age)
    : context_{context}, primary_key_{changes.changelog.value().key}, max_age_{max_age},
      versions_{context.blocks(), "spans", keyed_options_for(context)},
      places_{context.blocks(), "places", keyed_options_for(context)},
      endings_{context.blocks(), "endings", keyed_options_for(context)} {}

void version_index::add(const keyed_record& change) {
  both_keys_.clear();
  both_keys_.append(change.key.bytes());
  write_key(change.row.row(), primary_key_, row_writer{both_keys_});
  const state_key place{change.key.hash(), both_keys_.view()};
  if (const auto earlier = places_.get(place)) end_version(change.key, *earlier, change.row.time);
  if (change.row.count < 0) {
    places_.erase(place);
    return;
  }
  subkey_.clear();
  append_sortable(subkey_, change.row.time);
  append_sortable(subkey_, change.row.rank);
  subkey_.append(both_keys_.view().substr(change.key.bytes().size()));
  value_.clear();
  append_sortable(value_, end_of_time);
  value_.append(change.row.row().bytes());
  versions_.put(change.key, subkey_.view(), value_.view());
  places_.put(place, subkey_.view());
}

void version_index::end_version(const state_key& key, std::string_view subkey, timestamp time) {
  if (load_sortable_time(subkey.data()) >= time) {
    versions_.erase(key, subkey);
    return;
  }
  value_.clear();
  append_sortable(value_, time);
  value_.append(versions_.get(key, subkey).value().substr(sizeof time));
  versions_.put(key, subkey, value_.view());
  value_.clear();
  row_writer{value_}.text(key.bytes()).text(subkey);
  endings_.push(time, 0, key.hash(), value_.view());
}

std::optional<version_table::version> version_index::as_of(const state_key& key, timestamp time) {
  const timestamp oldest = max_age_ ? shifted(time, -*max_age_) : start_of_time;
  subkey_.clear();
  append_sortable(subkey_, shifted(time, duration{1}));
  while (const auto found = versions_.before(key, subkey_.view())) {
    const timestamp since = load_sortable_time(found->subkey.data());
    if (since < oldest) break;
    const timestamp until = load_sortable_time(found->value.data());
    if (until > time || until == end_of_time)
      return version_table::version{since, row_view{found->value.substr(sizeof until)}};
    subkey_.clear();
    subkey_.append(found->subkey);
  }
  return std::nullopt;
}

step version_index::prune(timestamp horizon) {
  while (endings_.next_time() < horizon) {
    for (const record& ended : slices_.take_before(endings_, horizon))
      versions_.erase({ended.hash, ended.row()[0].bytes}, ended.row()[1].bytes);
    co_await compact_all(context_, *this);
  }
}

void version_index::save(snapshot& to) {
  versions_.save(to);
  places_.save(to);
  endings_.save(to);
}

void version_index::restore(restored_state& from) {
  versions_.restore(restore_rows(context_, from, right_side, sizeof(timestamp)));
  places_.restore(keyed_restore_for(context_, from));
  endings_.restore(keyed_restore_for(context_, from));
}

} // namespace weir
