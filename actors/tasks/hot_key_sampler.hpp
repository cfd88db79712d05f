#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/rows/key.hpp>

#include <optional>
#include <string>
#include <vector>

namespace weir {

/// Finds a key that has much of an instance's input. It starts with every row, so that a stage
/// which gets few has an answer soon, and thins its samples out to one row in a hundred while they
/// come fast.
class hot_key_sampler {
public:
  /// Updates `status` whenever a round of samples is complete. Its `age` serves as the clock.
  void observe(const batch& rows, const key_columns& key, instance_status& status);

  /// Judges by one batch alone. It is for a task that is held up in that batch, and so may never
  /// complete the round that would show why.
  static void inspect(const batch& rows, const key_columns& key, instance_status& status);

private:
  void end_round(instance_status& status);

  std::size_t stride_index_ = 0;
  duration round_began_{0};
  std::size_t skip_ = 0;
  std::vector<key_hash> samples_;

  /// The commonest hash of the last round, whose text is taken when it is sampled again.
  key_hash candidate_ = 0;
  std::optional<std::string> candidate_text_;
};

} // namespace weir
