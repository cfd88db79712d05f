#include <weir/actors/status/job_status.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace weir {
namespace {

constexpr unsigned precision_bits = 3;
constexpr std::size_t bucket_count = 64 << precision_bits;

/// The delay's highest bits and how far they were shifted, as in a small floating-point number.
std::size_t bucket_of(duration delay) {
  const auto nanos = static_cast<std::uint64_t>(delay.count());
  const auto shift = static_cast<unsigned>(std::bit_width(nanos >> (precision_bits + 1)));
  return (std::size_t{shift} << precision_bits) + (nanos >> shift);
}

duration limit_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
  return duration{
      static_cast<std::int64_t>(((bucket - (shift << precision_bits) + 1) << shift) - 1)};
}

} // namespace

void delay_histogram::add(duration delay, std::uint64_t rows) {
  if (rows_.empty()) rows_.resize(bucket_count);
  rows_[bucket_of(delay)] += rows;
  longest_ = std::max(longest_, delay);
}

void delay_histogram::merge(const delay_histogram& other) {
  for (const bucket& each : other.buckets()) add(each.limit, each.rows);
}

delay_histogram delay_histogram::since(const delay_histogram& earlier) const {
  delay_histogram added;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    const std::uint64_t before = earlier.rows_.empty() ? 0 : earlier.rows_[index];
    if (rows_[index] > before)
      added.add(std::min(limit_of(index), longest_), rows_[index] - before);
  }
  return added;
}

std::vector<delay_histogram::bucket> delay_histogram::buckets() const {
  std::vector<bucket> filled;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    if (rows_[index] > 0) filled.push_back({std::min(limit_of(index), longest_), rows_[index]});
  }
  return filled;
}

duration delay_histogram::covering(double share) const {
  const auto total =
      static_cast<double>(std::accumulate(rows_.begin(), rows_.end(), std::uint64_t{0}));
  std::uint64_t kept = 0;
  for (const bucket& each : buckets()) {
    kept += each.rows;
    if (share < 1 && static_cast<double>(kept) >= std::ceil(total * share)) return each.limit;
  }
  return longest_;
}

} // namespace weir
