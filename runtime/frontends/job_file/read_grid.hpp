#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/runtime/frontends/job_file/job_table.hpp>

namespace weir {

/// `size`, `slide`, `timezone` and `offset`; nothing if there is no `size`. Beside durations, a
/// size may be weeks from Monday (`1w`), months (`3mo`) or years (`1y`), and a slide weeks.
std::optional<fixed_windows> read_grid(job_table& table);

/// Refuses the keys that mean something only beside `size`.
void refuse_grid_keys(job_table& table);

} // namespace weir
