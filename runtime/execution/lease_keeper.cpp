#include <weir/runtime/execution/lease_keeper.hpp>

namespace weir {
namespace {

duration lease_clock() {
  return std::chrono::duration_cast<duration>(std::chrono::steady_clock::now().time_since_epoch());
}

} // namespace

lease_keeper::lease_keeper(std::unique_ptr<mirror_lease> lease, const job_setup& setup,
                           std::function<void()> on_deposed)
    : role_{std::move(lease), setup.limits}, warn_{setup.warn},
      thread_{[this, tell = std::move(on_deposed)](const std::stop_token& stop) {
        std::unique_lock lock{mutex_};
        while (!role_.deposed()) {
          never_.wait_for(lock, stop, role_.renew_every(), [] { return false; });
          if (stop.stop_requested()) return;
          try_to_renew();
        }
        lock.unlock();
        tell();
      }} {}

lease_keeper::~lease_keeper() {
  thread_.request_stop();
  thread_.join();
  try {
    role_.release();
  } catch (const error&) {
    // It runs out by itself.
    return;
  }
}

void lease_keeper::try_to_renew() {
  try {
    if (role_.renew(lease_clock())) in_trouble_ = false;
  } catch (const error& cause) {
    note_trouble(cause);
  }
}

void lease_keeper::note_trouble(const error& cause) {
  if (!in_trouble_.exchange(true))
    warn_(std::string{"the mirror's lease: "} + cause.what() + "; retrying");
}

bool lease_keeper::stand_by(const std::function<void()>& follow,
                            const std::function<bool()>& interrupted) {
  constexpr duration tick = std::chrono::milliseconds{20};
  for (std::size_t looks = 0;; ++looks) {
    try {
      // First of all, so that a standby with the wrong job or keys is refused before it deposes.
      if (looks % 2 == 0) follow();
      const std::lock_guard lock{mutex_};
      if (role_.seek(lease_clock())) return true;
      in_trouble_ = false;
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable && (cause.code() != errc::io || looks == 0)) throw;
      note_trouble(cause);
    }
    for (duration left = role_.seek_every(); left > duration::zero(); left -= tick) {
      if (interrupted && interrupted()) return false;
      std::this_thread::sleep_for(tick);
    }
  }
}

bool lease_keeper::finds_deposed() {
  const std::lock_guard lock{mutex_};
  try_to_renew();
  return role_.deposed();
}

void lease_keeper::note_workers(const std::vector<worker_status>& workers) {
  role_.note_workers(workers, lease_clock());
}

bool lease_keeper::leads() const { return role_.leads(lease_clock()); }

} // namespace weir
