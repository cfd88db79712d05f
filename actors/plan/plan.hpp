#pragma once

// The one description of a job. Job files and the C++ API both build it; a local run, a cluster and
// the simulator all execute it.

#include <weir/actors/contracts/sink.hpp>
#include <weir/actors/contracts/source.hpp>
#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/plan/changes.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace weir {

/// One output port of one stage.
struct stream_id {
  std::size_t stage = 0;
  std::size_t port = 0;

  bool operator==(const stream_id&) const = default;
};

struct stream_info {
  /// What users call it, such as `clicks` or `clicks.late`.
  std::string name;
  schema columns;

  /// Times derived from it are written as numbers in this unit, or else as RFC 3339.
  std::optional<duration> time_unit;

  std::optional<changelog_info> changelog;

  /// Its rows may be behind the watermark, as late and bad ones are, so it cannot feed state.
  bool ignores_watermarks = false;

  /// Its changes, or the events made of them, leave each sender in an order that readers rely on.
  bool in_order = false;

  [[nodiscard]] change_mode changes() const {
    if (!changelog) return change_mode::appends;
    return changelog->key.empty() ? change_mode::retracts : change_mode::upserts;
  }
};

enum class routing {
  /// Whatever is cheapest and keeps all instances busy; in order if the stream takes rows back.
  spread,
  forward,   ///< Each sender keeps to one receiver.
  shuffle,   ///< Batches go to the receivers in turn.
  by_key,    ///< Each row goes to the owner of its key, and has `record::hash` set.
  broadcast, ///< Every receiver gets every row.
  global,    ///< The first receiver gets every row.
  direct,    ///< Each row goes to the receiver whose number is in its key's one column.
};

struct edge {
  stream_id from;
  routing route = routing::spread;
  key_columns key;

  /// How far this input must be able to run ahead of the others for all results to appear.
  duration needed_lead{0};

  /// False if no result waits for this input's watermark. Its sources then neither pause others nor
  /// are paused, for this stage or for any after it.
  bool aligned = true;
};

/// How far a partition may run ahead of the slowest one that it meets in an operator.
struct alignment {
  bool enabled = true;
  duration lead = std::chrono::seconds{1};
};

/// How a source turns rows into event time. `docs/time.md` has the exact rules.
struct time_policy {
  std::optional<duration> max_delay;
  std::optional<duration> max_jump;
  std::optional<duration> idle_after;
  std::optional<duration> wall_clock_lag;
  bool fail_on_late = false;

  /// A late row is kept, at the oldest time that is not late.
  bool admits_late = false;
};

struct source_spec {
  /// The ports of every source.
  static constexpr std::size_t rows_port = 0;
  static constexpr std::size_t late_port = 1;
  static constexpr std::size_t bad_port = 2;

  std::shared_ptr<const source_connector> connector;
  time_policy time;
  bool skip_bad_rows = false;

  /// Rows per second of wall time, over all instances.
  std::optional<double> rate;
};

struct operator_spec {
  /// Makes the logic of one instance. The context outlives it.
  std::function<std::unique_ptr<stream_operator>(operator_context&)> make;

  /// Has state that a changed job must not lose. Its inputs are aligned.
  bool stateful = false;

  /// Can take a changelog on these inputs. A stateful operator refuses one on any other.
  std::vector<std::size_t> changelog_inputs;

  alignment align;
};

struct sink_spec {
  std::shared_ptr<const sink_connector> connector;
  std::optional<double> rate;

  /// Rows that the destination rejects are set aside. Unset, it is that of a source that the sink
  /// reads directly, and otherwise false.
  std::optional<bool> skip_bad_rows = {};
};

struct stage {
  /// Finds its state again. Where one operator expands into several stages, the others are named
  /// `NAME/PART`.
  std::string name;

  /// As in a job file: `source`, `interval_join`, `sink` and so on.
  std::string type;

  weir::settings settings;
  std::vector<edge> inputs;
  std::vector<stream_info> outputs;
  std::variant<source_spec, operator_spec, sink_spec> spec;

  /// Instances, if not the job's parallelism.
  std::optional<std::size_t> parallelism;

  /// In a cluster, runs only on nodes with this label.
  std::string label;

  /// A later stage sends it `feedback`. No checkpoint holds that, so the job's barriers are always
  /// aligned: an answer that comes before a barrier is then about work that the checkpoint covers.
  bool takes_feedback = false;
};

/// Stages in an order in which each comes after its inputs.
class plan {
public:
  /// Returns the stage's first output. Throws `invalid_job`, naming the stage, if it does not fit.
  stream_id add(stage next);

  [[nodiscard]] const std::vector<stage>& stages() const { return stages_; }

  /// For settings that do not affect the wiring, such as parallelism and label.
  stage& at(std::size_t index) { return stages_.at(index); }

  /// Valid until the next `add`.
  [[nodiscard]] const stream_info& stream(stream_id id) const;

  [[nodiscard]] std::optional<stream_id> find_stream(std::string_view name) const;

  /// The index of a column that stage `user` names. Throws `invalid_job` with the nearest name.
  [[nodiscard]] std::size_t column_of(stream_id id, std::string_view name,
                                      std::string_view user) const;

  [[nodiscard]] key_columns columns_of(stream_id id, std::span<const std::string> names,
                                       std::string_view user) const;

  /// The source stages whose rows can reach `id`, ascending.
  [[nodiscard]] std::vector<std::size_t> sources_of(stream_id id) const;

private:
  std::vector<stage> stages_;
};

/// A key as an entry of `stage::settings`: whatever its hash depends on.
std::string describe_key(const schema& columns, const key_columns& key);

/// Gives the rows of a source the counts that their marks stand for.
void count_changes(const stream_info& source, std::span<record> rows);

/// Adds a source with its streams `NAME`, `NAME.late` and `NAME.bad`. `rows.name` names it.
stream_id add_source(plan& job, stream_info rows, source_spec spec);

} // namespace weir
