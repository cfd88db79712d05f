#include <weir/actors/event_time/partition_clock.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr duration longest_ordinary_gap = std::chrono::days{7};

/// A broken clock may date a whole burst of rows, so a leap of years needs more than one witness.
constexpr duration great_leap = std::chrono::days{360};
constexpr std::int64_t great_leap_confirmations = 1000;

duration distance(timestamp from, timestamp to) {
  std::int64_t nanos = 0;
  if (!__builtin_sub_overflow(to_nanos(to), to_nanos(from), &nanos)) return duration{nanos};
  return from < to ? duration::max() : duration::min();
}

} // namespace

partition_clock::partition_clock(const time_policy& policy, row_rank first_rank)
    : policy_{&policy},
      first_rank_{first_rank}, far_{shifted(timestamp{policy.max_delay.value_or(duration::zero())},
                                            policy.max_jump.value_or(longest_ordinary_gap))
                                        .time_since_epoch()} {}

inline bool partition_clock::admit(record& row, sifted_rows& others) {
  row.rank = first_rank_ | (row.rank & position_mask);
  // A row of a table or snapshot has no time of its own: it holds from where its partition stands.
  if (row.time == start_of_time && watermark_ != end_of_time) [[unlikely]] {
    row.time = std::max(newest_, watermark_);
    return true;
  }
  if (!policy_->max_delay) {
    newest_ = std::max(newest_, row.time);
    return row.time >= watermark_;
  }
  if (leap_) [[unlikely]]
    judge_leap(row.time, others);
  if (row.time > newest_) {
    if (newest_ == start_of_time || distance(newest_, row.time) > far_) [[unlikely]]
      begin_leap(row);
    newest_ = row.time;
  }
  const duration delay = distance(row.time, newest_);
  if (row.time >= watermark_) [[likely]] {
    others.delays.add(delay);
    return delay <= *policy_->max_delay;
  }
  // The watermark may come from rows of other partitions, and the row trails those too.
  const duration behind = distance(row.time, shifted(watermark_, *policy_->max_delay));
  others.delays.add(row.time < promised_ ? duration::max() : std::max(delay, behind));
  return false;
}

bool partition_clock::admit_late(record& row) const {
  if (!policy_->admits_late || watermark_ == end_of_time) return false;
  row.time = policy_->max_delay ? std::max(watermark_, shifted(newest_, -*policy_->max_delay))
                                : watermark_;
  return true;
}

void partition_clock::begin_leap(const record& row) {
  const bool first = newest_ == start_of_time;
  // `max_jump` has judged any other row already.
  if (!first && policy_->max_jump) return;
  const bool great = !first && distance(newest_, row.time) > great_leap;
  leap_ = {row.time, row.rank & position_mask, newest_,
           std::max(watermark_, shifted(newest_, -policy_->max_delay.value())),
           great ? great_leap_confirmations : 1};
}

void partition_clock::judge_leap(timestamp next, sifted_rows& others) {
  leap& open = leap_.value();
  // This row is late either way, and so says nothing.
  if (next < open.watermark_before) return;
  if (distance(next, newest_) <= far_) {
    if (--open.confirmations_needed <= 0) leap_.reset();
    return;
  }
  if (watermark_ > open.watermark_before) throw trusted_stray{open.position, open.time, next};
  others.stray = {open.position, open.time};
  newest_ = open.newest_before;
  leap_.reset();
}

void partition_clock::raise(timestamp floor) {
  if (floor <= watermark_) return;
  watermark_ = floor;
  if (leap_) leap_->watermark_before = std::max(leap_->watermark_before, floor);
}

void partition_clock::promise(timestamp floor) {
  promised_ = std::max(promised_, floor);
  raise(floor);
}

void partition_clock::trust(timestamp wall_clock) {
  if (!leap_ || !policy_->max_delay || newest_ > shifted(wall_clock, far_)) return;
  watermark_ = std::max(watermark_, shifted(newest_, -*policy_->max_delay));
}

void partition_clock::rewind(timestamp to) {
  newest_ = std::min(confirmed_newest(), to);
  watermark_ = std::min(watermark_, to);
  leap_.reset();
}

bool partition_clock::is_jump(timestamp time) const {
  return policy_->max_jump && newest_ != start_of_time &&
         time > shifted(newest_, *policy_->max_jump);
}

void partition_clock::sift(std::vector<record>& rows, sifted_rows& others) {
  auto kept = rows.begin();
  for (record& row : rows) {
    if (suspect_) [[unlikely]] {
      judge_suspect(!policy_->max_jump || is_jump(row.time), others);
    }
    if (is_jump(row.time)) [[unlikely]] {
      suspect_ = {row.time, row.rank, std::string{row.row().bytes()}};
    } else if (admit(row, others) || admit_late(row)) [[likely]] {
      if (&*kept != &row) *kept = row;
      ++kept;
    } else {
      others.late.add(row);
    }
  }
  rows.erase(kept, rows.end());
  if (policy_->max_delay) raise(shifted(confirmed_newest(), -*policy_->max_delay));
}

void partition_clock::end(sifted_rows& others) {
  if (suspect_) judge_suspect(!policy_->max_jump, others);
}

void partition_clock::judge_suspect(bool confirmed, sifted_rows& others) {
  const suspect held = *std::exchange(suspect_, std::nullopt);
  if (confirmed) {
    record row{held.time, held.position, held.row.data(),
               static_cast<std::uint32_t>(held.row.size())};
    (admit(row, others) || admit_late(row) ? others.confirmed : others.late).add(row);
    return;
  }
  others.bad.push_back(
      {held.position,
       fmt::format(
           "its time {} is more than max_jump = {} ahead of the newest row before it ({}), and "
           "no row after it confirms the gap; correct the time, or raise max_jump",
           to_string(held.time), format_duration(*policy_->max_jump), to_string(newest_)),
       to_string(row_view{held.row})});
}

void partition_clock::save(row_writer to) const {
  to.time(newest_).time(watermark_);
  if (suspect_) {
    to.time(suspect_->time)
        .integer(static_cast<std::int64_t>(suspect_->position))
        .text(suspect_->row);
  }
  if (leap_) {
    to.integer(leap_->confirmations_needed).integer(static_cast<std::int64_t>(leap_->position));
    to.time(leap_->time).time(leap_->newest_before).time(leap_->watermark_before);
  }
}

void partition_clock::restore(cell_reader& from) {
  newest_ = from.next().time();
  watermark_ = from.next().time();
  // A suspect starts with a time, and a leap with a number.
  cell first = from.next();
  if (first.kind == cell_kind::time) {
    suspect_ = {first.time(), static_cast<std::uint64_t>(from.next().integer()),
                std::string{from.next().bytes}};
    first = from.next();
  }
  if (first.is_null()) return;
  const auto position = static_cast<std::uint64_t>(from.next().integer());
  leap_ = {from.next().time(), position, from.next().time(), from.next().time(), first.integer()};
}

} // namespace weir
