#pragma once

#include <weir/state/stores/lmdb/store_folder.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

struct MDB_env;
struct MDB_txn;

namespace weir::lmdb {

/// Aborts unless committed. One that writes must begin and end on one thread.
class transaction {
public:
  enum class mode { read, write };

  transaction(MDB_env* handle, const store_folder& folder, mode use);

  [[nodiscard]] std::uint64_t id() const;
  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const;

  /// Visits the entries in order. Touches no large value unless `visit` does.
  void for_each(const std::function<void(std::string_view, std::string_view)>& visit) const;

  void put(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  void commit();

private:
  void check(int code) const;

  const store_folder* folder_;
  mode use_;
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> handle_;
  unsigned table_ = 0;
};

/// An open and audited LMDB file. It is mapped once, so addresses in it never change.
class environment {
public:
  /// To inspect, the folder must be marked.
  environment(store_folder folder, store_access access);

  [[nodiscard]] const store_folder& folder() const { return folder_; }

  /// Calls `look` with the latest state, or when inspecting with the state at the time of opening.
  void read(const std::function<void(const transaction&)>& look) const;

  /// Commits durably what `change` does, or nothing. A store's first write must fit in one page.
  void write(const std::function<void(transaction&)>& change);

  /// Whether a value of this size, once read, stays where it is until its key is overwritten or
  /// erased. LMDB puts a value of over half a page on overflow pages of its own, 8-aligned, and
  /// copies on write only the tree pages that point to them. Smaller ones move with their leaf.
  [[nodiscard]] bool stays_in_place(std::size_t value_size) const;

private:
  int open(unsigned flags);

  store_folder folder_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> handle_;
  std::size_t page_size_ = 0;

  /// Keeps a run in another process from reusing the pages that are being inspected.
  std::optional<transaction> inspected_;
};

} // namespace weir::lmdb
