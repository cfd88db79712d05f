#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

namespace weir {

/// What one packet may hold beyond `tuning::packet_bytes`.
inline constexpr std::size_t packet_header_bytes = 16;

/// Carries packets between processes, whole and in order for as long as a link lasts. It tells the
/// process's link actor of `link_opened`, `packet_arrived` and `link_closed`. No call blocks on a
/// peer, and nothing but `listen` throws.
class transport {
public:
  virtual ~transport() = default;

  /// Accepts links at HOST:PORT, and returns that address with the port filled in if it was 0.
  virtual std::string listen(const std::string& where) = 0;

  /// The link may be used at once.
  virtual link_id connect(const std::string& where) = 0;

  /// The packet is `head` and then `body`.
  virtual void send(link_id link, std::string head, shared_bytes body) = 0;

  /// What has not been sent yet is lost.
  virtual void close(link_id link) = 0;
};

} // namespace weir
