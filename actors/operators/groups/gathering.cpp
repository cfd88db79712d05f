#include <weir/actors/operators/groups/gathering.hpp>

#include <weir/actors/operators/freed_at_end.hpp>
#include <weir/actors/operators/keyed_state.hpp>

namespace weir {

changed_groups::changed_groups(operator_context& context, bool revises)
    : context_{&context}, revises_{revises}, timers_{context.blocks(), keyed_options_for(context)} {
}

std::int64_t changed_groups::finish_row(std::size_t port, timestamp instant, std::int64_t count) {
  if (!revises_) {
    context_->out(port).finish_row(instant);
    return 1;
  }
  context_->out(port).finish_row(newest_, 2 * round_ + (count > 0 ? 1 : 0), count);
  return count;
}

class gathering_operator final : public stream_operator {
public:
  gathering_operator(operator_context& context, const group_layout& layout,
                     const group_logic_maker& make)
      : context_{context}, groups_{layout.key}, changed_{context,
                                                         layout.when == result_timing::revised},
        logic_{make(changed_)}, idle_{context, layout.publishes} {}

  step restore(restored_state& from) override {
    for (const snapshot* each : from.snapshots) {
      const state_part* part = each->find(round_part);
      if (part == nullptr) continue;
      const row_view stored{part->data};
      changed_.newest_ = std::max(changed_.newest_, stored[0].time());
      changed_.round_ = std::max(changed_.round_, static_cast<row_rank>(stored[1].integer()));
    }
    const keyed_restore rules = keyed_restore_for(context_, from);
    queue().restore(rules);
    logic_->restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records)
      changed_.newest_ = std::max(changed_.newest_, each.time);
    co_await logic_->take(groups_.as_they_came(rows));
    if (changed_.revises() && !queue().empty()) idle_.note(rows);
    const std::size_t bound = batches_gathered * context_.limits().batch_rows;
    if (changed_.revises() && queue().size() > bound) co_await publish_all();
    co_await compact();
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override { return idle_.due(); }
  step on_timer(timestamp /*now*/) override { return publish_all(); }

  step on_frontier(std::span<const frontier> inputs) override {
    const auto [watermark, loaded] = inputs[0];
    if (!changed_.revises()) return publish_before(watermark);
    if (watermark == end_of_time) return publish_all();
    changed_.newest_ = std::max(changed_.newest_, watermark);
    // Whoever waits for the table to be loaded is about to read it.
    const bool was_loaded = std::exchange(loaded_, loaded);
    return loaded && !was_loaded ? publish_all() : step{};
  }

  step on_barrier() override { return changed_.revises() ? publish_all() : step{}; }

  void save(snapshot& to) override {
    byte_buffer round;
    row_writer{round}.time(changed_.newest_).integer(static_cast<std::int64_t>(changed_.round_));
    to.parts.push_back({.name = round_part, .data = std::string{round.view()}});
    queue().save(to);
    logic_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return logic_->state_rows(); }

private:
  static constexpr const char* round_part = "round";

  /// Bounds how long a barrier can be held up here.
  static constexpr std::size_t batches_gathered = 256;

  step publish_all() {
    if (changed_.round_ == 0 && logic_->has_result_of_nothing() && context_.owns(0)) {
      const row_groups::group nothing{.key = {0, {}}};
      co_await logic_->take({&nothing, 1});
    }
    idle_.cancel();
    if (!queue().empty()) ++changed_.round_;
    co_await publish_before(end_of_time);
  }

  step publish_before(timestamp limit) {
    while (queue().next_time() < limit) {
      co_await logic_->publish(changed_.timers_.take_through(limit - duration{1}));
      co_await compact();
    }
  }

  time_queue& queue() { return changed_.timers_.queue(); }
  step compact() { return compact_all(context_, queue(), *logic_); }

  operator_context& context_;
  row_groups groups_;
  changed_groups changed_;
  std::unique_ptr<group_logic> logic_;
  idle_timer idle_;
  bool loaded_ = false;
};

std::unique_ptr<stream_operator> make_gathering_operator(operator_context& context,
                                                         const group_layout& layout,
                                                         const group_logic_maker& make) {
  return std::make_unique<freed_at_end>(
      std::make_unique<gathering_operator>(context, layout, make));
}

} // namespace weir
