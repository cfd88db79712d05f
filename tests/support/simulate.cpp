#include <weir/tests/support/simulate.hpp>

#include <weir/tests/support/seeds.hpp>

#include <weir/runtime/simulation/replay.hpp>

#include <boost/test/unit_test.hpp>

#include <cmath>
#include <cstdlib>

namespace weir::test {
namespace {

#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__)
constexpr double default_seed_scale = 0.1;
#elif defined(__has_feature)
constexpr double default_seed_scale = __has_feature(address_sanitizer) ? 0.1 : 1;
#else
constexpr double default_seed_scale = 1;
#endif

simulation::campaign_result require_pass(simulation::campaign_result result) {
  const auto& test = boost::unit_test::framework::current_test_case();
  const std::string name = test.full_name();
  const std::string report = to_string(
      result, result.failure
                  ? simulation::replay_variables(result.failure->seed) + " " +
                        boost::unit_test::framework::master_test_suite().argv[0] + " -t " + name
                  : "");
  BOOST_TEST_REQUIRE(result.passed(), report);
  BOOST_TEST_MESSAGE(name << ": " << report);
  return result;
}

} // namespace

std::uint64_t scaled_seeds(std::uint64_t seeds) {
  const char* given = std::getenv("WEIR_SEED_SCALE");
  const double scale = given == nullptr ? default_seed_scale : std::stod(given);
  return static_cast<std::uint64_t>(std::ceil(static_cast<double>(seeds) * scale));
}

simulation::campaign_result check_seeds(simulation::simulator job, std::uint64_t seeds) {
  const simulation::seed_range range = simulation::seeds_or_replay(scaled_seeds(seeds));
  return require_pass(job.campaign(range.first, range.count, range.trace));
}

simulation::campaign_result
check_seeds(const std::function<simulation::simulator(std::uint64_t job)>& make,
            std::uint64_t seeds) {
  constexpr std::uint64_t seeds_per_job = 10;
  const simulation::seed_range range = simulation::seeds_or_replay(scaled_seeds(seeds));
  simulation::campaign_result all;
  for (std::uint64_t done = 0; all.passed() && done < range.count; done += seeds_per_job) {
    const std::uint64_t first = range.first + done;
    simulation::campaign_result some =
        make((first - 1) / seeds_per_job)
            .campaign(first, std::min(seeds_per_job, range.count - done), range.trace);
    // The seed also says which job it was.
    if (some.failure && some.fails_without_faults) some.failure->seed = first;
    all.merge(std::move(some));
  }
  return require_pass(std::move(all));
}

} // namespace weir::test
