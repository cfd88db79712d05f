#pragma once

// Connects an application's own CAF 0.17 actors to a job. Users include <weir/caf.hpp>.

#include <weir/runtime/frontends/cpp/callbacks.hpp>
#include <weir/runtime/frontends/cpp/input.hpp>

#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

namespace weir {

/// Records in a message. It cannot leave the process.
template <class T>
struct actor_batch {
  std::vector<T> records;

  /// From a sink: the id of the first record, as `on_commit` numbers them.
  std::uint64_t first_id = 0;
};

/// To an input actor: promises that no later record is older.
struct advance_input {
  timestamp watermark;
};

/// To an input actor: ends its partition, and the actor.
struct close_input {};

} // namespace weir

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::advance_input)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::close_input)

template <class T>
struct caf::allowed_unsafe_message_type<weir::actor_batch<T>> : std::true_type {};

namespace weir {

/// A batch is answered, once the input has had room for it, with the position after it. A sender
/// that waits for each answer is held back as `push` would hold it.
template <class T>
using input_actor =
    caf::typed_actor<typename caf::replies_to<actor_batch<T>>::template with<std::uint64_t>,
                     caf::reacts_to<advance_input>, caf::reacts_to<close_input>>;

/// Spawns an actor that pushes into `target`. It has its own thread, because pushing may wait. When
/// the job has ended, a request is answered with an error.
template <class T>
input_actor<T> spawn_input(caf::actor_system& system, input_handle<T> target) {
  using actor = input_actor<T>;
  // An argument and not a capture: without any, CAF trips the assertions of a hardened libstdc++.
  return system.spawn<caf::detached>(
      [](typename actor::pointer self, const input_handle<T>& to) -> typename actor::behavior_type {
        self->set_exception_handler([](std::exception_ptr& failure) {
          try {
            std::rethrow_exception(failure);
          } catch (const std::exception& reason) {
            return caf::make_error(caf::sec::runtime_error, std::string{reason.what()});
          }
        });
        return {[to](const actor_batch<T>& batch) {
                  for (const T& value : batch.records) to.push(value);
                  return to.resume_position();
                },
                [to](advance_input time) { to.advance_time(time.watermark); },
                [to, self](close_input) {
                  to.close();
                  self->quit();
                }};
      },
      std::move(target));
}

/// A sink endpoint that requests `receiver` with each checkpoint's results as an `actor_batch<T>`.
/// The commit is done when the actor's handler has returned nothing, and is repeated after an error
/// or after `patience`. Destroy the graph before the actor system.
template <class Handle>
class to_actor {
public:
  explicit to_actor(Handle receiver, duration patience = std::chrono::seconds{30})
      : receiver_{std::move(receiver)}, patience_{patience} {}

  template <class T>
  std::shared_ptr<const sink_connector> as_sink(const typed_sink_request<T>& /*request*/) const {
    return detail::make_transaction_sink([*this](const sink_transaction& rows) {
      caf::actor_system& system = receiver_.home_system();
      const caf::scoped_actor self{system};
      std::string failure;
      self->request(receiver_, std::chrono::ceil<std::chrono::milliseconds>(patience_),
                    actor_batch<T>{records_of<T>(rows), rows.first_row})
          .receive([] {}, [&](const caf::error& reason) { failure = system.render(reason); });
      if (!failure.empty()) {
        throw error{errc::unavailable, "the receiving actor did not take a batch: " + failure};
      }
    });
  }

private:
  Handle receiver_;
  duration patience_;
};

} // namespace weir
