// With fewer rows every moment of a run shifts, so the faults that struck before mostly miss. Each
// smaller input therefore gets a small campaign of its own, with the same kinds of fault. In most
// of its runs the sources are paced, so that checkpoints and faults can fall between any two rows.
// The smallest inputs also get one crash around each checkpoint and commit in turn.

#include <weir/runtime/diagnosis/shrinker.hpp>

#include <weir/runtime/diagnosis/fewest.hpp>
#include <weir/runtime/simulation/simulator.hpp>

namespace weir::diagnostics {
namespace {

using fault_script = std::vector<simulation::fault>;
using row_filter = std::function<bool(const input_id&)>;
using run_pair_judge = std::function<bool(const observation&, const observation&)>;

/// In turns, and not in seconds, so that a report is the same on every machine.
constexpr std::uint64_t shrinking_budget = 3'000'000;

constexpr std::uint64_t seeds_per_input = 16;
constexpr std::size_t few_rows = 4;
constexpr duration paced_length = std::chrono::milliseconds{60};

struct run_setting {
  std::uint64_t seed = 0;

  /// If set, the sources are paced, and the seed is told that the job idles this long.
  std::optional<duration> paced_as;
};

class case_shrinker {
public:
  case_shrinker(const subject_maker& make, simulation::simulation_options options,
                const failing_case& whole, bool misreads, const run_pair_judge& differ_alike)
      : make_{make}, options_{std::move(options)}, misreads_{misreads},
        differ_alike_{differ_alike}, best_{whole}, setting_{whole.failed.result.seed} {
    options_.kinds.clear();
    for (const simulation::fault& each : whole.failed.result.faults)
      options_.kinds.push_back(each.kind);
  }

  std::optional<shrunk_case> run() && {
    std::vector<input_id> all;
    std::set<input_id> known;
    const auto list = [&](const input_id& row) {
      if (known.insert(identity_of(row)).second) all.push_back(identity_of(row));
      return true;
    };
    if (!observe_calm(filtered(list, {}), options_).ran_to_its_end()) return std::nullopt;
    const std::size_t before = all.size();
    // The search comes back to the same few rows, and a pass is what costs most.
    std::set<std::vector<input_id>> passing;
    const auto still_fails = [&](const std::vector<input_id>& rows) {
      if (passing.contains(rows)) return false;
      if (fails_on(rows)) return true;
      if (rows.size() <= 64) passing.insert(rows);
      return false;
    };
    if (!still_fails(all)) return std::nullopt;
    all = fewest(std::move(all), still_fails, [this] { return spent_ < shrinking_budget; });
    return shrunk_case{std::move(best_), std::move(all), before, spent_ >= shrinking_budget};
  }

private:
  [[nodiscard]] input_id identity_of(input_id row) const {
    if (misreads_) row.rank = 0;
    return row;
  }

  [[nodiscard]] subject_maker filtered(row_filter keep, std::optional<double> rate) const {
    return [this, keep = std::move(keep), rate] {
      simulation::subject job = make_();
      filter_input(job.job, keep);
      for (std::size_t index = 0; rate && index < job.job.stages().size(); ++index) {
        if (auto* source = std::get_if<source_spec>(&job.job.at(index).spec)) source->rate = rate;
      }
      return job;
    };
  }

  observation charged(observation run) {
    constexpr std::uint64_t cost_of_starting = 200;
    spent_ += run.result.turns + cost_of_starting + std::exchange(rows_sifted_, 0) / 4;
    return run;
  }

  bool fails_on(const std::vector<input_id>& rows) {
    const std::set<input_id> kept{rows.begin(), rows.end()};
    const auto keep = [&](const input_id& row) {
      ++rows_sifted_;
      return kept.contains(identity_of(row));
    };
    const observation calm = charged(observe_calm(filtered(keep, {}), options_));
    if (!calm.ran_to_its_end()) return false;
    std::optional<observation> failed;
    if (best_.seen == symptom::seed) {
      failed = search_seeds(keep, rows.size(), calm);
      // Without the row that resets a static, say, any two runs differ, which is another failure.
      if (failed && differ_alike_(calm, charged(observe_calm(filtered(keep, {}), options_))))
        return false;
    } else if (auto again = charged(observe_calm(filtered(keep, {}), options_, best_.date));
               differ_alike_(calm, again)) {
      failed = std::move(again);
    }
    if (!failed) return false;
    best_.calm = calm;
    best_.failed = std::move(*failed);
    return true;
  }

  std::optional<observation> search_seeds(const row_filter& keep, std::size_t rows,
                                          const observation& calm) {
    const fault_script& faults = best_.failed.result.faults;
    const double rate =
        static_cast<double>(rows) / std::chrono::duration<double>{paced_length}.count();
    const auto run_in = [&](const run_setting& setting, std::optional<fault_script> script) {
      simulation::job_size size = calm.found.size;
      size.idle = setting.paced_as.value_or(size.idle);
      return charged(
          observe_seed(filtered(keep, setting.paced_as ? std::optional{rate} : std::nullopt),
                       options_, size, setting.seed, std::move(script)));
    };

    // Seed 0 takes a checkpoint for each sixteenth of the idle time, so here about five.
    const run_setting steady{.seed = 0, .paced_as = 3 * paced_length};
    for (const char* moment : {"saved", "save", "committed"}) {
      for (std::uint64_t nth = 1; rows <= few_rows && !faults.empty() && nth <= 8; ++nth) {
        observation run = run_in(steady, fault_script{{.what = moment, .nth = nth}});
        if (run.result.faults.empty()) break;
        if (!differ_alike_(calm, run)) continue;
        setting_ = steady;
        return run;
      }
    }

    for (std::uint64_t seed = 0; seed <= seeds_per_input && spent_ < shrinking_budget; ++seed) {
      // What has failed last is tried first.
      run_setting setting = seed == 0 ? setting_ : run_setting{.seed = seed};
      if (seed % 4 != 0) setting.paced_as = paced_length;
      std::optional<observation> failed;
      const auto attempt = [&](std::optional<fault_script> script) -> std::optional<fault_script> {
        observation run = run_in(setting, std::move(script));
        if (!differ_alike_(calm, run)) return std::nullopt;
        return failed.emplace(std::move(run)).result.faults;
      };
      const auto struck = attempt(seed == 0 ? std::optional{faults} : std::nullopt);
      if (!struck || simulation::fewest_faults(*struck, attempt).size() > faults.size()) continue;
      setting_ = setting;
      return failed;
    }
    return std::nullopt;
  }

  const subject_maker& make_;
  simulation::simulation_options options_;
  bool misreads_;
  const run_pair_judge& differ_alike_;

  failing_case best_;
  run_setting setting_;

  std::uint64_t spent_ = 0;
  std::uint64_t rows_sifted_ = 0;
};

} // namespace

std::optional<shrunk_case> shrink(const subject_maker& make,
                                  const simulation::simulation_options& options,
                                  const failing_case& whole, bool misreads,
                                  const run_pair_judge& differ_alike) {
  const simulation::subject job = make();
  // The one would wait for ever for rows that were dropped, and the other would replay them.
  if (job.until || std::ranges::any_of(job.job.stages(), &stage::takes_feedback))
    return std::nullopt;
  return case_shrinker{make, options, whole, misreads, differ_alike}.run();
}

} // namespace weir::diagnostics
