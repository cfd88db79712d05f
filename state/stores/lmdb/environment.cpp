#include <weir/state/stores/lmdb/environment.hpp>

#include <weir/serialization/wire/format_version.hpp>
#include <weir/state/stores/lmdb/page_audit.hpp>

#include <fcntl.h>
#include <lmdb.h>

#include <algorithm>

namespace weir::lmdb {
namespace {

MDB_val value_of(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

std::string_view view_of(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

} // namespace

transaction::transaction(MDB_env* handle, const store_folder& folder, mode use)
    : folder_{&folder}, use_{use}, handle_{nullptr, mdb_txn_abort} {
  MDB_txn* begun = nullptr;
  check(mdb_txn_begin(handle, nullptr, use == mode::read ? MDB_RDONLY : 0, &begun));
  handle_.reset(begun);
  check(mdb_dbi_open(begun, nullptr, 0, &table_));
}

std::uint64_t transaction::id() const { return mdb_txn_id(handle_.get()); }

std::optional<std::string_view> transaction::get(std::string_view key) const {
  MDB_val sought = value_of(key);
  MDB_val value{};
  const int code = mdb_get(handle_.get(), table_, &sought, &value);
  if (code == MDB_NOTFOUND) return std::nullopt;
  check(code);
  return view_of(value);
}

void transaction::for_each(
    const std::function<void(std::string_view, std::string_view)>& visit) const {
  MDB_cursor* opened = nullptr;
  check(mdb_cursor_open(handle_.get(), table_, &opened));
  const std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> cursor{opened, mdb_cursor_close};
  MDB_val key{};
  MDB_val value{};
  for (int code = 0; (code = mdb_cursor_get(opened, &key, &value, MDB_NEXT)) != MDB_NOTFOUND;) {
    check(code);
    visit(view_of(key), view_of(value));
  }
}

void transaction::put(std::string_view key, std::string_view value) {
  MDB_val stored_key = value_of(key);
  MDB_val stored_value = value_of(value);
  check(mdb_put(handle_.get(), table_, &stored_key, &stored_value, 0));
}

void transaction::erase(std::string_view key) {
  MDB_val sought = value_of(key);
  const int code = mdb_del(handle_.get(), table_, &sought, nullptr);
  if (code != MDB_NOTFOUND) check(code);
}

void transaction::commit() { check(mdb_txn_commit(handle_.release())); }

void transaction::check(int code) const {
  if (code != 0) throw folder_->failure(use_ == mode::read ? "read" : "write", code);
}

environment::environment(store_folder folder, store_access access)
    : folder_{std::move(folder)}, handle_{nullptr, mdb_env_close} {
  if (folder_.marked()) audit_header(folder_);
  // Without MDB_WRITEMAP, which would turn a full disk into SIGBUS.
  unsigned flags = MDB_NOTLS;
  // Only LMDB's table of readers, or else the folder's lock, keeps a run off the pages being read.
  if (access == store_access::inspect) flags |= MDB_RDONLY | (folder_.locked() ? MDB_NOLOCK : 0);
  const int code = open(flags);
  if (code != 0) throw folder_.failure("open", code);

  // A child that inherited the data file would keep its disk space after we are gone.
  int file = -1;
  if (mdb_env_get_fd(handle_.get(), &file) == 0) ::fcntl(file, F_SETFD, FD_CLOEXEC);
  MDB_stat facts{};
  mdb_env_stat(handle_.get(), &facts);
  page_size_ = facts.ms_psize;

  if (!folder_.marked()) return;
  if (access == store_access::run) {
    // A run that was killed in mid-commit leaves a reader table that lags behind the file, if an
    // inspection kept the table open. LMDB mends that when the next writer starts.
    const transaction mending{handle_.get(), folder_, transaction::mode::write};
  }
  constexpr int most_tries = 1000;
  for (int tries = 0; tries < most_tries; ++tries) {
    inspected_.emplace(handle_.get(), folder_, transaction::mode::read);
    if (!audit_trees(folder_, inspected_->id())) continue;
    if (access == store_access::run) inspected_.reset();
    return;
  }
  throw folder_.damaged("lock.mdb and data.mdb disagree on the latest transaction");
}

int environment::open(unsigned flags) {
  // A map cannot grow under its readers, so it spans the disk, or as much as the process may map.
  constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;
  std::uint64_t map_size = std::clamp(folder_.capacity() / gibibyte * 2, 64UL, 16384UL) * gibibyte;
  for (;; map_size /= 2) {
    MDB_env* created = nullptr;
    if (const int code = mdb_env_create(&created); code != 0) return code;
    handle_.reset(created);
    mdb_env_set_mapsize(created, map_size);
    const int code = mdb_env_open(created, folder_.path().c_str(), flags, 0666);
    if ((code != ENOMEM && code != EINVAL) || map_size < gibibyte / 16) return code;
  }
}

void environment::read(const std::function<void(const transaction&)>& look) const {
  if (inspected_) return look(*inspected_);
  look(transaction{handle_.get(), folder_, transaction::mode::read});
}

void environment::write(const std::function<void(transaction&)>& change) {
  WEIR_ASSERT(!inspected_);
  // A reader that was killed would pin its pages for ever.
  mdb_reader_check(handle_.get(), nullptr);
  // Until the marker exists a torn file is simply discarded, so one sync does instead of two.
  const bool creating = !folder_.marked();
  // First, so that an older weir refuses the folder before it can meet anything newer in it.
  if (!creating && folder_.version() < format_version) folder_.mark();
  mdb_env_set_flags(handle_.get(), MDB_NOSYNC, creating ? 1 : 0);
  transaction changes{handle_.get(), folder_, transaction::mode::write};
  change(changes);
  changes.commit();
  if (!creating) return;
  if (const int code = mdb_env_sync(handle_.get(), 1); code != 0) {
    throw folder_.failure("create", code);
  }
  folder_.mark();
}

bool environment::stays_in_place(std::size_t value_size) const {
  return value_size > page_size_ / 2;
}

} // namespace weir::lmdb
