#pragma once

// LMDB trusts its file: a flipped bit in a tree page, or a missing tail, crashes it. So before LMDB
// reads a tree, that tree is walked here with plain reads and every offset checked. Values are not
// looked at; they carry checksums.

#include <weir/state/stores/lmdb/store_folder.hpp>

#include <cstdint>

namespace weir::lmdb {

/// Checks what LMDB reads when it opens the file. Throws `damaged_state`.
void audit_header(const store_folder& folder);

/// Checks the trees of a transaction whose pages the caller keeps from being reused. Returns false
/// if a run has committed so often since that its roots are gone. Throws `damaged_state`.
bool audit_trees(const store_folder& folder, std::uint64_t transaction);

} // namespace weir::lmdb
