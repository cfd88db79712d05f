#include <weir/runtime/simulation/scheduler.hpp>

#include <weir/runtime/simulation/conditions.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include <map>
#include <set>

namespace weir::simulation {
namespace {

constexpr timestamp simulated_origin =
    std::chrono::sys_days{std::chrono::year{2030} / std::chrono::January / 1};

caf::actor_system_config& for_testing(caf::actor_system_config& config) {
  return config.set("scheduler.policy", caf::atom("testing"))
      .set("logger.verbosity", caf::atom("quiet"));
}

} // namespace

struct scheduler::parts {
  struct known_actor {
    simulated_actor who;
    std::uint64_t weight = 1;
    duration stalled_until{0};
  };

  /// An actor with mail. It holds the reference that CAF's queue held.
  struct runnable {
    caf::resumable* job;
    known_actor* actor;
  };

  explicit parts(std::uint64_t seed)
      : random{seed, schedule_stream}, in_turn{seed == 0 || random.one_in(6)}, heaviest{
                                                                                   random.one_in(2)
                                                                                       ? 1U
                                                                                       : 63U} {}

  [[nodiscard]] duration now() const { return queue.clock().now() - began; }

  /// Takes over what CAF has scheduled. Its own utility actors run at once.
  void collect() {
    while (!queue.jobs.empty()) {
      const auto* actor = dynamic_cast<caf::abstract_actor*>(queue.jobs.front());
      const auto found = actor == nullptr ? actors.end() : actors.find(actor->id());
      if (found == actors.end()) {
        queue.try_run_once();
      } else {
        ready.push_back({queue.jobs.front(), &found->second});
        queue.jobs.pop_front();
      }
    }
  }

  std::vector<runnable>::iterator pick() {
    const duration time = now();
    const auto weight = [&](const runnable& each) {
      const bool waits = each.actor->stalled_until > time || paused.contains(each.actor->who.home);
      return waits ? 0 : each.actor->weight;
    };
    std::uint64_t total = 0;
    for (const runnable& each : ready) total += weight(each);
    std::uint64_t left = in_turn || total == 0 ? 0 : random.below(total);
    auto chosen = ready.begin();
    for (; chosen != ready.end() && weight(*chosen) <= left; ++chosen) left -= weight(*chosen);
    return chosen;
  }

  void run(std::vector<runnable>::iterator chosen) {
    current = chosen->actor;
    queue.jobs.push_front(chosen->job);
    ready.erase(chosen);
    queue.try_run_once();
    current = nullptr;
  }

  template <class Predicate>
  void run_all(Predicate wanted) {
    for (;;) {
      collect();
      const auto found = std::find_if(ready.begin(), ready.end(), wanted);
      if (found == ready.end()) return;
      run(found);
    }
  }

  [[nodiscard]] std::optional<duration> next_timer() const {
    std::optional<duration> due;
    if (!actions.empty()) due = actions.begin()->first;
    if (const auto& timers = queue.clock().schedule(); !timers.empty())
      due = std::min<duration>(due.value_or(duration::max()), timers.begin()->first - began);
    return due;
  }

  void advance(duration by) {
    queue.advance_time(by);
    while (!actions.empty() && actions.begin()->first <= now())
      actions.extract(actions.begin()).mapped()();
  }

  caf::actor_system_config config;
  caf::actor_system system{for_testing(config)};
  caf::scheduler::test_coordinator& queue =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  caf::actor_clock::time_point began = queue.clock().now();

  random_source random;
  bool in_turn;
  std::uint64_t heaviest;
  std::map<std::uint64_t, known_actor> actors;
  std::vector<runnable> ready;
  std::multimap<duration, std::function<void()>> actions;
  std::map<const process*, duration> frozen_until;

  /// Each has an actor in the middle of a turn, further up the stack.
  std::set<const process*> paused;

  known_actor* current = nullptr;
  std::uint64_t turns = 0;
};

scheduler::scheduler(std::uint64_t seed) : parts_{std::make_unique<parts>(seed)} {}

scheduler::~scheduler() {
  parts_->queue.clock().cancel_all();
  parts_->run_all([](const parts::runnable&) { return true; });
}

std::unique_ptr<dispatcher>
scheduler::open_dispatcher(dispatcher_options options,
                           std::function<simulated_actor(address)> describe) {
  options.simulated_from = simulated_origin;
  options.on_spawn = [this, describe = std::move(describe)](address at, std::uint64_t id) {
    // A link actor that is always slow would be a fault without end.
    parts_->actors[id] = {describe(at), at.kind == role::link
                                            ? 4 * parts_->heaviest
                                            : parts_->random.scale(1, parts_->heaviest)};
  };
  return make_dispatcher(parts_->system, std::move(options));
}

bool scheduler::step() {
  parts_->collect();
  if (const auto chosen = parts_->pick(); chosen != parts_->ready.end()) {
    ++parts_->turns;
    parts_->run(chosen);
    // What is due at once, such as the burial of a process, comes before any timer.
    parts_->advance(duration{0});
    parts_->advance(turn_length);
    return true;
  }
  const std::optional<duration> due = parts_->next_timer();
  if (due) parts_->advance(std::max(*due - now(), duration{0}));
  return due.has_value();
}

void scheduler::bury(const process& dead) {
  parts_->run_all([&](const parts::runnable& each) { return each.actor->who.home == &dead; });
}

void scheduler::after(duration delay, std::function<void()> action) {
  parts_->actions.emplace(now() + delay, std::move(action));
}

void scheduler::stall(duration length) {
  parts_->current->stalled_until = now() + length;
  after(length, [] {});
}

void scheduler::stall(const process& frozen, duration length) {
  parts_->frozen_until[&frozen] = now() + length;
  for (auto& [id, each] : parts_->actors) {
    if (each.who.home == &frozen) each.stalled_until = now() + length;
  }
  after(length, [] {});
}

void scheduler::pause(duration length) {
  const process* frozen = current()->home;
  const duration until = now() + length;
  after(length, [] {});
  parts_->paused.insert(frozen);
  act_as(nullptr, [&] {
    while (now() < until && step()) {
    }
  });
  parts_->paused.erase(frozen);
}

bool scheduler::is_frozen(const process& which) const {
  const auto found = parts_->frozen_until.find(&which);
  return parts_->paused.contains(&which) ||
         (found != parts_->frozen_until.end() && now() < found->second);
}

void scheduler::act_as(const simulated_actor* actor, const std::function<void()>& action) {
  parts::known_actor acting{actor == nullptr ? simulated_actor{} : *actor};
  parts::known_actor* const before =
      std::exchange(parts_->current, actor == nullptr ? nullptr : &acting);
  try {
    action();
  } catch (...) {
    parts_->current = before;
    throw;
  }
  parts_->current = before;
}

const simulated_actor* scheduler::current() const {
  return parts_->current == nullptr ? nullptr : &parts_->current->who;
}

duration scheduler::now() const { return parts_->now(); }

timestamp scheduler::wall_clock() const { return simulated_origin + now(); }

std::uint64_t scheduler::turns() const { return parts_->turns; }

} // namespace weir::simulation
