#pragma once

#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/runtime/simulation/random_source.hpp>

namespace weir::simulation {

class process;

struct simulated_actor {
  process* home = nullptr;
  address at;

  /// As in `moment::who`.
  std::string_view name;

  /// Of a task.
  std::optional<std::size_t> instance;
};

/// Runs CAF actors on the calling thread, one message at a time, in a seeded order and on a virtual
/// clock. Some seeds take actors in turn; others make some far slower than the rest.
class scheduler {
public:
  explicit scheduler(std::uint64_t seed);

  /// Every dispatcher must have been destroyed.
  ~scheduler();

  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;

  /// `describe` is asked about each actor that is spawned.
  std::unique_ptr<dispatcher> open_dispatcher(dispatcher_options options,
                                              std::function<simulated_actor(address)> describe);

  /// Gives one actor a turn, or waits for the next timer. False if nothing can ever happen again.
  bool step();

  /// Lets the actors of a process end, after its dispatcher is destroyed.
  void bury(const process& dead);

  /// Runs `action` between turns.
  void after(duration delay, std::function<void()> action);

  /// Gives the current actor no further turn for a while.
  void stall(duration length);

  /// The same for every actor of a process.
  void stall(const process& frozen, duration length);

  /// The same for the current actor's process, but in the middle of the turn: the rest of the world
  /// goes on, and only then does this call return.
  void pause(duration length);

  [[nodiscard]] bool is_frozen(const process& which) const;

  /// Runs `action` as a turn of `actor`, which need not be a real one, or as nobody's.
  void act_as(const simulated_actor* actor, const std::function<void()>& action);

  /// Whose turn it is; null between turns.
  [[nodiscard]] const simulated_actor* current() const;

  [[nodiscard]] duration now() const;
  [[nodiscard]] timestamp wall_clock() const;
  [[nodiscard]] std::uint64_t turns() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace weir::simulation
