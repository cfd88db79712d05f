#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/actors/status/job_status.hpp>

namespace weir {

/// The rows that leave a partition other than in its batch of punctual ones.
struct sifted_rows {
  /// Rows that looked like a jump until the next row confirmed the gap.
  batch_builder confirmed;
  batch_builder late;

  /// For each late row, the least `max_delay` that keeps it, or else `duration::max()`.
  std::vector<duration> late_by;

  std::vector<bad_row> bad;
  delay_histogram delays;

  /// The position and time of the last row that proved to be a stray. It was kept.
  std::optional<std::pair<std::uint64_t, timestamp>> stray;
};

/// Thrown when a time proves to be a stray after `partition_clock::trust` has passed it on.
struct trusted_stray : std::exception {
  trusted_stray(std::uint64_t its_position, timestamp its_time, timestamp next)
      : position{its_position}, time{its_time}, next_time{next} {}

  std::uint64_t position;
  timestamp time;
  timestamp next_time;
};

/// The event time of one partition. What is late or bad follows from the partition's rows alone,
/// unless `raise` or `promise` is called.
///
/// A partition's first time, and one far ahead of all before it, is a *leap*. Its row is passed on,
/// and later rows are judged against it as usual, but the watermark stays behind until they confirm
/// it. A row that falls far back instead shows that it was a stray, and the clock forgets it.
class partition_clock {
public:
  /// `first_rank` is added to each row's position.
  partition_clock(const time_policy& policy, row_rank first_rank);

  /// Leaves only the punctual rows in `rows`, and turns positions into ranks.
  void sift(std::vector<record>& rows, sifted_rows& others);

  /// The partition has ended, so nothing can confirm a jump any more.
  void end(sifted_rows& others);

  /// Makes rows older than `floor` late, whatever the data says. Other partitions' rows gave it.
  void raise(timestamp floor);

  /// The same for a floor that no `max_delay` would lower.
  void promise(timestamp floor);

  /// No row is there to confirm a leap, so lets the watermark follow one that is credible.
  /// This changes no row's fate: if it would, `sift` throws `trusted_stray`.
  void trust(timestamp wall_clock);

  /// Forgets all that it knows of times after `to`.
  void rewind(timestamp to);

  [[nodiscard]] timestamp watermark() const { return watermark_; }

  void save(row_writer to) const;
  void restore(cell_reader& from);

private:
  struct suspect {
    timestamp time;
    std::uint64_t position;
    std::string row;
  };

  struct leap {
    timestamp time;
    std::uint64_t position;

    /// The clock as it would be without the leap.
    timestamp newest_before;
    timestamp watermark_before;

    std::int64_t confirmations_needed;
  };

  /// Takes note of the row's time and ranks it; false if it is late.
  bool admit(record& row, sifted_rows& others);

  /// The least `max_delay` that keeps a row of this time, which the clock has taken note of.
  [[nodiscard]] duration delay_of(timestamp time) const;

  void divert(const record& row, sifted_rows& others) const;

  /// Gives a late row the oldest time that is not, if the policy allows that.
  bool admit_late(record& row) const;
  void judge_leaps(timestamp next, sifted_rows& others);
  void begin_leap(const record& row);
  [[nodiscard]] timestamp confirmed_newest() const {
    return leaps_.empty() ? newest_ : leaps_.front().newest_before;
  }

  /// What a row that needs a time is given: the newest, short of any that is surely wrong.
  [[nodiscard]] timestamp plausible_newest() const;
  [[nodiscard]] bool is_jump(timestamp time) const;
  void judge_suspect(bool confirmed, sifted_rows& others);

  const time_policy* policy_;
  row_rank first_rank_;

  /// What is too far, ahead or back, to be disorder.
  duration far_;

  timestamp newest_ = start_of_time;
  timestamp promised_ = start_of_time;

  /// The unconfirmed ones, oldest first. All but the last are great, so they are few.
  std::vector<leap> leaps_;
  timestamp watermark_ = start_of_time;
  std::optional<suspect> suspect_;
};

} // namespace weir
