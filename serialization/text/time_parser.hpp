#pragma once

#include <weir/serialization/text/iso_time.hpp>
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
    return parse_quickly(text, time) != time_spelling::other || read(text, time) == verdict::good;
  }

  /// The first step of `parse`, which knows only the commonest spellings.
  [[gnu::always_inline]] time_spelling parse_quickly(std::string_view text, timestamp& time) const {
    std::uint64_t count = 0;
    if (unit_ != 0 && text.size() >= 8 && read_digits(text, count) && count <= most_units_) {
      time = from_nanos(static_cast<std::int64_t>(count * unit_));
      return time_spelling::count;
    }
    std::int64_t nanos = 0;
    const time_spelling found =
        format_.pattern.empty() ? read_plain_iso(text, nanos) : time_spelling::other;
    time = from_nanos(nanos);
    return found == time_spelling::local && zone_ ? time_spelling::other : found;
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
