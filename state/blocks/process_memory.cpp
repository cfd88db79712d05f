#include <weir/state/blocks/process_memory.hpp>

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>

namespace weir {
namespace {

[[maybe_unused]] std::size_t anonymous_bytes() {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::size_t of_files = 0;
  if (!(std::ifstream{"/proc/self/statm"} >> mapped >> resident >> of_files)) return 0;
  return (resident - of_files) * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

} // namespace

void trim_process_to([[maybe_unused]] std::size_t budget) {
#ifdef __GLIBC__
  // Pages that are given back may soon be faulted in again, so a little is not worth it.
  constexpr std::size_t least_gain = std::size_t{8} << 20;
  if (budget < least_gain) return;
  static std::atomic<std::size_t> in_use = 0;
  const std::size_t held = anonymous_bytes();
  if (held < in_use) in_use = held;
  if (held <= std::max(budget, in_use + std::max(budget / 32, least_gain))) return;
  ::malloc_trim(0);
  in_use = anonymous_bytes();
#endif
}

} // namespace weir
