// The setting "aggregates" of a window with a user's aggregator.
//
//   before  accumulator, total (integer)
//   after   accumulator, total (integer)[in 1/1000 s], if that member is a duration
//
// The unit was not stored, so it is taken to be the one that is planned.

#include <weir/runtime/migration/steps.hpp>

namespace weir::migration {

void adopt_accumulator_units(draft& work) {
  for (stage_state& stored : work.state.stages) {
    const stage* planned = work.planned_stage(stored.name);
    const auto was = stored.settings.find("aggregates");
    if (planned == nullptr || was == stored.settings.end()) continue;
    const auto now = planned->settings.find("aggregates");
    if (now == planned->settings.end()) continue;
    std::string plain = now->second;
    for (auto at = plain.find(")[in "); at != std::string::npos; at = plain.find(")[in ", at + 1))
      plain.erase(at + 1, plain.find(']', at) - at);
    if (plain == was->second) was->second = now->second;
  }
}

} // namespace weir::migration
