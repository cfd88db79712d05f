// In event-time order a row's place is final once the watermark has passed it. So a partition is
// just the number of places taken, and once all are, its later rows are dropped as they arrive.

#include <weir/actors/operators/freed_at_end.hpp>
#include <weir/actors/operators/groups/ordered_rows.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/ranks/places.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {
namespace {

class first_rows final : public stream_operator {
public:
  first_rows(operator_context& context, const group_layout& layout, const top_list& list)
      : context_{context}, groups_{layout.key}, places_{list},
        waiting_{context, layout.input, list.order}, taken_{context.blocks(), "taken",
                                                            keyed_options_for(context)} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    waiting_.queue().restore(rules);
    taken_.restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const group_list groups = groups_.as_they_came(rows);
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(taken_, groups, index);
      if (taken_in(groups[index].key) >= places_.last_place()) continue;
      for (const record* row : groups[index].rows) waiting_.push(groups[index].key, *row);
    }
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    for (std::size_t done = 1; const auto next = waiting_.pop_before(watermark); ++done) {
      place(*next);
      if (context_.full()) co_await context_.room();
      if (done % context_.limits().batch_rows == 0) co_await compact();
    }
    co_await compact();
  }

  void save(snapshot& to) override {
    waiting_.queue().save(to);
    taken_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return waiting_.size() + taken_.size(); }

private:
  std::int64_t taken_in(const state_key& partition) {
    const std::optional<std::string_view> stored = taken_.get(partition);
    return stored ? load<std::int64_t>(stored->data()) : 0;
  }

  /// Peers have one time, so they come one after another.
  void place(const ordered_rows::entry& next) {
    if (next.time != instant_ || next.group.bytes() != partition_) {
      instant_ = next.time;
      partition_.assign(next.group.bytes());
      places_.start(taken_in(next.group));
    }
    const std::int64_t place = places_.next(next.order, 1);
    if (place > places_.last_place()) return;
    store(taken_.edit(next.group, sizeof(std::int64_t)).data(), places_.taken());
    if (places_.shown(place, 1).count == 0) return;
    places_.write(next.row, place, context_.out().bytes());
    context_.out().finish_row(next.time);
  }

  step compact() { return compact_all(context_, waiting_.queue(), taken_); }

  operator_context& context_;
  row_groups groups_;
  place_counter places_;
  ordered_rows waiting_;
  keyed_store taken_;

  /// Of the last row that was placed.
  timestamp instant_ = end_of_time;
  std::string partition_;
};

} // namespace

std::unique_ptr<stream_operator> make_first_rows(operator_context& context,
                                                 const group_layout& layout, const top_list& list) {
  return std::make_unique<freed_at_end>(std::make_unique<first_rows>(context, layout, list));
}

} // namespace weir
