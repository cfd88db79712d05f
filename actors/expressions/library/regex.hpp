#pragma once

// PostgreSQL's regular expressions, run by RE2 in time that is linear in the text. What RE2 cannot
// do, or would do differently, fails the row.

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
class StringPiece;
} // namespace re2

namespace weir::library {

struct regex_flags {
  explicit regex_flags(std::string_view letters = "");

  bool global = false;
  bool ignores_case = false;
  /// `^` and `$` match at line ends, and `.` and `[^x]` do not cross them.
  bool by_line = false;
};

class regex {
public:
  explicit regex(std::string_view pattern);
  regex(const regex&) = delete;
  regex& operator=(const regex&) = delete;
  ~regex();

  bool is_in(std::string_view subject, const regex_flags& flags);

  /// Starts a search at the byte `from`, whose matches `next` then finds in turn. They point into
  /// `subject`.
  void open(std::string_view subject, const regex_flags& flags, std::size_t from = 0);
  bool next();

  /// Of the last match; 0 is all of it. The data of a group that took no part is null.
  [[nodiscard]] std::string_view group(std::size_t index) const;
  [[nodiscard]] std::size_t groups() const;

  /// Whether RE2 finds the same text as PostgreSQL, and not only the same rows.
  void require_same_extent() const;

private:
  const re2::RE2& compiled(const regex_flags& flags, bool for_ascii);

  std::string pattern_;
  regex_flags own_flags_;
  bool has_classes_ = false;
  bool is_lazy_ = false;
  bool is_mixed_ = false;
  /// What every match starts with.
  std::string prefix_;
  /// By flags, and by whether ASCII classes will do, which are much faster.
  std::array<std::unique_ptr<re2::RE2>, 8> variants_;

  const re2::RE2* searching_ = nullptr;
  bool uses_prefix_ = false;
  std::string_view subject_;
  std::size_t from_ = 0;
  std::vector<re2::StringPiece> groups_;
};

/// A `regex` of which the matched text is used.
struct capturing_regex : regex {
  explicit capturing_regex(std::string_view pattern) : regex{pattern} { require_same_extent(); }
};

} // namespace weir::library
