#pragma once

#include <weir/actors/contracts/stream_operator.hpp>

namespace weir {

/// When an operator that gathers changes emits them.
enum class publishing : std::uint8_t {
  at_barriers,
  /// Also whenever its input pauses, for a reader that wants results before they are committed.
  when_idle,
};

/// Says when an operator's input has paused. A small batch is all that its sender had, so that is
/// right after it. A large one has more behind it, and gathering on is what keeps the throughput.
class idle_timer {
public:
  idle_timer(const operator_context& context, publishing when) : context_{&context}, when_{when} {}

  void note(const batch& rows) {
    if (when_ == publishing::at_barriers) return;
    constexpr duration linger = std::chrono::milliseconds{2};
    const bool is_large =
        rows.records.size() * context_->instances() * 4 > context_->limits().batch_rows;
    due_ = is_large ? context_->now() + linger : timestamp{};
  }

  void cancel() { due_.reset(); }

  /// For `next_timer`.
  [[nodiscard]] std::optional<timestamp> due() const { return due_; }

private:
  const operator_context* context_;
  publishing when_;
  std::optional<timestamp> due_;
};

} // namespace weir
