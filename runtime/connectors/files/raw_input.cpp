#include <weir/runtime/connectors/files/raw_input.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr std::size_t guarded_bytes = 1024;

} // namespace

std::optional<std::size_t> disk_input::read(std::uint64_t offset, std::span<char> into,
                                            duration /*patience*/) {
  const std::shared_ptr<open_file> file = handle();
  const std::size_t count = file ? file->read(offset, into) : 0;
  // Checked after the read, so that a truncation just before it cannot go unnoticed.
  if (!file || !has_last_bytes(*file)) {
    if (how_.growing) return 0;
    throw error{errc::bad_input, "the file was changed or removed while it was being read; set "
                                 "`follow` for files that are rotated"};
  }
  if (count == 0 && !how_.growing && offset < how_.least_size &&
      file->status().size < how_.least_size) {
    throw error{errc::bad_input, "the file has shrunk since the job started, so rows would be "
                                 "missing; run the job again when it is whole"};
  }
  if (count == 0) return how_.growing ? std::optional<std::size_t>{0} : std::nullopt;

  if (offset != last_end_) last_bytes_.clear();
  const std::span fresh = into.first(count).last(std::min(count, guarded_bytes));
  last_bytes_.append(fresh.begin(), fresh.end());
  last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), guarded_bytes));
  last_end_ = offset + count;
  return count;
}

bool disk_input::is_intact() {
  const std::shared_ptr<open_file> file = handle();
  return file && has_last_bytes(*file);
}

std::shared_ptr<open_file> disk_input::handle() {
  if (handle_) return handle_;
  std::shared_ptr<open_file> file = files_->open(file_, open_mode::read);
  if (!file) return nullptr;
  const std::uint64_t identity = file->status().identity;
  if (identity_.value_or(identity) != identity) return nullptr;
  identity_ = identity;
  if (how_.keep_open) handle_ = file;
  return file;
}

bool disk_input::has_last_bytes(open_file& file) const {
  std::array<char, guarded_bytes> found;
  const std::size_t count =
      file.read(last_end_ - last_bytes_.size(), std::span{found}.first(last_bytes_.size()));
  return std::string_view{found.data(), count} == last_bytes_;
}

std::optional<std::size_t> stream_input::read(std::uint64_t offset, std::span<char> into,
                                              duration patience) {
  const std::lock_guard lock{mutex_};
  while (offset >= size_) {
    if (!receive(patience)) return ended_ ? std::nullopt : std::optional<std::size_t>{0};
  }
  std::uint64_t page = offset / page_size;
  if (page != 0 && page <= dropped_pages_) {
    throw error{errc::bad_input, "a pipe cannot be read again from more than 64 MiB back; run the "
                                 "job again with the same input to resume"};
  }
  if (page != 0) page -= dropped_pages_;
  const std::size_t within = offset % page_size;
  const std::size_t count = std::min({into.size(), page_size - within, size_ - offset});
  std::copy_n(pages_[page].get() + within, count, into.data());
  return count;
}

bool stream_input::receive(duration patience) {
  if (ended_) return false;
  if (size_ == (dropped_pages_ + pages_.size()) * page_size) {
    if (pages_.size() > recent_pages) {
      pages_.push_back(std::move(pages_[1]));
      pages_.erase(pages_.begin() + 1);
      ++dropped_pages_;
    } else {
      pages_.push_back(std::make_unique_for_overwrite<char[]>(page_size));
    }
  }
  const std::optional<std::size_t> count =
      stream_->read(std::span{pages_.back().get(), page_size}.subspan(size_ % page_size), patience);
  ended_ = !count;
  size_ += count.value_or(0);
  return count.value_or(0) > 0;
}

} // namespace weir
