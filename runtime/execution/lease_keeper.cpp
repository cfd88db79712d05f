#include <weir/runtime/execution/lease_keeper.hpp>

namespace weir {
namespace {

duration lease_clock() {
  return std::chrono::duration_cast<duration>(std::chrono::steady_clock::now().time_since_epoch());
}

/// A lease that cannot be written runs out, which is safe. The job's own writes say what is wrong.
template <class Write>
bool try_lease(const Write& write) {
  try {
    write();
    return true;
  } catch (const error&) {
    return false;
  }
}

} // namespace

lease_keeper::lease_keeper(std::unique_ptr<mirror_lease> lease, const tuning& limits,
                           std::function<void()> on_deposed)
    : role_{std::move(lease), limits}, thread_{[this, tell = std::move(on_deposed)](
                                                   const std::stop_token& stop) {
        std::unique_lock lock{mutex_};
        while (!role_.deposed()) {
          never_.wait_for(lock, stop, role_.renew_every(), [] { return false; });
          if (stop.stop_requested()) return;
          try_lease([&] { role_.renew(lease_clock()); });
        }
        lock.unlock();
        tell();
      }} {}

lease_keeper::~lease_keeper() {
  thread_.request_stop();
  thread_.join();
  try_lease([&] { role_.release(); });
}

bool lease_keeper::stand_by(const std::function<void()>& follow,
                            const std::function<bool()>& interrupted,
                            const std::function<void(const std::string&)>& warn) {
  constexpr duration tick = std::chrono::milliseconds{20};
  bool in_trouble = false;
  for (std::size_t looks = 0;; ++looks) {
    try {
      // First of all, so that a standby with the wrong job or keys is refused before it deposes.
      if (looks % 2 == 0) follow();
      const std::lock_guard lock{mutex_};
      if (role_.seek(lease_clock())) return true;
      in_trouble = false;
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable && (cause.code() != errc::io || looks == 0)) throw;
      if (!std::exchange(in_trouble, true)) warn(std::string{cause.what()} + "; retrying");
    }
    for (duration left = role_.seek_every(); left > duration::zero(); left -= tick) {
      if (interrupted && interrupted()) return false;
      std::this_thread::sleep_for(tick);
    }
  }
}

bool lease_keeper::finds_deposed() {
  const std::lock_guard lock{mutex_};
  try_lease([&] { role_.renew(lease_clock()); });
  return role_.deposed();
}

void lease_keeper::note_workers(const std::vector<worker_status>& workers) {
  role_.note_workers(workers, lease_clock());
}

bool lease_keeper::leads() const { return role_.leads(lease_clock()); }

} // namespace weir
