#pragma once

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/operators/joins/join_layout.hpp>

namespace weir {

/// Maintains any kind of join of any two streams, and emits its changes. An inner or semi join of
/// streams that append only appends. Without keys it runs as one instance.
///
/// A pair must also fulfil `conditions`, which see the left columns and then the right ones. One on
/// which they fail does not match, and goes to port 1, which is there only with conditions, as its
/// reason, formula and row.
stream_id add_join(plan& job, const std::string& name, const join_inputs& inputs,
                   const std::vector<expression>& conditions = {});

/// The same for two changelogs. Upserts take a short cut, on which a row is stored only once.
stream_id add_table_join(plan& job, const std::string& name, const join_inputs& inputs);

} // namespace weir
