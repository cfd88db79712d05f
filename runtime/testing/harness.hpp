#pragma once

#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/testing/records.hpp>

namespace weir::testing {

/// Feeds a graph one input at a time, on the calling thread, and shows what each leads to.
///
/// The graph's inputs are `records`, and every sink is replaced by `recorded`. The harness runs the
/// job twice: once undisturbed, and once killed and restored at another parallelism after every
/// input. A call throws `operator_failed` if the two publish different rows, and the job's own
/// error if it fails.
class harness {
public:
  /// Starts the job, and has it read what its sources hold already.
  explicit harness(const graph& job);
  ~harness();
  harness(const harness&) = delete;
  harness& operator=(const harness&) = delete;

  template <class T>
  void push(const records<T>& to, const std::type_identity_t<T>& value, std::size_t partition = 0) {
    to.add(value, partition);
    run_until_idle();
  }

  /// Promises that no later record of the partition is older.
  void watermark(const record_log& of, timestamp watermark, std::size_t partition = 0);

  /// Lets the wall clock run, for processing-time timers. It also gains a few milliseconds with
  /// every input.
  void wait(duration length);

  /// Ends all inputs, and runs the job to its end.
  void finish();

  /// What has been published since the last call.
  [[nodiscard]] output take();

  /// The rows and keys that all operators hold now.
  [[nodiscard]] std::uint64_t state_rows() const;

private:
  void run_until_idle();

  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace weir::testing
