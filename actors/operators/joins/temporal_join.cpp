// A left row waits until the right watermark has passed it, and so until all versions up to its
// time are there. Versions are pruned behind both watermarks.

#include <weir/actors/operators/joins/temporal_join.hpp>

#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/joins/version_index.hpp>
#include <weir/actors/operators/joins/version_table.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir {
namespace {

template <class Table>
class temporal_join final : public stream_operator {
public:
  temporal_join(operator_context& context, join_layout layout, const temporal_join_options& options,
                const stream_info& changes)
      : context_{context}, layout_{std::move(layout)},
        names_version_{!options.version_column.empty()}, left_keys_{layout_.key(left_side)},
        right_keys_{layout_.key(right_side)}, waiting_{context.blocks(), "waiting",
                                                       keyed_options_for(context)},
        table_{std::in_place, context, changes, options.max_age} {}

  step restore(restored_state& from) override {
    waiting_.restore(restore_rows(context_, from, left_side));
    table_->restore(from);
    co_await compact();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    if (input == left_side) {
      ready_.clear();
      for (const record& each : rows.records) {
        if (each.time < complete_before_ || has_null(each.hash)) {
          ready_.push_back(each);
        } else {
          waiting_.push(each);
        }
      }
      co_await look_up(ready_);
    } else if (table_) {
      add_versions(right_keys_.of(rows.records));
    }
    co_await compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    complete_before_ = inputs[right_side].watermark;
    while (waiting_.next_time() < complete_before_) {
      // A look-up walks past the versions that have ended, so they go first.
      co_await table_.value().prune(std::min(inputs[left_side].watermark, waiting_.next_time()));
      co_await look_up(slices_.take_before(waiting_, complete_before_));
      co_await compact();
    }
    if (output_watermark(inputs) == end_of_time) table_.reset();
    if (table_) co_await table_->prune(least_of(inputs).watermark);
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

  void add_versions(std::span<const keyed_record> changes) {
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(*table_, changes, index);
      if (!has_null(changes[index].key.hash())) table_.value().add(changes[index]);
    }
  }

  step look_up(std::span<const record> rows) {
    const std::span<const keyed_record> keyed = left_keys_.of(rows);
    for (std::size_t index = 0; index < keyed.size(); ++index) {
      prefetch_ahead(table_.value(), keyed, index);
      emit(keyed[index].row, table_->as_of(keyed[index].key, keyed[index].row.time));
      if (context_.full()) co_await context_.room();
    }
  }

  void emit(const record& left, const std::optional<version_table::version>& found) {
    const std::optional<row_view> right = found ? found->row : std::nullopt;
    if (!right) ++unmatched_;
    if (!right && !layout_.is_outer(left_side)) return;
    batch_builder& out = context_.out();
    layout_.write(left.row(), right, out.row());
    if (names_version_ && right && found->time != start_of_time) {
      layout_.write_time(found->time, right_side, text_, out.row());
    } else if (names_version_) {
      out.row().null();
    }
    out.finish_row(left.time);
  }

  operator_context& context_;
  join_layout layout_;
  bool names_version_;
  keyed_records left_keys_;
  keyed_records right_keys_;

  time_queue waiting_;
  timestamp complete_before_ = start_of_time;

  /// Dropped once no left row can come.
  std::optional<Table> table_;

  std::uint64_t unmatched_ = 0;

  std::vector<record> ready_;
  queue_slices slices_;
  byte_buffer text_;
};

} // namespace

stream_id add_temporal_join(plan& job, const std::string& name, const join_inputs& inputs,
                            const temporal_join_options& options) {
  schema appended;
  if (!options.version_column.empty()) appended.push_back({options.version_column});
  stage given = join_layout{job, name, inputs, appended}.outline();
  given.type = "temporal_join";
  const bool indexed = rows_can_move(job.stream(inputs.right), given.inputs[right_side].key);
  join_inputs staged = inputs;
  if (indexed) staged.right = add_join_key_stage(job, given, right_side, true);
  const join_layout layout{job, name, staged, appended};
  const stream_info& right = job.stream(staged.right);

  stage join = layout.outline();
  join.type = "temporal_join";
  if (options.max_age) join.settings["max_age"] = format_duration(*options.max_age);
  describe_changelog(right, join.settings);
  auto& spec = std::get<operator_spec>(join.spec);
  spec.changelog_inputs = {right_side};
  spec.make = [=](operator_context& context) -> std::unique_ptr<stream_operator> {
    if (indexed)
      return std::make_unique<temporal_join<version_index>>(context, layout, options, right);
    return std::make_unique<temporal_join<version_table>>(context, layout, options, right);
  };
  return job.add(std::move(join));
}

} // namespace weir
