#pragma once

#include <weir/actors/operators/windows/due_timers.hpp>

#include <array>
#include <vector>

namespace weir {

/// Timers for a caller that does not mind in which order those that are due fire, which spares
/// sorting them.
///
/// New timers are in a hierarchical timing wheel. Times are read as digits of six bits, and a timer
/// is filed under the highest digit in which it differs from the watermark. When that moves, whole
/// buckets fall due, and only the one that it stops in is filed again, under lower digits.
///
/// A snapshot moves the timers into `due_timers`, where new ones also go once the wheel has its
/// share of the budget.
class timer_wheel {
public:
  timer_wheel(block_manager& manager, const keyed_options& options)
      : stored_{manager, options}, share_{manager}, most_bytes_{manager.budget() / 16} {}

  void set(timestamp time, const state_key& key);

  /// A few of the timers before `watermark`, valid until the next call. Empty if none are left.
  std::span<const due_timers::timer> take_before(timestamp watermark);

  /// As in `time_queue`.
  bool compact();
  void save(snapshot& to);
  void restore(const keyed_restore& from) { stored_.queue().restore(from); }

private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned digits = 1U << digit_bits;

  struct level {
    /// A bit for each bucket that has timers.
    std::uint64_t filled = 0;

    /// Timers end to end. None until the level is first used.
    std::vector<byte_buffer> buckets;
  };

  byte_buffer& bucket_for(std::uint64_t order);
  void turn_to(std::uint64_t order);
  void make_due(level& from, std::uint64_t buckets);

  due_timers stored_;
  heap_share share_;
  std::size_t bytes_ = 0;
  std::size_t most_bytes_;

  /// The `order_of` the watermark. No timer in `levels_` is before it.
  std::uint64_t now_ = 0;
  std::array<level, (64 + digit_bits - 1) / digit_bits> levels_;

  /// Buckets that are due, the one that is being taken, and what is left of it.
  std::vector<byte_buffer> due_;
  byte_buffer taking_;
  std::string_view untaken_;
  std::vector<due_timers::timer> taken_;
};

} // namespace weir
