#pragma once

// A running job waits for a broker that is down. So does one that is starting, by these.

#include <weir/serialization/base/error.hpp>

#include <functional>
#include <optional>
#include <string>

namespace weir {

/// Is told of each `unavailable` error and how many there have been. It returns when the work
/// should be tried again, or throws.
using outage_handler = std::function<void(const error& cause, std::size_t failures)>;

/// Warns of the first failure, and backs off. It gives up once `interrupted`, which may be null.
outage_handler wait_for_outages(std::function<void(const std::string&)> warn,
                                std::function<bool()> interrupted);

/// The cause, if the message is such a warning.
std::optional<std::string> outage_in(const std::string& message);

/// Repeats `work` until it returns. Without a handler, it is tried once.
template <class Work>
auto through_outages(const outage_handler& on_outage, const Work& work) {
  for (std::size_t failures = 1;; ++failures) {
    try {
      return work();
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable || !on_outage) throw;
      on_outage(cause, failures);
    }
  }
}

} // namespace weir
