#pragma once

#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>

namespace weir::lmdb {

/// Owns a file descriptor, or the -1 of a failed `open`.
class descriptor {
public:
  explicit descriptor(int number = -1) : number_{number} {}
  ~descriptor();
  descriptor(descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}

  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

private:
  int number_;
};

/// The folder around LMDB's files. It supplies what LMDB lacks: a lock against a second run, a
/// marker that tells an emptied store from a new one, and errors in the user's terms.
class store_folder {
public:
  store_folder(std::filesystem::path path, store_access access);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path data_file() const { return path_ / "data.mdb"; }

  /// Whether the store's first write was completed.
  [[nodiscard]] bool marked() const { return version_ != 0; }

  /// The format that the marker names. Nothing in the folder is of a newer one.
  [[nodiscard]] std::uint32_t version() const { return version_; }

  /// No other process can write to the store while this is open.
  [[nodiscard]] bool locked() const { return static_cast<bool>(lock_); }

  /// Makes the store's existence, and today's format, durable. The data file must be so already.
  void mark();

  /// The size of the file system that holds the folder.
  [[nodiscard]] std::uint64_t capacity() const;

  [[nodiscard]] error damaged(std::string_view finding) const;

  /// `code` is an errno value or one of LMDB's.
  [[nodiscard]] error failure(std::string_view action, int code) const;

private:
  void lock();
  [[nodiscard]] bool may_register_as_reader() const;
  void shut_out_runs();
  void read_marker();
  void discard_unfinished_creation() const;
  void reserve_reader_table() const;

  std::filesystem::path path_;
  descriptor lock_;
  std::uint32_t version_ = 0;
};

} // namespace weir::lmdb
