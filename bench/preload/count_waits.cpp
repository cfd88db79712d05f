// Preloaded into a program, it counts actors' messages, the locks taken and those that had to be
// waited for, and writes the counts to the file `counts` at the exit.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<long> messages;
std::atomic<long> locks;
std::atomic<long> waits;

[[gnu::destructor]] void write_counts() {
  std::FILE* file = std::fopen("counts", "w");
  if (file == nullptr) return;
  std::fprintf(file, "messages %ld\nlocks taken %ld\nlock waits %ld\n", messages.load(),
               locks.load(), waits.load());
  std::fclose(file);
}

} // namespace

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto next =
      reinterpret_cast<decltype(&pthread_mutex_lock)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++locks;
  if (pthread_mutex_trylock(mutex) == 0) return 0;
  ++waits;
  return next(mutex);
}

// caf::scheduled_actor::enqueue, which every message passes.
#define WEIR_ENQUEUE                                                                               \
  "_ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_" \
  "14execution_unitE"

extern "C" void enqueue(void* actor, void* mail, void* unit) asm(WEIR_ENQUEUE);

extern "C" void enqueue(void* actor, void* mail, void* unit) {
  static const auto next = reinterpret_cast<decltype(&enqueue)>(dlsym(RTLD_NEXT, WEIR_ENQUEUE));
  ++messages;
  next(actor, mail, unit);
}
