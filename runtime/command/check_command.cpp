#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/execution/execution.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

std::string describe_streams(const plan& job) {
  std::vector<std::vector<std::string>> rows;
  for (const stage& each : job.stages()) {
    if (each.name.find('/') != std::string::npos) continue;
    const stream_info& stream =
        each.outputs.empty() ? job.stream(each.inputs.at(0).from) : each.outputs.front();
    std::vector<std::string> names;
    names.reserve(stream.columns.size());
    for (const column& named : stream.columns) names.push_back(named.name);
    rows.push_back({each.type, each.name, fmt::format("{}", fmt::join(names, ", "))});
  }
  return "Columns:\n" + aligned_table(rows);
}

std::string describe_changes(const std::vector<state_change>& changes) {
  constexpr std::array effects{"kept",    "upgraded", "starts empty",
                               "dropped", "REFUSED",  "from the start"};
  std::vector<std::vector<std::string>> rows;
  rows.reserve(changes.size());
  for (const state_change& change : changes) {
    rows.push_back({change.name, effects.at(static_cast<std::size_t>(change.what)), change.reason});
  }
  return rows.empty() ? "" : "\nState in the next run:\n" + aligned_table(rows);
}

int check_only(invocation& call) {
  const job_definition job = call.job();
  const std::vector<state_change> changes = check_job(job.graph, job.options);
  print_result(
      printable(job.variables.conceal(describe_streams(job.graph) + describe_changes(changes))));

  std::vector<std::string> refused;
  for (const state_change& change : changes) {
    if (change.what != state_change::effect::refused) continue;
    std::string text =
        fmt::format("over '{}'. {}", change.name.substr(0, change.name.find('/')), change.remedy);
    if (std::ranges::count(refused, text) == 0) refused.push_back(std::move(text));
  }
  if (!refused.empty()) {
    throw error{errc::incompatible_state,
                fmt::format("a run would be refused {}", fmt::join(refused, ". And "))};
  }
  print_result("\nThe job is ready to run.\n");
  return 0;
}

} // namespace

command check_command() {
  return {.name = "check",
          .summary = "Check a job against its inputs and stored state, and run nothing",
          .takes_job = true,
          .parameters = state_flags(),
          .run = check_only};
}

} // namespace weir
