#pragma once

#include <weir/actors/status/job_status.hpp>

#include <deque>
#include <vector>

namespace weir {

/// A task that leaves a request for its figures unanswered this long is in the middle of a step.
inline constexpr duration notable_wait_for_report = std::chrono::seconds{2};

/// What a stage has done over the last few seconds.
struct stage_load {
  /// Rows a second.
  double rows_in = 0;
  double rows_out = 0;

  /// The rows a second that say most about it: those that a source reads, that an operator makes,
  /// and that a sink gets rid of. Unknown during a step or commit that is longer than any before.
  std::optional<double> rate = 0;

  /// The largest share of the time that an instance was occupied, and was waiting for credit. A
  /// sink is also occupied while its `rate` holds rows back, and while it commits.
  double busy = 0;
  double blocked = 0;

  /// Of a sink: the shares of those two, and how long its commits take.
  double paced = 0;
  double committing = 0;
  duration commit_takes{0};

  /// For each instance, for how long it has given no figures.
  std::vector<duration> unheard_for = {};

  /// The instance whose hot key has the largest share of the stage's input, and that share.
  std::size_t hot_instance = 0;
  double hot_key_share = 0;
};

/// Turns running counts into rates. Each task's figures are measured by its own clock, since one
/// that is overloaded reports late, and those of different attempts are never compared.
class load_meter {
public:
  /// One for each stage.
  std::vector<stage_load> measure(const job_status& status);

private:
  struct reading {
    duration at{0};
    std::uint64_t rows_in = 0;
    std::uint64_t rows_out = 0;
    duration busy{0};
    duration blocked{0};
    duration paced{0};
  };

  /// The readings of the last half minute, and at least two. Oldest first.
  class series {
  public:
    void add(const reading& latest);
    [[nodiscard]] bool empty() const { return readings_.empty(); }
    [[nodiscard]] const reading& last() const { return readings_.back(); }

    /// The time between the last two.
    [[nodiscard]] duration last_gap() const;

    /// Whether rows came in between them.
    [[nodiscard]] bool takes_rows() const;

    [[nodiscard]] double rate_of(std::uint64_t reading::*count) const;
    [[nodiscard]] double share_of(duration reading::*time) const;

  private:
    [[nodiscard]] const reading& window_start() const;

    std::deque<reading> readings_;
  };

  struct instance_meter {
    series figures;
    duration heard_at{0};
  };

  struct stage_meter {
    std::vector<instance_meter> instances;

    /// Of a sink: its time in commits by the job's clock, and its rows by the time in commits.
    series commits;
    series committed;

    /// As in the last `stage_load`.
    std::size_t hot_instance = 0;
    double hot_key_share = 0;
  };

  stage_load measure_stage(const job_status& status, const stage_status& stage,
                           stage_meter& meter) const;
  static void measure_commits(duration now, const stage_status& sink, stage_meter& meter,
                              stage_load& load);

  std::vector<stage_meter> stages_;
  std::uint64_t attempt_ = 0;
};

} // namespace weir
