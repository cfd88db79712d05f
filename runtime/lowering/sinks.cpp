#include <weir/runtime/lowering/sinks.hpp>

#include <weir/actors/operators/changes/marks.hpp>
#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/changes/upserts.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/runtime/connectors/embedded/callback_sinks.hpp>
#include <weir/runtime/connectors/keyed/keyed_sink.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

using column_names = std::vector<std::string>;

/// Where the columns of a changelog are after `picks`. Upserts that lose their key are only events.
std::optional<changelog_info> project_changelog(changelog_info changes, const key_columns& picks) {
  const auto place_of = [&](std::optional<std::size_t> index) -> std::optional<std::size_t> {
    const auto found = index ? std::ranges::find(picks, *index) : picks.end();
    if (found == picks.end()) return std::nullopt;
    return static_cast<std::size_t>(found - picks.begin());
  };
  for (std::size_t& part : changes.key) {
    const std::optional<std::size_t> place = place_of(part);
    if (!place) return std::nullopt;
    part = *place;
  }
  changes.deleted = place_of(changes.deleted);
  changes.op = place_of(changes.op);
  return changes;
}

stream_id select_columns(plan& job, const std::string& sink, stream_id from,
                         const column_names& names) {
  const key_columns picks = job.columns_of(from, names, sink);
  const stream_info& all = job.stream(from);
  stream_info selected = all;
  selected.name = sink + "/columns";
  selected.columns.clear();
  for (const std::size_t index : picks) selected.columns.push_back(all.columns[index]);
  if (selected.columns == all.columns) return from;
  if (all.changelog) selected.changelog = project_changelog(*all.changelog, picks);
  auto transform = project_rows(projection::by_name(all.columns, selected.columns));
  return add_transform(job, "map", from, std::move(selected), std::move(transform));
}

/// What a sink reads that writes every change as a row.
stream_id recorded_rows(plan& job, const std::string& sink, stream_id from, column_names columns,
                        publishing when) {
  if (columns.empty()) return add_marks(job, sink, from, std::nullopt, when);
  const std::optional<std::string> mark = mark_of(job.stream(from));
  if (!mark) return select_columns(job, sink, from, columns);
  const auto named = std::ranges::find(columns, *mark);
  if (named == columns.end()) {
    throw error{errc::invalid_job,
                fmt::format("'{}': '{}' is a changelog, and without '{}' a row that leaves would "
                            "look like one that comes; add '{}' to the sink's columns, or in C++ "
                            "call changes() before it",
                            sink, job.stream(from).name, *mark, *mark)};
  }
  if (job.stream(from).changes() == change_mode::upserts)
    return select_columns(job, sink, add_marks(job, sink, from), columns);

  // Changes that differ only in other columns cancel out.
  const auto place = static_cast<std::size_t>(named - columns.begin());
  if (!job.stream(from).changelog.value().op) columns.erase(named);
  return add_marks(job, sink, select_columns(job, sink, from, columns), place, when);
}

/// What a sink reads that keeps one row for each key: events, or upserts by that key.
stream_id applied_rows(plan& job, const std::string& sink, stream_id from, column_names columns,
                       const column_names& key) {
  if (!job.stream(from).changelog)
    return columns.empty() ? from : select_columns(job, sink, from, columns);

  const auto key_in = [&](stream_id rows) {
    return change_layout{sink, job.stream(rows), key}.key_in_stream();
  };
  const std::optional<std::string> mark = mark_of(job.stream(from));
  const bool has_that_key = !rows_can_move(job.stream(from), key_in(from));
  if (!has_that_key) from = as_retractions(job, from);
  if (!columns.empty()) {
    const stream_info& rows = job.stream(from);
    if (mark && !find_column(rows.columns, *mark)) std::erase(columns, *mark);
    const auto keep = [&](std::size_t index) {
      if (std::ranges::count(columns, rows.columns[index].name) == 0)
        columns.push_back(rows.columns[index].name);
    };
    const changelog_info& changes = rows.changelog.value();
    std::ranges::for_each(changes.key, keep);
    if (changes.op) keep(*changes.op);
    if (changes.deleted) keep(*changes.deleted);
    from = select_columns(job, sink, from, columns);
  }
  return has_that_key ? add_newest_stage(job, sink + "/newest", from)
                      : add_upserts(job, sink + "/key", from, key_in(from));
}

/// Whether these are the rows of a table that has no way to delete one.
bool never_deletes(const plan& job, stream_id rows) {
  const stage& maker = job.stages()[rows.stage];
  if (maker.type == "newest" || maker.name.ends_with("/columns"))
    return never_deletes(job, maker.inputs[0].from);
  const std::optional<changelog_info>& changes = job.stream(rows).changelog;
  return maker.inputs.empty() && changes && !changes->deleted && !changes->is_log;
}

} // namespace

void add_sink(plan& job, const std::string& name, stream_id from, sink_spec spec,
              const std::vector<std::string>& columns, const time_format_lookup& formats_of) {
  const auto keyed = std::dynamic_pointer_cast<const keyed_sink>(spec.connector);
  const bool has_key = keyed && !keyed->key().empty();
  const publishing when = spec.connector && detail::is_immediate(*spec.connector)
                              ? publishing::when_idle
                              : publishing::at_barriers;
  edge input{.from = has_key ? applied_rows(job, name, from, columns, keyed->key())
                             : recorded_rows(job, name, from, columns, when)};
  if (keyed) {
    change_layout layout{name, job.stream(input.from), keyed->key()};
    layout.deletes = layout.deletes && !never_deletes(job, input.from);
    for (const column& each : layout.columns) {
      if (formats_of && each.type == column_type::any)
        layout.times[each.name] = formats_of(each.name);
    }
    spec.connector = keyed->fitted_to(layout);
    input.key = layout.key_in_stream();
    // One instance gets all rows of a key, and so keeps them in order.
    if (has_key) input.route = routing::by_key;
  }
  job.add({.name = name, .type = "sink", .inputs = {std::move(input)}, .spec = std::move(spec)});
}

} // namespace weir
