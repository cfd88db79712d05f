// Before: a change was a column. A view's rows began with `_op`, and so did those that a join's
// stages `NAME/left` and `NAME/right` sent it. A deletion had its flag set; behind a filter on a
// table without one, in a cell after the last. Such a filter had a twin `NAME/table` for joins.
//
// After: a change is its record's count. Only C++ records keep `_op`, which then is always `+`.

#include <weir/runtime/migration/steps.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/runtime/migration/stages.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/keyed/keyed_store.hpp>
#include <weir/state/keyed/tree_node.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::migration {
namespace {

/// The bytes of the cell `+`.
constexpr std::size_t sign_bytes = 2;

/// Where the rows of one input had their marks, and what becomes of those.
struct old_marks {
  std::optional<std::size_t> sign;
  bool keeps_sign = false;
  std::optional<std::size_t> flag;
  std::size_t width = 0;

  [[nodiscard]] bool drops_sign() const { return sign && !keeps_sign; }
};

old_marks marks_of(const schema& stored, const stream_info& planned) {
  old_marks marks{.width = stored.size()};
  if (!planned.changelog) return marks;
  const changelog_info& changes = *planned.changelog;
  marks.keeps_sign = changes.op.has_value();
  if (changes.op || !find_column(planned.columns, op_column))
    marks.sign = find_column(stored, op_column);
  if (marks.sign || changes.key.empty()) return marks;
  marks.flag =
      changes.deleted ? find_column(stored, planned.columns[*changes.deleted].name) : stored.size();
  return marks;
}

batch with_counts(const batch& rows, const old_marks& marks) {
  batch_builder counted;
  for (const record& each : rows.records) {
    const bool removes = marks.sign
                             ? each.row()[*marks.sign].bytes == "-"
                             : marks.flag && row_converter::marks_deletion(each.row()[*marks.flag]);
    cell_reader cells = each.row().cells();
    for (std::size_t index = 0; index < marks.width; ++index) {
      const cell value = cells.next();
      if (index != marks.sign) counted.row().add(value);
      if (index == marks.sign && marks.keeps_sign) counted.row().text("+");
    }
    counted.finish_row(each.time, each.rank, removes ? -1 : 1);
  }
  batch result = counted.take();
  for (std::size_t index = 0; index < rows.records.size(); ++index)
    result.records[index].hash = rows.records[index].hash;
  return result;
}

void rewrite_values(draft& old, stage_state& stored, const std::string& part,
                    const decltype(keyed_restore::rewrite)& rewrite) {
  for (snapshot& instance : stored.snapshots) {
    if (instance.find(part) == nullptr) continue;
    keyed_store values{old.blocks(), part};
    values.restore({.snapshots = {&instance}, .rewrite = rewrite});
    old.compact(values);
    std::erase_if(instance.parts, [&](const state_part& each) { return each.name == part; });
    values.save(instance);
  }
}

/// Takes the `+` off the rows of a `sorted_store`. All have it, so their order stays.
void unsign_tree(draft& old, stage_state& stored, const std::string& part, bool in_subkeys) {
  rewrite_values(old, stored, part,
                 [in_subkeys](std::string_view /*key*/, std::string_view bytes, byte_buffer& to) {
                   const tree_node node{bytes};
                   std::vector<sorted_entry> entries;
                   entries.reserve(node.size());
                   for (std::size_t index = 0; index < node.size(); ++index) {
                     sorted_entry& entry = entries.emplace_back(node[index]);
                     if (in_subkeys && !entry.subkey.empty())
                       entry.subkey.remove_prefix(sign_bytes);
                     if (!in_subkeys && node.is_leaf()) entry.value.remove_prefix(sign_bytes);
                   }
                   tree_node{}.splice(to, node.head(), 0, 0, entries);
                 });
}

void unsign_state(draft& old, stage_state& stored, std::size_t input, std::size_t sign) {
  const std::string side = input == 0 ? "left" : "right";
  if (stored.type == "table_join") {
    const auto view = stored.settings.find(side + " view");
    const bool is_view = view != stored.settings.end();
    if (is_view) view->second.erase(0, view->second.find(", ") + 2);
    unsign_tree(old, stored, side, is_view);
  } else if (stored.type == "stream_table_join") {
    unsign_tree(old, stored, "rows", false);
  } else if (stored.type == "view_key") {
    rewrite_values(old, stored, "taken",
                   [sign](std::string_view /*key*/, std::string_view value, byte_buffer& to) {
                     row_writer{to}.null();
                     cell_reader waiting{value};
                     for (waiting.skip(1); !waiting.done();) {
                       byte_buffer row;
                       cell_reader cells{waiting.next().bytes};
                       for (std::size_t index = 0; !cells.done(); ++index) {
                         const cell next = cells.next();
                         if (index != sign) row_writer{row}.add(next);
                       }
                       row_writer{to}.text(row.view());
                     }
                   });
  }
}

/// A view's changes were in order for each key. As upserts they need ranks that say so.
void count_rows_of_keyed_sink(draft& old, stage_state& sink, const old_marks& marks) {
  std::int64_t rank = 0;
  const auto counted = [&](std::size_t /*input*/, const batch& rows) {
    batch result = with_counts(rows, marks);
    for (record& each : result.records) {
      if (!marks.sign) break;
      each.time = start_of_time;
      each.rank = static_cast<row_rank>(++rank);
    }
    return result;
  };
  for (snapshot& instance : sink.snapshots) {
    for (state_part& part : instance.parts) {
      if (part.name != "pending") continue;
      for (block& each : part.blocks)
        each = old.seal(encode_batch(counted(0, decode_batch(each.bytes)).records));
    }
  }
  old.rewrite_in_flight(sink, counted);
  stage_state* before = old.stored_stage(sink.name + "/key");
  if (before == nullptr) return;
  byte_buffer stamp;
  row_writer{stamp}.time(start_of_time).integer(rank);
  for (snapshot& instance : before->snapshots)
    instance.parts.push_back({.name = "stamp", .data = std::string{stamp.view()}});
}

/// A filter on a changelog now has its conditions as state, and does what its twin did.
void keep_one_filter(draft& old, const stage& planned) {
  stage_state* stored = old.stored_stage(planned.name);
  if (stored == nullptr) return;
  const std::string twin_name = planned.name + "/table";
  if (const stage_state* twin = old.stored_stage(twin_name)) {
    const auto feeds_sink = [&](const stage& reader) {
      return !reader.type.ends_with("join") && reader.type != "filter" &&
             std::ranges::any_of(reader.inputs, [&](const edge& input) {
               return &old.job().stages()[input.from.stage] == &planned;
             });
    };
    if (rows_in_flight(*stored) + rows_in_flight(*twin) > 0 &&
        std::ranges::any_of(old.job().stages(), feeds_sink)) {
      throw error{errc::incompatible_state,
                  fmt::format("the last checkpoint is unaligned and holds changes on their way to "
                              "'{}'; run the job once more with version 1.0 and stop it cleanly",
                              planned.name)};
    }
    stored->snapshots = twin->snapshots;
  }
  stored->stateful = true;
  stored->settings["where"] = planned.settings.at("where");
  for (snapshot& instance : stored->snapshots) start_watermarks(instance, 1);
  std::erase_if(old.state.stages, [&](const stage_state& each) { return each.name == twin_name; });
}

} // namespace

void count_changes(draft& old) {
  for (const stage& planned : old.job().stages()) {
    if (planned.type == "filter" && planned.settings.contains("where"))
      keep_one_filter(old, planned);
  }
  for (const stage& planned : old.job().stages()) {
    const bool is_sink = planned.type == "sink";
    const auto stored = std::ranges::find_if(old.state.stages, [&](const stage_state& each) {
      return each.name == planned.name && each.type == planned.type;
    });
    if (stored == old.state.stages.end() || stored->inputs.size() != planned.inputs.size())
      continue;
    // A sink without a key is given marked rows, as it was.
    if (is_sink && planned.inputs[0].route != routing::by_key) continue;

    for (std::size_t input = 0; input < planned.inputs.size(); ++input) {
      schema& columns = stored->inputs[input];
      const old_marks marks = marks_of(columns, old.job().stream(planned.inputs[input].from));
      if (!marks.sign && !marks.flag) continue;
      if (is_sink) {
        count_rows_of_keyed_sink(old, *stored, marks);
      } else {
        old.rewrite_in_flight(*stored, [&](std::size_t of, const batch& rows) {
          return of == input ? with_counts(rows, marks) : rows;
        });
      }
      if (!marks.drops_sign()) continue;
      unsign_state(old, *stored, input, marks.sign.value());
      columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(marks.sign.value()));
    }
  }
}

} // namespace weir::migration
