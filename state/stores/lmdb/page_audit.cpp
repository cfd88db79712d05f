#include <weir/state/stores/lmdb/page_audit.hpp>

#include <weir/serialization/base/bytes.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <lmdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

namespace weir::lmdb {
namespace {

// The layout of LMDB's data format 1 on 64-bit machines.
static_assert(sizeof(std::size_t) == 8);

struct page_header {
  std::uint64_t number;
  std::uint16_t pad, flags;
  std::uint16_t lower, upper; // Together, on an overflow page, the length of its run.
};

struct node_header {
  std::uint32_t size;  // In a branch, the low bits of the child's number.
  std::uint16_t flags; // In a branch, its high bits.
  std::uint16_t key_size;
};

struct tree_header {
  std::uint32_t page_size;
  std::uint16_t flags, depth;
  std::uint64_t branch_pages, leaf_pages, overflow_pages, entries, root;
};

struct meta_page {
  page_header header;
  std::uint32_t magic, version;
  std::uint64_t address, map_size;
  tree_header free_tree, main_tree;
  std::uint64_t last_page, transaction;
};

constexpr std::uint16_t branch_page = 1;
constexpr std::uint16_t leaf_page = 2;
constexpr std::uint16_t overflow_page = 4;
constexpr std::uint16_t overflowing_node = 1;
constexpr std::uint64_t no_page = UINT64_MAX;

/// Pages that a transaction took and freed again were never written, so the file may lack them.
constexpr std::uint64_t most_unwritten_pages = 1 << 18;

/// Absent at either end of a tree.
using key_bound = std::optional<std::string_view>;

class page_auditor {
public:
  explicit page_auditor(const store_folder& folder)
      : folder_{&folder}, file_{::open(folder.data_file().c_str(), O_RDONLY | O_CLOEXEC)} {
    if (!file_ && errno == ENOENT) throw folder.damaged("data.mdb is missing");
    if (!file_) throw folder.failure("read", errno);
    metas_[0] = read<meta_page>(0);
    page_size_ = metas_[0].free_tree.page_size;
    require(std::has_single_bit(page_size_) && page_size_ >= 512 && page_size_ <= 32768, 0);
    metas_[1] = read<meta_page>(page_size_);
    file_pages_ = static_cast<std::uint64_t>(::lseek(file_.get(), 0, SEEK_END)) / page_size_;
    for (std::size_t number = 0; number < 2; ++number) {
      const meta_page& meta = metas_[number];
      require(meta.magic == 0xBEEFC0DE && meta.version == data_format &&
                  meta.free_tree.page_size == page_size_ &&
                  meta.free_tree.flags == MDB_INTEGERKEY && meta.main_tree.flags == 0 &&
                  meta.transaction % 2 == number && meta.last_page >= 1,
              number);
      require_present(meta.last_page < file_pages_ + most_unwritten_pages);
    }
  }

  bool audit(std::uint64_t transaction) {
    meta_ = metas_[transaction % 2];
    const meta_page& other = metas_[1 - transaction % 2];
    if (meta_.transaction != transaction) return false;
    used_.assign(meta_.last_page + 1, false);
    previous_root_ = other.main_tree.root;
    walk_tree(meta_.main_tree);
    in_free_tree_ = true;
    walk_tree(meta_.free_tree);
    // A run beside us is committing, or has committed, the next transaction.
    if (other.transaction == transaction + 1) return true;
    // A flipped transaction number would pass the older state off as the newer. The true newest
    // transaction is the one that freed the root of the one before it.
    require(other.transaction + 1 == transaction &&
                (previous_root_ == no_page || freed_previous_root_),
            transaction % 2);
    return true;
  }

private:
  static constexpr std::uint32_t data_format = 1;

  struct node {
    node_header header;
    std::string_view key;
    std::string_view payload;
  };

  void require(bool holds, std::uint64_t page) const {
    if (!holds) throw folder_->damaged(fmt::format("page {} of data.mdb is malformed", page));
  }

  void require_present(bool holds) const {
    if (!holds) throw folder_->damaged("data.mdb is cut short");
  }

  [[nodiscard]] std::string read_bytes(std::uint64_t offset, std::size_t size) const {
    std::string bytes(size, '\0');
    const ssize_t got = ::pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset));
    if (got < 0) throw folder_->failure("read", errno);
    require_present(got == std::ssize(bytes));
    return bytes;
  }

  template <class T>
  [[nodiscard]] T read(std::uint64_t offset) const {
    return load<T>(read_bytes(offset, sizeof(T)).data());
  }

  /// No page may serve twice, or a later write would destroy live data.
  void claim(std::uint64_t first, std::uint64_t count, std::uint64_t referrer) {
    require(first >= 2 && first < used_.size() && count <= used_.size() - first, referrer);
    for (std::uint64_t number = first; number < first + count; ++number) {
      require(!used_[number], referrer);
      used_[number] = true;
    }
  }

  [[nodiscard]] bool precedes(std::string_view one, std::string_view other) const {
    return in_free_tree_ ? load<std::uint64_t>(one.data()) < load<std::uint64_t>(other.data())
                         : one < other;
  }

  void walk_tree(const tree_header& tree) {
    const std::uint64_t referrer = meta_.transaction % 2;
    entries_ = 0;
    require(tree.depth < 32 && (tree.depth == 0) == (tree.root == no_page), referrer);
    if (tree.depth > 0) {
      claim(tree.root, 1, referrer);
      walk_page(tree.root, tree.depth, {}, {});
    }
    require(entries_ == tree.entries, referrer);
  }

  /// LMDB keeps a page's nodes packed against its end, and relies on that when it deletes one.
  [[nodiscard]] std::vector<node> nodes_of(std::string_view page, std::uint64_t number,
                                           bool leaf) const {
    const auto header = load<page_header>(page.data());
    require(header.number == number && header.flags == (leaf ? leaf_page : branch_page) &&
                header.lower > sizeof header && header.lower % 2 == 0 &&
                header.lower <= header.upper && header.upper <= page.size(),
            number);
    std::vector<node> nodes;
    std::vector<std::pair<std::size_t, std::size_t>> extents;
    for (std::size_t slot = sizeof header; slot < header.lower; slot += 2) {
      const std::size_t start = load<std::uint16_t>(page.data() + slot);
      const std::size_t key_start = start + sizeof(node_header);
      require(key_start <= page.size(), number);
      const auto head = load<node_header>(page.data() + start);
      std::size_t payload = 0;
      if (leaf) payload = head.flags == overflowing_node ? sizeof(std::uint64_t) : head.size;
      const std::size_t end = key_start + head.key_size + payload;
      require(end <= page.size() && (!leaf || head.flags <= overflowing_node), number);
      nodes.push_back({head, page.substr(key_start, head.key_size),
                       page.substr(key_start + head.key_size, payload)});
      extents.emplace_back(start, end + end % 2);
    }
    std::sort(extents.begin(), extents.end());
    std::size_t packed = header.upper;
    for (const auto& [start, end] : extents) require(std::exchange(packed, end) == start, number);
    require(packed == page.size(), number);
    return nodes;
  }

  void walk_page(std::uint64_t number, unsigned height, key_bound from, key_bound below) {
    const std::string page = read_bytes(number * page_size_, page_size_);
    const bool leaf = height == 1;
    const std::vector<node> nodes = nodes_of(page, number, leaf);
    // A branch's first key means nothing.
    const std::size_t first_key = leaf ? 0 : 1;
    for (std::size_t index = first_key; index < nodes.size(); ++index) {
      const std::string_view key = nodes[index].key;
      require(in_free_tree_ ? key.size() == sizeof(std::uint64_t) : !key.empty(), number);
      require(index == first_key ? !from || !precedes(key, *from)
                                 : precedes(nodes[index - 1].key, key),
              number);
      require(!below || precedes(key, *below), number);
    }
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const node& each = nodes[index];
      if (leaf) {
        check_entry(each, number);
        continue;
      }
      const std::uint64_t child = each.header.size | std::uint64_t{each.header.flags} << 32;
      claim(child, 1, number);
      walk_page(child, height - 1, index == 0 ? from : each.key,
                index + 1 == nodes.size() ? below : nodes[index + 1].key);
    }
  }

  void check_entry(const node& entry, std::uint64_t page) {
    ++entries_;
    if (entry.header.flags != overflowing_node) {
      if (in_free_tree_) check_free_list(entry.key, entry.payload, page);
      return;
    }
    const auto first = load<std::uint64_t>(entry.payload.data());
    require(first < used_.size(), page);
    const auto header = read<page_header>(first * page_size_);
    const std::uint64_t run = header.lower | std::uint64_t{header.upper} << 16;
    require(header.number == first && header.flags == overflow_page &&
                sizeof header + entry.header.size <= run * page_size_,
            first);
    claim(first, run, page);
    require_present(first + run <= file_pages_);
    if (in_free_tree_) {
      check_free_list(entry.key, read_bytes(first * page_size_ + sizeof header, entry.header.size),
                      page);
    }
  }

  /// A count, and then the pages that the transaction in `key` freed, highest first.
  void check_free_list(std::string_view key, std::string_view list, std::uint64_t page) {
    const auto freed_by = load<std::uint64_t>(key.data());
    require(freed_by <= meta_.transaction && list.size() >= 8, page);
    const auto count = load<std::uint64_t>(list.data());
    require(count < list.size() / 8, page);
    std::uint64_t above = no_page;
    for (std::uint64_t index = 1; index <= count; ++index) {
      const auto freed = load<std::uint64_t>(list.data() + index * 8);
      require(freed < std::exchange(above, freed), page);
      claim(freed, 1, page);
      freed_previous_root_ |= freed == previous_root_ && freed_by == meta_.transaction;
    }
  }

  const store_folder* folder_;
  descriptor file_;
  std::array<meta_page, 2> metas_{};
  std::uint64_t page_size_ = 0;
  std::uint64_t file_pages_ = 0;

  meta_page meta_{};
  std::vector<bool> used_;
  bool in_free_tree_ = false;
  std::uint64_t entries_ = 0;
  std::uint64_t previous_root_ = no_page;
  bool freed_previous_root_ = false;
};

} // namespace

void audit_header(const store_folder& folder) { const page_auditor checked{folder}; }

bool audit_trees(const store_folder& folder, std::uint64_t transaction) {
  return page_auditor{folder}.audit(transaction);
}

} // namespace weir::lmdb
