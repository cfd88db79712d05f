#pragma once

#include <weir/runtime/monitor/input_meter.hpp>
#include <weir/runtime/monitor/job_facts.hpp>
#include <weir/runtime/monitor/load_meter.hpp>

#include <memory>

namespace weir {

enum class severity : std::uint8_t { ok, note, warning, error };

struct diagnosis {
  /// A fixed word for programs, such as `silent_partition`.
  std::string cause;
  severity level = severity::warning;

  /// The index of the stage that it is about, if any. A sink and a stream may share a name.
  std::optional<std::size_t> stage;

  /// One sentence, with the remedy.
  std::string text;

  /// Results are held up, and will stay so unless something outside the job changes.
  bool stuck = false;
};

/// The latest of a stage's rows, over all its instances and attempts. Oldest first.
struct stage_samples {
  std::vector<row_sample> late;
  std::vector<row_sample> bad;
  std::vector<row_sample> written;
};

/// What a process does before it runs its job.
struct prelude {
  /// It waits to take over from another.
  bool standby = false;

  /// Set while an input or the state cannot be reached: why not.
  std::string outage = {};
};

/// A job at one moment. `loads`, `inputs` and `samples` have one entry for each stage of `status`,
/// and `facts` at least as many.
struct job_view {
  std::shared_ptr<const job_facts> facts;
  prelude before_run = {};
  job_status status = {};

  /// The wall clock at that moment.
  timestamp taken = {};

  /// How long it has been in this phase, and how long ago it last went on after a rollback.
  duration phase_for{0};
  std::optional<duration> since_recovery = {};

  std::vector<stage_load> loads = {};
  std::vector<recent_input> inputs = {};
  std::vector<stage_samples> samples = {};

  /// Never empty. A cause comes before its effects.
  std::vector<diagnosis> diagnoses = {};

  /// If not, it has no rows, no keys, and no errors' texts, which may quote either.
  bool shows_data = true;

  /// That of the status, or `standby`.
  [[nodiscard]] std::string_view phase() const;

  [[nodiscard]] bool is_stuck() const;

  /// Whether it runs or is on its way to, or else has ended well.
  [[nodiscard]] bool is_healthy() const;

  /// How far a stage's watermark trails the wall clock; nothing at either end of time.
  [[nodiscard]] std::optional<duration> lag_of(std::size_t stage) const;

  /// Whether one key has so much of a stage's input that it is worth showing, and that key.
  [[nodiscard]] bool has_hot_key(std::size_t stage) const;
  [[nodiscard]] const std::string& hot_key_of(std::size_t stage) const;
};

/// One line for a terminal.
std::string progress_line(const job_view& job);

/// What `weir status` prints.
std::string status_text(const job_view& job);

/// What `/api/status` and `/api/views` serve.
std::string status_json(const job_view& job);
std::string views_json(const job_view& job);

} // namespace weir
