#include <weir/runtime/execution/machine.hpp>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace weir {
namespace {

/// The process's cgroup (v2) and its ancestors, any of which may set a limit.
std::vector<std::filesystem::path> cgroup_folders() {
  constexpr std::string_view marker = "0::/";
  std::vector<std::filesystem::path> folders{"/sys/fs/cgroup"};
  std::ifstream memberships{"/proc/self/cgroup"};
  for (std::string line; std::getline(memberships, line);) {
    if (!line.starts_with(marker)) continue;
    for (const auto& part : std::filesystem::path{line.substr(marker.size())})
      folders.push_back(folders.back() / part);
  }
  return folders;
}

} // namespace

std::size_t usable_cores() {
  cpu_set_t allowed;
  std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                          : static_cast<std::size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  for (const auto& folder : cgroup_folders()) {
    std::size_t quota = 0;
    std::size_t period = 0;
    if (std::ifstream{folder / "cpu.max"} >> quota >> period && period > 0) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return std::max<std::size_t>(cores, 1);
}

std::string shared_core_set() {
  cpu_set_t allowed;
  std::string name;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
      usable_cores() < static_cast<std::size_t>(CPU_COUNT(&allowed)) ||
      !(std::ifstream{"/proc/sys/kernel/random/boot_id"} >> name))
    return "";
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) name += ' ' + std::to_string(core);
  }
  return name;
}

std::size_t usable_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const auto& folder : cgroup_folders()) {
    std::size_t limit = 0;
    if (std::ifstream{folder / "memory.max"} >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

} // namespace weir
