#pragma once

#include <weir/runtime/logical/node.hpp>

#include <map>

namespace weir::logical {

/// Tells nodes apart by what they compute, wherever they stand in a job. It must be outlived by the
/// nodes that it is asked about.
class fingerprints {
public:
  /// 32 hex digits. Of a node with a name, they follow from that name, and for a view also from its
  /// query; of any other, from its operation, its columns and the fingerprints of its inputs.
  const std::string& of(const node& which);

  /// The node's name, or else one such as `OWNER/aggregate#1a2b3c4d5e6f`.
  std::string stage_name(const node& which, const std::string& owner);

private:
  std::map<const node*, std::string> known_;
};

} // namespace weir::logical
