#include <weir/actors/event_time/partition_clock.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr duration longest_ordinary_gap = std::chrono::days{7};

/// A broken clock may date a whole burst of rows, so a leap of years needs more than one witness.
constexpr duration great_leap = std::chrono::days{360};
constexpr std::int64_t great_leap_confirmations = 1000;

/// A first time has no earlier one to be measured against. From here on it is a great leap anyway.
constexpr timestamp far_future = std::chrono::sys_days{std::chrono::year{2100} / 1 / 1};

duration distance(timestamp from, timestamp to) {
  std::int64_t nanos = 0;
  if (!__builtin_sub_overflow(to_nanos(to), to_nanos(from), &nanos)) return duration{nanos};
  return from < to ? duration::max() : duration::min();
}

std::int64_t confirmations_for(timestamp from, timestamp to) {
  const bool great = from == start_of_time ? to >= far_future : distance(from, to) > great_leap;
  return great ? great_leap_confirmations : 1;
}

} // namespace

partition_clock::partition_clock(const time_policy& policy, row_rank first_rank)
    : policy_{&policy},
      first_rank_{first_rank}, far_{shifted(timestamp{policy.max_delay.value_or(duration::zero())},
                                            policy.max_jump.value_or(longest_ordinary_gap))
                                        .time_since_epoch()} {}

[[gnu::always_inline]] inline bool partition_clock::admit(record& row, sifted_rows& others) {
  row.rank = first_rank_ | (row.rank & position_mask);
  // A row of a table or snapshot has no time of its own: it holds from where its partition stands.
  if (row.time == start_of_time && watermark_ != end_of_time) [[unlikely]] {
    row.time = std::max(plausible_newest(), watermark_);
    return true;
  }
  if (!policy_->max_delay) {
    newest_ = std::max(newest_, row.time);
    return row.time >= watermark_;
  }
  if (!leaps_.empty()) [[unlikely]]
    judge_leaps(row.time, others);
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
  others.delays.add(delay_of(row.time));
  return false;
}

duration partition_clock::delay_of(timestamp time) const {
  if (!policy_->max_delay || time < promised_) return duration::max();
  // The watermark may come from rows of other partitions, and the row trails those too.
  return distance(time, std::max(newest_, shifted(watermark_, *policy_->max_delay)));
}

void partition_clock::divert(const record& row, sifted_rows& others) const {
  others.late.add(row);
  others.late_by.push_back(delay_of(row.time));
}

bool partition_clock::admit_late(record& row) const {
  if (!policy_->admits_late || watermark_ == end_of_time) return false;
  row.time = policy_->max_delay
                 ? std::max(watermark_, shifted(plausible_newest(), -*policy_->max_delay))
                 : watermark_;
  return true;
}

timestamp partition_clock::plausible_newest() const {
  const auto wrong =
      std::ranges::find_if(leaps_, [](const leap& each) { return each.time >= far_future; });
  return wrong == leaps_.end() ? newest_ : wrong->newest_before;
}

void partition_clock::begin_leap(const record& row) {
  // `max_jump` judges any row but the first.
  if (newest_ != start_of_time && policy_->max_jump) return;
  leaps_.push_back({row.time, row.rank & position_mask, newest_,
                    std::max(watermark_, shifted(newest_, -policy_->max_delay.value())),
                    confirmations_for(newest_, row.time)});
}

void partition_clock::judge_leaps(timestamp next, sifted_rows& others) {
  // This row is late either way, and so says nothing.
  if (next < leaps_.front().watermark_before) return;
  for (; !leaps_.empty() && distance(next, newest_) > far_; leaps_.pop_back()) {
    const leap& last = leaps_.back();
    if (watermark_ > last.watermark_before) throw trusted_stray{last.position, last.time, next};
    others.stray = {last.position, last.time};
    newest_ = last.newest_before;
  }
  for (leap& each : leaps_) --each.confirmations_needed;
  std::erase_if(leaps_, [](const leap& each) { return each.confirmations_needed <= 0; });
}

void partition_clock::raise(timestamp floor) {
  if (floor <= watermark_) return;
  watermark_ = floor;
  for (leap& each : leaps_) each.watermark_before = std::max(each.watermark_before, floor);
}

void partition_clock::promise(timestamp floor) {
  promised_ = std::max(promised_, floor);
  raise(floor);
}

void partition_clock::trust(timestamp wall_clock) {
  if (!policy_->max_delay) return;
  timestamp reach = newest_;
  for (std::size_t index = leaps_.size(); index-- > 0;) {
    const leap& each = leaps_[index];
    // Results that a wrong time closes cannot be taken back. So a lone row needs the wall clock as
    // its witness, unless it is the first, which has nothing before it to close.
    const bool lone = each.newest_before != start_of_time &&
                      each.confirmations_needed == confirmations_for(each.newest_before, each.time);
    const duration ahead = distance(wall_clock, reach);
    if (ahead <= far_ && (!lone || ahead >= -far_)) break;
    reach = each.newest_before;
  }
  watermark_ = std::max(watermark_, shifted(reach, -*policy_->max_delay));
}

void partition_clock::rewind(timestamp to) {
  newest_ = std::min(confirmed_newest(), to);
  watermark_ = std::min(watermark_, to);
  leaps_.clear();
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
      divert(row, others);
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
    if (admit(row, others) || admit_late(row)) return others.confirmed.add(row);
    return divert(row, others);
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
  for (const leap& each : leaps_) {
    to.integer(each.confirmations_needed).integer(static_cast<std::int64_t>(each.position));
    to.time(each.time).time(each.newest_before).time(each.watermark_before);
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
  for (; !first.is_null(); first = from.next()) {
    const auto position = static_cast<std::uint64_t>(from.next().integer());
    leaps_.push_back(
        {from.next().time(), position, from.next().time(), from.next().time(), first.integer()});
  }
}

} // namespace weir
