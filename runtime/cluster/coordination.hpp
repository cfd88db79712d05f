#pragma once

#include <weir/runtime/cluster/cluster_options.hpp>

namespace weir {

/// Like `coordinate`, for a job that workers build from `bundle`.
std::shared_ptr<const cluster_role> coordinate(cluster_options options, std::string bundle);

} // namespace weir
