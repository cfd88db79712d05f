#include <weir/runtime/frontends/cpp/process.hpp>

#include <weir/actors/operators/process/dedup.hpp>
#include <weir/actors/operators/process/process.hpp>
#include <weir/runtime/frontends/cpp/planner.hpp>

namespace weir::detail {

std::vector<stream_handle> declare_process(const process_declaration& process) {
  process_definition outline{
      .outputs = process.outputs, .ordered = process.options.ordered, .make = process.make};
  std::vector<stream_handle> inputs;
  for (const keyed_handle& input : process.inputs) {
    inputs.push_back(input.rows);
    outline.inputs.push_back({.key = input.key});
  }
  std::vector<stream_handle> outputs{declare(
      inputs, [outline, name = process.name](planner& making, const std::vector<stream_id>& from) {
        process_definition wired = outline;
        for (std::size_t input = 0; input < from.size(); ++input)
          wired.inputs[input].from = from[input];
        return add_process(making.job, name, wired);
      })};
  while (outputs.size() < process.outputs.size())
    outputs.push_back(port_of(outputs.front(), outputs.size()));
  return outputs;
}

stream_handle declare_dedup(const keyed_handle& from, std::string name, duration within) {
  return declare({from.rows},
                 [options = dedup_options{.on = from.key, .within = within},
                  name = std::move(name)](planner& making, const std::vector<stream_id>& inputs) {
                   return add_dedup(making.job, name, inputs[0], options);
                 });
}

} // namespace weir::detail
