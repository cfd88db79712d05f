#include <weir/actors/operators/changes/upserts.hpp>

#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* upserts_stamp_part = "stamp";

/// When a row moves between instances upstream, it can overtake the retraction of the row that it
/// replaces. So a row waits until its key is free. The row that is shown need not be stored: a
/// retraction that matches none of those that wait must be its own.
class view_key_stage final : public stream_operator {
public:
  view_key_stage(operator_context& context, const key_columns& key, publishing when)
      : context_{context}, keys_{key}, idle_{context, when} {
    taken_.emplace(context.blocks(), "taken", keyed_options_for(context));
    start_gathering();
  }

  step restore(restored_state& from) override {
    for (const snapshot* each : from.snapshots) {
      const state_part* part = each->find(upserts_stamp_part);
      if (part == nullptr) continue;
      latest_ = std::max(latest_, row_view{part->data}[0].time());
      rank_ = std::max(rank_, row_view{part->data}[1].integer());
    }
    keyed_restore rules = keyed_restore_for(context_, from);
    if (from.upgrades[0]) {
      rules.rewrite = [upgrade = *from.upgrades[0]](std::string_view /*key*/,
                                                    std::string_view value,
                                                    byte_buffer& to) mutable {
        byte_buffer row;
        for (cell_reader cells{value}; !cells.done();) {
          cell next = cells.next();
          if (next.kind == cell_kind::text) {
            row.clear();
            upgrade.apply(row_view{next.bytes}, row_writer{row});
            next.bytes = row.view();
          }
          row_writer{to}.add(next);
        }
      };
    }
    taken_.value().restore(std::move(rules));
    co_await compact_all(context_, taken_.value());
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const keyed_record& change : keys_.of(rows.records)) {
      earliest_ = std::min(earliest_, change.row.time);
      apply(change);
    }
    idle_.note(rows);
    co_await compact_all(context_, taken_.value(), changed_.value());
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override { return idle_.due(); }
  step on_timer(timestamp /*now*/) override { return on_barrier(); }

  step on_frontier(std::span<const frontier> inputs) override {
    const bool has_loaded = inputs[0].loaded && !std::exchange(loaded_, true);
    const bool has_ended = inputs[0].watermark == end_of_time;
    if (has_loaded || has_ended) co_await on_barrier();
    if (has_ended) taken_.reset();
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[0].watermark, earliest_);
  }

  /// Readers let the newest upsert win, so none may be older than one that was sent before.
  step on_barrier() override {
    const timestamp floor = latest_;
    earliest_ = end_of_time;
    idle_.cancel();
    if (changed_.value().size() == 0) co_return;
    ++rank_;
    keyed_store::cursor changes = changed_.value().scan();
    while (const auto next = changes.next()) {
      cell_reader cells{next->value};
      const timestamp time = std::max(floor, cells.next().time());
      const cell before = cells.next();
      const cell after = cells.next();
      if (before == after) continue;
      latest_ = std::max(latest_, time);
      context_.out().row().cells(row_view{(after.is_null() ? before : after).bytes});
      context_.out().finish_row(time, static_cast<row_rank>(rank_), after.is_null() ? -1 : 1);
      if (context_.full()) co_await context_.room();
    }
    start_gathering();
  }

  void save(snapshot& to) override {
    if (taken_) taken_->save(to);
    value_.clear();
    row_writer{value_}.time(latest_).integer(rank_);
    to.parts.push_back({.name = upserts_stamp_part, .data = std::string{value_.view()}});
  }

  [[nodiscard]] std::size_t state_rows() const override { return taken_ ? taken_->size() : 0; }

private:
  struct waiting_row {
    row_view row;
    std::int64_t copies = 1;
  };

  void start_gathering() {
    changed_.emplace(context_.blocks(), "changed", keyed_options_for(context_));
  }

  void apply(const keyed_record& change) {
    const row_view row = change.row.row();
    const std::optional<std::string_view> stored = taken_.value().get(change.key);
    load_waiting(stored.value_or(""));
    bool is_shown = stored.has_value();

    auto own = std::ranges::find(waiting_, row, &waiting_row::row);
    if (own == waiting_.end()) own = waiting_.insert(own, {row, 0});
    own->copies += change.row.count;
    if (own->copies < 0) {
      note(change, row, false);
      is_shown = false;
    }
    if (own->copies <= 0) waiting_.erase(own);
    if (!is_shown && !waiting_.empty()) {
      note(change, waiting_.front().row, true);
      is_shown = true;
      if (--waiting_.front().copies == 0) waiting_.erase(waiting_.begin());
    }
    if (is_shown) {
      store_waiting(change.key);
    } else {
      taken_.value().erase(change.key);
    }
  }

  /// A stored value is a null, and then each waiting row, followed by its copies if it has several.
  void load_waiting(std::string_view stored) {
    waiting_.clear();
    for (cell_reader cells{stored}; !cells.done();) {
      const cell next = cells.next();
      if (next.kind == cell_kind::text) waiting_.push_back({row_view{next.bytes}});
      if (next.kind == cell_kind::integer) waiting_.back().copies = next.integer();
    }
  }

  void store_waiting(const state_key& key) {
    value_.clear();
    row_writer{value_}.null();
    for (const waiting_row& each : waiting_) {
      row_writer{value_}.text(each.row.bytes());
      if (each.copies > 1) row_writer{value_}.integer(each.copies);
    }
    taken_.value().put(key, value_.view());
  }

  /// Notes that a key's row has come or left.
  void note(const keyed_record& change, row_view row, bool comes) {
    const cell whole{cell_kind::text, row.bytes()};
    timestamp time = change.row.time;
    cell before = comes ? cell{} : whole;
    if (const auto earlier = changed_.value().get(change.key)) {
      time = std::max(time, row_view{*earlier}[0].time());
      before = row_view{*earlier}[1];
    }
    value_.clear();
    row_writer{value_}.time(time).add(before).add(comes ? whole : cell{});
    changed_.value().put(change.key, value_.view());
  }

  operator_context& context_;
  keyed_records keys_;
  idle_timer idle_;

  /// The keys that have a row. Dropped once no change can come.
  std::optional<keyed_store> taken_;

  /// For each key that has changed since the barrier: when, its row then, and its row now.
  std::optional<keyed_store> changed_;
  timestamp earliest_ = end_of_time;
  bool loaded_ = false;

  /// The greatest time and rank that have been sent.
  timestamp latest_ = start_of_time;
  std::int64_t rank_ = 0;

  std::vector<waiting_row> waiting_;
  byte_buffer value_;
};

} // namespace

stream_id add_upserts(plan& job, const std::string& name, stream_id from, const key_columns& key,
                      std::optional<std::size_t> deleted, publishing when) {
  stream_info result = job.stream(from);
  result.name = name;
  if (!result.changelog) {
    result.changelog = {.key = key, .deleted = deleted};
    return add_transform(job, "table", from, std::move(result),
                         [deleted](std::span<const record> rows, batch_builder& out) {
                           for (record each : rows) {
                             if (deleted && row_converter::marks_deletion(each.row()[*deleted]))
                               each.count = -1;
                             // Not every reader keeps the rows to break a tie by their content.
                             if (each.rank == made_rank)
                               each.rank = state_key{0, each.row().bytes()}.order();
                             out.add(each);
                           }
                         });
  }
  if (result.changelog->key == key) return add_transform(job, "table", from, result, {});

  result.changelog = {.key = key,
                      .deleted = result.changelog->deleted,
                      .op = result.changelog->op,
                      .deletes = true};
  const auto make = [key, when](operator_context& context) {
    return std::make_unique<view_key_stage>(context, key, when);
  };
  const operator_spec spec{
      .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}};
  const stream_id view = as_retractions(job, from);
  return job.add({.name = name,
                  .type = "view_key",
                  .settings = {{"key", describe_key(result.columns, key)}},
                  .inputs = {{.from = view, .route = routing::by_key, .key = key}},
                  .outputs = {result},
                  .spec = spec});
}

stream_id add_versions(plan& job, const std::string& name, stream_id from) {
  stream_info result = job.stream(from);
  result.name = name;
  result.columns.push_back({"deleted", column_type::boolean});
  result.changelog.reset();
  return add_transform(job, "versions", from, std::move(result),
                       [](std::span<const record> rows, batch_builder& out) {
                         for (const record& each : rows) {
                           out.row().cells(each.row()).json(each.count < 0 ? "true" : "false");
                           out.finish_row(each.time, each.rank);
                         }
                       });
}

} // namespace weir
