#pragma once

#include <weir/runtime/connectors/s3/aws_profile.hpp>
#include <weir/runtime/connectors/s3/s3_options.hpp>
#include <weir/state/stores/objects/object_mirror.hpp>

namespace weir {

/// The objects under a prefix of a bucket. Does not connect yet.
std::unique_ptr<object_store> open_s3_store(s3_options options, aws_environment environment);

/// Looks at the environment only when it is opened, so a job can be read where there are no keys.
std::shared_ptr<const checkpoint_mirror> make_s3_mirror(s3_options options);

} // namespace weir
