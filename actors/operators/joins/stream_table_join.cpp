// Until the table is loaded, left rows wait in state: leaving them unread would trap the barrier
// behind them. From then on each is joined as it arrives, so the table's watermark holds nothing
// back, and serves only to free tombstones.

#include <weir/actors/operators/joins/stream_table_join.hpp>

#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/joins/lookup_tables.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>

#include <algorithm>

namespace weir {
namespace {

template <class Table>
class stream_table_join final : public stream_operator {
public:
  stream_table_join(operator_context& context, join_layout layout, const stream_info& changes,
                    bool broadcast)
      : context_{context}, layout_{std::move(layout)}, broadcast_{broadcast},
        left_keys_{layout_.key(left_side), !broadcast}, right_keys_{layout_.key(right_side),
                                                                    !broadcast},
        waiting_{context.blocks(), "waiting", keyed_options_for(context)}, table_{std::in_place,
                                                                                  context,
                                                                                  changes} {}

  step restore(restored_state& from) override {
    waiting_.restore(restore_rows(context_, from, left_side));
    keyed_restore table = restore_rows(context_, from, right_side, Table::header_bytes);
    if (broadcast_) {
      // Any copy will do, but one instance may have dropped its own while another's rows still
      // wait.
      const auto parts = [](const snapshot* each) { return each->parts.size(); };
      if (!table.snapshots.empty())
        table.snapshots = {std::ranges::max(table.snapshots, {}, parts)};
      table.keeps = nullptr;
    }
    table_->restore(std::move(table));
    co_await compact();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    if (input == right_side) {
      if (table_) update(right_keys_.of(rows.records));
    } else if (loaded_) {
      co_await look_up(rows.records);
    } else {
      for (const record& each : rows.records) wait(each);
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const frontier changes = inputs[right_side];
    loaded_ = changes.loaded || changes.watermark == end_of_time;
    while (loaded_ && !waiting_.empty()) {
      co_await look_up(slices_.take_before(waiting_, end_of_time));
      co_await compact();
    }
    // After a rescale, any copy of a broadcast table may have to serve another's waiting rows.
    const bool is_over = output_watermark(inputs) == end_of_time;
    if (is_over && (!broadcast_ || changes.watermark == end_of_time)) table_.reset();
    if constexpr (Table::keeps_tombstones) {
      if (table_) co_await table_->forget_before(changes.watermark);
    }
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[left_side].watermark, waiting_.next_time());
  }

  void save(snapshot& to) override {
    waiting_.save(to);
    if (table_) table_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return waiting_.size() + (table_ ? table_->size() : 0);
  }

  void count(counters& into) const override { into["unmatched_left"] += unmatched_; }

private:
  step compact() {
    return table_ ? compact_all(context_, waiting_, *table_) : compact_all(context_, waiting_);
  }

  void update(std::span<const keyed_record> changes) {
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(*table_, changes, index);
      if (!has_null(changes[index].key.hash())) table_->add(changes[index]);
    }
  }

  /// A rescale deals rows out by their hashes, so one that came by no key gets a hash owned here.
  void wait(record row) {
    if (broadcast_) {
      const auto first_group = [&](std::size_t instance) {
        return (instance * key_groups + context_.instances() - 1) / context_.instances();
      };
      const std::size_t first = first_group(context_.instance());
      const std::size_t group =
          first + waiting_.size() % (first_group(context_.instance() + 1) - first);
      row.hash = static_cast<key_hash>(group << (32 - key_group_bits));
    }
    waiting_.push(row);
  }

  step look_up(std::span<const record> rows) {
    const std::span<const keyed_record> keyed = left_keys_.of(rows);
    for (std::size_t index = 0; index < keyed.size(); ++index) {
      prefetch_ahead(table_.value(), keyed, index);
      const std::optional<row_view> right = table_->current(keyed[index].key);
      if (!right) ++unmatched_;
      if (!right && !layout_.is_outer(left_side)) continue;
      layout_.write(keyed[index].row.row(), right, context_.out().row());
      context_.out().finish_row(keyed[index].row.time);
      if (context_.full()) co_await context_.room();
    }
  }

  operator_context& context_;
  join_layout layout_;
  bool broadcast_;
  keyed_records left_keys_;
  keyed_records right_keys_;

  bool loaded_ = false;
  time_queue waiting_;

  /// Dropped once no left row can come.
  std::optional<Table> table_;

  std::uint64_t unmatched_ = 0;
  queue_slices slices_;
};

} // namespace

stream_id add_stream_table_join(plan& job, const std::string& name, const join_inputs& inputs,
                                bool broadcast) {
  constexpr const char* type = "stream_table_join";
  stage given = join_layout{job, name, inputs}.outline();
  given.type = type;
  const bool indexed = rows_can_move(job.stream(inputs.right), given.inputs[right_side].key);
  join_inputs staged = inputs;
  if (indexed) staged.right = add_join_key_stage(job, given, right_side);

  const join_layout layout{job, name, staged};
  const stream_info& changes = job.stream(staged.right);
  stage join = layout.outline();
  join.type = type;
  describe_changelog(changes, join.settings);
  // The stage before it reads the flag.
  if (indexed) join.settings.erase("deleted");
  join.inputs[right_side].aligned = false;
  if (broadcast) {
    join.settings["broadcast"] = "true";
    // Every instance then hears every sender, and so all agree on the watermark that is stored.
    join.inputs[left_side].route = routing::shuffle;
    join.inputs[right_side].route = routing::broadcast;
  }
  auto& spec = std::get<operator_spec>(join.spec);
  spec.changelog_inputs = {right_side};
  spec.align = inputs.align.value_or(alignment{.enabled = false});
  spec.make = [=](operator_context& context) -> std::unique_ptr<stream_operator> {
    if (indexed) {
      return std::make_unique<stream_table_join<indexed_table>>(context, layout, changes,
                                                                broadcast);
    }
    return std::make_unique<stream_table_join<direct_table>>(context, layout, changes, broadcast);
  };
  return job.add(std::move(join));
}

} // namespace weir
