#include <weir/state/keyed/sorted_store.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <array>

namespace weir {
namespace {

using node_header = tree_node::header;

constexpr std::uint64_t root_node = 0;

sorted_entry link_to(std::string_view subkey, const std::uint64_t& child) {
  return {subkey, bytes_of(std::span{&child, 1})};
}

} // namespace

sorted_store::sorted_store(block_manager& manager, const std::string& name,
                           const keyed_options& options)
    : nodes_{manager, name, options}, size_part_{name + ".size"},
      node_bytes_{std::min<std::size_t>(options.block_bytes / 2, 1024)} {}

/// The last byte keeps one key's root apart from another key's numbered node.
state_key sorted_store::node_key(const state_key& key, std::uint64_t number) {
  key_.clear();
  key_.append(key.bytes());
  if (number != root_node) append_sortable(key_, number);
  key_.push_back(number == root_node ? '\0' : '\1');
  return {key.hash(), key_.view()};
}

/// Adds to the path the child that it points to, at its first entry.
void sorted_store::step_down(const state_key& key) {
  const std::uint64_t number = path_.back().node.child(path_.back().index);
  const std::optional<std::string_view> bytes = nodes_.get(node_key(key, number));
  WEIR_ASSERT(bytes.has_value());
  path_.push_back({number, tree_node{*bytes}});
}

/// Leads the path to the leaf for `subkey`, or to the last. Returns false if the key has no tree.
bool sorted_store::descend(const state_key& key, std::optional<std::string_view> subkey) {
  path_.clear();
  const std::optional<std::string_view> root = nodes_.get(node_key(key, root_node));
  if (!root) return false;
  path_.push_back({root_node, tree_node{*root}});
  while (!path_.back().node.is_leaf()) {
    path_.back().index = path_.back().node.upper_bound(subkey) - 1;
    step_down(key);
  }
  return true;
}

/// Leads the path to where `subkey` is or belongs, and says whether it is there.
bool sorted_store::seek_exactly(const state_key& key, std::string_view subkey) {
  if (!descend(key, subkey)) return false;
  level& leaf = path_.back();
  leaf.index = leaf.node.lower_bound(subkey);
  return leaf.index < leaf.node.size() && leaf.target().subkey == subkey;
}

bool sorted_store::seek_at_or_after(const state_key& key, std::string_view subkey) {
  seek_exactly(key, subkey);
  while (!path_.empty() && path_.back().index == path_.back().node.size()) {
    path_.pop_back();
    if (!path_.empty()) ++path_.back().index;
  }
  if (path_.empty()) return false;
  while (!path_.back().node.is_leaf()) step_down(key);
  return true;
}

std::optional<sorted_entry> sorted_store::floor(const state_key& key,
                                                std::optional<std::string_view> subkey) {
  if (!descend(key, subkey)) return std::nullopt;
  path_.back().index = path_.back().node.upper_bound(subkey);
  return step_back(key);
}

/// The entry before the path's place in its leaf.
std::optional<sorted_entry> sorted_store::step_back(const state_key& key) {
  while (path_.back().index == 0) {
    path_.pop_back();
    if (path_.empty()) return std::nullopt;
  }
  --path_.back().index;
  while (!path_.back().node.is_leaf()) {
    step_down(key);
    path_.back().index = path_.back().node.size() - 1;
  }
  return path_.back().target();
}

std::optional<sorted_entry> sorted_store::last(const state_key& key) {
  return floor(key, std::nullopt);
}

std::optional<sorted_entry> sorted_store::before(const state_key& key, std::string_view subkey) {
  seek_exactly(key, subkey);
  return path_.empty() ? std::nullopt : step_back(key);
}

std::optional<sorted_entry> sorted_store::at_or_before(const state_key& key,
                                                       std::string_view subkey) {
  return floor(key, subkey);
}

std::optional<sorted_entry> sorted_store::at_or_after(const state_key& key,
                                                      std::string_view subkey) {
  if (!seek_at_or_after(key, subkey)) return std::nullopt;
  return path_.back().target();
}

std::optional<sorted_entry> sorted_store::after(const state_key& key, std::string_view subkey) {
  bound_.assign(subkey).push_back('\0');
  return at_or_after(key, bound_);
}

std::optional<std::string_view> sorted_store::get(const state_key& key, std::string_view subkey) {
  if (!seek_exactly(key, subkey)) return std::nullopt;
  return path_.back().target().value;
}

std::size_t sorted_store::count(const state_key& key) {
  const std::optional<std::string_view> root = nodes_.get(node_key(key, root_node));
  return root ? tree_node{*root}.head().tree_entries : 0;
}

/// Builds in `node_` the node at the path's end, with `added` in place of the next `removed`.
void sorted_store::splice(std::size_t removed, std::span<const entry> added) {
  const level& last = path_.back();
  node_.clear();
  last.node.splice(node_, last.node.head(), last.index, last.index + removed, added);
}

bool sorted_store::put(const state_key& key, std::string_view subkey, std::string_view value) {
  const bool is_new = !seek_exactly(key, subkey);
  const std::array added{entry{subkey, value}};
  if (path_.empty()) {
    node_.clear();
    tree_node{}.splice(node_, {.tree_entries = 1}, 0, 0, added);
    nodes_.put(node_key(key, root_node), node_.view());
    ++size_;
    return true;
  }
  node_header root = path_.front().node.head();
  splice(is_new ? 0 : 1, added);
  if (is_new) {
    ++root.tree_entries;
    ++size_;
  }
  // Each half of a branch needs two children, or the tree could grow taller without growing wider.
  while (node_.size() > node_bytes_ &&
         tree_node{node_.view()}.size() >= (tree_node{node_.view()}.is_leaf() ? 2U : 4U)) {
    split(key, root);
  }
  write_node(key, root);
  return is_new;
}

/// Stores `node_` as two halves, and builds its parent there instead.
void sorted_store::split(const state_key& key, node_header& root) {
  const byte_buffer whole = std::move(node_);
  const tree_node full{whole.view()};
  const std::size_t middle = full.size() / 2;
  const auto write_without = [&](std::uint64_t number, std::size_t from, std::size_t end) {
    full.splice(node_, full.head(), from, end);
    nodes_.put(node_key(key, number), node_.view());
    node_.clear();
  };
  const std::uint64_t left = path_.size() > 1 ? path_.back().number : ++root.last_node;
  const std::uint64_t right = ++root.last_node;
  write_without(left, middle, full.size());
  write_without(right, 0, middle);

  const std::array links{link_to({}, left), link_to(full[middle].subkey, right)};
  if (path_.size() == 1) {
    ++root.height;
    return tree_node{}.splice(node_, root, 0, 0, links);
  }
  path_.pop_back();
  ++path_.back().index;
  splice(0, std::span{links}.last(1));
}

/// Stores `node_` at the end of the path, and the root's new header.
void sorted_store::write_node(const state_key& key, node_header root) {
  const tree_node top = path_.size() == 1 ? tree_node{node_.view()} : path_.front().node;
  root.size = top.head().size;
  if (path_.size() == 1) {
    store(node_.data(), root);
  } else {
    store(nodes_.edit(node_key(key, root_node), top.bytes().size()).data(), root);
  }
  nodes_.put(node_key(key, path_.back().number), node_.view());
}

/// Erases entries from the path's place in its leaf, and the nodes that this empties.
void sorted_store::cut(const state_key& key, std::size_t entries) {
  node_header root = path_.front().node.head();
  root.tree_entries = (root.tree_entries - entries) & node_header::most_tree_entries;
  size_ -= entries;
  for (; entries == path_.back().node.size(); entries = 1) {
    nodes_.erase(node_key(key, path_.back().number));
    path_.pop_back();
    if (path_.empty()) return;
  }
  splice(entries, {});
  // A root with one child gives way to it.
  while (path_.size() == 1 && root.height > 0 && tree_node{node_.view()}.size() == 1) {
    const state_key only_child = node_key(key, tree_node{node_.view()}.child(0));
    node_.clear();
    node_.append(nodes_.get(only_child).value());
    nodes_.erase(only_child);
    --root.height;
  }
  write_node(key, root);
}

bool sorted_store::erase(const state_key& key, std::string_view subkey) {
  if (!seek_exactly(key, subkey)) return false;
  cut(key, 1);
  return true;
}

std::size_t sorted_store::erase_before(const state_key& key, std::string_view subkey) {
  bound_.assign(subkey); // It may point into a node that is about to change.
  return erase_first(key, bound_);
}

std::size_t sorted_store::erase_all(const state_key& key) { return erase_first(key, std::nullopt); }

std::size_t sorted_store::erase_first(const state_key& key, std::optional<std::string_view> below) {
  const std::size_t before = size_;
  for (bool more = true; more;) more = erase_in_first_leaf(key, below);
  return before - size_;
}

bool sorted_store::erase_some(const state_key& key, std::optional<std::string_view> below) {
  if (below) below = bound_.assign(*below);
  while (erase_in_first_leaf(key, below)) {
    if (overdue()) return true;
  }
  return false;
}

/// Returns whether the next leaf may have more to erase.
bool sorted_store::erase_in_first_leaf(const state_key& key,
                                       std::optional<std::string_view> below) {
  if (!seek_at_or_after(key, {})) return false;
  const tree_node leaf = path_.back().node;
  const std::size_t entries = below ? leaf.lower_bound(*below) : leaf.size();
  const bool more = entries == leaf.size() && path_.size() > 1;
  if (entries > 0) cut(key, entries);
  return more;
}

void sorted_store::cursor::seek(const state_key& key, std::string_view from) {
  hash_ = key.hash();
  key_ = key.bytes();
  resume_at_ = from;
  may_resume_ = true;
  index_ = end_;
}

std::optional<sorted_entry> sorted_store::cursor::next() {
  if (index_ == end_) {
    may_resume_ = may_resume_ && store_->seek_at_or_after({hash_, key_}, resume_at_);
    if (!may_resume_) return std::nullopt;
    const level& found = store_->path_.back();
    leaf_ = found.node.bytes();
    index_ = found.index;
    end_ = found.node.size();
    may_resume_ = store_->path_.size() > 1;
    if (may_resume_) resume_at_.assign(found.node[end_ - 1].subkey).push_back('\0');
  }
  return tree_node{leaf_}[index_++];
}

void sorted_store::save(snapshot& to) {
  nodes_.save(to);
  byte_buffer data;
  row_writer{data}.integer(static_cast<std::int64_t>(size_));
  to.parts.push_back({.name = size_part_, .data = std::string{data.view()}});
}

void sorted_store::restore(keyed_restore from) {
  if (from.changes_nothing()) {
    const state_part* part = from.snapshots.empty() ? nullptr : from.snapshots[0]->find(size_part_);
    if (part != nullptr) size_ = static_cast<std::size_t>(row_view{part->data}[0].integer());
    return nodes_.restore(std::move(from));
  }
  // Every kept node passes through here, which is the chance to count the entries.
  from.rewrite = [this, rules = from](std::string_view, std::string_view bytes, byte_buffer& to) {
    const tree_node node{bytes};
    size_ += node.is_leaf() ? node.size() : 0;
    if (!node.is_leaf() || !rules.rewrite) return to.append(bytes);
    std::vector<byte_buffer> values(node.size());
    std::vector<entry> entries;
    for (std::size_t index = 0; index < node.size(); ++index) {
      const entry old = node[index];
      entries.push_back({old.subkey, rules.rewritten(old.subkey, old.value, values[index])});
    }
    tree_node{}.splice(to, node.head(), 0, 0, entries);
  };
  nodes_.restore(std::move(from));
}

} // namespace weir
