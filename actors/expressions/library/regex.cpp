#include <weir/actors/expressions/library/regex.hpp>

#include <weir/actors/expressions/kernels/call_frame.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/serialization/base/ascii.hpp>

#include <fmt/core.h>
#include <re2/re2.h>

#include <charconv>

namespace weir::library {
namespace {

[[noreturn]] void refuse_regex(std::string_view reason) {
  fail_row(fmt::format("invalid regular expression: {}", reason));
}

/// What goes between brackets for a class: in ASCII, and beyond.
struct class_members {
  std::string_view ascii;
  std::string_view others;
};

class_members class_named(std::string_view name) {
  constexpr std::string_view letters = R"(\pL\p{Nl})";
  constexpr std::string_view spaces =
      R"(\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000})";
  static const std::map<std::string_view, class_members> classes{
      {"alpha", {"A-Za-z", letters}},
      {"alnum", {"A-Za-z0-9", R"(\pL\p{Nl}\p{Nd})"}},
      {"word", {"A-Za-z0-9_", R"(\pL\p{Nl}\p{Nd})"}},
      {"upper", {"A-Z", R"(\p{Lu})"}},
      {"lower", {"a-z", R"(\p{Ll})"}},
      {"digit", {"0-9", ""}},
      {"xdigit", {"0-9A-Fa-f", ""}},
      {"space", {R"(\t-\r )", spaces}},
      {"blank", {R"(\t )", ""}},
      {"punct", {"[:punct:]", R"(\pP\pS)"}},
      {"cntrl", {"[:cntrl:]", R"(\p{Cc})"}},
      {"ascii", {"[:ascii:]", ""}},
      {"graph", {"[:graph:]", R"(\pL\pM\pN\pP\pS)"}},
      {"print", {"[:print:]", R"(\pL\pM\pN\pP\pS\p{Zs})"}}};
  const auto found = classes.find(name);
  if (found == classes.end()) refuse_regex("invalid character class");
  return found->second;
}

/// Rewrites a pattern in RE2's syntax.
class regex_translator {
public:
  regex_translator(std::string_view pattern, bool by_line, bool for_ascii)
      : rest_{pattern}, by_line_{by_line}, for_ascii_{for_ascii} {
    if (by_line) result = "(?m)";
    while (!rest_.empty()) translate_next();
  }

  std::string result;
  bool has_classes = false;
  bool has_greedy = false;
  bool has_lazy = false;
  bool has_choice = false;

private:
  std::string members_of(std::string_view name) {
    const class_members members = class_named(name);
    has_classes |= !members.others.empty();
    return fmt::format("{}{}", members.ascii, for_ascii_ ? "" : members.others);
  }

  void add_code(std::int32_t code) { result += fmt::format("\\x{{{:x}}}", code); }

  void add_literal() {
    const std::int32_t code = code_point_of(take_character(rest_));
    if (code < 0) refuse_regex("it is not UTF-8");
    add_code(code);
  }

  void add_hex(std::size_t least, std::size_t most) {
    std::int32_t code = 0;
    const char* end = rest_.data() + std::min(most, rest_.size());
    const auto read = std::from_chars(rest_.data(), end, code, 16);
    const auto size = static_cast<std::size_t>(read.ptr - rest_.data());
    if (read.ec != std::errc{} || size < least) refuse_regex("invalid escape \\ sequence");
    rest_.remove_prefix(size);
    add_code(code);
  }

  void translate_escape(bool in_brackets) {
    if (rest_.empty()) refuse_regex("invalid escape \\ sequence");
    const char letter = rest_.front();
    if (!is_ascii_letter(letter) && !is_ascii_digit(letter)) return add_literal();
    rest_.remove_prefix(1);
    if (const std::size_t place = std::string_view{"abBefnrtv"}.find(letter);
        place != std::string_view::npos)
      return add_code("\a\b\\\033\f\n\r\t\v"[place]);
    if (const std::size_t place = std::string_view{"dsw"}.find(ascii_lower(letter));
        place != std::string_view::npos) {
      const std::string members = members_of(std::array{"digit", "space", "word"}.at(place));
      const bool is_negated = is_ascii_upper(letter);
      if (!in_brackets) {
        result += fmt::format("[{}{}]", is_negated ? "^" : "", members);
      } else if (!is_negated) {
        result += members;
      } else if (letter == 'D' || rest_.starts_with(std::string{'\\', ascii_lower(letter)}) ||
                 result.ends_with(members)) {
        // Beside its own class, as in `[\s\S]`, the two cover everything.
        result += letter == 'D' ? "\\D" : "\\x00-\\x{10ffff}";
      } else {
        refuse_regex("\\S and \\W are not supported between brackets; write [^...]");
      }
      return;
    }
    if (letter == 'x') return add_hex(1, 8);
    if (letter == 'u' || letter == 'U')
      return add_hex(letter == 'u' ? 4 : 8, letter == 'u' ? 4 : 8);
    if (is_ascii_digit(letter)) refuse_regex("back references and octal escapes are not supported");
    if (std::string_view{"mMyY"}.find(letter) != std::string_view::npos)
      refuse_regex("word boundaries are not supported; write (^|\\W) or (\\W|$)");
    if (in_brackets || (letter != 'A' && letter != 'Z')) refuse_regex("invalid escape \\ sequence");
    result += letter == 'A' ? "\\A" : "\\z";
  }

  void translate_brackets() {
    result += '[';
    if (take_byte(rest_, '^')) result += by_line_ ? "^\\n" : "^";
    for (bool is_first = true; is_first || !take_byte(rest_, ']'); is_first = false) {
      if (rest_.empty()) refuse_regex("brackets [] not balanced");
      if (rest_.starts_with("[.") || rest_.starts_with("[="))
        refuse_regex("collating elements are not supported");
      if (rest_.starts_with("[:")) {
        const std::size_t end = rest_.find(":]", 2);
        if (end == std::string_view::npos) refuse_regex("brackets [] not balanced");
        result += members_of(rest_.substr(2, end - 2));
        rest_.remove_prefix(end + 2);
      } else if (take_byte(rest_, '\\')) {
        translate_escape(true);
      } else if (!is_first && !rest_.starts_with("-]") && take_byte(rest_, '-')) {
        result += '-';
      } else {
        add_literal();
      }
    }
    result += ']';
  }

  void translate_quantifier() {
    const std::size_t size = rest_.front() == '{' ? rest_.find('}') + 1 : 1;
    if (size == 0) refuse_regex("braces {} not balanced");
    const std::string_view written = rest_.substr(0, size);
    if (size > 1 && written.find_first_not_of("0123456789,", 1) != size - 1)
      refuse_regex("invalid repetition count(s)");
    result += written;
    rest_.remove_prefix(size);
    const bool is_lazy = take_byte(rest_, '?');
    if (is_lazy) result += '?';
    if (size == 1 || written.find(',') != std::string_view::npos)
      (is_lazy ? has_lazy : has_greedy) = true;
  }

  void translate_next() {
    const char next = rest_.front();
    if (take_byte(rest_, '\\')) return translate_escape(false);
    if (take_byte(rest_, '[')) return translate_brackets();
    if (next == '*' || next == '+' || next == '?' ||
        (next == '{' && rest_.size() > 1 && is_ascii_digit(rest_[1])))
      return translate_quantifier();
    if (std::string_view{"()|^$."}.find(next) == std::string_view::npos) return add_literal();
    if (rest_.starts_with("(?") && !rest_.starts_with("(?:"))
      refuse_regex("lookahead and lookbehind are not supported, and options must come first");
    const std::size_t size = rest_.starts_with("(?:") ? 3 : 1;
    has_choice |= next == '|';
    result += rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  std::string_view rest_;
  bool by_line_;
  bool for_ascii_;
};

std::string literal_prefix(std::string_view pattern) {
  if (pattern.find('|') != std::string_view::npos) return {};
  std::string_view prefix = take_while(pattern, [](char byte) {
    return static_cast<unsigned char>(byte) < 0x80 &&
           std::string_view{"\\[](){}*+?^$."}.find(byte) == std::string_view::npos;
  });
  if (!prefix.empty() && pattern.find_first_of("*?{") == 0) prefix.remove_suffix(1);
  return std::string{prefix};
}

} // namespace

regex_flags::regex_flags(std::string_view letters) {
  for (const char letter : letters) {
    switch (letter) {
    case 'g': global = true; break;
    case 'i':
    case 'c': ignores_case = letter == 'i'; break;
    case 'n':
    case 'm':
    case 's': by_line = letter != 's'; break;
    default:
      fail_row(fmt::format(
          "invalid regular expression option: \"{}\"; the options are c, g, i, m, n and s",
          letter));
    }
  }
}

regex::regex(std::string_view pattern) {
  if (pattern.starts_with("(?") && pattern.size() > 2 && is_ascii_letter(pattern[2])) {
    pattern.remove_prefix(2);
    own_flags_ = regex_flags{take_while(pattern, is_ascii_letter)};
    if (!take_byte(pattern, ')') || own_flags_.global) refuse_regex("invalid embedded option");
  }
  pattern_ = pattern;
  prefix_ = literal_prefix(pattern);
  const regex_translator parts{pattern, false, true};
  has_classes_ = parts.has_classes;
  is_lazy_ = parts.has_lazy;
  is_mixed_ = parts.has_lazy && (parts.has_greedy || parts.has_choice);
  groups_.resize(static_cast<std::size_t>(compiled(regex_flags{}, true).NumberOfCapturingGroups()) +
                 1);
}

regex::~regex() = default;

void regex::require_same_extent() const {
  if (is_mixed_) {
    refuse_regex("a lazy quantifier beside a greedy one or | is not supported; "
                 "write [^x]* in place of .*?");
  }
}

const re2::RE2& regex::compiled(const regex_flags& flags, bool for_ascii) {
  const bool ignores_case = flags.ignores_case || own_flags_.ignores_case;
  const bool by_line = flags.by_line || own_flags_.by_line;
  auto& variant = variants_[(ignores_case ? 4U : 0U) + (by_line ? 2U : 0U) + (for_ascii ? 1U : 0U)];
  if (!variant) {
    re2::RE2::Options options;
    options.set_log_errors(false);
    options.set_case_sensitive(!ignores_case);
    options.set_dot_nl(!by_line);
    options.set_longest_match(!is_lazy_);
    options.set_max_mem(32 << 20);
    variant =
        std::make_unique<re2::RE2>(regex_translator{pattern_, by_line, for_ascii}.result, options);
  }
  if (!variant->ok()) refuse_regex(variant->error().substr(0, variant->error().find(':')));
  return *variant;
}

void regex::open(std::string_view subject, const regex_flags& flags, std::size_t from) {
  searching_ = &compiled(flags, !has_classes_ || is_ascii(subject));
  uses_prefix_ = !prefix_.empty() && searching_->options().case_sensitive();
  subject_ = subject;
  from_ = from;
}

bool regex::is_in(std::string_view subject, const regex_flags& flags) {
  open(subject, flags);
  if (uses_prefix_) from_ = subject_.find(prefix_);
  return from_ <= subject_.size() &&
         searching_->Match(subject_, from_, subject_.size(), re2::RE2::UNANCHORED, nullptr, 0);
}

bool regex::next() {
  if (uses_prefix_) from_ = subject_.find(prefix_, from_);
  if (from_ > subject_.size()) return false;
  const auto match = [this](re2::RE2::Anchor anchor) {
    return searching_->Match(subject_, from_, subject_.size(), anchor, groups_.data(),
                             static_cast<int>(groups_.size()));
  };
  // An anchored match takes one pass where a search takes three.
  if (!(uses_prefix_ && match(re2::RE2::ANCHOR_START)) && !match(re2::RE2::UNANCHORED))
    return false;
  from_ = static_cast<std::size_t>(groups_[0].data() - subject_.data()) + groups_[0].size();
  if (groups_[0].empty()) {
    ++from_;
    while (from_ < subject_.size() && continues_character(subject_[from_])) ++from_;
  }
  return true;
}

std::string_view regex::group(std::size_t index) const {
  if (index >= groups_.size()) return {};
  return {groups_[index].data(), groups_[index].size()};
}

std::size_t regex::groups() const { return groups_.size() - 1; }

} // namespace weir::library
