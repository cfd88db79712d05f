#include <weir/actors/operators/joins/joined_table.hpp>

#include <algorithm>

namespace weir {

joined_table::joined_table(operator_context& context, const char* name, layout rules)
    : rules_{std::move(rules)}, rows_{context.blocks(), name, keyed_options_for(context)} {}

joined_table::effect joined_table::apply(const keyed_record& change) {
  const std::size_t before = rows_.count(change.key);
  const std::size_t others = rows_.size() - before;
  effect done = rules_.primary_key.empty() ? count_copies(change) : replace(change);
  const std::size_t after = rows_.size() - others;
  done.was_first = before == 0 && after > 0;
  done.was_last = before > 0 && after == 0;
  return done;
}

std::optional<joined_table::copies> joined_table::next() {
  const auto found = cursor_.next();
  if (!found) return std::nullopt;
  if (!rules_.primary_key.empty()) return copies{row_view{found->value}, 1};
  return copies{row_view{found->subkey}, load<std::int64_t>(found->value.data())};
}

std::int64_t joined_table::add_matches(const state_key& key, row_view row, std::int64_t more) {
  const tally before = tally_of(key, row);
  put(key, row, {before.count, before.matches + more});
  return before.matches;
}

void joined_table::set_matches(const state_key& key, row_view row, std::int64_t matches) {
  const tally before = tally_of(key, row);
  if (before.count > 0 && before.matches != matches) put(key, row, {before.count, matches});
}

void joined_table::restore(const operator_context& context, restored_state& from,
                           std::size_t input) {
  rows_.restore(rules_.primary_key.empty() ? keyed_restore_for(context, from)
                                           : restore_rows(context, from, input));
}

joined_table::effect joined_table::replace(const keyed_record& change) {
  const row_view row = change.row.row();
  const bool adds = change.row.count > 0;
  subkey_.clear();
  write_key(row, rules_.primary_key, row_writer{subkey_});
  effect done;
  if (const auto stored = rows_.get(change.key, subkey_.view())) {
    if (adds && *stored == row.bytes()) return {};
    removed_.assign(*stored);
    done.removed = {row_view{removed_}, 1};
  }
  if (adds) {
    rows_.put(change.key, subkey_.view(), row.bytes());
    done.added = {row, 1};
  } else {
    rows_.erase(change.key, subkey_.view());
  }
  return done;
}

joined_table::effect joined_table::count_copies(const keyed_record& change) {
  const row_view row = change.row.row();
  const row_view stored = rules_.only_counts ? row_view{""} : row;
  const tally before = tally_of(change.key, stored);
  const std::int64_t more = std::max(change.row.count, -before.count);
  if (more == 0) return {};
  if (before.count + more == 0) {
    rows_.erase(change.key, stored.bytes());
  } else {
    put(change.key, stored, {before.count + more, before.matches});
  }
  return more > 0 ? effect{.added = {row, more}} : effect{.removed = {row, -more}};
}

joined_table::tally joined_table::tally_of(const state_key& key, row_view row) {
  const auto stored = rows_.get(key, row.bytes());
  if (!stored) return {};
  return rules_.counts_matches ? load<tally>(stored->data())
                               : tally{load<std::int64_t>(stored->data())};
}

void joined_table::put(const state_key& key, row_view row, tally counts) {
  const std::string_view value = bytes_of(std::span<const tally>{&counts, 1});
  rows_.put(key, row.bytes(), rules_.counts_matches ? value : value.substr(0, sizeof counts.count));
}

} // namespace weir
