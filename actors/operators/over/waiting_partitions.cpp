#include <weir/actors/operators/over/waiting_partitions.hpp>

#include <weir/actors/operators/keyed_state.hpp>

#include <algorithm>

namespace weir {
namespace {

state_key tree_of_group(std::size_t group) {
  return {static_cast<key_hash>(group << (32 - key_group_bits)), {}};
}

} // namespace

waiting_partitions::waiting_partitions(operator_context& context)
    : trees_{context.blocks(), "held", keyed_options_for(context)},
      earliest_by_group_(key_groups, end_of_time) {
  stale_.set();
}

void waiting_partitions::move(const state_key& partition, timestamp from, timestamp to) {
  if (from == to) return;
  const key_hash hash = partition.hash();
  const state_key tree = tree_of_group(key_group_of(hash));
  if (from != end_of_time) trees_.erase(tree, subkey(partition, from));
  if (to != end_of_time) trees_.put(tree, subkey(partition, to), bytes_of(std::span{&hash, 1}));
  stale_.set(key_group_of(hash));
}

std::optional<state_key> waiting_partitions::any() {
  for (; trees_.size() > 0; group_ = (group_ + 1) % key_groups) {
    if (const auto found = trees_.first(tree_of_group(group_)))
      return state_key{load<key_hash>(found->value.data()),
                       found->subkey.substr(sizeof(timestamp))};
  }
  return std::nullopt;
}

void waiting_partitions::refresh() {
  if (stale_.none()) return;
  for (std::size_t group = 0; group < key_groups; ++group) {
    if (!stale_[group]) continue;
    const auto first = trees_.size() > 0 ? trees_.first(tree_of_group(group)) : std::nullopt;
    earliest_by_group_[group] = first ? load_sortable_time(first->subkey.data()) : end_of_time;
  }
  stale_.reset();
  earliest_ = std::ranges::min(earliest_by_group_);
}

std::string_view waiting_partitions::subkey(const state_key& partition, timestamp time) {
  subkey_.clear();
  append_sortable(subkey_, time);
  subkey_.append(partition.bytes());
  return subkey_.view();
}

} // namespace weir
