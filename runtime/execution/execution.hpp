#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/actors/status/job_status.hpp>
#include <weir/runtime/execution/run_options.hpp>

#include <memory>

namespace weir {

/// A plan that is running in this process, on threads of its own. Any thread may call.
class execution {
public:
  /// Opens the store, checks the plan against it, and starts. A refusal throws and alters nothing.
  /// Returns only once new and rebuilt operators have caught up with the others, and a standby only
  /// once it has taken over. This and `wait` throw `deposed` if another run takes over.
  execution(plan job, const run_options& options, tuning limits = {});

  /// Ends the job at once if it still runs, as a crash would.
  ~execution();

  execution(const execution&) = delete;
  execution& operator=(const execution&) = delete;

  /// Waits for the job to end, and throws its error if it failed.
  job_status wait();

  /// Whether the job ended within `patience`.
  bool wait_for(duration patience);

  /// Takes a checkpoint that starts after this call, and waits until the sinks have published it.
  checkpoint_id checkpoint_now();

  /// Has the job take a last checkpoint and end. Does not wait.
  void stop();

  /// Has `wait` end the job at once, as a crash would, and throw.
  void abandon();

  /// The latest figures. Asking has the job refresh them for the next call; after the end they are
  /// final.
  job_status status();

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

/// What resuming would do to one operator's state.
struct state_change {
  enum class effect { kept, upgraded, added, reset, refused, backfilled };

  std::string name;
  effect what = effect::kept;
  std::string reason;

  /// Of a refusal: a sentence that says what to do.
  std::string remedy = {};
};

/// Compares the plan with its stored state, inputs and outputs, and alters nothing. Throws where a
/// run would be refused, except over an operator's state: that is listed as `refused`.
std::vector<state_change> check_job(const plan& job, const run_options& options);

/// Frees what servers keep for the sources of a stopped job, and returns the names of that.
std::vector<std::string> discard_sources(const plan& job, const run_options& options);

} // namespace weir
