#pragma once

#include <weir/runtime/diagnosis/pretended_date.hpp>
#include <weir/runtime/diagnosis/stream_rows.hpp>

namespace weir::diagnostics {

/// What happens between the rows, or between groups of them if there are hundreds.
enum class interruption : std::uint8_t {
  none,
  checkpoint,
  /// A checkpoint is taken, and a new instance goes on from it.
  restore,
  /// The same, but only after the old instance has also had the rows that follow.
  rollback,
};

struct bench_script {
  timestamp date = other_dates[0];

  /// The wall-clock time that all rows take together.
  duration length{0};

  interruption between = interruption::none;

  /// Watermarks wait for the end of the input. Otherwise each is as early as it can be.
  bool late_watermarks = false;

  /// Neighbouring rows of one input come as one batch.
  bool large_batches = false;

  std::size_t instances = 1;
};

/// Gives `rows` to the operator that makes `output`, without actors or channels, and ends its
/// input. Returns the rows of `output`, and throws what the operator throws.
row_counts run_on_bench(const plan& job, stream_id output, const arrivals& rows,
                        const bench_script& script);

} // namespace weir::diagnostics
