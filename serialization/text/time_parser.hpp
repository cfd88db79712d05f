#pragma once

#include <weir/serialization/text/digits.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <memory>
#include <vector>

namespace weir {

/// Reads times as a `time_format` says. ISO 8601 is never ambiguous, so it is read beside a unit
/// too. A local time that a zone repeats or skips gets the offset from before the change.
class time_parser {
public:
  /// Throws `invalid_job` for an unknown zone, or a unit or pattern that cannot work.
  explicit time_parser(time_format format);

  /// Says whether `text` is a time. If not, `explain` has the reason.
  [[gnu::always_inline]] bool parse(std::string_view text, timestamp& time) const {
    std::uint64_t count = 0;
    if (text.size() >= 8 && unit_ != 0 && read_digits(text, count) && count <= most_units_) {
      time = from_nanos(static_cast<std::int64_t>(count * unit_));
      return true;
    }
    return read(text, time) == verdict::good;
  }

  /// A sentence about text that `parse` refused: the value, the cause and the remedy.
  [[nodiscard]] std::string explain(std::string_view text) const;

private:
  enum class verdict : std::uint8_t { good, malformed, no_such_date, out_of_range };
  struct zone;

  verdict read(std::string_view text, timestamp& time) const;
  verdict read_iso(std::string_view text, timestamp& time) const;
  verdict read_pattern(std::string_view text, timestamp& time) const;

  time_format format_;
  std::vector<std::string> cctz_patterns_;
  std::shared_ptr<const zone> zone_;
  std::uint64_t unit_ = 0;
  std::uint64_t most_units_ = 0;
  int unit_power_ = 0;
};

} // namespace weir
