#include <weir/runtime/frontends/cpp/process.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>

namespace weir::detail {

std::vector<stream_handle> declare_process(const process_declaration& process) {
  logical::process op{
      .outputs = process.outputs, .ordered = process.options.ordered, .make = process.make};
  std::vector<stream_handle> inputs;
  for (const keyed_handle& input : process.inputs) {
    inputs.push_back(input.rows);
    op.keys.push_back(input.key);
  }
  std::vector<stream_handle> outputs{declare(inputs, process.name, std::move(op))};
  while (outputs.size() < process.outputs.size())
    outputs.push_back(port_of(outputs.front(), outputs.size()));
  return outputs;
}

stream_handle declare_dedup(const keyed_handle& from, std::string name, duration within) {
  return declare({from.rows}, std::move(name), logical::dedup{from.key, within});
}

} // namespace weir::detail
