#include <weir/runtime/execution/execution.hpp>

#include <weir/actors/control/coordinator.hpp>
#include <weir/actors/control/status_board.hpp>
#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/actors/tasks/sink_state.hpp>
#include <weir/runtime/execution/backfill.hpp>
#include <weir/runtime/execution/cluster_role.hpp>
#include <weir/runtime/execution/fresh_start.hpp>
#include <weir/runtime/execution/job_store.hpp>
#include <weir/runtime/execution/lease_keeper.hpp>
#include <weir/runtime/execution/machine.hpp>
#include <weir/runtime/execution/outages.hpp>
#include <weir/runtime/execution/resume.hpp>
#include <weir/runtime/execution/rewind.hpp>
#include <weir/runtime/migration/migration.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace weir {
namespace {

std::size_t parallelism_of(const run_options& options) {
  const std::size_t cores = usable_cores();
  return std::min(options.parallelism == 0 ? cores : options.parallelism,
                  cores * instances_per_core);
}

std::shared_ptr<job_setup> set_up(plan job, const run_options& options, const tuning& limits) {
  if (job.stages().empty()) throw error{errc::invalid_job, "the job is empty; it needs a source"};
  if (options.state_dir.empty())
    throw error{errc::invalid_job, "the job needs a folder for its state"};
  if (options.checkpoint_every <= duration{0}) {
    throw error{errc::invalid_job, "the time between checkpoints must be above 0"};
  }
  if (options.checkpoint_timeout <= duration{0})
    throw error{errc::invalid_job, "the timeout of checkpoints must be above 0"};
  const layout checked{job, options.parallelism == 0 ? 1 : options.parallelism};
  const std::size_t tasks = layout{job, parallelism_of(options)}.tasks();
  std::shared_ptr<job_setup> setup = make_setup(std::move(job), options, limits);
  // Both ends of a channel must know its credit, and the nodes of a cluster may differ in memory.
  if (!options.cluster) {
    setup->limits.credit_bytes =
        std::min(limits.credit_bytes, std::max(setup->memory / 4 / tasks, limits.batch_bytes));
  }
  return setup;
}

/// Stores a migrated checkpoint only once nothing refuses it, and then in one atomic write.
resume_point prepare_to_resume(const job_setup& setup, checkpoint_store& store,
                               const run_options& options) {
  const std::shared_ptr<const checkpoint> stored = store.latest();
  const std::shared_ptr<const checkpoint> current = in_current_format(stored, setup, store.job());
  resume_point point;
  try {
    point = find_resume_point(setup, store.job(), current, options);
  } catch (const error& cause) {
    // A run that is still alive may have published more since the state was restored.
    if (cause.code() != errc::incompatible_state || !options.mirror ||
        !is_behind_mirror(store, *options.mirror)) {
      throw;
    }
    throw_if_refused(match_state(setup, store.job(), current, options).changes);
    store.take_over();
    return prepare_to_resume(setup, store, options);
  }
  throw_if_refused(point.changes);
  if (point.finished) return point;
  store.take_over();
  // A run that was still alive until now has got further.
  if (const auto latest = store.latest(); latest && (!stored || latest->id != stored->id))
    return prepare_to_resume(setup, store, options);
  if (current == stored) return point;
  store.save(*current);
  setup.inform(
      fmt::format("migrated the state from format {} to {}", stored->format, current->format));
  // The same again, with blocks that are read from the job's own store.
  return find_resume_point(setup, store.job(), store.latest(), options);
}

void check_standby(const run_options& options, bool has_lease) {
  if (!has_lease) {
    throw error{errc::invalid_job, "a standby takes over from the job's mirror; set `mirror` to a "
                                   "shared folder or to s3://BUCKET/PREFIX"};
  }
  if (options.fresh || !options.reset_state.empty() || !options.rebuild.empty() ||
      !options.rewind_watermark.empty()) {
    throw error{errc::invalid_job,
                "a standby would discard or change state at every takeover; use --fresh, "
                "--reset-state, --rebuild or --rewind-watermark in a run without --standby"};
  }
}

job_status stored_status(const plan& job, const std::shared_ptr<const checkpoint>& stored,
                         checkpoint_id published) {
  status_board board{job};
  board.show_stored(job, stored.get());
  job_status status = board.status();
  for (std::size_t stage = 0; stage < job.stages().size(); ++stage) {
    const auto* sink = std::get_if<sink_spec>(&job.stages()[stage].spec);
    if (sink == nullptr) continue;
    const sink_state last = sink_state::read(stored.get(), job, stage);
    status.stages[stage].written =
        last.written(*sink->connector, last.pending.front().id == published);
    status.stages[stage].rejected = last.rejected.rows;
  }
  if (stored) status.checkpoints.restored_from = status.checkpoints.latest = stored->id;
  return status;
}

} // namespace

std::shared_ptr<job_setup> make_setup(plan job, const run_options& options, const tuning& limits) {
  const auto warn = [log = options.log](const std::string& text) {
    if (log) return log(log_level::warning, text);
    fmt::print(stderr, "weir: {}\n", text);
  };
  const auto inform = [log = options.log](const std::string& text) {
    if (log) log(log_level::info, text);
  };
  // The rest of the memory serves state too, as the page cache behind the store.
  const std::size_t memory = options.memory == 0 ? usable_memory() / 3 : options.memory;
  auto setup =
      std::make_shared<job_setup>(job_setup{std::move(job), limits, memory, options.once,
                                            &real_file_system(), warn, inform, options.fresh});
  setup->mirror = options.mirror;
  return setup;
}

struct execution::parts final : job_observer {
  void on_status(const job_status& latest) override {
    if (may_resign) keeper->note_workers(latest.workers);
    const std::lock_guard lock{mutex};
    status = latest;
  }

  void on_published(checkpoint_id id, std::uint64_t ticket) override {
    const std::lock_guard lock{mutex};
    published = id;
    served_ticket = std::max(served_ticket, ticket);
    changed.notify_all();
  }

  void on_end(const job_status& last, const std::optional<error>& cause) override {
    const std::lock_guard lock{mutex};
    status = last;
    failure = cause;
    ended = true;
    changed.notify_all();
  }

  /// Has `wait` end the job at once, as a crash would.
  void abandon(const error& cause) {
    const std::lock_guard lock{mutex};
    if (std::exchange(ended, true)) return;
    status.phase = job_phase::failed;
    failure = cause;
    changed.notify_all();
  }

  /// Ends a run that has not started a job.
  void end_with(job_status last) {
    const std::lock_guard lock{mutex};
    status = std::move(last);
    published = status.checkpoints.latest.value_or(0);
    ended = true;
  }

  /// Keeps the mirror's lease from now on, if it has one, and has `options` name the leased mirror.
  void keep_lease(run_options& options, job_setup& setup) {
    if (auto lease = options.mirror ? options.mirror->open_lease() : nullptr) {
      keeper.emplace(std::move(lease), setup, [this] { abandon(deposed{}); });
      options.mirror = keeper->mirror();
      setup.leads = [this] { return keeper->leads(); };
    }
    if (options.standby) check_standby(options, keeper.has_value());
  }

  /// Leaves `store` null if a standby is interrupted.
  void open_store(const run_options& options, const job_setup& setup, const outage_handler& wait) {
    bool waits = options.standby;
    const auto stand_by = [&](const std::function<void()>& follow) {
      if (!waits) return true;
      setup.inform("standing by for the run that has the mirror");
      waits = !keeper->stand_by(follow, options.interrupted);
      if (waits) return false;
      follow();
      setup.warn("no other run holds the mirror's lease; taking over");
      return true;
    };
    store = through_outages(wait, [&] { return open_store_to_run(options, setup.warn, stand_by); });
  }

  void start(const std::shared_ptr<const job_setup>& setup, const run_options& options);

  /// Requires the mutex.
  template <class Message>
  void tell(Message mail) const {
    if (!ended) actors->send(coordinator_address, std::move(mail));
  }

  /// Frees the state folder for another run. Requires that the job has ended, and not the mutex:
  /// this waits for actors that may need it.
  void release() {
    std::call_once(released, [this] {
      actors.reset();
      store.reset();
      // Whatever a run fails with once it is deposed, that is the cause.
      was_deposed = failure && keeper && keeper->finds_deposed();
      keeper.reset();
    });
  }

  std::once_flag released;
  std::mutex mutex;
  std::condition_variable changed;
  job_status status;
  std::optional<error> failure;
  bool ended = false;
  bool was_deposed = false;
  bool may_resign = false;
  checkpoint_id published = 0;
  std::uint64_t last_ticket = 0;
  std::uint64_t served_ticket = 0;

  std::optional<lease_keeper> keeper;
  std::unique_ptr<checkpoint_store> store;

  /// Last, so that the actors stop before what they use is destroyed.
  std::unique_ptr<dispatcher> actors;
};

void execution::parts::start(const std::shared_ptr<const job_setup>& setup,
                             const run_options& options) {
  const outage_handler wait = wait_for_outages(setup->warn, options.interrupted);
  open_store(options, *setup, wait);
  if (!store) return end_with({.phase = job_phase::stopped});
  if (options.fresh) start_afresh(*setup, *store);
  resume_point point =
      through_outages(wait, [&] { return prepare_to_resume(*setup, *store, options); });
  if (keeper && keeper->finds_deposed()) throw deposed{};
  run_options local = options;
  local.parallelism = parallelism_of(options);
  if (!options.cluster && local.parallelism < options.parallelism) {
    setup->inform(fmt::format("running {} instances of each operator, which is {} for each core",
                              local.parallelism, instances_per_core));
  }
  point.from = backfill(*setup, *store, point, local);
  point.from = rewind_watermarks(setup->job, point.from, options.rewind_watermark);
  const job_record record = store->job();

  job_status stored = stored_status(setup->job, point.from, record.published);
  if (point.finished) {
    stored.phase = job_phase::finished;
    stored.already_finished = true;
    end_with(std::move(stored));
    if (options.cluster) options.cluster->send_workers_home(setup);
    return;
  }
  on_status(stored);
  may_resign = options.standby && options.cluster;
  const std::string job_id =
      record.id.empty() ? to_string(boost::uuids::random_generator{}()) : record.id;
  const std::shared_ptr<const cluster_role>& cluster = options.cluster;
  if (cluster && keeper) through_outages(wait, [&] { begin_term(*store, job_id); });
  actors = cluster ? cluster->open(setup, job_id, store->job().attempt + 1, options)
                   : make_dispatcher(usable_cores());
  start_job(*actors, setup, *store,
            {.job_id = job_id,
             .parallelism = cluster ? options.parallelism : parallelism_of(options),
             .checkpoint_every = options.checkpoint_every,
             .checkpoint_timeout = options.checkpoint_timeout,
             .unaligned = options.checkpoints == checkpoint_mode::unaligned,
             .resume_from = std::move(point.from),
             .cluster = cluster ? std::optional{cluster->needs()} : std::nullopt,
             .takes_over = options.standby && record.attempt > 0},
            *this);
  if (cluster) actors->send(link_address, weir::start{});
}

execution::execution(plan job, const run_options& options, tuning limits)
    : parts_{std::make_unique<parts>()} {
  const std::shared_ptr<job_setup> setup = set_up(std::move(job), options, limits);
  run_options leased = options;
  parts_->keep_lease(leased, *setup);
  try {
    parts_->start(setup, leased);
  } catch (const error&) {
    if (parts_->keeper && parts_->keeper->finds_deposed()) throw deposed{};
    throw;
  }
}

execution::~execution() = default;

job_status execution::wait() {
  std::unique_lock lock{parts_->mutex};
  parts_->changed.wait(lock, [&] { return parts_->ended; });
  lock.unlock();
  parts_->release();
  if (parts_->was_deposed) throw deposed{};
  if (parts_->failure) throw error{*parts_->failure};
  return parts_->status;
}

bool execution::wait_for(duration patience) {
  std::unique_lock lock{parts_->mutex};
  return parts_->changed.wait_for(lock, std::min<duration>(patience, std::chrono::years{100}),
                                  [&] { return parts_->ended; });
}

checkpoint_id execution::checkpoint_now() {
  std::unique_lock lock{parts_->mutex};
  const std::uint64_t ticket = ++parts_->last_ticket;
  parts_->tell(checkpoint_wanted{ticket});
  parts_->changed.wait(lock, [&] { return parts_->ended || parts_->served_ticket >= ticket; });
  if (parts_->served_ticket < ticket && parts_->failure) throw error{*parts_->failure};
  return parts_->published;
}

void execution::stop() {
  const std::lock_guard lock{parts_->mutex};
  parts_->tell(stop_wanted{});
}

void execution::abandon() {
  parts_->abandon({errc::unavailable, "the job was ended without a last checkpoint"});
}

job_status execution::status() {
  const std::lock_guard lock{parts_->mutex};
  parts_->tell(report_wanted{});
  return parts_->status;
}

std::vector<std::string> discard_sources(const plan& job, const run_options& options) {
  const std::shared_ptr<const job_setup> setup = set_up(job, options, {});
  if (open_store_to_check(options)->job().id.empty()) return {};
  // Its lock keeps a running job from losing its slot.
  const auto store = open_store_to_run(options, setup->warn);
  // And the lease keeps one that runs elsewhere from it.
  std::optional<lease_keeper> keeper;
  if (auto lease = options.mirror ? options.mirror->open_lease() : nullptr) {
    const auto deadline = std::chrono::steady_clock::now() + 2 * setup->limits.silence_limit;
    const auto is_late = [&] { return std::chrono::steady_clock::now() > deadline; };
    if (!keeper.emplace(std::move(lease), *setup, [] {}).stand_by([] {}, is_late))
      throw error{errc::invalid_job, "the job runs elsewhere; stop it and its standbys first"};
  }
  return free_servers(*setup, store->job());
}

std::vector<state_change> check_job(const plan& job, const run_options& options) {
  const std::shared_ptr<const job_setup> setup = set_up(job, options, {});
  const auto store = open_store_to_check(options);
  const auto stored = in_current_format(store->latest(), *setup, store->job());
  const auto rewound = rewind_watermarks(job, stored, options.rewind_watermark);
  return find_resume_point(*setup, store->job(), rewound, options).changes;
}

} // namespace weir
