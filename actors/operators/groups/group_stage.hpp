#pragma once

#include <weir/actors/operators/groups/group_layout.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

struct group_request {
  /// Must not be one of upserts.
  stream_id from;
  key_columns key;
  result_timing when = result_timing::revised;

  /// As in `group_layout`. The stage then has a second output, if any result can fail.
  bool reports_errors = false;
  publishing publishes = publishing::at_barriers;
};

group_layout layout_of(const plan& job, const group_request& request);

/// What is particular to the stage of one operator on groups.
struct group_stage {
  std::string type;
  weir::settings settings;
  schema columns;
  decltype(operator_spec::make) make;
};

stream_id add_group_stage(plan& job, const std::string& name, const group_request& request,
                          group_stage own);

/// For `settings`, of an operator that sorts whole rows, which no upgrade could then change.
std::string describe_columns(const schema& columns);

} // namespace weir
