#pragma once

// A bucket as a mirror. Link weir::s3.

#include <weir/runtime/connectors/s3/s3_options.hpp>
#include <weir/runtime/execution/run_options.hpp>

namespace weir {

/// For `run_options::mirror`: a prefix that only this job uses. Does not connect yet.
std::shared_ptr<const checkpoint_mirror> s3_mirror(s3_options options);

/// Takes `s3://BUCKET/PREFIX`, and all else from the environment and AWS's files.
std::shared_ptr<const checkpoint_mirror> s3_mirror(std::string_view url);

} // namespace weir
