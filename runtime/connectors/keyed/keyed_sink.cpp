#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

#include <weir/actors/operators/joins/newest_changes.hpp>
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

/// A view's changes come from several instances in any order, so each row's copies are counted.
/// `run` has one key, and equal rows side by side.
std::optional<net_changes::change> net_of_view(std::span<const keyed_change> run) {
  std::optional<net_changes::change> net;
  for (std::size_t next = 0; next < run.size();) {
    const row_view row = run[next].row->row();
    std::int64_t copies = 0;
    for (; next < run.size() && run[next].row->row() == row; ++next)
      copies += run[next].deletes ? -1 : 1;
    if (copies > 0 || (copies < 0 && !net)) net = {row, copies < 0};
  }
  return net;
}

} // namespace

change_layout::change_layout(const std::string& sink, const stream_info& from,
                             std::span<const std::string> key_names) {
  if (!key_names.empty()) changes = from.changelog;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < from.columns.size(); ++index) {
    if (changes && (index == changes->op || index == changes->deleted)) continue;
    picks.push_back(index);
    columns.push_back(from.columns[index]);
    names.push_back(from.columns[index].name);
  }
  key_columns in_stream;
  for (const std::string& name : key_names) {
    const auto found = find_column(columns, name);
    if (!found) {
      throw error{errc::invalid_job, fmt::format("'{}': its rows have no column '{}' for the key{}",
                                                 sink, name, suggest(name, names))};
    }
    key.push_back(*found);
    in_stream.push_back(picks[*found]);
  }
  if (changes && !changes->op && !std::ranges::is_permutation(in_stream, changes->key)) {
    throw error{errc::invalid_job,
                fmt::format("'{}': its key must be the changelog's own ({}), since a deletion "
                            "carries nothing else",
                            sink, describe_key(from.columns, changes->key))};
  }
}

net_changes::net_changes(const change_layout& layout, const sink_transaction& transaction) {
  const changelog_info marks = layout.changes.value_or(changelog_info{});
  batch_builder rows;
  batch_builder keys;
  std::vector<keyed_change> order;
  transaction.for_each_batch([&](std::span<const record> given) {
    for (const record& each : given) {
      const row_view row = each.row();
      for (const std::size_t index : layout.picks) rows.row().add(row[index]);
      if (has_null(hash_key(rows.open_row(), layout.key))) {
        throw error{errc::bad_input,
                    fmt::format("the row {} has a null in its key; filter such rows out before the "
                                "sink, or choose another key",
                                excerpt(to_string(rows.open_row())))};
      }
      write_key(rows.open_row(), layout.key, keys.row());
      keys.finish_row(each.time);
      rows.finish_row(each.time, each.rank);
      order.push_back(
          {.deletes = marks.op ? row[*marks.op].bytes == "-" : is_deletion(row, marks.deleted)});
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
    if (marks.op) return one.row->row() < other.row->row();
    return std::tie(one.row->time, one.row->rank) < std::tie(other.row->time, other.row->rank);
  });
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::find_if(first, order.end(),
                                  [&](const keyed_change& each) { return each.key != first->key; });
    if (!marks.op) {
      changes_.push_back({end[-1].row->row(), end[-1].deletes});
    } else if (const auto net = net_of_view({first, end})) {
      changes_.push_back(*net);
    }
    first = end;
  }
}

} // namespace weir
