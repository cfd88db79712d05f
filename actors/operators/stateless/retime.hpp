#pragma once

#include <weir/actors/plan/plan.hpp>

namespace weir {

struct retime_options {
  std::size_t column = 0;
  /// Added to the column.
  duration shift{0};
  /// No row's new time is less than its old one plus this.
  duration least{0};
};

/// Gives each row the time in one of its columns as its event time, and moves the watermark to fit.
stream_id add_retime(plan& job, const std::string& name, stream_id from,
                     const retime_options& options);

} // namespace weir
