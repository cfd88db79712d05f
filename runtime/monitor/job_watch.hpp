#pragma once

#include <weir/runtime/monitor/diagnosis.hpp>
#include <weir/runtime/monitor/job_history.hpp>

#include <functional>
#include <memory>
#include <mutex>

namespace weir {

/// Whether a viewer may see rows and keys, or only figures.
enum class clearance : std::uint8_t { figures, data };

struct watch_clocks {
  std::function<duration()> uptime = [] {
    return std::chrono::steady_clock::now().time_since_epoch();
  };
  std::function<timestamp()> wall = [] { return std::chrono::system_clock::now(); };
};

/// Turns a job's figures, as they come, into rates and diagnoses. Views are made as the figures
/// come, so however many are watching, the job is asked equally often. Any thread may call.
class job_watch {
public:
  explicit job_watch(watch_clocks clocks = {});

  /// Comes once the job is loaded, and before its first figures.
  void describe(job_facts facts, concealer conceal);

  /// Forgets any run that it has seen, and shows a standby until the next one's figures come.
  void stand_by();

  /// Until the first figures come: says why the job cannot start. An empty text ends that.
  void note_outage(const std::string& reason);

  /// Returns a line for the log once the job has been stuck for a while on one cause, and then at
  /// growing intervals.
  std::optional<std::string> observe(job_status status);

  [[nodiscard]] std::shared_ptr<const job_view> view(clearance viewer) const;
  [[nodiscard]] std::string history_json() const;

private:
  /// What viewers of one clearance see. It has a diagnostician of its own, so that a diagnosis
  /// cannot quote what the rest of the view withholds.
  struct audience {
    diagnostician doctor;
    std::shared_ptr<const job_view> latest;
  };

  /// What it has gathered of one run.
  struct run_record {
    load_meter loads;
    input_meter inputs;
    job_history history;

    /// Those of the earlier attempts.
    std::vector<stage_samples> old_samples;

    /// By the job's clock.
    duration phase_began{0};
    std::optional<duration> recovered_at;
  };

  // These require the mutex.
  void note_phase(const job_status& next);
  void collect_samples(job_status& from);
  void publish();
  [[nodiscard]] std::shared_ptr<const job_view> checked_for_age(const audience& of) const;
  std::optional<std::string> complaint();

  watch_clocks clocks_;
  mutable std::mutex mutex_;
  concealer conceal_;
  run_record run_;

  /// All but the diagnoses.
  job_view current_;
  audience cleared_;
  audience uncleared_;

  /// By the watch's clock: when the job's own last moved.
  duration fresh_at_{0};

  std::pair<std::string, std::optional<std::size_t>> stuck_on_;
  duration stuck_since_{0};
  duration patience_{0};
};

} // namespace weir
