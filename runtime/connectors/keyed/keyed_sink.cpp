#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

struct keyed_change {
  std::string_view key;
  const record* row = nullptr;
  bool deletes = false;

  /// How many of the transaction's breaks precede it.
  std::size_t run = 0;
};

} // namespace

change_layout::change_layout(const std::string& sink, const stream_info& from,
                             std::span<const std::string> key_names)
    : in_order{from.in_order || from.changelog} {
  if (!key_names.empty()) changes = from.changelog;
  if (key_names.empty() && from.changes() == change_mode::retracts)
    sign = from.changelog.value().op;
  deletes = changes || sign;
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

key_columns change_layout::key_in_stream() const {
  key_columns places;
  places.reserve(key.size());
  for (const std::size_t part : key) places.push_back(picks[part]);
  return places;
}

net_changes::net_changes(const change_layout& layout, const sink_transaction& transaction) {
  batch_builder rows;
  batch_builder keys;
  std::vector<keyed_change> order;
  std::size_t run = 0;
  transaction.for_each_batch([&](std::span<const record> given) {
    for (const record& each : given) {
      const row_view row = each.row();
      for (const std::size_t index : layout.picks) rows.row().add(row[index]);
      write_key(rows.open_row(), layout.key, keys.row());
      keys.finish_row(each.time);
      rows.finish_row(each.time, each.rank);
      while (run < transaction.breaks.size() && transaction.breaks[run] <= order.size()) ++run;
      order.push_back({.deletes = each.count < 0, .run = run});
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
    return std::tie(one.run, one.row->time, one.row->rank, other.deletes) <
           std::tie(other.run, other.row->time, other.row->rank, one.deletes);
  });
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first, order.end(),
                                  [&](const keyed_change& each) { return each.key != first->key; });
    const record* newest = end[-1].row;
    changes_.push_back({newest->row(), end[-1].deletes,
                        static_cast<std::uint64_t>(newest - rows_.records.data()), newest->time,
                        end[-1].run, newest->rank});
    first = end;
  }
}

} // namespace weir
