#pragma once

#include <weir/serialization/base/error.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::sql {

/// A place in SQL text, in bytes from 0. All are equal, so that trees compare by what they say.
struct position {
  std::size_t offset = 0;

  bool operator==(const position& /*unused*/) const { return true; }
};

/// An `invalid_job` that already names its place.
class placed_error : public error {
public:
  explicit placed_error(const std::string& message) : error{errc::invalid_job, message} {}
};

/// SQL text, and what messages call it.
class source_text {
public:
  /// Drops a byte-order mark.
  source_text(std::string label, std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// The parser's errors count characters from 1.
  [[nodiscard]] position of_character(std::size_t number) const;

  /// Both count from 1, and the second in characters.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> line_and_column(position at) const;

  /// `LABEL:LINE:COLUMN`.
  [[nodiscard]] std::string place(position at) const;

  /// A line break, the line, and another with a mark under the place.
  [[nodiscard]] std::string excerpt(position at) const;

  [[noreturn]] void fail(position at, const std::string& message) const;

  /// Calls `work`, and gives this place to any `invalid_job` that it throws without one.
  template <class Work>
  auto blame(position at, const Work& work) const {
    try {
      return work();
    } catch (const placed_error&) {
      throw;
    } catch (const error& failure) {
      if (failure.code() != errc::invalid_job) throw;
      fail(at, failure.what());
    }
  }

private:
  [[nodiscard]] std::string_view line_before(position at) const;

  std::string label_;
  std::string text_;
  std::vector<std::size_t> line_starts_{0};
};

} // namespace weir::sql
