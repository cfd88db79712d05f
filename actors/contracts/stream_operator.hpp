#pragma once

#include <weir/actors/contracts/step.hpp>
#include <weir/actors/contracts/tuning.hpp>
#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/projection.hpp>
#include <weir/state/blocks/block_manager.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weir {

/// How far an input, or an output, has come. Neither part ever goes back.
struct frontier {
  /// No later row has a time below this.
  timestamp watermark = start_of_time;

  /// Everything that the sources behind it held when the attempt started has been delivered.
  bool loaded = false;

  bool operator==(const frontier&) const = default;
};

/// The least of `all` in both parts.
frontier least_of(std::span<const frontier> all);

/// Counts by name, such as `unmatched_left`. They are summed over instances and reported.
using counters = std::map<std::string, std::uint64_t>;

/// An operator's way to the world. The host implements it.
class operator_context {
public:
  class pause : public std::suspend_always {
  public:
    pause(operator_context& context, bool may_move_blocks)
        : context_{&context}, may_move_blocks_{may_move_blocks} {}

    bool await_suspend(std::coroutine_handle<> waiter) {
      return context_->suspend(waiter, may_move_blocks_);
    }

  private:
    operator_context* context_;
    bool may_move_blocks_;
  };

  operator_context(const operator_context&) = delete;
  operator_context& operator=(const operator_context&) = delete;
  virtual ~operator_context() = default;

  /// Where the rows of an output port go. The reference stays valid.
  batch_builder& out(std::size_t port = 0) { return ports_[port]; }

  /// When this holds, `co_await room()` before emitting more.
  [[nodiscard]] bool full(std::size_t port = 0) const {
    return ports_[port].rows() >= limits_.batch_rows ||
           ports_[port].byte_size() >= limits_.batch_bytes;
  }

  /// Sends what was emitted, and waits for credit. Views into blocks stay valid.
  [[nodiscard]] pause room() { return {*this, false}; }

  /// The same, and waits for state to get back within its budget, as the host does between steps.
  /// For a step that seals many blocks. No view into a block survives it.
  [[nodiscard]] pause within_budget() { return {*this, true}; }

  /// Sends a whole batch on without copying it, after what was emitted before.
  virtual void forward(const batch& rows, std::size_t port) = 0;

  /// Sends `feedback` to an instance of a source that `takes_feedback`.
  virtual void send_back(std::size_t /*stage*/, std::size_t /*instance*/, batch&& /*rows*/) {}

  /// For each instance of the first stage that reads a port, whether it runs in this process.
  [[nodiscard]] virtual std::vector<bool> receivers(std::size_t /*port*/) const { return {true}; }

  virtual block_manager& blocks() = 0;

  /// The wall clock.
  [[nodiscard]] virtual timestamp now() const = 0;

  [[nodiscard]] const tuning& limits() const { return limits_; }
  [[nodiscard]] std::size_t instance() const { return instance_; }
  [[nodiscard]] std::size_t instances() const { return instances_; }
  [[nodiscard]] bool owns(key_hash hash) const { return owner_of(hash, instances_) == instance_; }

protected:
  operator_context(const tuning& limits, std::size_t ports, std::size_t instance,
                   std::size_t instances)
      : limits_{limits}, ports_(ports), instance_{instance}, instances_{instances} {}

  /// Returns false if `waiter` may go on at once.
  virtual bool suspend(std::coroutine_handle<> waiter, bool may_move_blocks) = 0;

  std::span<batch_builder> ports() { return ports_; }

private:
  tuning limits_;
  std::vector<batch_builder> ports_;
  std::size_t instance_;
  std::size_t instances_;
};

/// What an instance starts from.
struct restored_state {
  /// Those of the earlier instances that may hold keys of this one; none for a new operator.
  std::vector<const snapshot*> snapshots;

  /// The parallelism has changed: keep only the keys that `owns` accepts.
  bool rescaled = false;

  /// For each input whose columns have changed, what turns a stored row into one of today's.
  std::vector<std::optional<projection>> upgrades;
};

/// The logic of one instance of an operator. Its host runs one step at a time, and takes snapshots
/// only between steps. The arguments of a step stay valid until it is done.
class stream_operator {
public:
  virtual ~stream_operator() = default;

  virtual step restore(restored_state& /*from*/) { return {}; }

  virtual step on_batch(std::size_t input, const batch& rows) = 0;

  /// The frontier of at least one input has moved. After a restore the watermarks start from where
  /// they were at the snapshot, with one call that says so.
  virtual step on_frontier(std::span<const frontier> /*inputs*/) { return {}; }

  /// The promise to make downstream: the inputs' least, held back by whatever may still be emitted.
  [[nodiscard]] virtual timestamp output_watermark(std::span<const frontier> inputs) const {
    return least_of(inputs).watermark;
  }

  /// When, by the wall clock, to call `on_timer`. Asked after every step.
  [[nodiscard]] virtual std::optional<timestamp> next_timer() const { return std::nullopt; }

  virtual step on_timer(timestamp /*now*/) { return {}; }

  /// Comes before each aligned barrier is passed on. An operator that gathers changes emits their
  /// net effect here, so that all operators answer for the same prefix of the input.
  virtual step on_barrier() { return {}; }

  /// Adds the state. Names that start with a dot are the host's.
  virtual void save(snapshot& /*to*/) {}

  /// The unexpired rows or keys held. Zero once every input has ended. Asked after every step.
  [[nodiscard]] virtual std::size_t state_rows() const { return 0; }

  virtual void count(counters& /*into*/) const {}

  /// Why it holds its results back, if only a user can help; otherwise empty.
  [[nodiscard]] virtual std::string trouble() const { return {}; }
};

} // namespace weir
