#pragma once

#include <weir/actors/plan/job_setup.hpp>
#include <weir/runtime/execution/run_options.hpp>

namespace weir {

/// How a stage of a changed job gets its state.
enum class stage_fate : std::uint8_t {
  resumed,    ///< It takes what is stored under its name, if anything.
  reset,      ///< It starts empty, as asked.
  backfilled, ///< It is given all that its sources have read. A sink is given all that this makes.
  rebuilt,    ///< The same, as asked, in place of its stored state or earlier output.
};

constexpr bool starts_over(stage_fate fate) { return fate >= stage_fate::backfilled; }

/// By stage.
std::vector<stage_fate> stage_fates(const plan& job, const checkpoint& stored,
                                    const run_options& asked);

/// The name that the user gave to the operator of which a stage is a part.
std::string operator_of(const std::string& stage_name);

/// Whether a stage exists only for the sake of its readers, who may be several, and so shares their
/// fate: a step of a query, or the stage that turns a table's upserts into retractions.
bool is_implied(const std::string& stage_name, const std::string& type);

/// Marks `stage` and all that its rows can reach.
std::vector<char> stages_behind(const plan& job, std::size_t stage);

/// Whether rows of `stage` reach a sink or a stateful operator that keeps what it has.
bool feeds_kept_state(const plan& job, std::size_t stage, const checkpoint& stored,
                      std::span<const stage_fate> fates);

} // namespace weir
