#include <weir/actors/operators/windows/timer_wheel.hpp>

#include <weir/state/keyed/sortable.hpp>

#include <algorithm>
#include <bit>

namespace weir {
namespace {

/// A timer in a bucket: the `order_of` its time, its key's hash and size, and then the key.
struct wheel_entry {
  static constexpr std::size_t head_bytes = 16;

  /// Takes the first one out of `rest`.
  explicit wheel_entry(std::string_view& rest)
      : bytes{rest.data(), head_bytes + load<std::uint32_t>(rest.data() + 12)} {
    rest.remove_prefix(bytes.size());
  }

  static void write(std::uint64_t order, const state_key& key, byte_buffer& to) {
    char* start = to.room(head_bytes + key.bytes().size());
    store(start, order);
    store(start + 8, key.hash());
    store(start + 12, static_cast<std::uint32_t>(key.bytes().size()));
    to.grow_to(copy_short(key.bytes(), start + head_bytes));
  }

  [[nodiscard]] std::uint64_t order() const { return load<std::uint64_t>(bytes.data()); }

  [[nodiscard]] due_timers::timer timer() const {
    return {time_at_order(order()), {load<key_hash>(bytes.data() + 8), bytes.substr(head_bytes)}};
  }

  std::string_view bytes;
};

} // namespace

[[gnu::always_inline]] inline byte_buffer& timer_wheel::bucket_for(std::uint64_t order) {
  const auto place = static_cast<unsigned>(std::bit_width((order ^ now_) | 1U) - 1) / digit_bits;
  const std::uint64_t digit = (order >> place * digit_bits) % digits;
  level& at = levels_[place];
  if (at.buckets.empty()) at.buckets.resize(digits);
  at.filled |= std::uint64_t{1} << digit;
  return at.buckets[digit];
}

void timer_wheel::set(timestamp time, const state_key& key) {
  const std::uint64_t order = order_of(time);
  if (bytes_ >= most_bytes_ || order < now_) return stored_.set(time, key);
  wheel_entry::write(order, key, bucket_for(order));
  bytes_ += wheel_entry::head_bytes + key.bytes().size();
}

void timer_wheel::make_due(level& from, std::uint64_t buckets) {
  for (std::uint64_t rest = from.filled & buckets; rest != 0; rest &= rest - 1)
    due_.push_back(std::move(from.buckets[static_cast<std::size_t>(std::countr_zero(rest))]));
  from.filled &= ~buckets;
}

[[gnu::flatten]] void timer_wheel::turn_to(std::uint64_t order) {
  const auto top = static_cast<unsigned>(std::bit_width(order ^ now_) - 1) / digit_bits;
  const std::uint64_t digit = (order >> top * digit_bits) % digits;
  const std::uint64_t bit = std::uint64_t{1} << digit;
  now_ = order;
  for (unsigned place = 0; place < top; ++place) make_due(levels_[place], UINT64_MAX);
  make_due(levels_[top], bit - 1);
  if ((levels_[top].filled & bit) != 0) {
    levels_[top].filled &= ~bit;
    const byte_buffer entered = std::move(levels_[top].buckets[digit]);
    byte_buffer& passed = due_.emplace_back();
    for (std::string_view rest = entered.view(); !rest.empty();) {
      const wheel_entry each{rest};
      (each.order() < order ? passed : bucket_for(each.order())).append(each.bytes);
    }
  }
  // They are taken from the back, and results are best near the order of time.
  std::ranges::reverse(due_);
}

std::span<const due_timers::timer> timer_wheel::take_before(timestamp watermark) {
  constexpr std::size_t slice_timers = 1024;
  while (stored_.queue().next_time() < watermark) {
    const auto stored = stored_.take_through(watermark - duration{1});
    if (!stored.empty()) return stored;
  }
  if (order_of(watermark) > now_) turn_to(order_of(watermark));
  while (untaken_.empty()) {
    bytes_ -= std::exchange(taking_, {}).size();
    if (due_.empty()) return {};
    taking_ = std::move(due_.back());
    due_.pop_back();
    untaken_ = taking_.view();
  }
  taken_.clear();
  while (taken_.size() < slice_timers && !untaken_.empty())
    taken_.push_back(wheel_entry{untaken_}.timer());
  return taken_;
}

bool timer_wheel::compact() {
  // Buckets grow by doubling.
  share_.set(2 * bytes_);
  return stored_.queue().compact();
}

void timer_wheel::save(snapshot& to) {
  for (level& each : levels_) make_due(each, UINT64_MAX);
  for (; !due_.empty(); due_.pop_back()) {
    for (std::string_view rest = due_.back().view(); !rest.empty();) {
      const due_timers::timer each = wheel_entry{rest}.timer();
      stored_.set(each.time, each.key);
    }
  }
  bytes_ = 0;
  share_.set(0);
  stored_.queue().save(to);
}

} // namespace weir
