#pragma once

#include <weir/serialization/text/cell_text.hpp>
#include <weir/tests/windows/story.hpp>

namespace weir::test {

/// Runs one instance of a plan's last stage. Unlike a story, it takes a snapshot only when told to,
/// so it reaches what an operator does between two of them.
class lone_instance final : private operator_context {
public:
  lone_instance(const plan& job, std::size_t budget, const tuning& limits = {})
      : operator_context{limits, 2, 0, 1}, stage_{job.stages().back()}, blocks_{{}, budget},
        logic_{std::get<operator_spec>(stage_.spec).make(*this)} {}

  void give(batch rows, std::size_t input = 0) {
    for (record& each : rows.records) each.hash = hash_key(each.row(), stage_.inputs[input].key);
    finish(logic_->on_batch(input, rows));
  }

  void advance(timestamp watermark) {
    const std::vector<frontier> inputs(stage_.inputs.size(), {watermark});
    finish(logic_->on_frontier(inputs));
  }

  void take_snapshot() { logic_->save(saved_ = {}); }

  void restart() {
    take_snapshot();
    logic_ = std::get<operator_spec>(stage_.spec).make(*this);
    restored_state from{.snapshots = {&saved_}};
    from.upgrades.resize(stage_.inputs.size());
    finish(logic_->restore(from));
  }

  [[nodiscard]] std::size_t state_rows() const { return logic_->state_rows(); }

  lines emitted;

  /// Called whenever the operator lets its state be brought within the budget.
  std::function<void()> on_pause = [] {};

private:
  void finish(const step& work) {
    work.rethrow_failure();
    collect();
  }

  void collect() {
    const batch rows = out().take();
    for (const record& each : rows.records) emitted.push_back(to_string(each.row()));
  }

  bool suspend(std::coroutine_handle<> /*waiter*/, bool may_move_blocks) override {
    collect();
    if (may_move_blocks) on_pause();
    return false;
  }

  void forward(const batch& /*rows*/, std::size_t /*port*/) override { BOOST_FAIL("forwarded"); }
  block_manager& blocks() override { return blocks_; }
  [[nodiscard]] timestamp now() const override { return {}; }

  stage stage_;
  block_manager blocks_;
  snapshot saved_;
  std::unique_ptr<stream_operator> logic_;
};

} // namespace weir::test
