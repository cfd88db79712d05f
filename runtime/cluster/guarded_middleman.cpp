// CAF 0.17 trusts whoever reaches its port. Its BASP broker allocates the length that a header
// claims, routes for third nodes, and never times out a caller that says nothing. The broker here
// is CAF's with a check in front of each event, so that bad input ends one connection and no more.

#include <weir/runtime/cluster/guarded_middleman.hpp>

#include <weir/runtime/cluster/certificates.hpp>
#include <weir/runtime/execution/host_port.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <caf/binary_deserializer.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/scribe.hpp>
#include <caf/message_handler.hpp>
#include <caf/openssl/manager.hpp>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>

namespace weir {
namespace {

static_assert(CAF_VERSION == 1706, "the checks here follow the handshake of CAF 0.17.6");

namespace basp = caf::io::basp;

using sweep_atom = caf::atom_constant<caf::atom("sweep")>;

constexpr int heartbeats_per_silence = 10;

/// Callers that have not finished the handshake.
constexpr std::ptrdiff_t most_unknown_callers = 256;

/// A handshake, a notice for monitors, or what CAF puts around a packet.
constexpr std::size_t most_basp_bytes = 2048;

constexpr const char* closed_by_peer = "it has closed the link";
constexpr const char* foreign_protocol =
    "it does not speak the protocol of this release of weir, or only one end uses --tls";

const middleman_config& config_of(const caf::actor_system& system) {
  return static_cast<const middleman_config&>(system.config());
}

caf::error as_caf_error(const link_closed& loss) {
  return caf::make_error(caf::sec::runtime_error, loss.reason, loss.hopeless);
}

class guarded_broker final : public caf::io::basp_broker {
public:
  using basp_broker::basp_broker;

  caf::behavior make_behavior() override {
    basp_ = basp_broker::make_behavior();
    sweep();
    const caf::message_handler checks{
        [this](const caf::io::new_connection_msg& news) { admit(news); },
        [this](caf::connect_atom /*unused*/, caf::io::scribe_ptr& socket, std::uint16_t /*port*/) {
          watch(socket);
          basp_(current_mailbox_element()->content());
        },
        [this](caf::io::new_data_msg& data) { check(data); },
        [this](const caf::io::connection_closed_msg& news) { on_closed(news.handle); },
        [this](sweep_atom /*unused*/) { sweep(); }};
    return checks.or_else(basp_);
  }

  void on_exit() override {
    for (const auto& [handle, each] : std::exchange(connections_, {})) abort(handle);
    basp_ = {};
    basp_broker::on_exit();
  }

  /// A broker leaves its mailbox open, where a tick that it has sent itself would keep it alive.
  bool cleanup(caf::error&& reason, caf::execution_unit* host) override {
    const bool is_first = basp_broker::cleanup(caf::error{reason}, host);
    scheduled_actor::cleanup(std::move(reason), host); // NOLINT(bugprone-parent-virtual-call)
    return is_first;
  }

  /// Puts the reason into the `down_msg`s. Unless it is told another, BASP has found silence.
  void purge_state(const caf::node_id& lost) override {
    const caf::error cause = as_caf_error(loss_.value_or(settings().silence()));
    for (const caf::strong_actor_ptr& proxy : proxies().get_all(lost)) {
      if (proxy) proxies().erase(lost, proxy->id(), cause);
    }
    basp_broker::purge_state(lost);
  }

  // These would ask the other node for its service that spawns actors.
  void learned_new_node_directly(const caf::node_id& /*node*/, bool /*was_indirect*/) override {}
  void learned_new_node_indirectly(const caf::node_id& /*node*/) override {}

private:
  using connection_handle = caf::io::connection_handle;

  struct connection {
    /// Keeps the handle from being used again.
    caf::io::scribe_ptr socket;

    /// Empty if this end has dialed.
    std::string caller;

    /// Where a caller has come in, until it has been answered.
    std::optional<caf::io::accept_handle> door;

    /// Known after the handshake.
    caf::node_id node;

    /// Its payload comes next.
    std::optional<basp::header> header;
  };

  const middleman_config& settings() { return config_of(system()); }

  connection& watch(caf::io::scribe_ptr socket) {
    const connection_handle handle = socket->hdl();
    // This starts BASP's timeout, which would else never run for a caller that says nothing, and
    // would have run out already for a connection that this end has just made.
    set_context(handle);
    return connections_[handle] = {.socket = std::move(socket)};
  }

  /// BASP would speak first. But CAF's TLS spins while it has something to send and the TLS
  /// handshake is not over, so the answer waits for the caller's first message.
  void admit(const caf::io::new_connection_msg& news) {
    const auto is_unknown = [](const auto& each) {
      return !each.second.caller.empty() && !each.second.node;
    };
    if (std::ranges::count_if(connections_, is_unknown) >= most_unknown_callers) {
      close(news.handle);
      return;
    }
    connection& added = watch(caf::io::scribe_ptr{&*by_id(news.handle)});
    added.caller = host_port{remote_addr(news.handle), remote_port(news.handle)}.text();
    added.door = news.source;
    read_exactly(news.handle, basp::header_size);
  }

  void read_exactly(connection_handle handle, std::size_t bytes) {
    configure_read(handle, caf::io::receive_policy::exactly(bytes));
  }

  bool is_allowed(const connection& from, const basp::header& header) {
    using kind = basp::message_type;
    const bool direct = header.operation == kind::direct_message;
    if (!basp::valid(header) ||
        header.payload_len > most_basp_bytes + (direct ? settings().limits.packet_bytes : 0))
      return false;
    if (!from.node) {
      return header.payload_len > 0 &&
             header.operation ==
                 (from.caller.empty() ? kind::server_handshake : kind::client_handshake);
    }
    return !basp::is_handshake(header) && header.operation != kind::routed_message &&
           header.flags == 0;
  }

  void check(caf::io::new_data_msg& data) {
    const connection_handle handle = data.handle;
    connection& from = connections_.at(handle);
    const link_closed damage =
        from.node ? link_closed{0, "a packet is damaged"} : link_closed{0, foreign_protocol, true};
    try {
      caf::binary_deserializer bytes{context(), data.buf};
      if (!std::exchange(from.header, std::nullopt)) {
        basp::header header{};
        if (bytes(header) || !is_allowed(from, header)) return drop(handle, damage);
        if (header.payload_len > 0) from.header = header;
        if (from.door) return read_exactly(handle, header.payload_len);
      } else if (!from.node) {
        caf::node_id node;
        if (bytes(node) || !node || node == this_node()) return drop(handle, damage);
        if (from.door) return answer(handle, *std::exchange(from.door, std::nullopt));
        if (!from.caller.empty()) drop_connection_of(node);
        from.node = node;
      }
      loss_ = damage;
      basp_(current_mailbox_element()->content());
      loss_.reset();
    } catch (const std::exception&) {
      drop(handle, damage);
    }
  }

  /// A caller greets twice, the second time only if it has no other connection to this node. BASP
  /// is shown only that one, or it might send by a connection that the caller is about to close.
  void answer(connection_handle handle, caf::io::accept_handle door) {
    caf::message news = caf::make_message(caf::io::new_connection_msg{door, handle});
    basp_(news);
  }

  /// The node has given it up, so its links must not live on over the new one.
  void drop_connection_of(const caf::node_id& node) {
    for (const auto& [handle, each] : connections_) {
      if (each.node == node) return drop(handle, {0, closed_by_peer});
    }
  }

  void on_closed(connection_handle handle) {
    const std::optional<std::string> refusal = take_tls_refusal();
    const auto found = connections_.find(handle);
    if (found == connections_.end()) return;
    link_closed loss{0, refusal.value_or(closed_by_peer), refusal.has_value()};
    if (!refusal && !found->second.node)
      loss.reason += " without a word; if one end uses --tls, the other needs that too";
    drop(handle, loss);
  }

  void drop(connection_handle handle, const link_closed& loss) {
    const auto gone = connections_.extract(handle);
    const connection& was = gone.mapped();
    if (!was.caller.empty() && !was.node && loss.hopeless)
      settings().on_refusal(was.caller, loss.reason);
    if (auto& dialer = ctx[handle].callback)
      std::exchange(dialer, caf::none)->deliver(as_caf_error(loss));
    loss_ = loss;
    connection_cleanup(handle, caf::sec::none);
    loss_.reset();
    abort(handle);
    close(handle);
  }

  /// Forgets the connections that BASP has closed.
  void sweep() {
    std::erase_if(connections_, [](const auto& each) {
      if (each.second.socket->detached()) abort(each.first);
      return each.second.socket->detached();
    });
    delayed_send(this, settings().limits.silence_limit / heartbeats_per_silence, sweep_atom::value);
  }

  /// CAF closes a socket only when all is sent, which for a frozen peer is never.
  static void abort(connection_handle handle) { shutdown(socket_of(handle), SHUT_RDWR); }

  caf::behavior basp_;
  std::map<connection_handle, connection> connections_;

  /// Why a node that is lost during the current call to BASP is lost.
  std::optional<link_closed> loss_;
};

/// Set on the thread of an I/O loop that uses TLS.
thread_local const middleman_config* tls_loop_config = nullptr;

/// A TLS handshake that fails as the caller is accepted never reaches the broker. CAF leaves the
/// error in the thread's queue, where OpenSSL would hold it against the next healthy connection.
void after_tls_session(void* /*session*/, void* /*data*/, CRYPTO_EX_DATA* /*all*/, int /*index*/,
                       long /*number*/, void* /*pointer*/) {
  if (tls_loop_config == nullptr) return;
  if (const auto refusal = take_tls_refusal()) tls_loop_config->on_refusal("a caller", *refusal);
}

class guarded_loop final : public caf::io::network::default_multiplexer {
public:
  using default_multiplexer::default_multiplexer;

  void run() override {
    const middleman_config& config = config_of(system());
    if (!config.uses_tls()) return default_multiplexer::run();
    [[maybe_unused]] static const int hook =
        SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, after_tls_session);
    tls_loop_config = &config;
    for (;;) {
      try {
        default_multiplexer::run();
        break;
      } catch (const std::runtime_error& cause) {
        // CAF reads the certificates anew for each caller, and throws if they have gone.
        ERR_clear_error();
        config.on_refusal("a caller",
                          "in " + config.security.tls_dir.string() + ": " + cause.what());
      }
    }
    tls_loop_config = nullptr;
  }
};

class guarded_middleman final : public caf::io::middleman {
public:
  explicit guarded_middleman(caf::actor_system& home) : middleman{home}, loop_{&home} {}

  static caf::actor_system::module* make(caf::actor_system& home,
                                         caf::detail::type_list<> /*unused*/) {
    return new guarded_middleman{home};
  }

  caf::io::network::multiplexer& backend() override { return loop_; }

  /// CAF makes the id of the machine and the process id, which a restarted process may have again,
  /// and which two containers may have at once. It has no setting for that.
  void init(caf::actor_system_config& settings) override {
    middleman::init(settings);
    std::random_device random;
    caf::node_id::default_data::host_id_type host{};
    for (std::uint8_t& each : host) each = static_cast<std::uint8_t>(random());
    const_cast<caf::node_id&>(system().node()) =
        caf::make_node_id(static_cast<std::uint32_t>(getpid()), host);
  }

  void start() override {
    named_broker<guarded_broker>(caf::atom("BASP"));
    middleman::start();
  }

private:
  guarded_loop loop_;
};

} // namespace

middleman_config::middleman_config(link_security chosen, const tuning& given,
                                   refusal_handler handler)
    : security{std::move(chosen)}, limits{given}, on_refusal{std::move(handler)} {
  const caf::timespan silence_limit{limits.silence_limit};
  set("scheduler.policy", caf::atom("sharing"));
  set("scheduler.max-threads", 1);
  set("scheduler.max-throughput", 64);
  set("logger.verbosity", caf::atom("quiet"));
  set("middleman.app-identifiers", std::vector<std::string>{"weir"});
  set("middleman.heartbeat-interval", silence_limit / heartbeats_per_silence);
  set("middleman.connection-timeout", silence_limit);
  // Threads for decoding would copy each packet once more.
  set("middleman.workers", 0);
  load<guarded_middleman>();
  if (!uses_tls()) return;
  openssl_cafile = security.tls_dir / authority_file;
  openssl_certificate = security.tls_dir / certificate_file;
  openssl_key = security.tls_dir / key_file;
  load<caf::openssl::manager>();
}

link_closed middleman_config::silence() const {
  return {0, "it has been silent for " + format_duration(limits.silence_limit)};
}

link_closed middleman_config::loss_of(const caf::error& cause) const {
  if (cause && cause.context().match_elements<std::string, bool>())
    return {0, cause.context().get_as<std::string>(0), cause.context().get_as<bool>(1)};
  if (cause == caf::sec::connection_timeout || cause == caf::sec::request_timeout) return silence();
  if (cause == caf::sec::incompatible_application_ids) return {0, foreign_protocol, true};
  return {0, closed_by_peer};
}

caf::actor basp_broker_of(caf::actor_system& system) {
  return system.middleman().named_broker<guarded_broker>(caf::atom("BASP"));
}

} // namespace weir
