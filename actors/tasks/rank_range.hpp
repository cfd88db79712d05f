#pragma once

// A row's rank is its partition's label, in 24 bits, above its position. Operators store ranks, so
// a partition keeps its label for good, whatever else joins or leaves the job. Labels rise by
// source name and then by partition, with gaps in which later sources and partitions find their
// place. One that finds no gap comes after all the others.

#include <weir/actors/plan/job_setup.hpp>

#include <map>
#include <span>

namespace weir {

/// The labels of one source.
struct rank_range {
  /// The others count from here.
  std::uint32_t base = 0;

  /// How far off the next source's base was when this one was placed.
  std::uint32_t room = 0;

  /// Above every label that was ever given.
  std::uint32_t end = 0;

  /// What a partition of an endless source adds its ordinal to.
  std::uint32_t growth = 0;

  /// By the name of the partition.
  std::map<std::string, std::uint32_t> labels;

  /// Labels the new partitions of a finite source. Every instance comes to the same result.
  void label_listing(std::span<const partition> all);

  /// The rank of the partition's position 0. Labels it, if its source is endless.
  row_rank first_rank_of(const partition& which);

  [[nodiscard]] state_part save() const;
};

/// The range in `from`, which may be null, or else the source's even share of all labels.
rank_range restore_rank_range(const checkpoint* from, const plan& job, std::size_t stage);

/// Adds to `kept`, which is part of `stored`, a range for each source that it lacks.
void place_new_sources(const plan& job, const checkpoint& stored, checkpoint& kept);

} // namespace weir
