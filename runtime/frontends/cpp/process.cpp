#include <weir/runtime/frontends/cpp/process.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>

#include <algorithm>

namespace weir::detail {

std::vector<stream_handle> declare_process(const process_declaration& process) {
  logical::process op{.outputs = process.outputs, .make = process.make};
  std::vector<stream_handle> inputs;
  for (const keyed_handle& input : process.inputs) {
    inputs.push_back(input.rows);
    op.keys.push_back(input.key);
  }
  auto bound = [op, ordered = process.options.ordered](const planning& known) {
    // No watermark would ever pass the rows of such an input.
    const auto never_advances = [](const logical::relation& rows) {
      return rows->is_timeless && !rows->is_static;
    };
    logical::process chosen = op;
    chosen.ordered = ordered.value_or(std::ranges::none_of(known.inputs, never_advances));
    return chosen;
  };
  std::vector<stream_handle> outputs{declare(inputs, {process.name, std::move(bound)})};
  while (outputs.size() < process.outputs.size())
    outputs.push_back(port_of(outputs.front(), outputs.size()));
  return outputs;
}

stream_handle declare_dedup(const keyed_handle& from, std::string name, duration within) {
  return declare({from.rows}, std::move(name), logical::dedup{from.key, within});
}

} // namespace weir::detail
