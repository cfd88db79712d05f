#pragma once

#include <weir/actors/contracts/source.hpp>

namespace weir {

/// A source that can leave out the columns which a job does not read.
class narrowable_source {
public:
  virtual ~narrowable_source() = default;

  /// The same source, with the same positions, whose rows lack the flagged columns. Their cells are
  /// still checked, so that which rows are bad does not depend on what the job reads.
  [[nodiscard]] virtual std::shared_ptr<const source_connector>
  without(std::vector<bool> unread) const = 0;
};

} // namespace weir
