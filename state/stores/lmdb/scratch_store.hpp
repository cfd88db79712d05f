#pragma once

#include <weir/state/checkpoints/checkpoint_store.hpp>

namespace weir {

/// A store that touches no disk until something is spilled, and whose file then has no name, so
/// that it vanishes however the process ends. It is under `$TMPDIR`, or else `/var/tmp`.
std::unique_ptr<checkpoint_store> make_scratch_store();

} // namespace weir
