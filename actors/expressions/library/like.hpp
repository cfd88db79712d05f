#pragma once

#include <weir/serialization/base/bytes.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace weir::library {

/// A pattern of `LIKE`, with the backslash as its escape.
class like_pattern {
public:
  explicit like_pattern(std::string_view pattern);

  [[nodiscard]] bool matches(std::string_view subject) const;

private:
  /// What lies between two `%`: literals, with a `_` between each two.
  using segment = std::vector<std::string>;

  std::vector<segment> segments_;
};

/// One of `ILIKE`.
class folded_like_pattern {
public:
  explicit folded_like_pattern(std::string_view pattern) : pattern_{lowered(pattern)} {}

  [[nodiscard]] bool matches(std::string_view subject) {
    return pattern_.matches(lowered(subject));
  }

private:
  std::string_view lowered(std::string_view value);

  byte_buffer lowered_;
  like_pattern pattern_;
};

/// Appends a pattern of `LIKE` that has another `escape`, or none, as one with the backslash.
void append_like_with_backslash(std::string_view pattern, std::string_view escape, byte_buffer& to);

/// Appends a pattern of `SIMILAR TO` as a regular expression.
void append_similar_as_regex(std::string_view pattern, std::string_view escape, byte_buffer& to);

} // namespace weir::library
