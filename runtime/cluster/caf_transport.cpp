// Links are event handlers on the multiplexer of caf::io, with caf::openssl's sessions for TLS.
// They bypass CAF's remote actors and brokers, which copy every byte twice more, allocate whatever
// length a header claims, and drop what they cannot decode. Here a packet is read straight into the
// buffer that its rows or its block will stay in.

#include <weir/runtime/cluster/caf_transport.hpp>

#include <weir/actors/cluster/link_table.hpp>
#include <weir/actors/messaging/caf_dispatcher.hpp>
#include <weir/runtime/cluster/certificates.hpp>
#include <weir/runtime/cluster/sockets.hpp>
#include <weir/runtime/execution/machine.hpp>

#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/event_handler.hpp>
#include <caf/logger.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/session.hpp>
#include <caf/policy/tcp.hpp>
#include <openssl/err.h>

#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace weir {
namespace {

using caf::io::network::default_multiplexer;
using caf::io::network::operation;
using caf::io::network::rw_state;

/// Precedes every packet.
struct packet_prefix {
  static constexpr std::uint32_t weir_mark = 0x72696577; // "weir"

  std::uint32_t mark = weir_mark;
  std::uint32_t size = 0;
};

/// So that one busy link cannot keep the loop from the others.
constexpr int most_calls_per_turn = 32;

class socket_watcher : public caf::io::network::event_handler {
public:
  socket_watcher(default_multiplexer& loop, owned_socket socket)
      : event_handler{loop, socket.release()} {
    backend().add(operation::read, fd(), this);
  }

  void removed_from_loop(operation /*unused*/) override {}

  /// The loop forgets it at the end of its turn. Until then it must live on.
  void graceful_shutdown() override {
    state_.reading = false;
    backend().del(operation::read, fd(), this);
    backend().del(operation::write, fd(), this);
  }
};

class link_socket final : public socket_watcher {
public:
  struct hooks {
    std::function<void(shared_bytes)> on_packet;
    std::function<void(std::string reason, bool hopeless)> on_end;
  };

  link_socket(default_multiplexer& loop, owned_socket socket, caf::openssl::session_ptr tls,
              std::size_t most_bytes, hooks owner)
      : socket_watcher{loop, std::move(socket)}, tls_{std::move(tls)},
        most_bytes_{most_bytes}, owner_{std::move(owner)} {}

  void send(std::deque<shared_bytes>& pieces) {
    std::move(pieces.begin(), pieces.end(), std::back_inserter(unsent_));
    pieces.clear();
    if (!awaits_room_) write();
  }

  void handle_event(operation what) override {
    if (what != operation::write) read();
    // A handshake that has got on may let waiting packets out.
    if (what == operation::write || !awaits_room_) write();
    if (what == operation::propagate_error && state_.reading) fail();
  }

private:
  void read() {
    for (int calls = 0; state_.reading; ++calls) {
      if (calls >= most_calls_per_turn && !(tls_ && tls_->must_read_more(fd(), 1))) return;
      char* const to =
          packet_ ? reinterpret_cast<char*>(packet_.get()) : reinterpret_cast<char*>(&prefix_);
      const std::size_t wanted = packet_ ? prefix_.size : sizeof prefix_;
      std::size_t got = 0;
      clear_errors();
      if ((tls_ ? tls_->read_some(got, fd(), to + filled_, wanted - filled_)
                : caf::policy::tcp::read_some(got, fd(), to + filled_, wanted - filled_)) ==
          rw_state::failure)
        return fail();
      if (got == 0) return;
      flowing_ = true;
      filled_ += got;
      if (filled_ < wanted) continue;
      filled_ = 0;
      if (packet_) {
        owner_.on_packet({{to, wanted}, std::exchange(packet_, {})});
      } else if (prefix_.mark != packet_prefix::weir_mark) {
        owner_.on_end("it does not speak weir's protocol, or only one end uses --tls", true);
      } else if (prefix_.size == 0 || prefix_.size > most_bytes_) {
        owner_.on_end("a packet is damaged: it has an impossible length", true);
      } else {
        packet_ = std::make_shared_for_overwrite<std::uint64_t[]>((prefix_.size + 7) / 8);
      }
    }
  }

  void write() {
    for (int calls = 0; state_.reading && !unsent_.empty() && calls < most_calls_per_turn;
         ++calls) {
      std::string_view& rest = unsent_.front().view;
      std::size_t sent = 0;
      clear_errors();
      if ((tls_ ? tls_->write_some(sent, fd(), rest.data(), rest.size())
                : caf::policy::tcp::write_some(sent, fd(), rest.data(), rest.size())) ==
          rw_state::failure)
        return fail_to_write();
      if (sent == 0) break;
      flowing_ = true;
      rest.remove_prefix(sent);
      if (rest.empty()) unsent_.pop_front();
    }
    // During a handshake it is the other end that is awaited, not room in the socket.
    const bool needs_room = !unsent_.empty() && (flowing_ || !tls_);
    if (!state_.reading || std::exchange(awaits_room_, needs_room) == needs_room) return;
    if (needs_room) {
      backend().add(operation::write, fd(), this);
    } else {
      backend().del(operation::write, fd(), this);
    }
  }

  /// OpenSSL would take what another link has left in the thread's queue for an error of this one.
  void clear_errors() const {
    if (tls_) ERR_clear_error();
    errno = 0;
  }

  /// What the other end said before it closed may tell why.
  void fail_to_write() {
    if (!tls_ || ERR_peek_error() == 0) read();
    if (state_.reading) fail();
  }

  void fail() {
    const int number = errno;
    if (const std::optional<std::string> refusal = tls_ ? tls_refusal() : std::nullopt)
      return owner_.on_end(*refusal, true);
    const bool plain = number == 0 || number == ECONNRESET || number == EPIPE || number == EAGAIN;
    std::string reason = plain ? "it has closed the link" : std::generic_category().message(number);
    if (plain && !tls_ && prefix_.size == 0)
      reason += " without a word; if it uses --tls, this end needs that too";
    owner_.on_end(std::move(reason), false);
  }

  caf::openssl::session_ptr tls_;
  std::size_t most_bytes_;
  hooks owner_;
  bool flowing_ = false;

  packet_prefix prefix_;
  std::shared_ptr<std::uint64_t[]> packet_;
  std::size_t filled_ = 0;

  std::deque<shared_bytes> unsent_;
  bool awaits_room_ = false;
};

class door_socket final : public socket_watcher {
public:
  door_socket(default_multiplexer& loop, owned_socket socket,
              std::function<void(owned_socket)> admit)
      : socket_watcher{loop, std::move(socket)}, admit_{std::move(admit)} {}

  void handle_event(operation /*unused*/) override {
    if (std::optional<owned_socket> caller = accept_at(fd())) admit_(std::move(*caller));
  }

private:
  std::function<void(owned_socket)> admit_;
};

caf::actor_system_config& with_networking(caf::actor_system_config& config,
                                          const link_security& security) {
  config.set("scheduler.policy", caf::atom("sharing"))
      .set("scheduler.max-threads", 1)
      .set("middleman.workers", 0)
      .set("logger.verbosity", caf::atom("quiet"))
      .load<caf::io::middleman>();
  if (security.tls_dir.empty()) return config;
  config.openssl_cafile = security.tls_dir / authority_file;
  config.openssl_certificate = security.tls_dir / certificate_file;
  config.openssl_key = security.tls_dir / key_file;
  return config.load<caf::openssl::manager>();
}

class caf_transport final : public transport {
public:
  caf_transport(dispatcher& actors, link_security security, const tuning& limits)
      : actors_{actors}, security_{std::move(security)}, limits_{limits},
        system_{with_networking(config_, security_)}, loop_{dynamic_cast<default_multiplexer&>(
                                                          system_.middleman().backend())} {
    // The system's destructor waits for every thread that still holds its logger.
    caf::logger::set_current_actor_system(nullptr);
  }

  /// The loop runs for as long as it watches any socket, and the system waits for it.
  ~caf_transport() override {
    const std::lock_guard lock{desk_->mutex};
    desk_->owner = nullptr;
    loop_.post([this] {
      for (const auto& door : doors_) door->graceful_shutdown();
      while (!links_.empty()) forget(links_.begin()->first);
    });
  }

  std::string listen(const std::string& where) override {
    host_port bound = host_port::parse(where);
    owned_socket socket = listen_on(bound, security_);
    bound.port = local_end_of(socket.get()).port;
    loop_.post([this, socket = std::move(socket)]() mutable {
      doors_.push_back(
          std::make_unique<door_socket>(loop_, std::move(socket), [this](owned_socket caller) {
            const link_id link = ++last_link_;
            links_[link];
            open(link, std::move(caller), true);
          }));
    });
    return bound.text();
  }

  link_id connect(const std::string& where) override {
    const link_id link = ++last_link_;
    loop_.post([this, link] { links_[link]; });
    std::thread{dial, desk_, link, where, security_}.detach();
    return link;
  }

  void send(link_id link, std::string head, shared_bytes body) override {
    auto first = std::make_shared<std::string>(sizeof(packet_prefix), '\0');
    store(first->data(),
          packet_prefix{.size = static_cast<std::uint32_t>(head.size() + body.view.size())});
    *first += head;
    loop_.post([this, link, first = std::move(first), body = std::move(body)]() mutable {
      const auto found = links_.find(link);
      if (found == links_.end()) return;
      link_state& to = found->second;
      to.waiting.push_back({*first, first});
      if (!body.view.empty()) to.waiting.push_back(std::move(body));
      if (to.socket) to.socket->send(to.waiting);
    });
  }

  void close(link_id link) override {
    loop_.post([this, link] { forget(link); });
  }

private:
  struct link_state {
    /// Null while it connects.
    std::unique_ptr<link_socket> socket;
    std::deque<shared_bytes> waiting;
  };

  /// Where a dialing thread hands in its result, unless the transport has gone meanwhile.
  struct dial_desk {
    explicit dial_desk(caf_transport* transport) : owner{transport} {}

    std::mutex mutex;
    caf_transport* owner;
  };

  /// Nothing waits for this thread, since CAF's connect has no deadline. A link that stays silent
  /// is given up like any other.
  static void dial(const std::shared_ptr<dial_desk>& desk, link_id link, const std::string& where,
                   const link_security& security) {
    const auto hand_in = [&](auto result) {
      const std::lock_guard lock{desk->mutex};
      if (desk->owner == nullptr) return;
      desk->owner->loop_.post([self = desk->owner, link, result = std::move(result)]() mutable {
        self->on_dialed(link, std::move(result));
      });
    };
    try {
      hand_in(connect_to(host_port::parse(where), security));
    } catch (const error& cause) {
      hand_in(cause);
    }
  }

  // The rest runs on the loop.

  void on_dialed(link_id link, owned_socket made) {
    if (links_.contains(link)) open(link, std::move(made), false);
  }

  void on_dialed(link_id link, const error& cause) {
    end(link, cause.what(), cause.code() != errc::unavailable);
  }

  void open(link_id link, owned_socket socket, bool accepted) {
    actors_.send(link_address, link_opened{link, accepted, local_end_of(socket.get()).host,
                                           remote_end_of(socket.get()).text()});
    caf::openssl::session_ptr tls;
    if (!security_.tls_dir.empty()) {
      try {
        ERR_clear_error();
        tls = caf::openssl::make_session(system_, socket.get(), accepted);
      } catch (const std::exception& cause) {
        // CAF reads the files anew for each link.
        return end(link, "in " + security_.tls_dir.string() + ": " + cause.what(), true);
      }
      if (!tls) {
        const std::optional<std::string> refusal = tls_refusal();
        return end(link, refusal.value_or("it has closed the link"), refusal.has_value());
      }
    }
    link_state& state = links_.at(link);
    state.socket = std::make_unique<link_socket>(
        loop_, std::move(socket), std::move(tls), limits_.packet_bytes + packet_header_bytes,
        link_socket::hooks{[this, link](shared_bytes packet) {
                             actors_.send(link_address, packet_arrived{link, std::move(packet)});
                           },
                           [this, link](std::string reason, bool hopeless) {
                             end(link, std::move(reason), hopeless);
                           }});
    state.socket->send(state.waiting);
  }

  void end(link_id link, std::string reason, bool hopeless) {
    if (forget(link)) actors_.send(link_address, link_closed{link, std::move(reason), hopeless});
  }

  bool forget(link_id link) {
    auto gone = links_.extract(link);
    if (!gone) return false;
    if (std::unique_ptr<link_socket>& socket = gone.mapped().socket) {
      socket->graceful_shutdown();
      closed_.push_back(std::move(socket));
      // What is posted runs in a later turn of the loop, unless the loop ends first.
      loop_.post([this] {
        loop_.handle_internal_events();
        closed_.pop_front();
      });
    }
    return true;
  }

  dispatcher& actors_;
  link_security security_;
  tuning limits_;
  std::atomic<link_id> last_link_ = 0;
  std::shared_ptr<dial_desk> desk_ = std::make_shared<dial_desk>(this);

  // The loop's.
  std::map<link_id, link_state> links_;
  std::vector<std::unique_ptr<door_socket>> doors_;
  std::deque<std::unique_ptr<link_socket>> closed_;

  // Last, so that the loop ends before what it uses is destroyed.
  caf::actor_system_config config_;
  caf::actor_system system_;
  default_multiplexer& loop_;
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
