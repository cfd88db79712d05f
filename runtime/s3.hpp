#pragma once

// Checkpoints in an S3-compatible store, included as <weir/s3.hpp>. Link weir::s3.

#include <weir/runtime/frontends/cpp/s3/s3.hpp>
#include <weir/weir.hpp>
