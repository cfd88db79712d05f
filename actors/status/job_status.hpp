#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// How far rows trailed the newest earlier row of their partition, in buckets 12.5% wide.
class delay_histogram {
public:
  struct bucket {
    /// The longest delay that falls into it.
    duration limit;
    std::uint64_t rows;
  };

  void add(duration delay, std::uint64_t rows = 1);
  void merge(const delay_histogram& other);

  /// The rows that have been added since it was `earlier`.
  [[nodiscard]] delay_histogram since(const delay_histogram& earlier) const;

  /// The buckets that have rows, ascending. Adding each gives the same histogram again.
  [[nodiscard]] std::vector<bucket> buckets() const;

  /// A `max_delay` that would have kept this share of the rows. Exact for a share of 1.
  [[nodiscard]] duration covering(double share) const;

private:
  std::vector<std::uint64_t> rows_;
  duration longest_{0};
};

enum class partition_state : std::uint8_t {
  reading,
  waiting,
  paused,
  idle,
  finished,
  /// Stands in for the partitions of an endless source that has none.
  absent,
};

struct partition_status {
  std::string name;
  partition_state state = partition_state::reading;
  timestamp watermark = start_of_time;

  /// The wall time since its last row.
  duration silent_for{0};
};

/// One of the latest rows at some place, as text for people. This is users' data.
struct row_sample {
  /// When it passed, by the wall clock.
  timestamp seen;

  /// Cut short if they are long. Of a bad row, its whole text.
  std::vector<std::optional<std::string>> cells;

  /// Negative if it takes a row back.
  std::int64_t count = 1;

  /// Of a late or bad row: its partition, and its line or offset there.
  std::string partition;
  std::uint64_t position = 0;

  /// Of a late row: its time, and the least `max_delay` that keeps it, or else `duration::max()`.
  timestamp time;
  duration delay{0};

  /// Of a bad row.
  std::string reason;
};

/// How many samples of one kind an instance keeps.
inline constexpr std::size_t most_row_samples = 5;

/// One instance of a source, operator or sink. Counts cover this run unless they say otherwise.
struct instance_status {
  /// The node that runs it; 0 is the coordinator's.
  std::uint32_t node = 0;

  std::uint64_t rows_in = 0;
  std::uint64_t rows_out = 0;
  timestamp watermark = start_of_time;

  std::uint64_t state_rows = 0;
  std::uint64_t peak_state_rows = 0;
  std::uint64_t state_bytes = 0;

  /// Wall time in this attempt spent working, and spent waiting for credit.
  duration busy{0};
  duration blocked{0};

  /// A source's `read`, `late` and `bad`, which count the job's whole life, or an operator's own
  /// counts.
  std::map<std::string, std::uint64_t> counters;

  /// Of a source, over the job's whole life.
  delay_histogram delays;

  /// Of a source: the partitions that are furthest behind.
  std::vector<partition_status> partitions;

  /// A key that has had much of the recent input, and its share of it.
  std::string hot_key;
  double hot_key_share = 0;

  /// Why it cannot go on for now, such as a broker that is down.
  std::string trouble;

  /// How long its task had lived when it gave these figures; nothing until it has given any.
  std::optional<duration> age;

  /// Of a sink: the wall time in this attempt for which its `rate` has held rows back.
  duration paced{0};

  /// Of this attempt, oldest first: what a source has set aside, and what a sink has been given.
  std::vector<row_sample> late_rows;
  std::vector<row_sample> bad_rows;
  std::vector<row_sample> latest_rows;
};

struct stage_status {
  std::string name;
  std::string type;

  /// The stages that feed it, by index.
  std::vector<std::size_t> inputs;

  std::vector<instance_status> instances;

  /// Of a sink: the rows published over the job's whole life, and why a commit is being repeated.
  std::uint64_t written = 0;
  std::string trouble;

  /// Of a sink: the rows set aside over the job's whole life, and those that wait for a commit.
  std::uint64_t rejected = 0;
  std::uint64_t pending = 0;

  /// Of a sink: the wall time in this run spent in commits, and that of the one under way so far.
  duration commit_time{0};
  duration committing_for{0};

  /// The sum over the instances.
  [[nodiscard]] std::uint64_t counter(const std::string& counter_name) const;
};

struct checkpoint_status {
  std::uint64_t completed = 0;
  std::uint64_t timed_out = 0;
  std::optional<std::uint64_t> restored_from;
  std::optional<std::uint64_t> latest;
  duration latest_duration{0};
  std::uint64_t latest_bytes = 0;
  std::uint64_t in_flight_rows = 0;

  /// How long the checkpoint under way has taken so far, and who it is waiting for.
  duration pending_for{0};
  std::vector<std::string> waiting_for;
};

struct worker_status {
  std::uint32_t node = 0;
  std::string address;
  bool connected = false;
  std::uint64_t rows = 0;

  /// It went at its own request, and was not lost.
  bool left = false;
};

enum class job_phase : std::uint8_t {
  starting,
  running,
  recovering,
  /// Stopped on request after a checkpoint; the next run resumes.
  stopped,
  /// All input has been read and all output committed.
  finished,
  failed,
};

struct job_status {
  job_phase phase = job_phase::starting;
  duration elapsed{0};
  std::vector<stage_status> stages;
  checkpoint_status checkpoints;
  std::uint64_t recoveries = 0;

  /// What caused the latest rollback, or ended the job.
  std::string last_failure;

  std::vector<worker_status> workers;

  /// What the job lacks to start or go on, such as `1 more worker`.
  std::string awaited_workers;

  /// An earlier run had finished the job, so this one did nothing.
  bool already_finished = false;

  /// How often this run has deployed tasks. Figures of different attempts give no rate.
  std::uint64_t attempts = 0;
};

} // namespace weir
