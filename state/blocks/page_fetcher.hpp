#pragma once

#include <cstdint>
#include <string_view>
#include <thread>

namespace weir {

/// Fetches the scattered bytes that a batch of look-ups is about to read, all at once: into the
/// processor's cache and, for mapped blocks, from the disk. A page fault would wait for one read at
/// a time, and also read hundreds of kilobytes around it.
///
/// Asking for a page takes a system call, so it does that only while the disk is being read.
class page_fetcher {
public:
  /// Call these around each batch, whose look-ups must have been read by `finish`.
  void start() {
    if (meets_mapped_) note_start();
  }

  void finish() {
    if (watching_) note_finish();
  }

  /// `mapped` says that the bytes are read in place from the store.
  void fetch(const char* byte, bool mapped) { fetch({byte, 1}, mapped); }

  void fetch(std::string_view bytes, bool mapped) {
    if (bytes.empty()) return;
    __builtin_prefetch(&bytes.front());
    __builtin_prefetch(&bytes.back());
    if (!mapped) return;
    meets_mapped_ = true;
    if (batches_to_read_ahead_ > 0) read_ahead(bytes);
  }

private:
  void note_start();
  void note_finish();
  void read_ahead(std::string_view bytes);

  bool meets_mapped_ = false;
  bool watching_ = false;
  std::thread::id thread_;
  std::int64_t disk_reads_ = 0;
  int batches_to_read_ahead_ = 0;

  /// Neighbouring rows are often on one page.
  std::uintptr_t last_page_ = 0;
};

} // namespace weir
