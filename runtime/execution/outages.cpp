#include <weir/runtime/execution/outages.hpp>

#include <weir/actors/messaging/backoff.hpp>

#include <thread>

namespace weir {
namespace {

constexpr std::string_view outage_suffix = "; retrying";

} // namespace

std::optional<std::string> outage_in(const std::string& message) {
  if (!message.ends_with(outage_suffix)) return std::nullopt;
  return message.substr(0, message.size() - outage_suffix.size());
}

outage_handler wait_for_outages(std::function<void(const std::string&)> warn,
                                std::function<bool()> interrupted) {
  return [warn = std::move(warn), interrupted = std::move(interrupted)](const error& cause,
                                                                        std::size_t failures) {
    constexpr duration tick = std::chrono::milliseconds{20};
    if (failures == 1) warn(std::string{cause.what()}.append(outage_suffix));
    for (duration left = backoff(failures); left > duration::zero(); left -= tick) {
      if (interrupted && interrupted()) throw error{cause};
      std::this_thread::sleep_for(tick);
    }
  };
}

} // namespace weir
