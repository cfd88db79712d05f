#pragma once

#include <weir/actors/channels/task_place.hpp>
#include <weir/actors/event_time/partition_clock.hpp>
#include <weir/actors/event_time/read_ahead.hpp>
#include <weir/actors/tasks/source_state.hpp>

namespace weir {

struct open_partition {
  std::string name;
  std::unique_ptr<partition_reader> reader;
  partition_clock clock;

  /// Where it ended, if that was in an earlier attempt and so it has no reader.
  std::string end_position;

  /// What its last read said.
  read_status status = read_status::more;

  /// It was waiting, and it is time to look again.
  bool worth_a_look = false;

  /// It has had nothing more at least once in this attempt.
  bool caught_up = false;

  /// A barrier waits until it has been read up to that checkpoint's cut.
  bool short_of_cut = false;

  bool idle = false;

  /// The uptime of its last row, or of the last moment at which it was not allowed to read.
  duration heard_at{0};

  [[nodiscard]] bool ended() const { return status == read_status::ended; }
  [[nodiscard]] std::string label() const;
};

/// The partitions of one source instance: which there are, which to read next, and what watermark
/// and progress they add up to.
class partition_set {
public:
  partition_set(const task_place& place, connector_context context, source_state restored);

  /// Opens the partitions that have appeared, and forgets those that have ended and gone.
  void refresh(duration now);

  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] std::size_t size() const { return open_.size(); }

  /// Whether the passing of time alone could bring rows, partitions or a new watermark.
  [[nodiscard]] bool needs_polling() const;

  /// Lets the waiting partitions be read again.
  void look_again();

  /// Gives the rows to every reader, which may then have more to read.
  void feed_back(const batch& rows);

  /// Those that may have rows, in no order.
  std::vector<open_partition*> readable();

  /// Whether the checkpoint's barrier may pass: a transactional source must be read up to its cut.
  bool reach_cut(checkpoint_id id);

  /// The source cannot be reached, which is no sign that its partitions are silent.
  void lose_touch(duration now);

  /// Applies `idle_after` and `wall_clock_lag`, and returns the frontier to pass on.
  frontier advance(duration now, timestamp wall_clock, const read_ahead& ahead);

  [[nodiscard]] source_progress progress() const;

  /// Nothing more will be read in this run.
  [[nodiscard]] bool drained() const;

  /// Fills in the partitions and the watermark. Which are this instance's is known only once
  /// `listed`.
  void save(source_state& to) const;

  void committed(const std::vector<stored_partition>& positions);

  [[nodiscard]] std::vector<partition_status> slowest(duration now, const read_ahead& ahead) const;

private:
  void open(const partition& which, duration now);
  [[nodiscard]] bool is_over(const open_partition& each) const;
  [[nodiscard]] duration heard_before(const std::string& name, duration now) const;

  const source_spec& spec_;
  connector_context context_;
  bool endless_;
  bool once_;
  rank_range ranks_;

  std::unique_ptr<source_reader> reader_;
  std::map<std::string, open_partition> open_;
  bool listed_ = false;

  /// Of all instances. Emptied once the first listing has dealt them out.
  std::vector<stored_partition> stored_;
  std::map<std::string, timestamp> last_heard_;

  /// The uptime and the wall time of the first listing.
  duration began_{0};
  timestamp began_on_;

  timestamp passed_;

  /// The highest watermark that any partition has had short of its end.
  timestamp highest_ = start_of_time;
};

} // namespace weir
