#include <weir/actors/operators/groups/group_stage.hpp>

#include <weir/actors/operators/error_rows.hpp>

#include <array>
#include <numeric>

namespace weir {

group_layout layout_of(const plan& job, const group_request& request) {
  const stream_info& input = job.stream(request.from);
  const bool retracts = input.changelog.has_value();
  WEIR_ASSERT(!retracts || request.when == result_timing::revised);
  return {input.columns,          request.key,      retracts, request.when,
          request.reports_errors, request.publishes};
}

stream_id add_group_stage(plan& job, const std::string& name, const group_request& request,
                          group_stage own) {
  constexpr std::array timings{"revised", "by instant", "in time order"};
  const stream_info& input = job.stream(request.from);
  own.settings["by"] = describe_key(input.columns, request.key);
  own.settings["input"] = input.changelog ? "changes" : "events";
  own.settings["results"] = timings.at(static_cast<std::size_t>(request.when));

  const bool revises = request.when == result_timing::revised;
  std::vector<stream_info> outputs{{name, std::move(own.columns), input.time_unit}};
  if (revises) outputs[0].changelog = changelog_info{};
  if (request.reports_errors) outputs.push_back(error_stream(name, revises));
  return job.add({.name = name,
                  .type = std::move(own.type),
                  .settings = std::move(own.settings),
                  // Revised results wait for no watermark.
                  .inputs = {{.from = request.from,
                              .route = routing::by_key,
                              .key = request.key,
                              .aligned = !revises}},
                  .outputs = std::move(outputs),
                  .spec = operator_spec{
                      .make = std::move(own.make), .stateful = true, .changelog_inputs = {0}}});
}

std::string describe_columns(const schema& columns) {
  key_columns all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return describe_key(columns, all);
}

} // namespace weir
