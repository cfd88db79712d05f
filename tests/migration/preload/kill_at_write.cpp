// Preloaded into a process, this kills it just before its Nth call that alters or syncs a stored
// file. N is in KILL_AT_WRITE.

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace {

std::atomic<long> writes = 0;

template <class Result, class... Arguments>
Result count_and_call(const char* name, Arguments... arguments) {
  const char* limit = secure_getenv("KILL_AT_WRITE");
  if (limit != nullptr && ++writes == std::strtol(limit, nullptr, 10)) kill(getpid(), SIGKILL);
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return count_and_call<ssize_t>("pwrite", file, bytes, size, offset);
}

ssize_t writev(int file, const iovec* pieces, int count) {
  return count_and_call<ssize_t>("writev", file, pieces, count);
}

int fsync(int file) { return count_and_call<int>("fsync", file); }
int fdatasync(int file) { return count_and_call<int>("fdatasync", file); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
