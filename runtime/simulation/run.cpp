#include <weir/runtime/simulation/run.hpp>

#include <weir/actors/control/coordinator.hpp>
#include <weir/runtime/execution/resume.hpp>
#include <weir/runtime/simulation/cluster.hpp>
#include <weir/runtime/simulation/faulty_parts.hpp>
#include <weir/runtime/simulation/sink_watch.hpp>
#include <weir/runtime/simulation/standbys.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <fmt/format.h>

namespace weir::simulation {
namespace {

constexpr const char* simulated_job_id = "00000000-0000-4000-8000-000000000000";

/// Plays the supervisor of the job's process, and judges what it publishes.
class simulated_run final : job_observer {
public:
  simulated_run(const subject& job, const simulation_options& options, const run_order& order,
                fault_injector& faults)
      : subject_{job}, options_{options}, order_{order}, faults_{faults}, wired_{job.job},
        files_{job.files ? job.files : std::make_shared<memory_file_system>()},
        disk_random_{order.seed, disk_stream}, result_{.seed = order.seed},
        world_{job.job, order.seed, conditions_of(0).limits, faults, order.trace} {
    world_.tap = order.tap;
    world_.meter = options.meter;
    if (order.date) world_.clock().set_date(*order.date);
    store_ = with_faults(world_, durable_);
    for (std::size_t stage = 0; stage < wired_.stages().size(); ++stage) wire_up(stage);
    world_.on_crash = [this](process& victim, fault_kind kind) { after_crash(victim, kind); };
    world_.on_stop = [this](process& asked) { stop(asked); };
    world_.on_cluster_fault = [this](process& victim, const fault& which) {
      strike(victim, which);
    };
    if (order.against == nullptr) return;
    const tuning limits = conditions_of(0).limits;
    if (options.standbys) {
      standbys_.emplace(world_, order.seed, limits, options.cluster,
                        [this](const standbys::leader& next) { take_over(next); });
    }
    if (!options.cluster) return;
    cluster_.emplace(
        world_, order.seed, limits, standbys_ ? standbys::machines : 1, options.workers,
        [this](std::size_t machine) { return set_up(conditions_of(result_.starts - 1), machine); });
  }

  run_result play() && {
    if (!standbys_) start();
    while (!over_ && world_.complaint().empty()) {
      const bool moved = world_.clock().step();
      if (!over_ && (!moved || world_.clock().now() > world_.last_progress() + options_.patience))
        report_stuck();
      if (world_.clock().turns() > most_turns()) world_.complain("the job never ends");
    }
    if (world_.complaint().empty()) judge_end();
    result_.problem = world_.complaint();
    result_.faults = faults_.struck();
    result_.turns = world_.clock().turns();
    result_.digest = world_.digest();
    world_.note(result_.passed() ? "passed" : "FAILED: " + result_.problem);
    if (order_.found != nullptr) describe_to(*order_.found);
    return std::move(result_);
  }

private:
  [[nodiscard]] conditions conditions_of(std::uint64_t start) const {
    conditions picked;
    if (order_.against != nullptr)
      picked = pick_conditions(order_.seed, start, order_.against->size);
    if (options_.adjust) options_.adjust(picked);
    return picked;
  }

  /// Far more than any job needs, for one that moves rows in circles.
  [[nodiscard]] std::uint64_t most_turns() const {
    return order_.against == nullptr ? 50'000'000 : 5'000'000 + order_.against->size.rows * 1000;
  }

  void wire_up(std::size_t index) {
    stage& each = wired_.at(index);
    each.label.clear(); // Simulated workers have none.
    if (auto* source = std::get_if<source_spec>(&each.spec)) {
      source->connector = with_faults(world_, source->connector);
    } else if (auto* sink = std::get_if<sink_spec>(&each.spec)) {
      const bool compared = order_.against != nullptr && !options_.unrepeatable.contains(each.name);
      const row_counts* wanted = compared ? &order_.against->rows.at(each.name) : nullptr;
      sink->connector = sinks_.emplace_back(subject_, index, wanted, disk_random_).connect(world_);
      result_.published[each.name];
    }
  }

  std::shared_ptr<job_setup> set_up(const conditions& picked, std::size_t machine) {
    auto setup = std::make_shared<job_setup>();
    setup->job = wired_;
    setup->limits = picked.limits;
    setup->memory = picked.memory;
    setup->files = files_.get();
    if (standbys_) setup->mirror = standbys_->objects().mirror_from(machine);
    setup->warn = [this](const std::string& text) { world_.note("warning: " + text); };
    setup->inform = [this](const std::string& text) { world_.note(text); };
    return setup;
  }

  void start() {
    try {
      lead(world_.start_process(0), 0, *store_, nullptr);
    } catch (const std::exception& cause) {
      world_.complain(fmt::format("the job refuses to start: {}", cause.what()));
    }
  }

  void take_over(const standbys::leader& next) {
    if (over_) return;
    lead(next.runs_in, next.machine, next.store,
         [this, &role = next.role] { return role.leads(world_.clock().now()); });
  }

  /// Does what `execution` does for a real process.
  void lead(process& home, std::size_t machine, checkpoint_store& store,
            std::function<bool()> leads) {
    const conditions picked = conditions_of(result_.starts++);
    if (order_.trace) world_.note("START: " + to_string(picked));
    const std::shared_ptr<job_setup> setup = set_up(picked, machine);
    setup->leads = std::move(leads);
    faults_before_start_ = standbys_ ? 0 : faults_.struck().size();
    const job_record job = store.job();
    resume_point point = find_resume_point(*setup, job, store.latest(), {});
    throw_if_refused(point.changes);
    over_ = over_ || point.finished;
    if (over_) return;
    if (standbys_ && cluster_) begin_term(store, simulated_job_id);
    if (process_ == nullptr || job.attempt >= term_) {
      process_ = &home;
      term_ = job.attempt;
    }
    if (cluster_)
      cluster_->admit_workers(home, machine, setup, {simulated_job_id, store.job().attempt + 1});
    start_job(home, setup, store,
              {.job_id = simulated_job_id,
               .parallelism = picked.parallelism,
               .checkpoint_every = picked.checkpoint_every,
               .checkpoint_timeout = picked.checkpoint_timeout,
               .unaligned = picked.checkpoints == checkpoint_mode::unaligned,
               .resume_from = std::move(point.from),
               .cluster = cluster_ ? std::optional{cluster_->needs()} : std::nullopt,
               .takes_over = standbys_ && job.attempt > 0},
              *this);
    if (cluster_) home.deliver(link_address, weir::start{});
    if (satisfied_) stop(home);
  }

  void stop(process& asked) {
    if (asked.node() == any_worker) return asked.deliver(link_address, stop_wanted{});
    asked.deliver(coordinator_address, stop_wanted{});
  }

  void strike(process& victim, const fault& which) {
    std::optional<std::size_t> machine = standbys_ ? standbys_->machine_of(victim) : std::nullopt;
    if (!machine) machine = cluster_ ? cluster_->machine_of(victim) : 0;
    if (standbys_ && !standbys_->strike(victim, *machine, which)) return;
    if (cluster_) cluster_->strike(victim, *machine, which);
  }

  void after_crash(process& victim, fault_kind kind) {
    if (cluster_ && victim.node() == any_worker) return cluster_->after_crash(victim, kind);
    look(false);
    // A leader that lives would not know that the sinks' disk has lost its writes.
    if (&victim == process_ && (kind == fault_kind::power_cut || kind == fault_kind::node_loss)) {
      for (sink_watch& each : sinks_) each.cut_power(disk_random_.next());
      look(false);
    }
    standbys_ ? standbys_->after_crash(victim, kind) : start();
  }

  /// The process of the coordinator that calls.
  process& caller() { return *world_.clock().current()->home; }

  void on_status(const job_status& status) override {
    if (!caller().alive()) return;
    if (&caller() == process_) result_.status = status;
    if (standbys_ && cluster_) standbys_->note_workers(caller(), status.workers);
  }

  void on_published(checkpoint_id /*id*/, std::uint64_t /*ticket*/) override {
    world_.clock().after(duration{0}, [this] { look(false); });
  }

  void on_end(const job_status& status, const std::optional<error>& failure) override {
    process& ended = caller();
    if (!ended.alive()) return;
    on_status(status);
    ended.die();
    const bool deposed = standbys_ && standbys_->end(ended);
    const bool provoked = faults_.struck().size() > faults_before_start_;
    if (failure && !deposed && !(provoked && is_injectable(failure->code())))
      return world_.complain(fmt::format("the job has failed: {}", failure->what()));
    if (failure) world_.note(fmt::format("the job has failed: {}", failure->what()));
    world_.clock().after(duration{0}, [this, deposed, phase = status.phase] {
      over_ = over_ || phase == job_phase::finished ||
              (phase == job_phase::stopped && satisfied_ && !deposed);
      if (over_) return;
      look(false);
      if (!standbys_) start();
    });
  }

  void look(bool ended) {
    for (sink_watch& each : sinks_)
      world_.complain(each.look(result_.published[each.name()], ended));
    if (subject_.invariant) {
      if (const std::string broken = subject_.invariant(result_.published, ended); !broken.empty())
        world_.complain("the invariant does not hold: " + broken);
    }
    if (!satisfied_ && subject_.until && subject_.until(result_.published)) {
      satisfied_ = true;
      if (process_ != nullptr) stop(*process_);
    }
  }

  void judge_end() {
    // A job that has said that it is done must not lose its output to a power cut.
    for (sink_watch& each : sinks_) each.cut_power(disk_random_.next());
    look(true);
    if (standbys_) standbys_->audit();
    if (!options_.state_empties || result_.status.phase != job_phase::finished) return;
    for (const stage_status& each : result_.status.stages) {
      std::uint64_t rows = 0;
      for (const instance_status& instance : each.instances) rows += instance.state_rows;
      if (rows > 0)
        world_.complain(fmt::format("'{}' still holds {} rows after the end", each.name, rows));
    }
  }

  void report_stuck() {
    // Tasks that are stuck still answer for themselves.
    if (process_ != nullptr) process_->deliver(coordinator_address, report_wanted{});
    const std::uint64_t until = world_.clock().turns() + 1000;
    while (!over_ && world_.clock().turns() < until && world_.clock().step()) {
    }
    std::vector<std::string> waits = world_.backlogs();
    if (const auto& awaited = result_.status.checkpoints.waiting_for; !awaited.empty())
      waits.push_back(fmt::format("the checkpoint waits for {}", fmt::join(awaited, ", ")));
    for (const stage_status& each : result_.status.stages) {
      for (const instance_status& instance : each.instances) {
        for (const partition_status& part : instance.partitions) {
          if (part.state == partition_state::finished) continue;
          waits.push_back(fmt::format("partition '{}' of {} waits for {}", part.name, each.name,
                                      part.state == partition_state::paused ? "slower partitions"
                                      : part.state == partition_state::reading
                                          ? "its turn to be read"
                                          : "data"));
        }
      }
    }
    if (waits.empty()) waits.emplace_back("the coordinator waits for an answer");
    world_.complain(fmt::format("the job is stuck:\n  {}", fmt::join(waits, "\n  ")));
  }

  void describe_to(reference& found) {
    const duration busy = static_cast<std::int64_t>(result_.turns) * turn_length;
    found.size = {.rows = world_.rows_read(), .idle = world_.clock().now() - busy};
    for (const sink_watch& each : sinks_) found.rows[each.name()] = each.net();
  }

  const subject& subject_;
  const simulation_options& options_;
  const run_order& order_;
  fault_injector& faults_;

  // What survives a crash.
  plan wired_;
  std::shared_ptr<memory_file_system> files_;
  random_source disk_random_;
  memory_store durable_;
  std::unique_ptr<checkpoint_store> store_;
  std::deque<sink_watch> sinks_;

  std::optional<standbys> standbys_;
  std::optional<cluster> cluster_;

  run_result result_;

  /// The newest leader, and the attempt that it found.
  process* process_ = nullptr;
  std::uint32_t term_ = 0;

  std::size_t faults_before_start_ = 0;
  bool satisfied_ = false;
  bool over_ = false;

  /// Last, so that the actors end before what they use is destroyed.
  world world_;
};

} // namespace

std::vector<std::string> sorted_text(const std::vector<std::string>& rows) {
  std::vector<std::string> texts;
  texts.reserve(rows.size());
  for (const std::string& each : rows) texts.push_back(weir::to_string(row_view{each}));
  std::sort(texts.begin(), texts.end());
  return texts;
}

run_result run_subject(const subject& job, const simulation_options& options,
                       const run_order& order, std::optional<std::vector<fault>> script) {
  for (const fault& each : script.value_or(std::vector<fault>{})) {
    if (options.cluster || options.standbys ||
        std::ranges::count(cluster_fault_kinds, each.kind) == 0)
      continue;
    throw error{errc::invalid_job,
                fmt::format("a {} needs workers; set the simulator's option 'cluster'",
                            to_string(each.kind))};
  }
  std::vector<fault_kind> kinds = options.kinds;
  if ((options.cluster || options.standbys) && !kinds.empty())
    kinds.insert(kinds.end(), cluster_fault_kinds.begin(), cluster_fault_kinds.end());
  fault_injector faults = script ? fault_injector{std::move(*script)}
                                 : fault_injector{order.seed, order.against->size.rows, kinds};
  run_result result = simulated_run{job, options, order, faults}.play();
  if (order.moments == nullptr) return result;
  for (const auto& [name, seen] : faults.moments()) {
    for (std::uint64_t nth = 1; nth <= seen.second; ++nth) {
      order.moments->emplace_back(seen.first, fault{.who = std::string{std::get<0>(name)},
                                                    .what = std::string{std::get<1>(name)},
                                                    .nth = nth});
    }
  }
  return result;
}

} // namespace weir::simulation
