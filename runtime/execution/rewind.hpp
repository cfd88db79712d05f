#pragma once

#include <weir/actors/plan/plan.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>

#include <map>
#include <memory>
#include <string>

namespace weir {

/// `stored`, with the watermarks of these sources, and those that they gave to later operators, no
/// higher than the given times. Throws `invalid_job` for a name that is no source's.
std::shared_ptr<const checkpoint> rewind_watermarks(const plan& job,
                                                    std::shared_ptr<const checkpoint> stored,
                                                    const std::map<std::string, timestamp>& times);

} // namespace weir
