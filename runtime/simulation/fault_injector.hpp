#pragma once

#include <weir/runtime/simulation/fault.hpp>
#include <weir/runtime/simulation/random_source.hpp>

#include <map>
#include <optional>
#include <span>
#include <vector>

namespace weir::simulation {

/// Decides at each moment of a run whether a fault strikes.
///
/// A random fault is armed at some point of the input, or by an earlier fault so that it hits the
/// recovery. It then strikes with a chance that falls with how often that sort of moment has
/// occurred, so that a commit is as likely a victim as one of a thousand frames. What has struck,
/// given as a script, repeats the run exactly.
class fault_injector {
public:
  /// The texts of a moment must outlive the injector.
  using census = std::map<std::tuple<std::string_view, std::string_view>,
                          std::pair<fault_site, std::uint64_t>>;

  explicit fault_injector(std::vector<fault> script);
  fault_injector(std::uint64_t seed, std::uint64_t input_rows, std::span<const fault_kind> kinds);

  /// `rows_read` counts the rows that sources have read, also those read again.
  std::optional<fault> at(const moment& now, std::uint64_t rows_read);

  [[nodiscard]] const std::vector<fault>& struck() const { return struck_; }

  /// The scripted faults whose moment has not come.
  [[nodiscard]] const std::vector<fault>& waiting() const { return script_; }

  /// By who and what: where such moments are, and how many there were.
  [[nodiscard]] const census& moments() const { return moments_; }

private:
  struct intent {
    fault_kind kind = fault_kind::process_crash;
    std::uint64_t after_rows = 0;
    std::size_t after_faults = 0;
    std::uint64_t patience = 1;
    duration length{0};
  };

  random_source random_{0};
  std::vector<fault> script_;
  std::vector<intent> intents_;
  std::vector<fault> struck_;
  census moments_;
  std::map<std::string_view, std::uint64_t> sorts_;
};

} // namespace weir::simulation
