#pragma once

// A backfill reads a job's sources a second time, from their start to where a checkpoint has them.

#include <weir/actors/contracts/source.hpp>
#include <weir/actors/contracts/stream_operator.hpp>

namespace weir {

/// A source whose rows may still be there after they were read.
class rereadable_source : public source_connector {
public:
  [[nodiscard]] virtual bool is_rereadable() const { return true; }

  /// A reader of the partitions in `stored`, each of which begins at its start and ends at its
  /// stored position. Together they had `rows`. Throws `incompatible_state`, with a reason that
  /// reads well after "but", if it can tell that some are gone.
  [[nodiscard]] virtual std::unique_ptr<source_reader>
  reread(const connector_context& context, std::span<const partition_position> stored,
         std::uint64_t rows) const = 0;
};

/// A source whose frontier never passes a bound, and is just that once it has been drained.
class bounded_source : public source_connector {
public:
  [[nodiscard]] virtual frontier bound() const = 0;
};

} // namespace weir
