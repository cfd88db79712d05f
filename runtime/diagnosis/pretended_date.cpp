#include <weir/runtime/diagnosis/pretended_date.hpp>

#include <weir/serialization/text/time_text.hpp>

#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <ctime>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::diagnostics {
namespace {

thread_local std::optional<timestamp> pretended_now;

int pretended_clock_gettime(clockid_t clock, timespec* into) {
  if (!pretended_now || (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE))
    return static_cast<int>(syscall(SYS_clock_gettime, clock, into));
  // A clock that stood still would hang a loop that waits for it.
  *pretended_now += std::chrono::microseconds{1};
  const std::int64_t nanos = to_nanos(*pretended_now);
  *into = {.tv_sec = nanos / 1'000'000'000, .tv_nsec = nanos % 1'000'000'000};
  return 0;
}

int pretended_gettimeofday(timeval* into, void* /*zone*/) {
  timespec now{};
  pretended_clock_gettime(CLOCK_REALTIME, &now);
  if (into != nullptr) *into = {.tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / 1000};
  return 0;
}

std::time_t pretended_time(std::time_t* into) {
  timespec now{};
  pretended_clock_gettime(CLOCK_REALTIME, &now);
  if (into != nullptr) *into = now.tv_sec;
  return now.tv_sec;
}

/// An entry of a global offset table, and the function that it does not hold now.
struct linker_slot {
  std::uintptr_t address = 0;
  void* other = nullptr;
  bool read_only = false;
};

std::uintptr_t page_of(std::uintptr_t address) {
  return address - address % static_cast<std::uintptr_t>(getpagesize());
}

void swap_function(linker_slot& slot) {
  void* page = reinterpret_cast<void*>(page_of(slot.address));
  if (slot.read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  slot.other =
      __atomic_exchange_n(reinterpret_cast<void**>(slot.address), slot.other, __ATOMIC_SEQ_CST);
  if (slot.read_only) mprotect(page, 1, PROT_READ);
}

bool binds_function([[maybe_unused]] const ElfW(Rela) & relocation) {
#if defined(__x86_64__)
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

void* pretender_for(std::string_view function) {
  if (function == "clock_gettime") return reinterpret_cast<void*>(&pretended_clock_gettime);
  if (function == "gettimeofday") return reinterpret_cast<void*>(&pretended_gettimeofday);
  return function == "time" ? reinterpret_cast<void*>(&pretended_time) : nullptr;
}

int gather_clock_slots(dl_phdr_info* object, std::size_t /*size*/, void* into) {
  const std::uintptr_t base = object->dlpi_addr;
  std::map<std::int64_t, std::uintptr_t> dynamic;
  std::pair<std::uintptr_t, std::uintptr_t> read_only;
  for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    const std::uintptr_t start = base + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO)
      read_only = {page_of(start), page_of(start + segment.p_memsz)};
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* each = reinterpret_cast<ElfW(Dyn)*>(start); each->d_tag != DT_NULL; ++each)
      dynamic[each->d_tag] = each->d_un.d_val;
  }
  // Some loaders make these addresses absolute, and others do not.
  const auto table = [&](std::int64_t tag) {
    return dynamic[tag] + (dynamic[tag] < base ? base : 0);
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(table(DT_STRTAB));
  for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    for (const auto& each : std::span{reinterpret_cast<const ElfW(Rela)*>(table(start)),
                                      dynamic[size] / sizeof(ElfW(Rela))}) {
      if (!binds_function(each)) continue;
      const auto& symbol = symbols[ELF64_R_SYM(each.r_info)];
      void* pretender = pretender_for(names + symbol.st_name);
      if (pretender == nullptr || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) continue;
      const std::uintptr_t address = base + each.r_offset;
      static_cast<std::vector<linker_slot>*>(into)->push_back(
          {address, pretender, address >= read_only.first && address < read_only.second});
    }
  }
  return 0;
}

std::recursive_mutex redirection_mutex;
std::vector<linker_slot> redirected_slots;

} // namespace

std::string day_of(timestamp date) {
  byte_buffer text;
  append_time(date, std::nullopt, text);
  return std::string{text.view().substr(0, text.view().find('T'))};
}

pretended_date::pretended_date(timestamp date)
    : lock_{redirection_mutex}, outer_{std::exchange(pretended_now, date)} {
  if (outer_) return;
  dl_iterate_phdr(gather_clock_slots, &redirected_slots);
  for (linker_slot& each : redirected_slots) swap_function(each);
}

pretended_date::~pretended_date() {
  pretended_now = outer_;
  if (outer_) return;
  for (; !redirected_slots.empty(); redirected_slots.pop_back())
    swap_function(redirected_slots.back());
}

void pretended_date::advance(duration by) {
  if (pretended_now) *pretended_now += by;
}

} // namespace weir::diagnostics
