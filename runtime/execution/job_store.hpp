#pragma once

#include <weir/runtime/execution/run_options.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

namespace weir {

using store_notice = std::function<void(const std::string&)>;

/// What a run with these options, which have a mirror, takes from that into its state folder.
mirror_part mirror_part_for(const run_options& options);

/// Returns once a standby has taken over, or false if it gives up. Meanwhile it calls `follow`,
/// which keeps the state folder close behind the mirror.
using standby_wait = std::function<bool(const std::function<void()>& follow)>;

/// The state folder with its mirror, from which it is first restored if it is empty or behind. Null
/// if `wait` gives up.
std::unique_ptr<checkpoint_store> open_store_to_run(const run_options& options,
                                                    const store_notice& tell,
                                                    const standby_wait& wait = {});

/// What a run would resume from. Alters nothing.
std::unique_ptr<checkpoint_store> open_store_to_check(const run_options& options);

} // namespace weir
