#include <weir/runtime/lowering/sinks.hpp>

#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/runtime/connectors/keyed/newest_stage.hpp>
#include <weir/runtime/connectors/keyed/view_key_stage.hpp>

#include <algorithm>

namespace weir {
namespace {

/// Where the columns of a changelog are after `picks`; nothing if one of them is left out.
std::optional<changelog_info> project_changelog(changelog_info changes, const key_columns& picks) {
  bool whole = true;
  const auto move = [&](std::size_t& index) {
    const auto found = std::find(picks.begin(), picks.end(), index);
    whole = whole && found != picks.end();
    index = static_cast<std::size_t>(found - picks.begin());
  };
  std::for_each(changes.key.begin(), changes.key.end(), move);
  if (changes.deleted) move(*changes.deleted);
  if (changes.op) move(*changes.op);
  return whole ? std::optional{std::move(changes)} : std::nullopt;
}

stream_id select_columns(plan& job, const std::string& sink, stream_id from,
                         const std::vector<std::string>& names) {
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

} // namespace

void add_sink(plan& job, const std::string& name, stream_id from, sink_spec spec,
              const std::vector<std::string>& columns) {
  const auto keyed = std::dynamic_pointer_cast<const keyed_sink>(spec.connector);
  const bool has_key = keyed && !keyed->key().empty();
  const auto kept = has_key ? with_change_marks(job.stream(from), columns) : columns;
  edge input{.from = kept.empty() ? from : select_columns(job, name, from, kept)};
  if (keyed) {
    const change_layout layout{name, job.stream(input.from), keyed->key()};
    spec.connector = keyed->fitted_to(layout);
    for (const std::size_t part : layout.key) input.key.push_back(layout.picks[part]);
    if (layout.changes) {
      input.from = layout.changes->op ? add_view_key_stage(job, name, input.from, input.key)
                                      : add_newest_stage(job, name, input.from);
    }
    // One instance gets all rows of a key, and so keeps them in order.
    if (has_key) input.route = routing::by_key;
  }
  job.add({.name = name, .type = "sink", .inputs = {std::move(input)}, .spec = std::move(spec)});
}

} // namespace weir
