#include <weir/actors/expressions/library/like.hpp>

#include <weir/actors/expressions/kernels/call_frame.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/serialization/base/ascii.hpp>

namespace weir::library {
namespace {

bool take_segment(const std::vector<std::string>& literals, std::string_view& subject) {
  for (const std::string& literal : literals) {
    if (&literal != &literals.front()) {
      if (subject.empty()) return false;
      take_character(subject);
    }
    if (!subject.starts_with(literal)) return false;
    subject.remove_prefix(literal.size());
  }
  return true;
}

bool ends_with_segment(const std::vector<std::string>& literals, std::string_view subject) {
  for (auto literal = literals.rbegin(); literal != literals.rend(); ++literal) {
    if (literal != literals.rbegin()) {
      while (!subject.empty() && continues_character(subject.back())) subject.remove_suffix(1);
      if (subject.empty()) return false;
      subject.remove_suffix(1);
    }
    if (!subject.ends_with(*literal)) return false;
    subject.remove_suffix(literal->size());
  }
  return true;
}

/// A segment has a fixed number of characters, so its first place is the best.
bool skip_past_segment(const std::vector<std::string>& literals, std::string_view& subject) {
  for (;; take_character(subject)) {
    const std::size_t place = subject.find(literals.front());
    if (place == std::string_view::npos) return false;
    subject.remove_prefix(place);
    if (std::string_view rest = subject; take_segment(literals, rest)) {
      subject = rest;
      return true;
    }
    if (subject.empty()) return false;
  }
}

void check_escape(std::string_view escape) {
  if (count_characters(escape) > 1)
    fail_row("invalid escape string: it must be empty or one character");
}

} // namespace

like_pattern::like_pattern(std::string_view pattern) : segments_(1, segment(1)) {
  while (!pattern.empty()) {
    if (take_byte(pattern, '%')) {
      segments_.emplace_back(1);
    } else if (take_byte(pattern, '_')) {
      segments_.back().emplace_back();
    } else {
      take_byte(pattern, '\\');
      if (pattern.empty()) fail_row("LIKE pattern must not end with escape character");
      segments_.back().back() += take_character(pattern);
    }
  }
}

bool like_pattern::matches(std::string_view subject) const {
  if (!take_segment(segments_.front(), subject)) return false;
  if (segments_.size() == 1) return subject.empty();
  for (std::size_t index = 1; index + 1 < segments_.size(); ++index) {
    if (!skip_past_segment(segments_[index], subject)) return false;
  }
  return ends_with_segment(segments_.back(), subject);
}

std::string_view folded_like_pattern::lowered(std::string_view value) {
  lowered_.clear();
  append_in_case(value, letter_case::lower, lowered_);
  return lowered_.view();
}

void append_like_with_backslash(std::string_view pattern, std::string_view escape,
                                byte_buffer& to) {
  check_escape(escape);
  while (!pattern.empty()) {
    const std::string_view character = take_character(pattern);
    if (character == escape || character == "\\") to.push_back('\\');
    if (character != escape) {
      to.append(character);
    } else if (!pattern.empty()) {
      to.append(take_character(pattern));
    }
  }
}

void append_similar_as_regex(std::string_view pattern, std::string_view escape, byte_buffer& to) {
  check_escape(escape);
  to.append("^(?:");
  for (int brackets = 0; !pattern.empty();) {
    const std::string_view character = take_character(pattern);
    if (character == escape) {
      if (pattern.empty()) break;
      if (pattern.starts_with('"') && brackets == 0)
        fail_row("SIMILAR TO with escape-double-quote separators is not supported; use a regular "
                 "expression");
      to.push_back('\\');
      to.append(take_character(pattern));
    } else if (brackets > 0 || character == "[") {
      brackets += character == "[" && (brackets == 0 || pattern.starts_with(':')) ? 1
                  : character == "]"                                              ? -1
                                                                                  : 0;
      to.append(character == "\\" ? "\\\\" : character);
    } else {
      if (character.find_first_of("\\.^$") == 0) to.push_back('\\');
      to.append(character == "%"   ? ".*"
                : character == "_" ? "."
                : character == "(" ? "(?:"
                                   : character);
    }
  }
  to.append(")$");
}

} // namespace weir::library
