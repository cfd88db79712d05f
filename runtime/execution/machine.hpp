#pragma once

#include <cstddef>
#include <string>

namespace weir {

/// The cores that this process may use, by its affinity and its cgroup's quota.
std::size_t usable_cores();

/// Names those cores, alike in all processes of this machine that have the same. It is empty under
/// a quota, which each process may have to itself.
std::string shared_core_set();

/// The memory that this process may use: the machine's, or less if a cgroup says so.
std::size_t usable_memory();

} // namespace weir
