#pragma once

#include <weir/state/keyed/entry_table.hpp>
#include <weir/state/keyed/heap_share.hpp>
#include <weir/state/keyed/keyed_options.hpp>
#include <weir/state/runs/run_stack.hpp>

#include <optional>
#include <span>
#include <string>

namespace weir {

/// A map from keys to bytes that may be far larger than the memory budget.
///
/// Entries in use are in a hash table. A snapshot writes the changed ones as a sorted run, and so
/// does running out of budget, which also empties the table. Whatever takes long or frees memory
/// happens in `compact`. After `restore`, at the end of every step, and within a long step when
/// the store is `overdue`, an operator must run
///
///     while (store.compact()) co_await context.within_budget();
///
/// or `compact_all` of actors/operators/keyed_state.hpp, which does so for several structures.
///
/// A view of a value lasts until that entry is changed, or until `compact`. It has no alignment,
/// and may be passed back in as an argument.
class keyed_store {
public:
  /// `name` is that of its part in a snapshot. The manager must outlive the store.
  keyed_store(block_manager& manager, std::string name, const keyed_options& options = {});

  /// Not const, because it brings the entry into the table.
  std::optional<std::string_view> get(const state_key& key);

  /// Returns whether the key is new.
  bool put(const state_key& key, std::string_view value);

  /// The value at this size, to be changed in place before the next call. It keeps its first bytes,
  /// and new ones are zero. Adds the key if need be.
  std::span<char> edit(const state_key& key, std::size_t size);

  /// Returns whether the key was there.
  bool erase(const state_key& key);

  /// Hints for a loop over a batch: give the first about 16 rows ahead, and the second about 8.
  void prefetch(const state_key& key) const;
  void prefetch_value(const state_key& key) const;

  [[nodiscard]] std::size_t size() const { return size_; }

  struct entry {
    key_hash hash = 0;
    std::string_view key;
    std::string_view value;
  };

  /// The entries as they were at `scan`, in an order that depends on their keys alone. The store
  /// may be changed and compacted meanwhile.
  class cursor {
  public:
    /// Its views last until the next call, or until blocks move.
    std::optional<entry> next();

  private:
    friend keyed_store;
    explicit cursor(std::vector<sorted_run> runs)
        : merged_{std::move(runs), equal_entries::newest_wins} {}

    run_merger merged_;
    bool started_ = false;
  };

  /// Costs as much as a snapshot.
  cursor scan();

  /// It has taken in so much since `compact`, if only by reading, that a long step must not put
  /// that off.
  [[nodiscard]] bool overdue() const { return table_.added_bytes() > slice_bytes_; }

  /// Does a bounded slice of upkeep. Returns false once none is due.
  bool compact();

  void save(snapshot& to);

  /// For an empty store. Nothing else may be called until `compact` has returned false.
  void restore(keyed_restore from);

private:
  /// A restore that has to write every entry anew.
  struct rebuild {
    keyed_restore rules;
    cursor input;
    run_writer output;
  };

  /// The key's slot, after looking in the runs. Free if the key is nowhere.
  entry_table::slot& locate(const state_key& key);

  /// The key's entry, dirty and with a value of this size, and how much of that is old.
  std::pair<entry_table::entry*, std::size_t> claim(const state_key& key, std::size_t size);

  void write_changes();
  void rebuild_some();

  std::string name_;
  entry_table table_;
  run_stack runs_;
  heap_share share_;
  std::size_t slice_bytes_ = runs_.format().slice_bytes();
  std::optional<rebuild> rebuilding_;
  std::size_t size_ = 0;

  /// The size when the changes were last written: what merging all runs would leave.
  std::size_t written_size_ = 0;

  /// The table has every key, so the runs need not be searched.
  bool table_is_complete_ = true;
};

} // namespace weir
