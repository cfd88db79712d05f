#pragma once

#include <weir/actors/operators/process/declared_states.hpp>
#include <weir/actors/operators/process/process_scope.hpp>
#include <weir/actors/plan/plan.hpp>

namespace weir {

struct process_input {
  stream_id from;
  std::vector<std::string> key;
};

struct process_definition {
  std::vector<process_input> inputs;

  /// The first is called `NAME`, and the others `NAME.1` and so on.
  std::vector<schema> outputs;

  /// Holds rows back until the watermark has passed them, and delivers them in event-time order.
  bool ordered = false;

  std::function<std::unique_ptr<detail::process_logic>()> make;

  /// A row with a null in its key has state and timers of its own, as it equals no other.
  bool separates_null_keys = true;
};

/// A user's own operator, with state and timers for each key.
stream_id add_process(plan& job, const std::string& name, const process_definition& definition);

/// One instance of it, for an operator that wraps it. `definition.inputs` is not used.
std::unique_ptr<stream_operator> make_process_operator(operator_context& context,
                                                       const process_definition& definition,
                                                       std::vector<key_columns> keys);

} // namespace weir
