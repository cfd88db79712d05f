// Left rows wait until the table has ended. From then on each is looked up and forgotten, so only
// the table is stored, and an unmatched row is never taken back.

#include <weir/actors/operators/joins/static_join.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/pair_conditions.hpp>
#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {
namespace {

class static_join final : public stream_operator {
public:
  static_join(operator_context& context, join_layout layout, join_kind how,
              std::optional<pair_conditions> conditions)
      : context_{context}, layout_{std::move(layout)}, how_{how},
        conditions_{std::move(conditions)}, left_keys_{layout_.key(left_side)},
        right_keys_{layout_.key(right_side)}, waiting_{context.blocks(), "waiting",
                                                       keyed_options_for(context)},
        table_{context.blocks(), "table", keyed_options_for(context)} {}

  step restore(restored_state& from) override {
    waiting_.restore(restore_rows(context_, from, left_side));
    table_.restore(keyed_restore_for(context_, from));
    co_await compact_all(context_, waiting_, table_);
  }

  step on_batch(std::size_t input, const batch& rows) override {
    if (input == right_side) {
      for (const keyed_record& each : right_keys_.of(rows.records)) count_copies(each);
    } else if (complete_) {
      co_await look_up(rows.records);
    } else {
      for (const record& each : rows.records) waiting_.push(each);
    }
    co_await compact_all(context_, waiting_, table_);
  }

  step on_frontier(std::span<const frontier> inputs) override {
    complete_ = inputs[right_side].watermark == end_of_time;
    ended_ = least_of(inputs).watermark == end_of_time;
    while (complete_ && !waiting_.empty()) {
      co_await look_up(slices_.take_before(waiting_, end_of_time));
      co_await compact_all(context_, waiting_, table_);
    }
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[left_side].watermark, waiting_.next_time());
  }

  void save(snapshot& to) override {
    if (ended_) return;
    waiting_.save(to);
    table_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return ended_ ? 0 : waiting_.size() + table_.size();
  }

private:
  struct candidate {
    std::size_t left = 0;
    std::int64_t copies = 0;
  };

  void count_copies(const keyed_record& change) {
    if (has_null(change.key.hash())) return;
    const std::string_view row = change.row.row().bytes();
    const auto stored = table_.get(change.key, row);
    const std::int64_t copies =
        (stored ? load<std::int64_t>(stored->data()) : 0) + change.row.count;
    if (copies == 0) {
      table_.erase(change.key, row);
    } else {
      table_.put(change.key, row, bytes_of(std::span{&copies, 1}));
    }
  }

  [[nodiscard]] bool wants_pairs() const {
    return how_ == join_kind::inner || how_ == join_kind::left;
  }

  step look_up(std::span<const record> rows) {
    const std::span<const keyed_record> keyed = left_keys_.of(rows);
    matched_.assign(rows.size(), 0);
    for (std::size_t index = 0; index < keyed.size(); ++index) {
      prefetch_ahead(table_, keyed, index);
      if (has_null(keyed[index].key.hash())) continue;
      partners_.seek(keyed[index].key);
      while (wants_pairs() || matched_[index] == 0) {
        const auto partner = partners_.next();
        if (!partner) break;
        const candidate pair{index, load<std::int64_t>(partner->value.data())};
        if (conditions_) {
          conditions_->add(rows[index].row(), row_view{partner->subkey}, rows[index].time,
                           pair.copies);
          candidates_.push_back(pair);
          if (conditions_->full()) co_await judge(rows);
          continue;
        }
        for (std::int64_t copies = note_match(pair); copies > 0; --copies) {
          emit(rows[index], row_view{partner->subkey});
          if (context_.full()) co_await context_.room();
        }
      }
    }
    if (conditions_) co_await judge(rows);
    for (std::size_t index = 0; how_ != join_kind::inner && index < rows.size(); ++index) {
      conclude(rows[index], matched_[index] != 0);
      if (context_.full()) co_await context_.room();
    }
  }

  step judge(std::span<const record> rows) {
    const auto verdicts = conditions_.value().judge(context_.out(1), true);
    for (std::size_t index = 0; index < verdicts.size(); ++index) {
      if (!verdicts[index].matches) continue;
      for (std::int64_t copies = note_match(candidates_[index]); copies > 0; --copies) {
        emit(rows[candidates_[index].left], verdicts[index].right);
        if (context_.full()) co_await context_.room();
      }
    }
    candidates_.clear();
    if (context_.full(1)) co_await context_.room();
  }

  /// Returns how many results the pair has.
  std::int64_t note_match(const candidate& pair) {
    matched_[pair.left] = 1;
    return wants_pairs() ? pair.copies : 0;
  }

  void emit(const record& left, std::optional<row_view> right) {
    layout_.write(left.row(), right, context_.out().row());
    context_.out().finish_row(left.time);
  }

  void conclude(const record& left, bool matched) {
    if (how_ == join_kind::left) {
      if (!matched) emit(left, std::nullopt);
    } else if (layout_.write_verdict(left.row(), matched, context_.out().row())) {
      context_.out().finish_row(left.time);
    }
  }

  operator_context& context_;
  join_layout layout_;
  join_kind how_;
  std::optional<pair_conditions> conditions_;
  keyed_records left_keys_;
  keyed_records right_keys_;
  time_queue waiting_;
  /// A subkey is a row, and its value counts the copies.
  sorted_store table_;
  sorted_store::cursor partners_{table_};
  bool complete_ = false;
  bool ended_ = false;

  queue_slices slices_;
  std::vector<char> matched_;
  std::vector<candidate> candidates_;
};

} // namespace

stream_id add_static_join(plan& job, const std::string& name, const join_inputs& inputs,
                          const std::vector<expression>& conditions) {
  if (inputs.how <= join_kind::left && !job.stream(inputs.right).changelog) {
    // A log finds rows faster, and with the table's end it too stops storing left rows.
    join_inputs paused = inputs;
    paused.align = inputs.align.value_or(alignment{});
    return add_event_join(job, name, paused, -unbounded, unbounded, conditions);
  }
  const join_layout layout{job, name, inputs};
  stage join = layout.outline();
  join.type = "static_join";
  add_conditions(job, conditions, join);
  // The table is complete before any pair is judged, so no error is taken back.
  join.outputs.back().changelog.reset();
  auto& spec = std::get<operator_spec>(join.spec);
  spec.changelog_inputs = {right_side};
  spec.make = [layout, how = inputs.how,
               judge = conditions_maker(job, join, conditions)](operator_context& context) {
    return std::make_unique<static_join>(context, layout, how, judge());
  };
  return job.add(std::move(join));
}

} // namespace weir
