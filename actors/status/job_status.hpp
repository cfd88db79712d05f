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

  /// The buckets that have rows, ascending. Adding each gives the same histogram again.
  [[nodiscard]] std::vector<bucket> buckets() const;

  /// A `max_delay` that would have kept this share of the rows. Exact for a share of 1.
  [[nodiscard]] duration covering(double share) const;

private:
  std::vector<std::uint64_t> rows_;
  duration longest_{0};
};

enum class partition_state : std::uint8_t { reading, waiting, paused, idle, finished };

struct partition_status {
  std::string name;
  partition_state state = partition_state::reading;
  timestamp watermark = start_of_time;

  /// The wall time since its last row.
  duration silent_for{0};
};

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
};

} // namespace weir
