#include <weir/actors/messaging/caf_dispatcher.hpp>

#include <caf/actor_clock.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/logger.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <array>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>

namespace weir {
namespace {

/// A message as CAF carries it. CAF copies what it carries, so the contents sit behind a pointer.
template <class Message>
struct boxed {
  std::shared_ptr<message> contents;
};

} // namespace
} // namespace weir

/// These never leave the process; links send Cap'n Proto frames instead.
template <class Message>
struct caf::allowed_unsafe_message_type<weir::boxed<Message>> : std::true_type {};

namespace weir {
namespace {

class actor_registry;

/// One actor, as the registry and the CAF shell around it share it.
struct local_actor {
  address at;
  std::shared_ptr<actor_registry> registry;
  std::unique_ptr<actor_logic> logic;
  bool opened = false;

  /// An exit waits behind the mailbox; this makes the wait short.
  std::atomic<bool> deaf = false;

  /// Guarded by the registry's mutex.
  std::optional<address> watcher;

  void deliver(message& mail, void (*handle)(actor_logic&, message&));
  void leave();
};

struct registration {
  std::shared_ptr<local_actor> actor;
  caf::actor handle;
  void (*send_to)(const caf::actor&, message&&) = nullptr;
};

/// The directory of a node's actors. Actors know addresses, never handles, so no cycle of handles
/// can keep one alive.
class actor_registry {
public:
  explicit actor_registry(dispatcher_options chosen) : options{std::move(chosen)} {}

  void add(address at, registration entry) {
    const std::lock_guard lock{mutex_};
    ++alive_;
    shard& home = shard_of(at);
    const std::lock_guard shard_lock{home.mutex};
    if (closed_ || !home.directory.emplace(at, entry).second) dismiss(entry, false);
  }

  std::optional<registration> find(address at) {
    shard& home = shard_of(at);
    const std::lock_guard lock{home.mutex};
    const auto found = home.directory.find(at);
    return found == home.directory.end() ? std::nullopt : std::optional{found->second};
  }

  void send(address to, message&& mail) {
    if (const auto found = find(to)) return found->send_to(found->handle, std::move(mail));
    if (to.node != options.node && options.send_remote && !closed_)
      options.send_remote(to, std::move(mail));
  }

  void stop(address which, bool gently, address watcher) {
    std::unique_lock lock{mutex_};
    if (const auto entry = shard_of(which).extract(which)) {
      entry.mapped().actor->watcher = watcher;
      dismiss(entry.mapped(), gently);
      return;
    }
    lock.unlock();
    send(watcher, actor_stopped{which});
  }

  void note_exit(local_actor& actor) {
    std::unique_lock lock{mutex_};
    const std::optional<address> watcher = actor.watcher;
    lock.unlock();
    if (watcher) send(*watcher, actor_stopped{actor.at});
    lock.lock();
    --alive_;
    exited_.notify_all();
  }

  void close() {
    std::unique_lock lock{mutex_};
    closed_ = true;
    for (shard& each : shards_) {
      const std::lock_guard shard_lock{each.mutex};
      for (const auto& entry : each.directory) dismiss(entry.second, false);
      each.directory.clear();
    }
    if (!options.simulated_from) exited_.wait(lock, [&] { return alive_ == 0; });
  }

  const dispatcher_options options;

private:
  /// A send locks only its receiver's shard, so senders to different actors seldom meet.
  struct alignas(64) shard {
    std::mutex mutex;
    std::map<address, registration> directory;

    std::map<address, registration>::node_type extract(address which) {
      const std::lock_guard lock{mutex};
      return directory.extract(which);
    }
  };

  shard& shard_of(address at) {
    return shards_[(at.index + 37 * static_cast<std::size_t>(at.kind)) % shards_.size()];
  }

  static void dismiss(const registration& entry, bool gently) {
    if (!gently) entry.actor->deaf = true;
    caf::anon_send_exit(entry.handle, caf::exit_reason::user_shutdown);
  }

  std::array<shard, 256> shards_;

  /// For starts and exits. It is taken before a shard's.
  std::mutex mutex_;
  std::condition_variable exited_;
  std::ptrdiff_t alive_ = 0;
  std::atomic<bool> closed_ = false;
};

/// CAF would drop an exception's text, so none may reach it.
void local_actor::deliver(message& mail, void (*handle)(actor_logic&, message&)) {
  if (deaf) return;
  std::optional<error> failure;
  try {
    if (registry->options.before_delivery) registry->options.before_delivery(at, mail);
    if (deaf) return;
    if (!std::exchange(opened, true)) logic->open();
    handle(*logic, mail);
  } catch (const error& cause) {
    failure = cause;
  } catch (const std::exception& cause) {
    failure.emplace(errc::operator_failed, cause.what());
  } catch (...) {
    failure.emplace(errc::operator_failed, "an exception that is not a std::exception");
  }
  if (failure && !deaf && !logic->fail(*failure)) deaf = true;
}

void local_actor::leave() {
  deaf = true;
  logic.reset();
  registry->note_exit(*this);
}

/// The CAF typed actor for one mailbox.
template <class... Messages>
class shell final : public caf::typed_actor<caf::reacts_to<boxed<Messages>>...>::base {
public:
  using handle = caf::typed_actor<caf::reacts_to<boxed<Messages>>...>;

  shell(caf::actor_config& config, std::shared_ptr<local_actor> actor)
      : handle::base{config}, actor_{std::move(actor)} {}

  typename handle::behavior_type make_behavior() override {
    return {[this](const boxed<Messages>& mail) {
      actor_->deliver(*mail.contents, &call<Messages>);
    }...};
  }

  void on_exit() override { actor_->leave(); }

  static void send_to(const caf::actor& to, message&& mail) {
    const auto typed = caf::actor_cast<handle>(to);
    const bool in_protocol = (enqueue_as<Messages>(typed, mail) || ...);
    WEIR_ASSERT(in_protocol);
  }

private:
  template <class Message>
  static void call(actor_logic& logic, message& mail) {
    handler<Message>& receiver = static_cast<mailbox<Messages...>&>(logic);
    receiver.on(std::move(*std::get_if<Message>(&mail)));
  }

  template <class Message>
  static bool enqueue_as(const handle& to, message& mail) {
    if (!std::holds_alternative<Message>(mail)) return false;
    caf::anon_send(to, boxed<Message>{std::make_shared<message>(std::move(mail))});
    return true;
  }

  std::shared_ptr<local_actor> actor_;
};

/// A thread that makes an actor system, or spawns in one, is left holding its logger, and the
/// system's destructor waits for that. Any thread may end a job, so others' threads must let go.
void release_logger() { caf::logger::set_current_actor_system(nullptr); }

/// Work stealing, the default, spins when idle and lets one actor starve the rest.
struct own_system {
  static caf::actor_system_config& configure(caf::actor_system_config& config,
                                             std::size_t threads) {
    return config.set("scheduler.policy", caf::atom("sharing"))
        .set("scheduler.max-threads", static_cast<std::int64_t>(threads))
        .set("scheduler.max-throughput", 8)
        .set("logger.verbosity", caf::atom("quiet"));
  }

  explicit own_system(std::size_t threads) : system{configure(config, threads)} {
    release_logger();
  }

  caf::actor_system_config config;
  caf::actor_system system;
};

class caf_dispatcher final : public dispatcher {
public:
  caf_dispatcher(caf::actor_system& system, dispatcher_options options,
                 std::unique_ptr<own_system> owned)
      : owned_{std::move(owned)}, system_{system}, registry_{std::make_shared<actor_registry>(
                                                       std::move(options))} {}

  ~caf_dispatcher() override {
    registry_->close();
    if (owned_) system_.clock().cancel_all();
  }

  void spawn_untyped(address at, any_actor logic, threading thread) override {
    std::visit([&](auto& typed) { spawn_typed(at, std::move(typed), thread); }, logic);
  }

  void relay(address to, message mail) override { registry_->send(to, std::move(mail)); }

  void wake_after(duration delay, recipient<wake> to, wake timer) override {
    const auto found = registry_->find(to);
    if (!found) return;
    // Bounded, because CAF adds the delay to its clock unchecked.
    const duration bounded = std::min<duration>(delay, std::chrono::years{100});
    system_.clock().schedule_message(
        system_.clock().now() + bounded, caf::actor_cast<caf::strong_actor_ptr>(found->handle),
        caf::make_mailbox_element(nullptr, caf::make_message_id(), {},
                                  boxed<wake>{std::make_shared<message>(timer)}));
  }

  void stop(address which, bool gently, recipient<actor_stopped> watcher) override {
    registry_->stop(which, gently, watcher);
  }

  [[nodiscard]] duration uptime() const override {
    return system_.clock().now().time_since_epoch();
  }

  [[nodiscard]] timestamp wall_clock() const override {
    const std::optional<timestamp>& origin = registry_->options.simulated_from;
    return origin ? *origin + uptime() : std::chrono::system_clock::now();
  }

private:
  template <class... Messages>
  void spawn_typed(address at, std::unique_ptr<mailbox<Messages...>> logic, threading thread) {
    using actor_type = shell<Messages...>;
    auto actor = std::make_shared<local_actor>();
    actor->at = at;
    actor->registry = registry_;
    actor->logic = std::move(logic);
    const bool detach = thread == threading::own && !registry_->options.simulated_from;
    const auto handle =
        detach ? system_.spawn<actor_type, caf::detached>(actor) : system_.spawn<actor_type>(actor);
    if (owned_) release_logger();
    if (registry_->options.on_spawn) registry_->options.on_spawn(at, handle.id());
    registry_->add(at, {actor, caf::actor_cast<caf::actor>(handle), &actor_type::send_to});
  }

  std::unique_ptr<own_system> owned_;
  caf::actor_system& system_;
  std::shared_ptr<actor_registry> registry_;
};

} // namespace

std::unique_ptr<dispatcher> make_dispatcher(caf::actor_system& system, dispatcher_options options) {
  return std::make_unique<caf_dispatcher>(system, std::move(options), nullptr);
}

std::unique_ptr<dispatcher> make_dispatcher(std::size_t threads, dispatcher_options options) {
  auto owned = std::make_unique<own_system>(threads);
  caf::actor_system& system = owned->system;
  return std::make_unique<caf_dispatcher>(system, std::move(options), std::move(owned));
}

} // namespace weir
