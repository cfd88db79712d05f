#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <memory>

namespace weir {

/// Destroys an operator once its inputs have ended and it has emitted what it had. That frees state
/// which only the end makes useless, without a look at it, and keeps it out of the last checkpoint.
class freed_at_end final : public stream_operator {
public:
  explicit freed_at_end(std::unique_ptr<stream_operator> logic) : logic_{std::move(logic)} {}

  step restore(restored_state& from) override {
    const auto has_ended = [](const snapshot* each) { return each->find(ended_part) != nullptr; };
    if (!from.snapshots.empty() && std::ranges::all_of(from.snapshots, has_ended)) logic_.reset();
    return logic_ ? logic_->restore(from) : step{};
  }

  step on_batch(std::size_t input, const batch& rows) override {
    WEIR_ASSERT(logic_ != nullptr);
    return logic_->on_batch(input, rows);
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (logic_) co_await logic_->on_frontier(inputs);
    if (least_of(inputs).watermark == end_of_time) logic_.reset();
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return logic_ ? logic_->output_watermark(inputs) : end_of_time;
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override {
    return logic_ ? logic_->next_timer() : std::nullopt;
  }

  step on_timer(timestamp now) override { return logic_->on_timer(now); }

  step on_barrier() override { return logic_ ? logic_->on_barrier() : step{}; }

  void save(snapshot& to) override {
    if (logic_) return logic_->save(to);
    to.parts.push_back({.name = ended_part});
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return logic_ ? logic_->state_rows() : 0;
  }

private:
  static constexpr const char* ended_part = "ended";

  std::unique_ptr<stream_operator> logic_;
};

} // namespace weir
