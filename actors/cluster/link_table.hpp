#pragma once

#include <weir/actors/cluster/link_messages.hpp>
#include <weir/actors/cluster/transport.hpp>
#include <weir/actors/messaging/actor_timer.hpp>

#include <map>

namespace weir {

/// The open links of a process. It cuts messages into numbered packets and puts them together
/// again, and ends links that skip a packet, make no sense, or do not say in time who they are.
class link_table {
public:
  class listener {
  public:
    /// What it throws ends the link.
    virtual void on_message(link_id link, link_message said) = 0;

    /// The link is gone. Not called for `close`.
    virtual void on_loss(const link_closed& loss) = 0;

  protected:
    ~listener() = default;
  };

  link_table(dispatcher& actors, std::unique_ptr<transport> network, const tuning& limits,
             listener& owner);

  transport& network() { return *network_; }
  [[nodiscard]] bool contains(link_id link) const { return links_.contains(link); }

  /// This end trusts a link that it has made itself.
  link_id connect(const std::string& where);

  /// Lets a link that the other end has made carry large messages, and last.
  void trust(link_id link);

  /// Lets a link that is not trusted yet last for as long as a worker may take to join.
  void be_patient(link_id link);

  void send(link_id link, const parcel& contents);
  void send(link_id link, const link_message& said) { send(link, pack(said)); }

  /// Says farewell, ignores what still comes, and waits for the other end to close.
  void close_gracefully(link_id link, farewell last_words);

  void close(link_id link);

  /// Returns whether the other end has made the link, and there is room for it.
  bool on(const link_opened& news);

  void on(const packet_arrived& packet);
  void on(const link_closed& loss);
  void on(wake timer);

private:
  struct link_state {
    bool trusted = false;
    bool closing = false;

    /// Until it must be trusted or closed. Counted in ticks and not by the clock, so that a process
    /// that was frozen blames nobody.
    std::optional<std::size_t> ticks_left;

    /// Packets so far, and how many had been sent at the last tick.
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t sent_by_tick = 0;

    byte_buffer assembled;
  };

  void keep_ticking();
  std::optional<link_message> assemble(link_state& state, const shared_bytes& packet) const;

  std::unique_ptr<transport> network_;
  tuning limits_;
  listener& owner_;
  actor_timer timer_;
  bool ticking_ = false;
  std::map<link_id, link_state> links_;
};

/// Mail for another node as the link actor takes it; nothing if it is of a kind that stays at home.
std::optional<outgoing> pack_mail(address to, message mail);

} // namespace weir
