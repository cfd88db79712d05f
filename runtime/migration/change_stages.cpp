// Before: a sink read a changelog as it was, a database's log was read as plain upserts, and a
// temporal join filed versions by their join key alone.
//
// After: stages between them net, mark and order the changes. Those of a temporal join on other
// columns than the primary key pass `NAME/right`, so its stored versions are sent that way again.

#include <weir/runtime/migration/steps.hpp>

#include <weir/runtime/migration/stages.hpp>
#include <weir/state/keyed/sorted_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

#include <algorithm>
#include <array>
#include <deque>

namespace weir::migration {
namespace {

/// The changes that wait in the instances of a join key stage.
class waiting_versions {
public:
  waiting_versions(draft& old, const stage& key_stage, const schema& stored, std::size_t instances)
      : old_{old} {
    const schema& planned = old.job().stream(key_stage.inputs[0].from).columns;
    for (const std::size_t part : key_stage.inputs[0].key)
      key_.push_back(find_column(stored, planned[part].name).value_or(stored.size()));
    for (std::size_t index = 0; index < instances; ++index)
      queues_.emplace_back(old.blocks(), "waiting");
  }

  void push(timestamp time, row_rank rank, row_view row, std::int64_t count) {
    const key_hash hash = hash_key(row, key_);
    const std::string entry = static_cast<char>(count + 1) + std::string{row.bytes()};
    queues_[owner_of(hash, queues_.size())].push(time, rank, hash, entry);
  }

  void compact() {
    for (time_queue& each : queues_) old_.compact(each);
  }

  void save(stage_state& to) {
    for (std::size_t index = 0; index < queues_.size(); ++index)
      queues_[index].save(to.snapshots[index]);
  }

private:
  draft& old_;
  key_columns key_;
  std::deque<time_queue> queues_;
};

/// A version was its time as the subkey, and its rank and row as the value. A deletion had no row,
/// and ended the version before it.
void send_versions_again(draft& old, const snapshot& instance, waiting_versions& to) {
  keyed_store nodes{old.blocks(), "versions"};
  sorted_store versions{old.blocks(), "versions"};
  nodes.restore({.snapshots = {&instance}});
  versions.restore({.snapshots = {&instance}});
  old.compact(nodes, versions);
  sorted_store::cursor history{versions};
  keyed_store::cursor roots = nodes.scan();
  while (const auto node = roots.next()) {
    if (node->key.back() != '\0') continue;
    history.seek({node->hash, node->key.substr(0, node->key.size() - 1)});
    std::string row;
    while (const auto version = history.next()) {
      const bool deletes = version->value.size() == sizeof(row_rank);
      if (!deletes) row = version->value.substr(sizeof(row_rank));
      if (row.empty()) continue;
      to.push(load_sortable_time(version->subkey.data()), load_sortable(version->value.data()),
              row_view{row}, deletes ? -1 : 1);
      if (deletes) row.clear();
    }
    to.compact();
    old.compact(versions);
  }
}

void index_versions(draft& old, stage_state& join, const stage& key_stage, stage_state& added) {
  added.inputs = {join.inputs[1]};
  waiting_versions waiting{old, key_stage, join.inputs[1], added.snapshots.size()};
  for (snapshot& instance : join.snapshots) {
    send_versions_again(old, instance, waiting);
    std::erase_if(instance.parts, [](const state_part& each) {
      return each.name.starts_with("versions") || each.name == "timers" || each.name == "expiries";
    });
    for (state_part& part : instance.parts) {
      if (part.name != ".watermarks") continue;
      byte_buffer times;
      row_writer{times}.add(row_view{part.data}[0]).time(start_of_time);
      part.data = times.view();
    }
  }
  old.rewrite_in_flight(join, [&](std::size_t input, const batch& rows) {
    if (input == 0) return rows;
    for (const record& each : rows.records)
      waiting.push(each.time, each.rank, each.row(), each.count);
    waiting.compact();
    return batch{};
  });
  waiting.save(added);
}

} // namespace

void add_change_stages(draft& old) {
  constexpr std::array<std::string_view, 4> types{"net_changes", "marks", "live_keys", "log"};
  std::size_t instances = 1;
  for (const stage_state& each : old.state.stages)
    instances = std::max(instances, each.snapshots.size());

  for (const stage& planned : old.job().stages()) {
    if (old.stored_stage(planned.name) != nullptr) continue;
    const std::string owner = planned.name.substr(0, planned.name.find('/'));
    const auto has_owner = [&](const stage_state& each) { return each.name == owner; };
    if (std::ranges::none_of(old.state.stages, has_owner)) continue;

    stage_state added = empty_state(old.job(), planned, instances);
    stage_state* join = old.stored_stage(owner);
    if (planned.type == "temporal_join" && join != nullptr && join->type == planned.type) {
      if (!join->settings.contains("primary key")) continue;
      index_versions(old, *join, planned, added);
    } else if (std::ranges::find(types, planned.type) == types.end()) {
      continue;
    }
    old.state.stages.push_back(std::move(added));
  }
}

} // namespace weir::migration
