// A link is a pair of typed actors, one on each node, which monitor each other. So the `down_msg`
// of the other end reports alike a link that was closed, a process that has died, and a node whose
// heartbeats have stopped.
//
// A process dials from one actor system and listens on another. BASP keeps one connection between
// two nodes, and may close both if they dial each other at once, as workers do. No handle is ever
// passed to a third node, so no route is indirect.

#include <weir/runtime/cluster/caf_transport.hpp>

#include <weir/actors/cluster/link_table.hpp>
#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/runtime/cluster/caf_node.hpp>
#include <weir/runtime/execution/machine.hpp>

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/typed_broker.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <thread>

namespace weir {
namespace {

struct packet_to_send {
  std::string bytes;
};

} // namespace
} // namespace weir

// These never leave the process, and no other node can send them.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::packet_to_send)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::remote_door)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weir::link_closed)

namespace weir {
namespace {

/// Enough for any dial that is not stuck.
constexpr std::chrono::milliseconds time_for_last_dials{200};

using own_end_handle = link_end_handle::extend<
    // From the link actor.
    caf::reacts_to<packet_to_send>,
    // From the thread that dials, and from the deadline for that.
    caf::reacts_to<remote_door>, caf::reacts_to<link_closed>>;

/// The ends that this process has, and their way to its link actor.
class link_directory {
public:
  explicit link_directory(dispatcher& actors) : actors_{actors} {}

  link_id next_id() { return ++last_link_; }

  template <class End, class... Arguments>
  own_end_handle spawn(caf_node& node, link_id link, Arguments... arguments) {
    const std::lock_guard lock{mutex_};
    caf::actor_config setup{&node.system().middleman().backend()};
    own_end_handle made = node.system().spawn_class<End, caf::no_spawn_options>(
        setup, this, &node.config(), link, arguments...);
    ends_.emplace(link, made);
    ++running_;
    if (closed_) dismiss(made);
    return made;
  }

  void send(link_id link, packet_to_send packet) {
    const std::lock_guard lock{mutex_};
    if (const auto found = ends_.find(link); found != ends_.end())
      caf::anon_send(found->second, std::move(packet));
  }

  void close(link_id link) {
    const std::lock_guard lock{mutex_};
    if (const auto gone = ends_.extract(link)) dismiss(gone.mapped());
  }

  /// Waits for the ends to exit.
  void close_all() {
    std::unique_lock lock{mutex_};
    closed_ = true;
    for (const auto& [link, end] : std::exchange(ends_, {})) dismiss(end);
    exited_.wait(lock, [&] { return running_ == 0; });
  }

  /// An end's last call. The link actor hears of it unless it has closed the link itself.
  void note_exit(link_closed loss) {
    const std::lock_guard lock{mutex_};
    if (ends_.erase(loss.link) > 0) report(std::move(loss));
    --running_;
    exited_.notify_all();
  }

  template <class News>
  void report(News news) {
    actors_.send(link_address, std::move(news));
  }

private:
  static void dismiss(const own_end_handle& end) {
    caf::anon_send_exit(end, caf::exit_reason::user_shutdown);
  }

  dispatcher& actors_;
  std::atomic<link_id> last_link_ = 0;
  std::mutex mutex_;
  std::map<link_id, own_end_handle> ends_;
  std::size_t running_ = 0;
  std::condition_variable exited_;
  bool closed_ = false;
};

/// It is a broker only so that it runs on the thread of the I/O loop, which spares every packet two
/// changes of thread.
class link_end final : public own_end_handle::broker_base {
public:
  /// Without `other`, this end dials.
  link_end(caf::actor_config& setup, link_directory* links, const middleman_config* settings,
           link_id link, std::string remote, link_end_handle other)
      : own_end_handle::broker_base{setup}, links_{*links}, settings_{*settings}, link_{link},
        remote_{std::move(remote)}, other_{std::move(other)} {}

  behavior_type make_behavior() override {
    set_down_handler([this](const caf::down_msg& news) {
      if (!other_ || news.source == other_) end(settings_.loss_of(news.reason));
    });
    set_default_handler([this](caf::scheduled_actor* /*self*/, caf::message_view& /*mail*/) {
      quit();
      return caf::result<caf::message>{caf::message{}};
    });
    if (other_) {
      links_.report(link_opened{link_, true, "", remote_});
      monitor(other_);
    } else {
      // The member of that name sends as this actor, whose mailbox would then keep it alive.
      caf::delayed_anon_send(own_end_handle{this}, settings_.limits.silence_limit,
                             settings_.silence());
    }
    return {[this](std::string& packet) {
              links_.report(packet_arrived{link_, as_arrived(std::move(packet))});
            },
            [this](packet_to_send& packet) {
              if (other_) return send(other_, std::move(packet.bytes));
              waiting_.push_back(std::move(packet.bytes));
            },
            [this](const remote_door& found) { knock(found); },
            [this](const link_closed& failure) {
              if (!other_) end(failure);
            }};
  }

  void on_exit() override {
    other_ = nullptr;
    loss_.link = link_;
    links_.note_exit(std::move(loss_));
  }

private:
  void knock(const remote_door& found) {
    monitor(found.door);
    request(found.door, caf::infinite, caf::open_atom::value, link_end_handle{own_end_handle{this}})
        .then(
            [this, door = found.door.address(),
             local_host = found.local_host](const link_end_handle& other) {
              if (!other) return quit();
              demonitor(door);
              other_ = other;
              monitor(other_);
              links_.report(link_opened{link_, false, local_host, remote_});
              for (std::string& each : std::exchange(waiting_, {})) send(other_, std::move(each));
            },
            [this](const caf::error& cause) { end(settings_.loss_of(cause)); });
  }

  void end(link_closed loss) {
    loss_ = std::move(loss);
    quit();
  }

  link_directory& links_;
  const middleman_config& settings_;
  link_id link_;
  std::string remote_;
  link_end_handle other_;

  /// Until the other end is known. Credit bounds it, as it does all that is on its way.
  std::vector<std::string> waiting_;

  link_closed loss_{0, "it has sent a message out of turn"};
};

door_handle::behavior_type open_door(door_handle::pointer self, link_directory* links,
                                     caf_node* node) {
  // By default, CAF prints a message that it does not expect, and exits on an error.
  self->set_default_handler(caf::drop);
  self->set_error_handler([](caf::error& /*unused*/) {});
  return {[=](caf::open_atom /*unused*/, const link_end_handle& caller) {
    auto answer = self->make_response_promise<link_end_handle>();
    if (!caller) return answer;
    self->request(node->system().middleman().actor_handle(), caf::infinite, caf::get_atom::value,
                  caller.node())
        .then(
            [=](const caf::node_id& /*node*/, const std::string& host, std::uint16_t port) mutable {
              answer.deliver(link_end_handle{links->spawn<link_end>(
                  *node, links->next_id(), host_port{host, port}.text(), caller)});
            });
    return answer;
  }};
}

class caf_transport final : public transport {
public:
  caf_transport(dispatcher& actors, link_security security, const tuning& limits)
      : security_{std::move(security)}, limits_{limits}, links_{actors} {}

  /// A dial to an address that is cut off cannot be interrupted. Its thread then keeps the actor
  /// system, with no link or connection left in it, and destroys it in the end.
  ~caf_transport() override {
    if (door_) caf::anon_send_exit(std::exchange(door_, {}), caf::exit_reason::user_shutdown);
    links_.close_all();
    if (listening_) listening_->disconnect();
    if (dialing_) dialing_->disconnect();
    const auto deadline = std::chrono::steady_clock::now() + time_for_last_dials;
    for (const std::future<void>& each : dials_) each.wait_until(deadline);
  }

  std::string listen(const std::string& where) override {
    const logger_release release;
    if (!listening_) {
      listening_ = std::make_unique<caf_node>(
          security_, limits_, std::bind_front(&caf_transport::report_refusal, this));
      door_ = listening_->system().spawn(open_door, &links_, listening_.get());
    }
    host_port bound = host_port::parse(where);
    bound.port = listening_->publish(door_, bound);
    return bound.text();
  }

  link_id connect(const std::string& where) override {
    const logger_release release;
    if (!dialing_)
      dialing_ = std::make_shared<caf_node>(security_, limits_, [](auto&&... /*unused*/) {});
    const link_id link = links_.next_id();
    own_end_handle end = links_.spawn<link_end>(*dialing_, link, where, link_end_handle{});
    std::erase_if(dials_, [](const std::future<void>& each) {
      return each.wait_for(duration{0}) == std::future_status::ready;
    });
    std::promise<void> over;
    dials_.push_back(over.get_future());
    std::thread{dial, dialing_, where, std::move(end), std::move(over)}.detach();
    return link;
  }

  void send(link_id link, std::string packet) override { links_.send(link, {std::move(packet)}); }
  void close(link_id link) override { links_.close(link); }

private:
  /// Handles must go before their actor system, which this thread may be the last to hold.
  static void dial(std::shared_ptr<caf_node> node, const std::string& where, own_end_handle end,
                   std::promise<void> over) {
    std::visit([&](auto outcome) { caf::anon_send(end, std::move(outcome)); },
               node->remote_actor(where));
    end = nullptr;
    node.reset();
    over.set_value();
  }

  void report_refusal(const std::string& caller, const std::string& reason) {
    const link_id link = links_.next_id();
    links_.report(link_opened{link, true, "", caller});
    links_.report(link_closed{link, reason, true});
  }

  link_security security_;
  tuning limits_;
  link_directory links_;
  std::unique_ptr<caf_node> listening_;
  door_handle door_;
  std::shared_ptr<caf_node> dialing_;
  std::vector<std::future<void>> dials_;
};

} // namespace

std::unique_ptr<transport> make_caf_transport(dispatcher& actors, link_security security,
                                              const tuning& limits) {
  return std::make_unique<caf_transport>(actors, std::move(security), limits);
}

std::unique_ptr<dispatcher> make_linked_dispatcher(node_id node) {
  const auto made = std::make_shared<dispatcher*>();
  const auto send_remote = [made](address to, message mail) {
    if (auto packed = pack_mail(to, std::move(mail)))
      (*made)->send(link_address, std::move(*packed));
  };
  auto actors = make_dispatcher(usable_cores(), {.node = node, .send_remote = send_remote});
  *made = actors.get();
  return actors;
}

} // namespace weir
