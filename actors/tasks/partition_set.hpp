#pragma once

#include <weir/actors/channels/task_place.hpp>
#include <weir/actors/event_time/partition_clock.hpp>
#include <weir/actors/event_time/read_ahead.hpp>
#include <weir/actors/tasks/source_state.hpp>

#include <set>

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

  /// The watermark under which its set has filed it.
  timestamp filed_at = start_of_time;

  [[nodiscard]] bool ended() const { return status == read_status::ended; }
  [[nodiscard]] std::string label() const;
};

/// The partitions of one source instance: which there are, which to read next, and what watermark
/// and progress they add up to. A turn looks only at those that wait, so that its cost does not
/// grow with the number of files.
class partition_set {
public:
  partition_set(const task_place& place, connector_context context, source_state restored);

  /// Opens the partitions that have appeared, and forgets those that have ended and gone.
  void refresh(duration now);

  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] std::size_t resting() const { return resting_.size(); }

  /// Whether the passing of time alone could bring rows, partitions or a new watermark.
  [[nodiscard]] bool needs_polling() const;

  /// Lets the waiting partitions be read again.
  void look_again();

  /// Gives the rows to every reader, which may then have more to read.
  void feed_back(const batch& rows);

  /// How many may have rows.
  [[nodiscard]] std::size_t readable() const { return readable_.size(); }

  /// The one of those that is furthest behind, unless it must pause. Otherwise null.
  [[nodiscard]] open_partition* next_to_read(const read_ahead& ahead) const;

  /// Comes after each read, once the partition's status and clock are up to date.
  void note_read(open_partition& from, bool keeps_turn);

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
  struct further_behind {
    using is_transparent = void;

    bool operator()(const open_partition* one, const open_partition* other) const {
      return std::tie(one->filed_at, one->name) < std::tie(other->filed_at, other->name);
    }
  };
  using ordered_partitions = std::set<open_partition*, further_behind>;

  /// Puts it in the sets that its state asks for.
  void file(open_partition& each);
  void unfile(open_partition& each);

  /// Its `heard_at`, which for one that has more is kept up to date only here.
  [[nodiscard]] duration last_heard(const open_partition& each) const;

  void open(const partition& which, duration now);
  [[nodiscard]] bool is_readable(const open_partition& each) const;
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

  /// The source had no partition at all when it was last asked.
  bool lacks_partitions_ = false;

  /// Each that has not ended either has more to read, or is at rest.
  ordered_partitions flowing_;
  std::map<std::string_view, open_partition*> resting_;
  ordered_partitions readable_;
  std::set<std::string_view> loading_;
  open_partition* keeps_turn_ = nullptr;

  /// When one of `flowing_` was last seen to be paused.
  duration paused_at_{0};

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
