#include <weir/state/blocks/page_fetcher.hpp>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace weir {
namespace {

/// Rises when this thread reads from a disk, be it for a fault or ahead of one.
std::int64_t disk_reads_of_thread() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock + usage.ru_majflt;
}

} // namespace

void page_fetcher::note_start() {
  meets_mapped_ = false;
  watching_ = true;
  thread_ = std::this_thread::get_id();
  disk_reads_ = disk_reads_of_thread();
}

void page_fetcher::note_finish() {
  watching_ = false;
  // A task that has waited for credit may be on another thread now.
  if (thread_ != std::this_thread::get_id()) return;
  if (disk_reads_of_thread() != disk_reads_) {
    batches_to_read_ahead_ = 8;
  } else if (batches_to_read_ahead_ > 0) {
    --batches_to_read_ahead_;
  }
}

void page_fetcher::read_ahead(std::string_view bytes) {
  static const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  const std::uintptr_t last_page = (address + bytes.size() - 1) / page_size;
  if (std::exchange(last_page_, last_page) == last_page && address / page_size == last_page) return;
  const std::size_t lead = address % page_size;
  ::madvise(const_cast<char*>(bytes.data()) - lead, lead + bytes.size(), MADV_WILLNEED);
}

} // namespace weir
