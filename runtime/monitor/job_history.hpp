#pragma once

#include <weir/runtime/monitor/job_view.hpp>

#include <deque>

namespace weir {

/// The figures that the dashboard plots, over the last few minutes.
class job_history {
public:
  static constexpr duration spacing = std::chrono::seconds{2};
  static constexpr std::size_t most_points = 150;

  /// Takes a point from it, if one is due.
  void add(const job_view& job);

  /// What `/api/history` serves.
  [[nodiscard]] std::string json() const;

private:
  struct point {
    duration elapsed{0};

    /// The time of the latest checkpoint, or of the one under way once that has taken longer.
    std::optional<duration> checkpoint;

    /// By stage. Only sources have a lag.
    std::vector<std::optional<double>> rates;
    std::vector<std::optional<duration>> lags;
  };

  std::deque<point> points_;
};

} // namespace weir
