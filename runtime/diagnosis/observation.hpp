#pragma once

#include <weir/runtime/diagnosis/probes.hpp>
#include <weir/runtime/simulation/run.hpp>

#include <set>

namespace weir::diagnostics {

/// A run that was written down, and was not stopped at the first wrong row.
struct observation {
  simulation::run_result result;
  simulation::reference found;
  transcript moved;

  [[nodiscard]] bool ran_to_its_end() const { return result.passed(); }
};

/// One instance of everything and no faults. A `date` also goes for the real clock.
observation observe_calm(const subject_maker& make, simulation::simulation_options options,
                         std::optional<timestamp> date = {});

/// The run of a seed, with the faults of `script` or else its own. `size` is that of the calm run.
observation observe_seed(const subject_maker& make, simulation::simulation_options options,
                         const simulation::job_size& size, std::uint64_t seed,
                         std::optional<std::vector<simulation::fault>> script);

/// The stages of the sinks whose rows differ in the end, but for those that are `unrepeatable`.
std::vector<std::size_t> differing_sinks(const plan& job, const std::set<std::string>& unrepeatable,
                                         const observation& one, const observation& other);

/// What a stage was given in `run`. The copies of a tuple that the grouping `all` makes, one for
/// each instance that the run happens to have, are listed once if `calm` has each once.
arrivals input_in(const plan& job, std::size_t stage, const observation& run,
                  const observation& calm);

/// Inputs of stages, as the stage's number and the input's.
using input_set = std::set<std::pair<std::size_t, std::size_t>>;

/// The inputs that got other rows in the two runs, whatever their order.
input_set differing_inputs(const plan& job, const observation& calm, const observation& other);

struct suspect {
  /// Its output that differs; of a sink, only the stage.
  stream_id output;
  bool has_same_input = false;
};

/// The stages at which the difference at `sink` may begin, the likeliest first. It is followed
/// upstream through the inputs that are `differing`. Those that are `noisy` differ also in runs
/// that pass, so they do not clear their reader.
std::vector<suspect> suspects_behind(const plan& job, std::size_t sink, const input_set& differing,
                                     const input_set& noisy);

} // namespace weir::diagnostics
