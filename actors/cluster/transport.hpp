#pragma once

#include <weir/actors/messaging/dispatcher.hpp>

namespace weir {

/// Carries packets between processes, in order for as long as a link lasts. It tells the process's
/// link actor of `link_opened`, `packet_arrived` and `link_closed`, and closes a link whose other
/// process has been silent for `tuning::silence_limit`. No call blocks on a peer, and nothing but
/// `listen` throws.
class transport {
public:
  virtual ~transport() = default;

  /// Accepts links at HOST:PORT, and returns that address with the port filled in if it was 0.
  virtual std::string listen(const std::string& where) = 0;

  /// The link may be used at once.
  virtual link_id connect(const std::string& where) = 0;

  /// At most `tuning::packet_bytes`.
  virtual void send(link_id link, std::string packet) = 0;

  /// What has not arrived yet may be lost.
  virtual void close(link_id link) = 0;
};

/// A packet as `packet_arrived` holds it. A string's own buffer is aligned enough.
inline shared_bytes as_arrived(std::string packet) {
  const auto owner = std::make_shared<const std::string>(std::move(packet));
  return {*owner, owner};
}

} // namespace weir
