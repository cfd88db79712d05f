#pragma once

// Each step has a file of its own, which opens with the layout before and after. A step that cannot
// carry some state over throws `incompatible_state` and says what to do.

#include <weir/runtime/migration/draft.hpp>

#include <vector>

namespace weir::migration {

using step = void (*)(draft&);

void store_rank_ranges(draft& old);
void name_connector_fields(draft& work);
void count_changes(draft& old);
void add_change_stages(draft& old);
void adopt_accumulator_units(draft& work);
void order_user_state(draft& work);

/// What `name_connector_fields` does to each stage.
void name_connector_fields_of(stage_state& stage);

/// In the order in which they run. Each sees what those before it have made.
inline std::vector<step> steps_from_format_1() {
  return {
      // Names, types and settings of stages.

      // Sources and sinks.
      store_rank_ranges, name_connector_fields,

      // Operators' state.
      count_changes, add_change_stages, adopt_accumulator_units, order_user_state,

      // Rows in flight.
  };
}

} // namespace weir::migration
