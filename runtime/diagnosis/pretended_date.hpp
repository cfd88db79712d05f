#pragma once

#include <weir/serialization/base/time.hpp>

#include <array>
#include <mutex>
#include <optional>
#include <string>

namespace weir::diagnostics {

/// A Sunday night and a Wednesday afternoon, long before and after today, that have no field in
/// common.
inline constexpr std::array<timestamp, 2> other_dates{
    std::chrono::sys_days{std::chrono::year{2009} / 3 / 1} + std::chrono::seconds{8'231},
    std::chrono::sys_days{std::chrono::year{2041} / 11 / 20} + std::chrono::seconds{53'017}};

/// Such as `2009-03-01`.
std::string day_of(timestamp date);

/// While it lives, `system_clock`, `time`, `gettimeofday` and `clock_gettime` tell this thread that
/// it is `date`, and a microsecond later with each call. Other threads keep the real time.
///
/// It redirects the dynamic linker's slots for these functions, and puts them back afterwards, so
/// that a program pays nothing outside a simulation. In a statically linked program, and on other
/// processors than x86-64 and AArch64, it does nothing. Only the outermost of several is costly.
class pretended_date {
public:
  explicit pretended_date(timestamp date);
  ~pretended_date();
  pretended_date(const pretended_date&) = delete;
  pretended_date& operator=(const pretended_date&) = delete;

  static void advance(duration by);

private:
  std::unique_lock<std::recursive_mutex> lock_;
  std::optional<timestamp> outer_;
};

} // namespace weir::diagnostics
