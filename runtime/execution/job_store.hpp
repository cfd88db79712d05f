#pragma once

#include <weir/runtime/execution/run_options.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

namespace weir {

using store_notice = std::function<void(const std::string&)>;

/// What a run with these options, which have a mirror, takes from that into its state folder.
mirror_part mirror_part_for(const run_options& options);

/// The state folder with its mirror, from which it is first restored if it is empty or behind.
std::unique_ptr<checkpoint_store> open_store_to_run(const run_options& options,
                                                    const store_notice& tell);

/// What a run would resume from. Alters nothing.
std::unique_ptr<checkpoint_store> open_store_to_check(const run_options& options);

} // namespace weir
