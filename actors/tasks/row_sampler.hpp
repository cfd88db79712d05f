#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// The start of a text that may be of any length.
std::string sample_text(std::string_view text);

/// Keeps the latest few rows that pass. It only copies the end of each batch into buffers that it
/// has already, and makes text of them when somebody looks.
class row_sampler {
public:
  /// The rows of `rows` that are worth an `add`.
  template <class Rows>
  static std::size_t first_wanted(const Rows& rows) {
    return rows.size() > most_row_samples ? rows.size() - most_row_samples : 0;
  }

  /// Returns the sample, to which the caller adds what else it knows. Its cells come later.
  row_sample& add(const record& row, timestamp now);

  /// Brings `shown` up to date. It must be the same list each time.
  void show(std::vector<row_sample>& shown);

private:
  struct slot {
    row_sample sample;
    std::string bytes;
  };

  std::array<slot, most_row_samples> ring_;
  std::size_t added_ = 0;
  std::size_t shown_ = 0;
};

/// Appends a sample, and forgets the oldest if that makes too many.
void keep_sample(row_sample latest, std::vector<row_sample>& samples);

} // namespace weir
