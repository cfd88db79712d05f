// Within a partition the log's order decides, so a change whose time falls gets that of the change
// before it. Across partitions, such as the files of a log, time decides. They are read side by
// side, so until the source is loaded their changes wait here for the watermark.
//
// A snapshot's row holds from where its partition stands, which at first is before every event. If
// its key has a row already, it holds only from when the snapshot was taken.

#include <weir/actors/operators/changes/log_stage.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/operators/changes/newest_changes.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/log_entry.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/state/keyed/sortable.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* truncation_part = "truncation";

bool same_partition(row_rank one, row_rank other) {
  return (one & ~position_mask) == (other & ~position_mask);
}

/// Whether the log has `one` before `other`.
bool precedes_in_log(const record& one, const record& other) {
  if (same_partition(one.rank, other.rank)) return one.rank < other.rank;
  return std::tie(one.time, one.rank) < std::tie(other.time, other.rank);
}

struct log_rules {
  stream_info rows;
  bool has_partitions = true;
  bool skips_bad_rows = false;

  /// A deletion with unchanged columns hands their values to the next change: the same row under a
  /// new key. So one instance must have all keys.
  bool moves_rows = false;
};

class log_stage final : public stream_operator {
public:
  log_stage(operator_context& context, log_rules rules)
      : context_{context}, rules_{std::move(rules)}, keys_{rules_.rows.changelog.value().key},
        table_{std::in_place, context}, waiting_{context}, holds_{rules_.has_partitions} {
    forget_arrivals();
  }

  step restore(restored_state& from) override {
    for (const snapshot* each : from.snapshots) {
      const state_part* part = each->find(truncation_part);
      if (part == nullptr) continue;
      const row_view cells{part->data};
      const record stored{cells[0].time(), static_cast<row_rank>(cells[1].integer())};
      if (!truncation_ || precedes_in_log(*truncation_, stored)) truncation_ = stored;
    }
    keyed_restore rows = keyed_restore_for(context_, from);
    if (from.upgrades[0]) {
      rows.rewrite = [this, upgrade = *from.upgrades[0]](std::string_view /*key*/,
                                                         std::string_view value,
                                                         byte_buffer& to) mutable {
        to.append(value.substr(0, newest_changes::header_bytes));
        if (value.size() == newest_changes::header_bytes) return;
        row_.clear();
        upgrade.apply(row_view{value.substr(newest_changes::header_bytes)}, row_writer{row_});
        to.append(split(row_view{row_.view()}).first.bytes());
      };
    }
    table().restore(std::move(rows));
    arrivals().restore(keyed_restore_for(context_, from));
    waiting_.restore(from);
    co_await compact();
    if (!replays_table_) co_return;
    keyed_store::cursor stored = table().scan();
    while (const auto next = stored.next()) {
      const record last = newest_changes::change_in(next->value);
      if (last.count > 0) context_.out().add(last);
      if (context_.full()) co_await context_.room();
    }
  }

  void replay_table() { replays_table_ = true; }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    if (holds_) {
      for (const keyed_record& change : keys_.of(rows.records)) hold(change);
    } else {
      co_await apply_all(rows.records);
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    const bool goes_on_holding = holds_ && !inputs[0].loaded && watermark != end_of_time;
    const timestamp limit = goes_on_holding ? watermark : end_of_time;
    while (waiting_.has_before(limit)) {
      // One instant at a time, since a change may come back for a later one.
      co_await apply_all(waiting_.take_before(waiting_.next_time() + duration{1}));
      if (++rounds_ % 256 == 0) co_await compact();
    }
    if (std::exchange(holds_, goes_on_holding) && !holds_) forget_arrivals();
    if (watermark == end_of_time) table_.reset();
    if (!table_) co_return;
    if (!holds_) co_await table().forget_before(watermark);
    co_await compact();
  }

  void save(snapshot& to) override {
    if (!table_) return;
    table().save(to);
    arrivals().save(to);
    waiting_.save(to);
    if (!truncation_) return;
    row_.clear();
    row_writer{row_}.time(truncation_->time).integer(static_cast<std::int64_t>(truncation_->rank));
    to.parts.push_back({.name = truncation_part, .data = std::string{row_.view()}});
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return (table_ ? table_->size() : 0) + waiting_.size();
  }

  void count(counters& into) const override { into["unavailable_values"] += unavailable_; }

private:
  using action = log_entry::action;

  /// Of a snapshot's row that has come back for the time at which it was taken.
  static constexpr timestamp second_visit = end_of_time;

  newest_changes& table() { return table_.value(); }
  keyed_store& arrivals() { return arrivals_.value(); }
  step compact() { return compact_all(context_, table(), arrivals(), waiting_); }

  void forget_arrivals() {
    arrivals_.emplace(context_.blocks(), "arrivals", keyed_options_for(context_));
  }

  [[nodiscard]] std::pair<row_view, log_entry> split(row_view both) const {
    cell_reader cells = both.cells();
    cells.skip(rules_.rows.columns.size());
    return {row_view{both.bytes().substr(0, both.bytes().size() - cells.rest().size())},
            log_entry::read(cells)};
  }

  void hold(const keyed_record& change) {
    record held = change.row;
    if (held.count == 0) {
      // A rescale deals entries out by their hashes, and every owner needs this one.
      for (std::size_t group = 0; group < key_groups; ++group) {
        held.hash = static_cast<key_hash>(group << (32 - key_group_bits));
        if (context_.owns(held.hash)) waiting_.push(held);
      }
      return;
    }
    row_.clear();
    append_sortable(row_, held.rank & ~position_mask);
    row_.append(change.key.bytes());
    char* latest = arrivals().edit({held.hash, row_.view()}, sizeof(std::uint64_t)).data();
    held.time = std::max(held.time, time_at_order(load<std::uint64_t>(latest)));
    store(latest, order_of(held.time));
    waiting_.push(held);
  }

  step apply_all(std::span<const record> rows) {
    const std::span<const keyed_record> changes = keys_.of(rows);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(table(), changes, index);
      if (changes[index].row.count == 0) {
        co_await truncate(changes[index].row);
      } else {
        apply(changes[index]);
      }
      if (context_.full()) co_await context_.room();
    }
  }

  void apply(keyed_record change) {
    record& next = change.row;
    const auto [row, entry] = split(next.row());
    const std::optional<record> last = table().last_change(change.key);
    const bool has_row = last && last->count > 0;
    const bool follows = last && same_partition(last->rank, next.rank);
    if (entry.what == action::tombstone && !has_row) return;
    if (entry.what == action::snapshot && !place_snapshot(next, row, entry, last)) return;
    if (follows) {
      // A log that was rotated counts its positions anew.
      next.time = std::max(next.time,
                           next.rank < last->rank ? shifted(last->time, duration{1}) : last->time);
    }
    const record latest{entry.taken_at == second_visit ? next.time
                                                       : std::max(next.time, entry.taken_at),
                        next.rank};
    if (truncation_ && precedes_in_log(latest, *truncation_) &&
        (holds_ || !same_partition(next.rank, truncation_->rank)))
      return;

    const bool is_overtaken =
        last && std::tie(next.time, next.rank) < std::tie(last->time, last->rank);
    std::optional<row_view> stored;
    if (has_row && !is_overtaken) stored = last->row();
    if (std::exchange(is_moving_, false)) stored = row_view{moving_.view()};
    const row_view whole = filled(row, entry, stored);
    if (next.count < 0 && !entry.unchanged.bytes().empty() && rules_.moves_rows) {
      is_moving_ = true;
      moving_.clear();
      moving_.append(whole.bytes());
    }
    emit(change, whole);
  }

  /// Returns false if the row is not to be applied now.
  bool place_snapshot(record& next, row_view row, const log_entry& entry,
                      const std::optional<record>& last) {
    const bool is_foreign = last && !same_partition(last->rank, next.rank);
    if (entry.taken_at == second_visit) return is_foreign;
    if (holds_ && entry.taken_at > next.time && (!last || is_foreign)) {
      // Another partition may yet have changes from before the snapshot.
      row_.clear();
      row_writer{row_}.cells(row);
      log_entry{action::snapshot, second_visit, entry.unchanged}.write(row_writer{row_});
      waiting_.push({entry.taken_at, next.rank, row_.data(),
                     static_cast<std::uint32_t>(row_.size()), next.hash});
      return !last;
    }
    if (last && last->count > 0) next.time = std::max(next.time, entry.taken_at);
    return true;
  }

  row_view filled(row_view row, const log_entry& entry, std::optional<row_view> stored) {
    if (entry.unchanged.bytes().empty()) return row;
    row_.clear();
    cell_reader given = row.cells();
    cell_reader kept = stored.value_or(row_view{}).cells();
    cell_reader places = entry.unchanged.cells();
    cell place = places.next();
    for (std::size_t index = 0; index < rules_.rows.columns.size(); ++index) {
      const cell value = given.next();
      const cell earlier = kept.next();
      const bool is_unchanged =
          !place.is_null() && place.integer() == static_cast<std::int64_t>(index);
      if (is_unchanged) place = places.next();
      if (is_unchanged && !stored) lack_value(row, index);
      row_writer{row_}.add(is_unchanged ? earlier : value);
    }
    return row_view{row_.view()};
  }

  void lack_value(row_view row, std::size_t column) {
    ++unavailable_;
    if (rules_.skips_bad_rows) return;
    byte_buffer key;
    write_key(row, keys_.columns(), row_writer{key});
    throw error{
        errc::bad_input,
        fmt::format("'{}': the change to key {} leaves column '{}' as it was, but no earlier "
                    "row of that key has been read; read the log from its snapshot, set the "
                    "table's REPLICA IDENTITY to FULL, or have on_error = \"skip\" make "
                    "such values null",
                    rules_.rows.name, to_string(row_view{key.view()}),
                    rules_.rows.columns[column].name)};
  }

  void emit(const keyed_record& change, row_view row) {
    context_.out().row().cells(row);
    const std::string_view copy = context_.out().open_row().bytes();
    table().apply(change, change.row.count > 0 ? copy : std::string_view{});
    context_.out().finish_row(change.row.time, change.row.rank, change.row.count);
  }

  step truncate(record order) {
    if (truncation_ && truncation_->time == order.time && truncation_->rank == order.rank)
      co_return;
    truncation_ = record{order.time, order.rank};
    keyed_store::cursor rows = table().scan();
    while (const auto next = rows.next()) {
      const record last = newest_changes::change_in(next->value);
      if (last.count < 0 || !precedes_in_log(last, order)) continue;
      // With the rank of the row's own partition, whose later changes then stay behind this one.
      const bool follows = same_partition(last.rank, order.rank);
      record deletion{std::max(order.time, last.time), follows ? order.rank : last.rank + 1};
      deletion.count = -1;
      emit({deletion, {next->hash, next->key}}, last.row());
      if (!context_.full()) continue;
      co_await context_.room();
      co_await compact();
    }
  }

  operator_context& context_;
  log_rules rules_;
  keyed_records keys_;

  /// Dropped once no change can come.
  std::optional<newest_changes> table_;
  std::optional<record> truncation_;

  waiting_changes waiting_;
  bool holds_;

  /// While changes wait: for each partition and key, the time of the last one that came.
  std::optional<keyed_store> arrivals_;

  /// No barrier comes between the two changes, so this is not saved.
  bool is_moving_ = false;
  byte_buffer moving_;

  bool replays_table_ = false;
  std::uint64_t unavailable_ = 0;
  std::size_t rounds_ = 0;
  byte_buffer row_;
};

} // namespace

stream_id add_log_source(plan& job, stream_info rows, source_spec spec) {
  const log_rules rules{rows, spec.connector->max_instances() != 1, spec.skip_bad_rows,
                        as_transactional(*spec.connector) != nullptr};
  // To lose a change would leave its key wrong for good.
  spec.time.admits_late = !spec.time.fail_on_late;
  const stream_id entries = add_source(job, rows, std::move(spec));
  stream_info& raw = job.at(entries.stage).outputs[entries.port];
  raw.name += "/entries";
  raw.changelog.value().is_log = true;
  raw.columns.insert(raw.columns.end(), {{"#action"}, {"#taken_at"}, {"#unchanged"}});

  changelog_info& changes = rows.changelog.value();
  changes.deletes = changes.deleted.has_value();
  const auto make = [rules](operator_context& context) {
    return std::make_unique<log_stage>(context, rules);
  };
  stage added{
      .name = rows.name + "/log",
      .type = "log",
      .inputs = {{.from = entries, .route = routing::by_key, .key = changes.key}},
      .outputs = {rows},
      .spec = operator_spec{
          .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}}};
  added.settings["primary key"] = describe_key(rows.columns, changes.key);
  if (rules.moves_rows) added.parallelism = 1;
  return job.add(std::move(added));
}

void replay_stored_table(stage& log) {
  auto& make = std::get<operator_spec>(log.spec).make;
  make = [plain = make](operator_context& context) {
    std::unique_ptr<stream_operator> made = plain(context);
    dynamic_cast<log_stage&>(*made).replay_table();
    return made;
  };
}

} // namespace weir
