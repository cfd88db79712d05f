#include <weir/runtime/cluster/worker.hpp>

#include <weir/actors/cluster/worker_links.hpp>
#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/runtime/cluster/addresses.hpp>
#include <weir/runtime/cluster/caf_transport.hpp>
#include <weir/runtime/cluster/worker_job.hpp>
#include <weir/runtime/execution/cluster_role.hpp>
#include <weir/runtime/execution/machine.hpp>
#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/lmdb/scratch_store.hpp>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace weir {
namespace {

std::vector<std::string> addresses_in(const std::string& list) {
  std::vector<std::string> written;
  boost::split(written, list, [](char each) { return each == ','; });
  std::vector<std::string> distinct;
  for (const std::string& each : written) {
    std::string address = host_port::parse(boost::trim_copy(each)).text();
    if (std::ranges::count(distinct, address) == 0) distinct.push_back(std::move(address));
  }
  return distinct;
}

} // namespace

struct worker::parts final : worker_host {
  std::shared_ptr<const job_setup> set_up(const job_offer& job) override {
    const std::size_t memory = options.memory != 0 ? options.memory : job.memory;
    worker_job made = build(job.bundle);
    run_options run{.memory = memory, .once = job.once, .log = options.log};
    run.fresh = job.fresh;
    run.mirror = options.mirror ? options.mirror : made.mirror;
    return make_setup(std::move(made.graph), run, limits);
  }

  std::string listen(transport& network, const std::string& local_host) override {
    const std::string& chosen = options.listen.empty() ? options.advertise : options.listen;
    const host_port bound =
        host_port::parse(network.listen(chosen.empty() ? host_port{local_host}.text() : chosen));
    host_port shown = options.advertise.empty() ? bound : host_port::parse(options.advertise);
    if (shown.host == "0.0.0.0" || shown.host == "::") shown.host = local_host;
    if (shown.port == 0) shown.port = bound.port;
    return shown.text();
  }

  void inform(const std::string& news) override {
    if (options.log) options.log(log_level::info, news);
  }

  void on_end(const std::optional<error>& cause) override {
    const std::lock_guard lock{mutex};
    failure = cause;
    ended = true;
    changed.notify_all();
  }

  void open_cache() {
    try {
      if (!options.cache_dir.empty()) store = open_lmdb_store(options.cache_dir, store_access::run);
    } catch (const error& cause) {
      if (cause.code() != errc::damaged_state) throw;
      // It is left alone, since nothing can prove any more that it is only a cache.
      const std::string advice = "the cache in " + options.cache_dir.string() +
                                 " is damaged, so this worker goes without; empty that folder";
      if (options.log) options.log(log_level::warning, advice);
    }
    const bool lasting = store != nullptr;
    if (!lasting) store = make_scratch_store();
    cache.emplace(*store, lasting);
  }

  std::function<worker_job(const std::string&)> build;
  worker_options options;
  tuning limits;

  std::mutex mutex;
  std::condition_variable changed;
  std::optional<error> failure;
  bool ended = false;

  std::unique_ptr<checkpoint_store> store;
  std::optional<block_cache> cache;

  /// Last, so that the actors stop before what they use is destroyed.
  std::unique_ptr<dispatcher> actors;
};

worker::worker(const graph& job, worker_options options)
    : worker{[made = worker_job{plan_of(job)}](const std::string& /*bundle*/) { return made; },
             std::move(options), tuning{}} {}

worker::worker(std::function<worker_job(const std::string&)> build, worker_options options,
               const tuning& limits)
    : parts_{std::make_unique<parts>()} {
  std::vector<std::string> coordinators = addresses_in(options.join);
  check_security(options.security, coordinators);
  for (const std::string& own : {options.advertise, options.listen}) {
    if (!own.empty()) check_security(options.security, {own});
  }
  worker_terms terms{.coordinators = std::move(coordinators),
                     .profile = {.labels = options.labels,
                                 .cores = static_cast<std::uint32_t>(usable_cores()),
                                 .spare = options.spare,
                                 .core_set = shared_core_set()},
                     .limits = limits};
  parts& own = *parts_;
  own.build = std::move(build);
  own.options = std::move(options);
  own.limits = limits;
  own.open_cache();
  own.actors = make_linked_dispatcher(any_worker);
  start_worker(*own.actors, make_caf_transport(*own.actors, own.options.security, limits),
               *own.cache, std::move(terms), own);
}

worker::~worker() = default;

void worker::wait() {
  std::unique_lock lock{parts_->mutex};
  parts_->changed.wait(lock, [&] { return parts_->ended; });
  if (parts_->failure) throw error{*parts_->failure};
}

bool worker::wait_for(duration patience) {
  std::unique_lock lock{parts_->mutex};
  return parts_->changed.wait_for(lock, std::min<duration>(patience, std::chrono::years{100}),
                                  [&] { return parts_->ended; });
}

void worker::leave() { parts_->actors->send(link_address, stop_wanted{}); }

} // namespace weir
