#pragma once

#include <weir/actors/status/job_status.hpp>
#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/rows/key.hpp>

#include <string>
#include <vector>

namespace weir {

/// Finds a key that has much of an instance's input, from one row in a hundred or so.
class hot_key_sampler {
public:
  /// Updates `status` whenever a round of samples is complete.
  void observe(const batch& rows, const key_columns& key, instance_status& status);

private:
  std::size_t skip_ = 0;
  std::vector<key_hash> samples_;

  /// The commonest hash of the last round, whose text is taken when it is sampled again.
  key_hash candidate_ = 0;
  std::string candidate_text_;
};

} // namespace weir
