#pragma once

#include <weir/runtime/frontends/cpp/callbacks.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/frontends/topology/topology.hpp>
#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/simulate.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::topology_test {

using namespace std::chrono_literals;
using test::mentions;
using lines = std::vector<std::string>;

/// Times that suit the simulator's clock, on which a stall of 100 ms makes tuples time out.
inline constexpr acking_options brisk{.timeout = 40ms, .max_pending = 8, .retry_after = 1ms};

/// Emits each number below `end` once, over all its instances, as its own id and receiver.
struct numbers {
  int end = 0;
  std::function<void(int)> on_ack = [](int) {};
  std::function<void(const tuple_failure&)> on_fail = [](const tuple_failure&) {};
  int emitted = 0;

  bool next(spout_context<int>& out) {
    const std::size_t number = static_cast<std::size_t>(emitted) * out.instances() + out.instance();
    if (number >= static_cast<std::size_t>(end)) return false;
    ++emitted;
    out.emit(static_cast<int>(number), {.id = number, .to = number});
    return true;
  }

  void ack(std::uint64_t id) const { on_ack(static_cast<int>(id)); }
  void fail(const tuple_failure& failure) const { on_fail(failure); }
  [[nodiscard]] int save() const { return emitted; }
  void restore(int saved) { emitted = saved; }
};

/// Ends a stream in a sink, which the simulator replaces by one that records.
template <class T>
void record_as(const std::string& name, const stream<T>& rows) {
  rows.sink(name, on_result{[](const T& /*row*/) {}});
}

/// One simulated run without faults.
inline simulation::run_result run_calmly(const graph& job) {
  return simulation::simulator{plan_of(job)}.fault_free();
}

/// What each sink of a calm run has got, as sorted text.
inline std::map<std::string, lines> results_of(const graph& job) {
  const simulation::run_result run = run_calmly(job);
  BOOST_TEST_REQUIRE(run.passed(), run.problem);
  std::map<std::string, lines> results;
  for (const auto& [sink, rows] : run.published) results[sink] = simulation::sorted_text(rows);
  return results;
}

/// Why a job is refused, or fails.
inline std::string problem_of(const graph& job) {
  try {
    return run_calmly(job).problem;
  } catch (const error& refusal) {
    return refusal.what();
  }
}

} // namespace weir::topology_test
