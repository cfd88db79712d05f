#include <weir/state/stores/lmdb/checksums.hpp>

#include <weir/serialization/base/bytes.hpp>

#define XXH_INLINE_ALL
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <thread>
#include <vector>

namespace weir::lmdb {
namespace {

/// Maps all pages in one call, which also reports a failing disk where a page fault would raise
/// SIGBUS. Kernels before 5.14 refuse the advice, and fault the pages in one by one.
bool read_in(std::string_view bytes) {
  static const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_size;
  char* start = const_cast<char*>(bytes.data()) - lead;
  return ::madvise(start, lead + bytes.size(), MADV_POPULATE_READ) == 0 || errno != EFAULT;
}

} // namespace

std::uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string with_checksum(std::string message) {
  const std::uint64_t checksum = checksum_of(message);
  return std::move(message.append(bytes_of(std::span{&checksum, 1})));
}

std::optional<std::string_view> without_checksum(std::string_view stored) {
  if (stored.size() < sizeof(std::uint64_t)) return std::nullopt;
  const std::string_view message = stored.substr(0, stored.size() - sizeof(std::uint64_t));
  if (checksum_of(message) != load<std::uint64_t>(message.data() + message.size())) return {};
  return message;
}

std::optional<std::size_t> first_damaged(std::span<const checked_bytes> pieces) {
  constexpr std::size_t bytes_per_thread = std::size_t{32} << 20;
  constexpr std::size_t most_threads = 8;
  std::vector<char> intact(pieces.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < pieces.size(); index = next++) {
      const checked_bytes& piece = pieces[index];
      intact[index] = read_in(piece.bytes) && checksum_of(piece.bytes) == piece.checksum ? 1 : 0;
    }
  };
  std::size_t bytes = 0;
  for (const checked_bytes& piece : pieces) bytes += piece.bytes.size();
  {
    const std::size_t threads = std::min(
        {bytes / bytes_per_thread, std::size_t{std::thread::hardware_concurrency()}, most_threads});
    std::vector<std::jthread> others;
    while (others.size() + 1 < threads) others.emplace_back(work);
    work();
  }
  const auto found = std::find(intact.begin(), intact.end(), 0);
  if (found == intact.end()) return std::nullopt;
  return static_cast<std::size_t>(found - intact.begin());
}

} // namespace weir::lmdb
