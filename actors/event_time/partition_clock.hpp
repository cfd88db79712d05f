#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/actors/status/job_status.hpp>

namespace weir {

/// The rows that leave a partition other than in its batch of punctual ones.
struct sifted_rows {
  /// Rows that looked like a jump until the next row confirmed the gap.
  batch_builder confirmed;
  batch_builder late;
  std::vector<bad_row> bad;
  delay_histogram delays;
};

/// The event time of one partition. What is late or bad follows from the partition's rows alone,
/// unless `raise` is called.
class partition_clock {
public:
  /// `first_rank` is added to each row's position.
  partition_clock(const time_policy& policy, row_rank first_rank)
      : policy_{&policy}, first_rank_{first_rank} {}

  /// Leaves only the punctual rows in `rows`, and turns positions into ranks.
  void sift(std::vector<record>& rows, sifted_rows& others);

  /// The partition has ended, so nothing can confirm a jump any more.
  void end(sifted_rows& others);

  /// Makes rows older than `floor` late, whatever the data says.
  void raise(timestamp floor) { watermark_ = std::max(watermark_, floor); }

  [[nodiscard]] timestamp watermark() const { return watermark_; }

  void save(row_writer to) const;
  void restore(cell_reader& from);

private:
  struct suspect {
    timestamp time;
    std::uint64_t position;
    std::string row;
  };

  /// Takes note of the row's time and ranks it; false if it is late.
  bool admit(record& row, sifted_rows& others);
  [[nodiscard]] bool is_jump(timestamp time) const;
  void judge_suspect(bool confirmed, sifted_rows& others);

  const time_policy* policy_;
  row_rank first_rank_;
  timestamp newest_ = start_of_time;
  timestamp watermark_ = start_of_time;
  std::optional<suspect> suspect_;
};

/// The bits of a rank that hold the position. Those above are the label of the partition.
inline constexpr row_rank position_mask = (row_rank{1} << 40) - 1;

} // namespace weir
