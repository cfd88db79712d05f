#include <weir/actors/operators/joins/lookup_tables.hpp>

namespace weir {

indexed_table::indexed_table(operator_context& context, const stream_info& changes)
    : primary_key_{changes.changelog.value().key}, rows_{context.blocks(), "rows",
                                                         keyed_options_for(context)},
      places_{context.blocks(), "places", keyed_options_for(context)} {}

void indexed_table::add(const keyed_record& change) {
  const row_view row = change.row.row();
  both_keys_.clear();
  both_keys_.append(change.key.bytes());
  write_key(row, primary_key_, row_writer{both_keys_});
  const state_key place{change.key.hash(), both_keys_.view()};
  if (const auto earlier = places_.get(place)) rows_.erase(change.key, *earlier);
  if (change.row.count < 0) {
    places_.erase(place);
    return;
  }
  subkey_.clear();
  append_sortable(subkey_, change.row.time);
  append_sortable(subkey_, change.row.rank);
  subkey_.append(both_keys_.view().substr(change.key.bytes().size()));
  rows_.put(change.key, subkey_.view(), row.bytes());
  places_.put(place, subkey_.view());
}

std::optional<row_view> indexed_table::current(const state_key& key) {
  const auto newest = rows_.last(key);
  return newest ? std::optional{row_view{newest->value}} : std::nullopt;
}

void indexed_table::save(snapshot& to) {
  rows_.save(to);
  places_.save(to);
}

void indexed_table::restore(keyed_restore from) {
  places_.restore({.snapshots = from.snapshots, .keeps = from.keeps});
  rows_.restore(std::move(from));
}

} // namespace weir
