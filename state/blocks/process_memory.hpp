#pragma once

#include <cstddef>

namespace weir {

/// If the process holds more memory than `budget`, has the allocator hand what is free in it back
/// to the system. Tasks move between threads, and what one thread's heap has freed no other can
/// use.
void trim_process_to(std::size_t budget);

} // namespace weir
