#include <weir/runtime/simulation/simulator.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

namespace weir::simulation {
namespace {

constexpr std::uint64_t replayed_share = 16;

void require_sink(const std::string& name, const reference& found) {
  if (found.rows.contains(name)) return;
  std::vector<std::string> known;
  for (const auto& entry : found.rows) known.push_back(entry.first);
  throw error{errc::invalid_job,
              fmt::format("the job has no sink '{}'{}", name, suggest(name, known))};
}

std::string compare_with_model(const simulation_options& options, const reference& found) {
  for (const auto& [name, rows] : options.expected) {
    row_counts wanted;
    for (const std::string& row : rows) ++wanted[row];
    row_counts published;
    for (const auto& [row, count] : found.rows.at(name))
      published[weir::to_string(row_view{row})] += count;
    const std::string difference = describe_difference(published, wanted, false);
    if (!difference.empty())
      return fmt::format("sink '{}' ends with other rows than expected:{}", name, difference);
  }
  return {};
}

std::string describe_failure(const campaign_result& result, const run_result& failed,
                             const std::string& replay) {
  const std::string again = replay.empty() ? "" : "\nReplay it with: " + replay;
  if (result.fails_without_faults)
    return "the run without faults failed: " + failed.problem + again;
  std::string text = fmt::format("seed {} failed: {}\n", failed.seed, failed.problem);
  if (failed.faults.empty()) {
    text += "No fault had struck; parallelism, batch sizes and timing are all that differed.";
  } else {
    text +=
        fmt::format("It takes {} of the run's {} fault{}:", failed.faults.size(),
                    result.faults_before_shrinking, result.faults_before_shrinking == 1 ? "" : "s");
  }
  for (const fault& each : failed.faults) text += "\n  " + to_string(each);
  return text + again;
}

std::optional<std::vector<fault>> fail_with_fewer(const std::vector<fault>& faults,
                                                  const script_trial& fails) {
  std::vector<std::vector<fault>> scripts;
  for (std::size_t index = 0; index < faults.size(); ++index) {
    std::vector<fault>& fewer = scripts.emplace_back(faults);
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
  }
  // A fault may be needed only because the work that it has repeated shifts another's moment. So
  // each is also tried alone, at earlier moments of its sort.
  for (fault alone : faults.size() > 1 ? faults : std::vector<fault>{}) {
    for (; alone.nth > 0; alone.nth = alone.nth * 3 / 4) scripts.push_back({alone});
  }
  for (std::vector<fault>& script : scripts) {
    if (auto struck = fails(std::move(script))) return struck;
  }
  return std::nullopt;
}

} // namespace

std::vector<fault> fewest_faults(std::vector<fault> faults, const script_trial& fails) {
  while (auto fewer = fail_with_fewer(faults, fails)) faults = std::move(*fewer);
  return faults;
}

void campaign_result::merge(campaign_result other) {
  other.runs += runs;
  for (const auto& [kind, count] : faults_struck) other.faults_struck[kind] += count;
  if (passed()) *this = std::move(other);
}

std::string to_string(const campaign_result& result, const std::string& replay) {
  if (result.failure) return describe_failure(result, *result.failure, replay);
  std::string text =
      fmt::format("{} run{} passed. Faults that fired:", result.runs, result.runs == 1 ? "" : "s");
  for (const auto& [kind, count] : result.faults_struck)
    text += fmt::format("\n  {:<16}{:>8}", to_string(kind), count);
  return result.faults_struck.empty() ? text + " none" : text;
}

simulator::simulator(std::function<subject()> make, simulation_options options)
    : make_{std::move(make)}, options_{std::move(options)} {}

simulator::simulator(plan job, simulation_options options)
    : simulator{[job = std::move(job)] { return subject{job}; }, std::move(options)} {}

const run_result& simulator::fault_free(const mail_tap& tap) {
  if (fault_free_) return *fault_free_;
  const subject job = make_();
  run_result result =
      run_subject(job, options_, {.tap = tap, .found = &reference_}, std::vector<fault>{});
  for (const auto& entry : job.destinations) require_sink(entry.first, reference_);
  for (const auto& entry : options_.expected) require_sink(entry.first, reference_);
  for (const std::string& name : options_.unrepeatable) require_sink(name, reference_);
  if (result.passed()) result.problem = compare_with_model(options_, reference_);
  return fault_free_.emplace(std::move(result));
}

const reference& simulator::fault_free_reference() {
  fault_free();
  return reference_;
}

std::uint64_t simulator::input_rows() { return fault_free_reference().size.rows; }

run_result simulator::run_with(run_order order, std::optional<std::vector<fault>> script) {
  if (!fault_free().passed()) return fault_free();
  order.against = &reference_;
  return run_subject(make_(), options_, order, std::move(script));
}

run_result simulator::run(std::uint64_t seed, const tracer& trace) {
  return run_with({.seed = seed, .trace = trace}, std::nullopt);
}

run_result simulator::run(std::vector<fault> script, std::uint64_t seed, const tracer& trace) {
  run_result result = run_with({.seed = seed, .trace = trace}, script);
  for (const fault& each : result.faults)
    script.erase(std::find(script.begin(), script.end(), each));
  if (result.passed() && !script.empty())
    result.problem = "the job ended before this fault could strike: " + to_string(script.front());
  return result;
}

campaign_result simulator::begin_campaign() {
  if (fault_free().passed()) return {};
  return {.failure = fault_free(), .fails_without_faults = true};
}

void simulator::tally(run_result run, campaign_result& into) {
  ++into.runs;
  for (const fault& each : run.faults) ++into.faults_struck[each.kind];
  if (run.passed()) return;
  into.faults_before_shrinking = run.faults.size();
  fewest_faults(run.faults, [&](std::vector<fault> script) -> std::optional<std::vector<fault>> {
    run_result shorter = run_with({.seed = run.seed}, std::move(script));
    if (shorter.passed()) return std::nullopt;
    run = std::move(shorter);
    return run.faults;
  });
  into.failure = std::move(run);
}

campaign_result simulator::campaign(std::uint64_t first, std::uint64_t count, const tracer& trace) {
  campaign_result result = begin_campaign();
  for (std::uint64_t seed = first; result.passed() && seed - first < count; ++seed) {
    run_result once = run(seed, trace);
    if (once.passed() && seed % replayed_share == 0 && run(seed).digest != once.digest) {
      once.problem = "it went differently when it was run again; the job depends on a real clock, "
                     "on an address, or on something left from an earlier run";
      result.faults_before_shrinking = once.faults.size();
      result.failure = std::move(once);
    } else {
      tally(std::move(once), result);
    }
  }
  return result;
}

campaign_result simulator::sweep(const std::vector<fault_kind>& kinds, std::uint64_t seed) {
  campaign_result result = begin_campaign();
  std::vector<std::pair<fault_site, fault>> moments;
  if (result.passed())
    tally(run_with({.seed = seed, .moments = &moments}, std::vector<fault>{}), result);
  for (auto& [site, each] : moments) {
    for (const fault_kind kind : kinds) {
      each.kind = kind;
      if (result.passed() && can_strike(kind, site)) tally(run(std::vector{each}, seed), result);
    }
  }
  return result;
}

} // namespace weir::simulation
