#include <weir/actors/operators/changes/marks.hpp>

#include <weir/actors/operators/changes/net_changes.hpp>
#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/row_converter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace weir {
namespace {

constexpr const char* marks_stamp_part = "stamp";

struct marking {
  std::size_t place = 0;
  /// The mark is `+` or `-`, rather than a boolean.
  bool is_sign = true;
  bool adds_column = false;

  bool makes_events = false;
  /// Events get rising ranks, and with `moves_times` also the times that their order needs.
  bool ranks = false;
  bool moves_times = false;
};

class marks_stage final : public stream_operator {
public:
  marks_stage(operator_context& context, const marking& rules) : context_{context}, rules_{rules} {}

  step restore(restored_state& from) override {
    for (const snapshot* each : from.snapshots) {
      const state_part* part = each->find(marks_stamp_part);
      if (part == nullptr) continue;
      cell_reader cells{part->data};
      rank_ = std::max(rank_, cells.next().integer());
      latest_addition_ = std::max(latest_addition_, cells.next().time());
      latest_removal_ = std::max(latest_removal_, cells.next().time());
    }
    return {};
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      for (std::int64_t copies = std::abs(each.count); copies > 0; --copies) {
        write(each);
        if (context_.full()) co_await context_.room();
      }
    }
  }

  void save(snapshot& to) override {
    byte_buffer cells;
    row_writer{cells}.integer(rank_).time(latest_addition_).time(latest_removal_);
    to.parts.push_back({.name = marks_stamp_part, .data = std::string{cells.view()}});
  }

private:
  void write(const record& change) {
    const bool removes = change.count < 0;
    batch_builder& out = context_.out();
    cell_reader cells = change.row().cells();
    cells.skip(rules_.place);
    out.bytes().append(change.row().bytes().substr(0, change.size - cells.rest().size()));
    const cell given = rules_.adds_column ? cell{} : cells.next();
    if (rules_.is_sign) {
      out.row().text(removes ? "-" : "+");
    } else if (rules_.adds_column || removes != row_converter::marks_deletion(given)) {
      out.row().json(removes ? "true" : "false");
    } else {
      out.row().add(given);
    }
    out.bytes().append(cells.rest());
    out.finish_row(rules_.moves_times ? ordered_time(change) : change.time,
                   rules_.ranks ? static_cast<row_rank>(++rank_) : change.rank,
                   removes && !rules_.makes_events ? -1 : 1);
  }

  /// No change is older than one of the other sign before it.
  timestamp ordered_time(const record& change) {
    const bool removes = change.count < 0;
    const timestamp time = std::max(change.time, removes ? latest_addition_ : latest_removal_);
    timestamp& latest = removes ? latest_removal_ : latest_addition_;
    latest = std::max(latest, time);
    return time;
  }

  operator_context& context_;
  marking rules_;
  std::int64_t rank_ = 0;
  timestamp latest_addition_ = start_of_time;
  timestamp latest_removal_ = start_of_time;
};

/// Gives `rows` a column for their marks if they have none.
marking make_room_for_marks(stream_info& rows, std::optional<std::size_t> place) {
  changelog_info& changes = rows.changelog.value();
  if (changes.op) return {.place = *changes.op};
  if (changes.deleted) return {.place = *changes.deleted, .is_sign = false};

  const bool is_sign = changes.key.empty();
  const column mark =
      is_sign ? column{op_column, column_type::text} : column{deleted_column, column_type::boolean};
  if (find_column(rows.columns, mark.name)) {
    throw error{errc::invalid_job,
                fmt::format("'{}': its rows have a column '{}', a name that is needed to mark "
                            "their changes; rename it, or leave it out of its source's columns",
                            rows.name.substr(0, rows.name.find('/')), mark.name)};
  }
  const std::size_t at = place.value_or(is_sign ? 0 : rows.columns.size());
  rows.columns.insert(rows.columns.begin() + static_cast<std::ptrdiff_t>(at), mark);
  for (std::size_t& part : changes.key) part += part >= at ? 1 : 0;
  (is_sign ? changes.op : changes.deleted) = at;
  return {.place = at, .is_sign = is_sign, .adds_column = true};
}

stream_id add_marking(plan& job, const std::string& owner, const std::string& name, stream_id from,
                      std::optional<std::size_t> place, bool makes_events, publishing when) {
  const changelog_info changes = job.stream(from).changelog.value();
  const bool is_view = changes.key.empty();
  const bool nets = is_view && !(changes.op && job.stream(from).in_order);
  if (nets && !is_net(job, from))
    from = add_net_changes(job, owner + "/net", from, std::nullopt, when);
  if (changes.filtered) from = add_live_keys_stage(job, owner + "/live", from);

  stream_info result = job.stream(from);
  result.name = name;
  marking rules = make_room_for_marks(result, place);
  rules.makes_events = makes_events;
  rules.ranks = makes_events && is_view;
  rules.moves_times = makes_events && nets;
  if (makes_events) {
    result.changelog.reset();
    result.in_order = true;
  }
  const auto make = [rules](operator_context& context) {
    return std::make_unique<marks_stage>(context, rules);
  };
  const bool is_single = nets || rules.ranks;
  return job.add(
      {.name = name,
       .type = "marks",
       .inputs = {{.from = from, .route = is_single ? routing::global : routing::spread}},
       .outputs = {std::move(result)},
       .spec = operator_spec{.make = make,
                             .stateful = rules.ranks,
                             .changelog_inputs = {0},
                             .align = {.enabled = false}},
       .parallelism = is_single ? std::optional<std::size_t>{1} : std::nullopt});
}

} // namespace

std::optional<std::string> mark_of(const stream_info& changes) {
  if (!changes.changelog || !changes.changelog->may_remove_rows()) return std::nullopt;
  const changelog_info& known = *changes.changelog;
  if (const auto own = known.op ? known.op : known.deleted) return changes.columns[*own].name;
  return known.key.empty() ? op_column : deleted_column;
}

stream_id add_marks(plan& job, const std::string& sink, stream_id from,
                    std::optional<std::size_t> place, publishing when) {
  const stream_info& rows = job.stream(from);
  if (!mark_of(rows)) return from;
  // A source's deletions still have the marks that they came with.
  if (rows.changelog.value().deleted && !rows.changelog.value().deletes) return from;
  return add_marking(job, sink, sink + "/marks", from, place, false, when);
}

stream_id add_change_events(plan& job, const std::string& name, stream_id from) {
  if (mark_of(job.stream(from)))
    return add_marking(job, name, name, from, std::nullopt, true, publishing::at_barriers);
  stream_info result = job.stream(from);
  result.name = name;
  result.changelog.reset();
  return add_transform(job, "marks", from, std::move(result), {});
}

} // namespace weir
