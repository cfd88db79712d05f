#pragma once

#include <weir/state/keyed/keyed_store.hpp>
#include <weir/state/keyed/sortable.hpp>
#include <weir/state/keyed/tree_node.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weir {

/// For each key, a map from subkeys to bytes in the order of the subkeys' bytes: the versions of a
/// table's row, the rows with one join key, a list. sortable.hpp makes subkeys of numbers.
///
/// Each key is a B+ tree whose nodes are entries of a `keyed_store`. So a key with a few entries
/// costs one look-up, and a hot one O(log n) and a few nodes in the next snapshot. A node goes when
/// it is empty, and a key with its last entry.
///
/// It needs `compact` just as a `keyed_store` does. Views last until anything under their key is
/// changed, or until `compact`, and may be passed back in as arguments.
class sorted_store {
public:
  using entry = sorted_entry;

  /// Its parts in a snapshot are `name`, and `name` followed by `.size`.
  sorted_store(block_manager& manager, const std::string& name, const keyed_options& options = {});

  std::optional<std::string_view> get(const state_key& key, std::string_view subkey);

  /// Returns whether the subkey is new.
  bool put(const state_key& key, std::string_view subkey, std::string_view value);

  /// Returns whether the subkey was there.
  bool erase(const state_key& key, std::string_view subkey);

  /// Both return how many entries they erased. `erase_before` keeps `subkey` itself.
  std::size_t erase_before(const state_key& key, std::string_view subkey);
  std::size_t erase_all(const state_key& key);

  /// Erases a key's entries, or those `below` a subkey, until the store is `overdue`. Returns
  /// whether some may be left. Erasing reads them, so this is the way for any number of them.
  [[nodiscard]] bool erase_some(const state_key& key,
                                std::optional<std::string_view> below = std::nullopt);

  std::optional<entry> first(const state_key& key) { return at_or_after(key, {}); }
  std::optional<entry> last(const state_key& key);
  std::optional<entry> before(const state_key& key, std::string_view subkey);
  std::optional<entry> at_or_before(const state_key& key, std::string_view subkey);
  std::optional<entry> at_or_after(const state_key& key, std::string_view subkey);
  std::optional<entry> after(const state_key& key, std::string_view subkey);

  /// Under one key, and under all.
  std::size_t count(const state_key& key);
  [[nodiscard]] std::size_t size() const { return size_; }

  /// As in `keyed_store`, for the key's root.
  void prefetch(const state_key& key) { nodes_.prefetch(node_key(key, 0)); }
  void prefetch_value(const state_key& key) { nodes_.prefetch_value(node_key(key, 0)); }

  /// Walks a key's entries in order. It copies a leaf at a time, so the store may be changed and
  /// compacted meanwhile; changes ahead of the cursor may be missed. Reuse one to save allocations.
  class cursor {
  public:
    explicit cursor(sorted_store& store) : store_{&store} {}

    /// Starts at the first subkey that is at least `from`.
    void seek(const state_key& key, std::string_view from = {});

    /// Its views last until the next call.
    std::optional<entry> next();

  private:
    sorted_store* store_;
    key_hash hash_ = 0;
    std::string key_;
    std::string leaf_;
    std::size_t index_ = 0;
    std::size_t end_ = 0;

    /// The least subkey that the next leaf may start with.
    std::string resume_at_;
    bool may_resume_ = false;
  };

  [[nodiscard]] bool overdue() const { return nodes_.overdue(); }
  bool compact() { return nodes_.compact(); }
  void save(snapshot& to);

  /// As in `keyed_store`. `rewrite` is given each entry's subkey and value.
  void restore(keyed_restore from);

private:
  /// A node on the way down from a root, and the entry that the way leads to.
  struct level {
    std::uint64_t number;
    tree_node node;
    std::size_t index = 0;

    [[nodiscard]] entry target() const { return node[index]; }
  };

  state_key node_key(const state_key& key, std::uint64_t number);
  void step_down(const state_key& key);
  bool descend(const state_key& key, std::optional<std::string_view> subkey);
  bool seek_exactly(const state_key& key, std::string_view subkey);
  bool seek_at_or_after(const state_key& key, std::string_view subkey);
  std::optional<entry> floor(const state_key& key, std::optional<std::string_view> subkey);
  std::optional<entry> step_back(const state_key& key);

  void splice(std::size_t removed, std::span<const entry> added);
  void split(const state_key& key, tree_node::header& root);
  void cut(const state_key& key, std::size_t entries);
  void write_node(const state_key& key, tree_node::header root);
  bool erase_in_first_leaf(const state_key& key, std::optional<std::string_view> below);
  std::size_t erase_first(const state_key& key, std::optional<std::string_view> below);

  keyed_store nodes_;
  std::string size_part_;
  std::size_t node_bytes_;
  std::size_t size_ = 0;

  std::vector<level> path_;
  byte_buffer key_;
  byte_buffer node_;
  std::string bound_;
};

} // namespace weir
