#pragma once

#include <weir/actors/contracts/sink.hpp>

namespace weir::testing {

/// A sink that writes to a destination of its own, which is empty at first.
struct sink_under_test {
  std::shared_ptr<const sink_connector> connector;

  /// Lists, in any text form, the rows that readers of the destination see now.
  std::function<std::vector<std::string>()> arrived;
};

/// A sink connector that also derives from this is not replaced by a recorder, neither in
/// `testing::simulator` nor by the command `chaos`.
class testable_sink {
public:
  virtual ~testable_sink() = default;

  /// Called for every run.
  [[nodiscard]] virtual sink_under_test for_test() const = 0;
};

} // namespace weir::testing
