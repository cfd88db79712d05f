#include <weir/runtime/testing/harness.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/simulation/memory_source.hpp>
#include <weir/runtime/simulation/output_judge.hpp>
#include <weir/runtime/simulation/stepped_job.hpp>

#include <fmt/core.h>

namespace weir::testing {

struct harness::parts {
  explicit parts(const graph& job) : undisturbed{plan_of(job)}, restored{plan_of(job)} {
    for (const stage& each : undisturbed.job().stages()) {
      const auto* source = std::get_if<source_spec>(&each.spec);
      if (source == nullptr) continue;
      if (auto input = simulation::input_of(*source->connector)) inputs.push_back(std::move(input));
    }
    set_growing(true);
  }

  ~parts() { set_growing(false); }
  parts(const parts&) = delete;
  parts& operator=(const parts&) = delete;

  void set_growing(bool growing) const {
    for (const auto& each : inputs) each->growing = growing;
  }

  void wake_sources() const {
    for (const auto& each : inputs) {
      for (const auto& wake : each->wakers) wake();
    }
  }

  static simulation::row_counts net_rows(const simulation::stepped_job& run, const stage& sink) {
    const auto& changes = run.job().stream(sink.inputs[0].from).changelog;
    simulation::output_judge judge{changes ? changes->op : std::nullopt, nullptr};
    if (const std::string problem = judge.add(run.sinks().at(sink.name)->published);
        !problem.empty())
      throw error{errc::operator_failed, fmt::format("sink '{}' {}", sink.name, problem)};
    return judge.net();
  }

  void compare() const {
    for (const stage& each : undisturbed.job().stages()) {
      if (!std::holds_alternative<sink_spec>(each.spec)) continue;
      const std::string difference = simulation::describe_difference(
          net_rows(restored, each), net_rows(undisturbed, each), true);
      if (difference.empty()) continue;
      throw error{errc::operator_failed,
                  fmt::format("sink '{}' gets other rows when the job is restored after every "
                              "input; is something kept outside its state?{}",
                              each.name, difference)};
    }
  }

  simulation::stepped_job undisturbed;
  simulation::stepped_job restored;
  std::vector<std::shared_ptr<simulation::memory_input>> inputs;
  std::map<std::string, std::size_t> taken;
  std::size_t restores = 0;
  bool finished = false;
};

harness::harness(const graph& job) : parts_{std::make_unique<parts>(job)} { run_until_idle(); }

harness::~harness() = default;

void harness::run_until_idle() {
  if (parts_->finished) throw error{errc::invalid_job, "the harness takes no input after finish()"};
  parts_->wake_sources();
  parts_->undisturbed.run_until_idle();
  parts_->restored.run_until_idle();
  parts_->compare();
  parts_->restored.restart(++parts_->restores % 3 + 1);
  parts_->restored.run_until_idle();
}

void harness::watermark(const record_log& of, timestamp watermark, std::size_t partition) {
  of.add_watermark(watermark, partition);
  run_until_idle();
}

void harness::wait(duration length) {
  parts_->undisturbed.wait(length);
  parts_->restored.wait(length);
  run_until_idle();
}

void harness::finish() {
  parts_->finished = true;
  parts_->set_growing(false);
  parts_->wake_sources();
  parts_->undisturbed.finish();
  parts_->restored.finish();
  parts_->compare();
}

output harness::take() {
  std::map<std::string, output::sink_rows> fresh;
  const plan& job = parts_->undisturbed.job();
  for (const stage& each : job.stages()) {
    if (!std::holds_alternative<sink_spec>(each.spec)) continue;
    const std::vector<std::string>& all = parts_->undisturbed.sinks().at(each.name)->published;
    const auto rows = std::span{all}.subspan(std::exchange(parts_->taken[each.name], all.size()));
    fresh[each.name] = {job.stream(each.inputs[0].from).columns, {rows.begin(), rows.end()}};
  }
  return output{std::move(fresh)};
}

std::uint64_t harness::state_rows() const {
  std::uint64_t rows = 0;
  for (const stage_status& each : parts_->undisturbed.status().stages) {
    for (const instance_status& instance : each.instances) rows += instance.state_rows;
  }
  return rows;
}

} // namespace weir::testing
