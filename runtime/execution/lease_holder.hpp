#pragma once

#include <weir/actors/contracts/tuning.hpp>
#include <weir/actors/status/job_status.hpp>
#include <weir/state/checkpoints/checkpoint_store.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

#include <algorithm>
#include <atomic>

namespace weir {

/// One process's part in deciding who runs a job. It has no clock or thread of its own, so that the
/// simulator can run it. Any thread may call `leads`, `deposed` and `note_workers`; one at a time
/// the rest.
class lease_holder {
public:
  lease_holder(std::unique_ptr<mirror_lease> lease, const tuning& limits)
      : lease_{std::move(lease)}, term_{duration{limits.silence_limit} * 4 / 5},
        join_patience_{limits.join_patience} {}

  /// What the job must use in the place of the mirror that the lease is of.
  [[nodiscard]] std::shared_ptr<const checkpoint_mirror> mirror() const { return lease_->mirror(); }

  [[nodiscard]] duration seek_every() const { return term_ / 8; }
  [[nodiscard]] duration renew_every() const { return term_ / 4; }

  /// For a standby: whether it has now taken over.
  bool seek(duration now) { return lease_->seek(now, term_); }

  /// Returns whether it has. It does nothing until the mirror is claimed.
  bool renew(duration now) {
    if (!lease_->claimed() || deposed_) return false;
    deposed_ = now >= resigns_at_.load() || !lease_->renew();
    sure_until_ = now + term_;
    return !deposed_;
  }

  /// For a standby that leads a cluster. If it has no workers, they may still reach another, so it
  /// resigns: soon if it has lost them, and otherwise when they would have given up on it.
  void note_workers(const std::vector<worker_status>& workers, duration now) {
    if (std::ranges::any_of(workers, &worker_status::connected)) {
      resigns_at_ = duration::max();
    } else if (resigns_at_.load() == duration::max()) {
      resigns_at_ =
          now + (std::ranges::all_of(workers, &worker_status::left) ? join_patience_ : term_ / 4);
    }
  }

  void release() { lease_->release(); }

  /// No standby can have taken over yet, unless its clock runs faster.
  [[nodiscard]] bool leads(duration now) const { return !deposed_ && now < sure_until_.load(); }

  /// Another run has taken over, or this one has resigned.
  [[nodiscard]] bool deposed() const { return deposed_; }

private:
  std::unique_ptr<mirror_lease> lease_;
  duration term_;
  duration join_patience_;
  std::atomic<duration> resigns_at_ = duration::max();
  std::atomic<duration> sure_until_{};
  std::atomic<bool> deposed_ = false;
};

/// Uses up an attempt's number before workers hear of a leader, so that no two have the same term.
inline void begin_term(checkpoint_store& store, const std::string& job_id) {
  job_record record = store.job();
  record.id = job_id;
  ++record.attempt;
  store.set_job(record);
}

} // namespace weir
