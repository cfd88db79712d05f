#pragma once

#include <weir/actors/plan/plan.hpp>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace weir {

/// Drives the operators of a plan by hand, in their production hosts. It plays each script twice in
/// step: on one undisturbed instance, and with tiny batches, blocks, credit and memory and a
/// restore after every input, each time at another parallelism. It throws if the two differ, or if
/// a row is emitted behind the watermark that its operator has promised.
///
///     operator_harness harness;
///     const stream_id clicks = harness.input("clicks", {"user", "ad"});
///     const stream_id result = add_some_operator(harness.job(), "result", clicks);
///     harness.row(clicks, 3s, {"ann", "shoes"});
///     harness.watermark(clicks, 10s);
///     BOOST_TEST(harness.emitted(result) == lines{"ann,1 @10s"}, per_element());
class operator_harness {
public:
  using lines = std::vector<std::string>;

  operator_harness();
  ~operator_harness();
  operator_harness(const operator_harness&) = delete;
  operator_harness& operator=(const operator_harness&) = delete;

  /// The plan may change until the first input is given.
  plan& job() { return job_; }

  /// Adds a source whose times are written in seconds.
  stream_id input(const std::string& name, const std::vector<std::string>& columns,
                  std::optional<changelog_info> changelog = std::nullopt);

  /// An empty cell is null. Rows are ranked in the order given.
  void row(stream_id input, duration time, const std::vector<std::string>& cells,
           std::int64_t count = 1);

  /// Several rows between two barriers, or rows with cells of other kinds.
  void rows(stream_id input, batch given);

  void watermark(stream_id input, duration time);

  /// Says that the input has delivered what it held at the start.
  void loaded(stream_id input);

  /// Ends every input.
  void finish();

  /// Moves the wall clock, which starts in 1970, and fires the timers that are due.
  void pass_time(duration span);

  /// What the stream has carried since the last call, sorted, each row as `cells @time`. A change
  /// starts with `+,` or `-,`, and appears once for each copy.
  lines emitted(stream_id output);

  /// The watermark that the stream has promised.
  timestamp promised(stream_id output);

  /// Summed over all operators.
  std::size_t state_rows();

private:
  class world;

  template <class Event>
  void play(Event event);

  plan job_;
  std::array<std::unique_ptr<world>, 2> worlds_;
  row_rank rank_ = 0;
};

/// One row as `emitted` shows it.
std::string harness_line(const std::string& cells, duration time);

} // namespace weir
