#include <weir/serialization/text/number_text.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Takes a mark between groups of digits: `mark`, an apostrophe or some kind of space.
bool take_group_mark(std::string_view& text, char mark) {
  for (const std::string_view space : {"\xC2\xA0", "\xE2\x80\xAF"}) {
    if (!text.starts_with(space)) continue;
    text.remove_prefix(space.size());
    return true;
  }
  return take_byte(text, mark) || take_byte(text, ' ') || take_byte(text, '\'');
}

/// Appends the number with a point for `decimal`, and says whether any groups are of three digits.
bool append_ungrouped(std::string_view text, char decimal, std::string& to) {
  const std::string_view first = take_while(text, is_ascii_digit);
  to += first;
  while (take_group_mark(text, decimal == ',' ? '.' : ',')) {
    const std::string_view group = take_while(text, is_ascii_digit);
    if (first.empty() || first.size() > 3 || first.front() == '0' || group.size() != 3)
      return false;
    to += group;
  }
  if (take_byte(text, decimal)) to += '.';
  to += text;
  return text.find_first_of(",.") == std::string_view::npos;
}

/// Typeset tables, and spreadsheets in some languages, write U+2212 for a minus.
std::string_view take_sign(std::string_view& text) {
  if (constexpr std::string_view minus = "\xE2\x88\x92"; text.starts_with(minus)) {
    text.remove_prefix(minus.size());
    return "-";
  }
  const std::string_view sign = text.substr(0, text.starts_with('-') || text.starts_with('+'));
  text.remove_prefix(sign.size());
  return sign;
}

/// A point that could as well group thousands, as in `1.234`.
bool may_group(std::string_view digits) {
  const std::size_t point = digits.find('.');
  return point >= 1 && point <= 3 && digits.size() == point + 4 && digits.front() != '0' &&
         std::all_of(digits.begin() + static_cast<std::ptrdiff_t>(point) + 1, digits.end(),
                     is_ascii_digit);
}

} // namespace

std::optional<std::string_view> plain_number(std::string_view text, const number_format& format,
                                             std::string& scratch, std::string& reason) {
  std::string_view digits = trimmed(text);
  std::string_view sign = take_sign(digits);
  if (const std::string& currency = format.currency; !currency.empty()) {
    if (digits.starts_with(currency)) {
      digits = trimmed(digits.substr(currency.size()));
      if (sign.empty()) sign = take_sign(digits);
    } else if (digits.ends_with(currency)) {
      digits = trimmed(digits.substr(0, digits.size() - currency.size()));
    }
  }
  if (digits.empty() ||
      !(is_ascii_digit(digits.front()) || digits.front() == ',' || digits.front() == '.')) {
    return text;
  }

  const auto commas = std::count(digits.begin(), digits.end(), ',');
  const auto points = std::count(digits.begin(), digits.end(), '.');
  char decimal = format.decimal.value_or('.');
  if (!format.decimal && commas > 0 && points > 0) {
    decimal = digits[digits.find_last_of(",.")];
  } else if (!format.decimal && format.either_mark) {
    if (commas == 1 || points > 1) decimal = ',';
    if (points == 1 && may_group(digits)) {
      reason = excerpt(text) +
               R"( is ambiguous in a file with semicolons; set decimal = "." if )"
               R"(it has a fraction, or decimal = "," if the point groups thousands)";
      return std::nullopt;
    }
  } else if (!format.decimal && commas == 1) {
    scratch.clear();
    reason = excerpt(text) + R"( has a comma; set decimal = "," if that starts a fraction)";
    if (append_ungrouped(digits, '.', scratch)) {
      reason += R"(, or decimal = "." if it groups thousands)";
    }
    return std::nullopt;
  }

  scratch = sign;
  if (!append_ungrouped(digits, decimal, scratch)) {
    if (!format.decimal) return text;
    reason = fmt::format("{} is not a number with the decimal mark '{}'", excerpt(text), decimal);
    return std::nullopt;
  }
  return scratch == trimmed(text) ? text : std::string_view{scratch};
}

std::string number_advice(std::string_view text) {
  text = trimmed(text);
  const std::size_t first = text.find_first_of("0123456789");
  // Spreadsheets write errors such as #DIV/0!.
  if (first == std::string_view::npos || text.starts_with('#')) {
    return "; if it stands for no value, list it in the source's `null`";
  }
  std::string_view before = text.substr(0, first);
  take_sign(before);
  if (before.ends_with('-')) before.remove_suffix(1);
  // Taken for a currency, a dash would be dropped, and the sign with it.
  for (const std::string_view dash : {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212"}) {
    if (before.find(dash) != std::string_view::npos || text.ends_with(dash)) return "";
  }
  const std::string_view after = text.substr(text.find_last_of("0123456789") + 1);
  const std::string_view sign = trimmed(before.empty() ? after : before);
  const auto is_symbol = [](char byte) { return byte == '$' || (byte & 0x80) != 0; };
  const bool is_code = sign.size() == 3 && std::all_of(sign.begin(), sign.end(), is_ascii_upper);
  if (sign.size() > 4 || (!before.empty() && !after.empty()) ||
      !(is_code || std::any_of(sign.begin(), sign.end(), is_symbol))) {
    return "";
  }
  return fmt::format(R"(; set currency = "{}" in the source if all amounts are in that)", sign);
}

} // namespace weir
