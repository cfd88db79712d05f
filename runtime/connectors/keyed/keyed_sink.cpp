#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

struct keyed_change {
  std::string_view key;
  const record* row = nullptr;
  bool deletes = false;
};

} // namespace

change_layout::change_layout(const std::string& sink, const stream_info& from,
                             std::span<const std::string> key_names) {
  if (!key_names.empty()) changes = from.changelog;
  if (key_names.empty() && from.changes() == change_mode::retracts)
    sign = from.changelog.value().op;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < from.columns.size(); ++index) {
    if (changes && (index == changes->op || index == changes->deleted)) continue;
    picks.push_back(index);
    columns.push_back(from.columns[index]);
    names.push_back(from.columns[index].name);
  }
  for (const std::string& name : key_names) {
    const auto found = find_column(columns, name);
    if (!found) {
      throw error{errc::invalid_job, fmt::format("'{}': its rows have no column '{}' for the key{}",
                                                 sink, name, suggest(name, names))};
    }
    key.push_back(*found);
  }
}

net_changes::net_changes(const change_layout& layout, const sink_transaction& transaction) {
  batch_builder rows;
  batch_builder keys;
  std::vector<keyed_change> order;
  transaction.for_each_batch([&](std::span<const record> given) {
    for (const record& each : given) {
      const row_view row = each.row();
      for (const std::size_t index : layout.picks) rows.row().add(row[index]);
      if (!layout.changes && has_null(hash_key(rows.open_row(), layout.key))) {
        throw error{errc::bad_input,
                    fmt::format("the row {} has a null in its key; filter such rows out before the "
                                "sink, or choose another key",
                                excerpt(to_string(rows.open_row())))};
      }
      write_key(rows.open_row(), layout.key, keys.row());
      keys.finish_row(each.time);
      rows.finish_row(each.time, each.rank);
      order.push_back({.deletes = each.count < 0});
    }
  });
  rows_ = rows.take();
  const batch key_rows = keys.take();
  for (std::size_t index = 0; index < order.size(); ++index) {
    order[index].key = key_rows.records[index].row().bytes();
    order[index].row = &rows_.records[index];
  }

  // Stable, so that of two results for one window the later one wins.
  std::ranges::stable_sort(order, [&](const keyed_change& one, const keyed_change& other) {
    if (one.key != other.key) return one.key < other.key;
    // A change that passed one filter of a union and failed another is no deletion.
    return std::tie(one.row->time, one.row->rank, other.deletes) <
           std::tie(other.row->time, other.row->rank, one.deletes);
  });
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first, order.end(),
                                  [&](const keyed_change& each) { return each.key != first->key; });
    changes_.push_back({end[-1].row->row(), end[-1].deletes});
    first = end;
  }
}

} // namespace weir
