#include <weir/actors/tasks/hot_key_sampler.hpp>

#include <weir/actors/tasks/row_sampler.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <algorithm>
#include <array>
#include <map>

namespace weir {
namespace {

/// Primes, so that keys which take turns are not mistaken for one.
constexpr std::array<std::size_t, 4> sampling_strides{1, 7, 31, 101};
constexpr std::size_t samples_in_round = 64;

std::string key_text(const record& row, const key_columns& key) {
  if (key.size() == 1 && has_null(row.hash)) return "(null)";
  byte_buffer bytes;
  write_key(row.row(), key, row_writer{bytes});
  const std::string text = sample_text(to_string(row_view{bytes.view()}));
  return text.empty() ? "(empty)" : text;
}

} // namespace

void hot_key_sampler::observe(const batch& rows, const key_columns& key, instance_status& status) {
  for (; skip_ < rows.records.size(); skip_ += sampling_strides[stride_index_]) {
    const record& sample = rows.records[skip_];
    if (sample.count == 0) continue;
    if (sample.hash == candidate_ && !candidate_text_) candidate_text_ = key_text(sample, key);
    samples_.push_back(sample.hash);
    if (samples_.size() == samples_in_round) end_round(status);
  }
  skip_ -= rows.records.size();
}

void hot_key_sampler::inspect(const batch& rows, const key_columns& key, instance_status& status) {
  constexpr std::size_t fewest_telling_rows = 16;
  std::map<key_hash, std::size_t> counts;
  const record* commonest = nullptr;
  std::size_t most = 0;
  for (const record& each : rows.records) {
    if (each.count == 0 || ++counts[each.hash] <= most) continue;
    commonest = &each;
    ++most;
  }
  if (most < fewest_telling_rows || most * 4 < rows.records.size()) return;
  status.hot_key = key_text(*commonest, key);
  status.hot_key_share = static_cast<double>(most) / static_cast<double>(rows.records.size());
}

void hot_key_sampler::end_round(instance_status& status) {
  using namespace std::chrono_literals;
  const auto count_of = [&](key_hash hash) {
    return static_cast<std::size_t>(std::count(samples_.begin(), samples_.end(), hash));
  };
  const bool hot = count_of(candidate_) * 4 >= samples_in_round;
  status.hot_key = hot ? candidate_text_.value_or("") : "";
  status.hot_key_share = hot ? static_cast<double>(count_of(candidate_)) / samples_in_round : 0;
  // A key that fills a quarter of the samples is almost surely among any sixteen of them.
  candidate_ =
      *std::max_element(samples_.begin(), samples_.begin() + 16, [&](key_hash one, key_hash other) {
        return count_of(one) < count_of(other);
      });
  const bool needs_confirming = !hot && count_of(candidate_) * 2 >= samples_in_round;
  candidate_text_.reset();
  samples_.clear();

  const duration now = status.age.value_or(0s);
  const duration took = now - std::exchange(round_began_, now);
  if (took > 4s) {
    stride_index_ -= std::min<std::size_t>(stride_index_, 1);
  } else if (took < 500ms && !needs_confirming) {
    stride_index_ = std::min(stride_index_ + 1, sampling_strides.size() - 1);
  }
}

} // namespace weir
