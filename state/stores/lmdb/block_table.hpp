#pragma once

#include <weir/state/blocks/block.hpp>
#include <weir/state/stores/lmdb/environment.hpp>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace weir::lmdb {

/// The blocks in an LMDB file, and who needs them.
///
/// Invariant: a block is never overwritten, and is erased only when the stored manifest does not
/// name it and no lease on it lives. That is what lets a lease point into the map with no read
/// transaction open, which would keep every later page from being reused.
class block_table {
public:
  explicit block_table(std::shared_ptr<environment> file) : file_{std::move(file)} {}

  /// Takes note of a stored entry at opening, in key order. Returns false if it is no block.
  bool notice(std::string_view key);

  /// Ends the opening. The blocks that the manifest does not name are left over from a crash.
  void keep_only(std::span<const block* const> named);

  /// Stores those that it lacks, in transactions of bounded size, and returns the bytes written.
  /// With `put_manifest`, which joins the last transaction, they become the only named blocks.
  std::size_t store(std::span<const block* const> blocks,
                    const std::function<void(transaction&)>& put_manifest = {});

  /// Gives each of these stored blocks its verified bytes.
  void lend(std::span<block* const> blocks);

  /// Frees every id for new bytes. Leased blocks stay readable.
  void forget_ids();

private:
  /// The checksum rides in the key, so that the value is just the block's bytes.
  struct block_key {
    /// Big-endian, and rising: new blocks go to the tree's end, and an id may be used again.
    std::uint64_t position = 0;
    block_id id;
    std::uint64_t checksum = 0;

    [[nodiscard]] std::string_view bytes() const { return bytes_of(std::span{this, 1}); }
  };

  struct lease {
    std::shared_ptr<const environment> file;
    std::string_view bytes;

    /// Holds the bytes of a value that is too small to stay in place.
    byte_buffer copy;
  };

  struct entry {
    block_key key;
    std::weak_ptr<const lease> lent;
    bool verified = false;
    bool named = false;

    /// The last call of `store` that asked for it.
    std::uint64_t wanted_by = 0;
  };

  void write(std::span<const block* const> fresh,
             const std::function<void(transaction&)>& put_manifest);

  std::shared_ptr<environment> file_;
  std::map<block_id, entry> entries_;

  /// No longer known by id, and erased once their leases end.
  std::vector<entry> forgotten_;
  std::uint64_t next_position_ = 0;
  std::uint64_t call_ = 0;
};

} // namespace weir::lmdb
