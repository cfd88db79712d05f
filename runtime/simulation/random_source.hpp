#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace weir::simulation {

/// Seeded choices (SplitMix64). Unlike the standard distributions, they are the same everywhere.
class random_source {
public:
  /// One seed has many independent streams, so that a choice in one never shifts those in another.
  explicit random_source(std::uint64_t seed, std::uint64_t stream = 0) : state_{seed} {
    state_ = next() + stream;
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }

  /// Both ends are included.
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + below(most - least + 1);
  }

  /// Like `between`, but each power of two is as likely as the next. Requires `0 < least <= most`.
  std::uint64_t scale(std::uint64_t least, std::uint64_t most) {
    const std::uint64_t from = least << below(std::bit_width(most / least));
    return between(from, std::min(most, from * 2 - 1));
  }

private:
  std::uint64_t state_;
};

/// The streams of a seed.
enum stream_of : std::uint64_t {
  schedule_stream,
  fault_stream,
  tuning_stream,
  disk_stream,
  start_stream,
  network_stream = 1U << 31,
  cluster_stream,
  bucket_stream,
  standby_stream
};

} // namespace weir::simulation
