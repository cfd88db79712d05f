// Both tables are stored by join key, so a change meets just its partners, and each result is added
// and taken back by the one instance that owns its key. What is taken back is built from the stored
// rows, so it equals what was added. A row is unmatched while the other side has no row with its
// key.

#include <weir/actors/operators/joins/table_join.hpp>

#include <weir/actors/operators/joins/join_state.hpp>
#include <weir/actors/operators/joins/primary_key_stage.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/keyed/sorted_store.hpp>

#include <fmt/core.h>

#include <numeric>

namespace weir {
namespace {

/// One input's rows by join key. A row is stored as the `+` that added it. Its primary key is its
/// subkey; in a view, the row itself is, and the value counts its copies.
class joined_table {
public:
  struct copies {
    row_view row;
    std::uint64_t count = 0;
  };

  /// What one change did under its join key.
  struct effect {
    std::optional<row_view> removed;
    std::optional<row_view> added;
    bool was_first = false;
    bool was_last = false;
  };

  joined_table(operator_context& context, const char* name, key_columns primary_key)
      : primary_key_{std::move(primary_key)}, rows_{context.blocks(), name,
                                                    keyed_options_for(context)} {}

  /// The views last until the next change. Taking back a row that is not there does nothing.
  effect apply(const keyed_record& change) {
    const std::size_t before = rows_.count(change.key);
    const std::size_t others = rows_.size() - before;
    effect done = primary_key_.empty() ? count_copy(change) : replace(change);
    const std::size_t after = rows_.size() - others;
    done.was_first = before == 0 && after > 0;
    done.was_last = before > 0 && after == 0;
    return done;
  }

  void seek(const state_key& key) { cursor_.seek(key); }

  std::optional<copies> next() {
    const auto found = cursor_.next();
    if (!found) return std::nullopt;
    if (!primary_key_.empty()) return copies{row_view{found->value}, 1};
    return copies{row_view{found->subkey}, load<std::uint64_t>(found->value.data())};
  }

  sorted_store& rows() { return rows_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

private:
  effect replace(const keyed_record& change) {
    subkey_.clear();
    write_key(change.row.row(), primary_key_, row_writer{subkey_});
    effect done;
    if (const auto stored = rows_.get(change.key, subkey_.view())) {
      if (*stored == change.row.row().bytes()) return {};
      removed_.assign(*stored);
      done.removed = row_view{removed_};
    }
    if (adds_row(change.row.row())) {
      rows_.put(change.key, subkey_.view(), change.row.row().bytes());
      done.added = change.row.row();
    } else {
      rows_.erase(change.key, subkey_.view());
    }
    return done;
  }

  effect count_copy(const keyed_record& change) {
    const bool adds = adds_row(change.row.row());
    subkey_.clear();
    row_writer{subkey_}.text("+").cells(without_op(change.row.row()));
    const row_view row{subkey_.view()};
    const auto stored = rows_.get(change.key, row.bytes());
    if (!stored && !adds) return {};
    const std::uint64_t before = stored ? load<std::uint64_t>(stored->data()) : 0;
    const std::uint64_t count = adds ? before + 1 : before - 1;
    if (count == 0) {
      rows_.erase(change.key, row.bytes());
    } else {
      rows_.put(change.key, row.bytes(), bytes_of(std::span{&count, 1}));
    }
    return adds ? effect{.added = row} : effect{.removed = row};
  }

  key_columns primary_key_;
  sorted_store rows_;
  sorted_store::cursor cursor_{rows_};
  byte_buffer subkey_;
  std::string removed_;
};

class table_join final : public stream_operator {
public:
  table_join(operator_context& context, join_layout layout,
             const std::array<key_columns, 2>& primary_keys)
      : context_{context}, layout_{std::move(layout)}, join_keys_{
                                                           keyed_records{layout_.key(left_side)},
                                                           keyed_records{layout_.key(right_side)}} {
    tables_[left_side].emplace(context, "left", primary_keys[left_side]);
    tables_[right_side].emplace(context, "right", primary_keys[right_side]);
  }

  step restore(restored_state& from) override {
    for (const std::size_t input : {left_side, right_side}) {
      table(input).rows().restore(restore_rows(context_, from, input));
    }
    co_await compact();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    joined_table& other = table(1 - input);
    const std::span<const keyed_record> changes = join_keys_[input].of(rows.records);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(table(input).rows(), changes, index);
      prefetch_ahead(other.rows(), changes, index);
      const keyed_record& change = changes[index];
      const bool joins_nothing = has_null(change.key.hash());
      if (joins_nothing && !layout_.is_outer(input)) continue;
      const joined_table::effect done = table(input).apply(change);
      if (!done.removed && !done.added) continue;

      other.seek(change.key);
      std::optional<joined_table::copies> partner = joins_nothing ? std::nullopt : other.next();
      if (!partner && layout_.is_outer(input)) emit(input, done, std::nullopt, change.row.time);
      for (bool more = true; more; more = partner.has_value()) {
        if (partner) {
          emit(input, done, partner->row, change.row.time);
          if (--partner->count == 0) partner = other.next();
        }
        if (!context_.full()) continue;
        co_await context_.room();
        co_await compact();
      }
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (least_of(inputs).watermark == end_of_time) {
      for (auto& each : tables_) each.reset();
    }
    return {};
  }

  void save(snapshot& to) override {
    for (auto& each : tables_) {
      if (each) each->rows().save(to);
    }
  }

  [[nodiscard]] std::size_t state_rows() const override {
    std::size_t rows = 0;
    for (const auto& each : tables_) rows += each ? each->size() : 0;
    return rows;
  }

private:
  joined_table& table(std::size_t input) { return tables_[input].value(); }

  step compact() {
    return compact_all(context_, table(left_side).rows(), table(right_side).rows());
  }

  /// Takes back what a change has undone for one partner, or for none, and adds what it has made.
  void emit(std::size_t input, const joined_table::effect& done, std::optional<row_view> partner,
            timestamp time) {
    const bool partner_is_outer = partner && layout_.is_outer(1 - input);
    const auto write = [&](const char* op, std::optional<row_view> own) {
      batch_builder& out = context_.out();
      out.row().text(op);
      layout_.write(input == left_side ? own : partner, input == left_side ? partner : own,
                    out.row());
      out.finish_row(time);
    };
    if (done.removed || (done.was_first && partner_is_outer)) write("-", done.removed);
    if (done.added || (done.was_last && partner_is_outer)) write("+", done.added);
  }

  operator_context& context_;
  join_layout layout_;
  std::array<keyed_records, 2> join_keys_;

  /// Dropped once no change can come.
  std::array<std::optional<joined_table>, 2> tables_;
};

stage table_join_outline(const join_layout& layout, const join_inputs& inputs) {
  stage join = layout.outline();
  join.type = "table_join";
  auto& spec = std::get<operator_spec>(join.spec);
  spec.changelog_inputs = {left_side, right_side};
  // A quiet table has a watermark that stands still, and must not stop the other's changes.
  spec.align = inputs.align.value_or(alignment{.enabled = false});
  return join;
}

} // namespace

stream_id add_table_join(plan& job, const std::string& name, const join_inputs& inputs) {
  const stage given = table_join_outline(join_layout{job, name, inputs}, inputs);
  for (const edge& input : given.inputs) {
    if (job.stream(input.from).changelog) continue;
    throw error{errc::invalid_job,
                fmt::format("'{}': '{}' has no primary key, and a table_join needs one on both "
                            "inputs; give its source a key, or use a stream_table_join",
                            name, job.stream(input.from).name)};
  }

  join_inputs staged = inputs;
  std::array<key_columns, 2> primary_keys;
  settings views;
  for (const std::size_t side : {left_side, right_side}) {
    stream_id& from = side == left_side ? staged.left : staged.right;
    if (const stream_info& rows = job.stream(from); rows.changelog->op) {
      // A view's rows are found by their content, so stored ones cannot gain or lose a column.
      key_columns all(rows.columns.size());
      std::iota(all.begin(), all.end(), 0);
      views[side == left_side ? "left view" : "right view"] = describe_key(rows.columns, all);
    } else {
      from = add_primary_key_stage(job, given, side);
      primary_keys[side] = job.stream(from).changelog->key;
    }
  }

  const join_layout layout{job, name, staged};
  stage join = table_join_outline(layout, inputs);
  join.settings.merge(views);
  stream_info& result = join.outputs.front();
  result.columns.insert(result.columns.begin(), {op_column, column_type::text});
  result.changelog = {.op = 0};
  std::get<operator_spec>(join.spec).make = [=](operator_context& context) {
    return std::make_unique<table_join>(context, layout, primary_keys);
  };
  return job.add(std::move(join));
}

} // namespace weir
