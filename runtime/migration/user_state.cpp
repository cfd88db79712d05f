// The state of `process` and of bolts.
//
//   before  A map's subkey, in "entries" and in the sweeps of "event time", is its key's row.
//           A `process` has the setting "ordered".
//   after   That subkey is what `append_map_key` makes of the row. The order is no setting.
//           Each state's layouts are its "history", and one is in a note, which `check` judges.

#include <weir/runtime/migration/steps.hpp>

#include <weir/actors/operators/process/declared_states.hpp>
#include <weir/actors/operators/process/map_keys.hpp>
#include <weir/actors/operators/process/state_catalog.hpp>
#include <weir/state/keyed/sorted_store.hpp>
#include <weir/state/keyed/time_queue.hpp>

#include <map>
#include <set>

namespace weir::migration {
namespace {

/// What the snapshots of one stage say of its states.
class stored_states {
public:
  explicit stored_states(const stage_state& stage) {
    for (const snapshot& each : stage.snapshots) {
      for (const state_part& part : each.parts) {
        if (part.name == "layout") layouts_[state_catalog::id_of(part.data)] = part.data;
        for (cell_reader cells{part.data}; part.name == "states" && !cells.done();) {
          const std::string name{cells.next().bytes};
          const bool is_map = cells.next().integer() == static_cast<int>(detail::state_kind::map);
          states_[state_catalog::id_of(name)] = {name, is_map};
        }
      }
    }
  }

  /// `key` ends with the id of its state. Timers have none that is listed.
  std::string_view subkey(std::string_view key, std::string_view old) {
    const auto found = find(key);
    if (found == states_.end() || !found->second.is_map) return old;
    subkey_.clear();
    append_map_key(row_view{old}, subkey_);
    return subkey_.view();
  }

  void note_value(std::string_view key, std::string_view value) {
    if (const auto found = find(key); found != states_.end())
      found->second.layouts.insert(static_cast<std::uint32_t>(row_view{value}[0].integer()));
  }

  /// A state that has values in the planned layout is taken to be unchanged.
  void record_layouts(stage_state& stage, const settings& planned) const {
    for (const auto& entry : states_) {
      const state& each = entry.second;
      if (each.layouts.empty()) continue;
      const auto now = planned.find(layout_note_of(each.name));
      const std::uint32_t wanted = now == planned.end() ? 0 : state_catalog::id_of(now->second);
      const bool unchanged = each.layouts.contains(wanted);
      const std::uint32_t newest = unchanged ? wanted : *each.layouts.begin();
      stage.settings[layout_note_of(each.name)] = layouts_.at(newest);
      byte_buffer history;
      row_writer{history}.text(each.name);
      for (const std::uint32_t layout : each.layouts) {
        if (layout != newest) row_writer{history}.integer(layout);
      }
      row_writer{history}.integer(newest);
      for (snapshot& instance : stage.snapshots)
        instance.parts.push_back({.name = "history", .data = std::string{history.view()}});
    }
  }

private:
  struct state {
    std::string name;
    bool is_map = false;
    std::set<std::uint32_t> layouts = {};
  };

  std::map<std::uint32_t, state>::iterator find(std::string_view key) {
    return states_.find(load<std::uint32_t>(key.data() + key.size() - sizeof(std::uint32_t)));
  }

  std::map<std::uint32_t, state> states_;
  std::map<std::uint32_t, std::string> layouts_;
  byte_buffer subkey_;
};

void rekey_maps(draft& work, snapshot& stored, stored_states& states) {
  // A `sorted_store` cannot list its keys, but the nodes of its trees can be scanned.
  keyed_store nodes{work.blocks(), "entries"};
  sorted_store entries{work.blocks(), "entries"};
  nodes.restore({.snapshots = {&stored}});
  work.compact(nodes);
  keyed_store::cursor all = nodes.scan();
  while (const auto each = all.next()) {
    const tree_node node{each->value};
    // A root's key ends with a zero, and any other node's with its number and a one.
    const std::string_view key =
        each->key.substr(0, each->key.size() - (each->key.back() == '\0' ? 1 : 9));
    for (std::size_t index = 0; node.is_leaf() && index < node.size(); ++index) {
      states.note_value(key, node[index].value);
      entries.put({each->hash, key}, states.subkey(key, node[index].subkey), node[index].value);
    }
    work.compact(entries);
  }

  time_queue queue{work.blocks(), "event time"};
  queue.restore(
      {.snapshots = {&stored},
       .rewrite = [&](std::string_view /*key*/, std::string_view queued, byte_buffer& to) {
         const std::string_view key = row_view{queued}[0].bytes;
         row_writer{to}.text(key).text(states.subkey(key, row_view{queued}[1].bytes));
       }});
  work.compact(queue);

  std::erase_if(stored.parts, [](const state_part& part) {
    return part.name.starts_with("entries") || part.name == "event time";
  });
  entries.save(stored);
  queue.save(stored);
}

} // namespace

void order_user_state(draft& work) {
  for (stage_state& stage : work.state.stages) {
    if (stage.type != "process" && stage.type != "bolt") continue;
    stage.settings.erase("ordered");
    stored_states states{stage};
    for (snapshot& each : stage.snapshots) rekey_maps(work, each, states);
    const weir::stage* planned = work.planned_stage(stage.name);
    states.record_layouts(stage, planned != nullptr ? planned->settings : settings{});
  }
}

} // namespace weir::migration
