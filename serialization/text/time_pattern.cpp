#include <weir/serialization/text/time_pattern.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// The parts of a time from the coarsest, each with the directives that give it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> time_parts{{
    {"year", "Yy"},
    {"month", "mbBh"},
    {"day", "de"},
    {"hour", "HkIl"},
    {"minute", "M"},
    {"second", "S"},
    {"fraction", "f"},
}};

/// Directives that stand for others.
constexpr std::array<std::pair<char, std::string_view>, 10> directive_aliases{{
    {'F', "%Y-%m-%d"},
    {'D', "%m/%d/%y"},
    {'x', "%m/%d/%y"},
    {'T', "%H:%M:%S"},
    {'X', "%H:%M:%S"},
    {'R', "%H:%M"},
    {'r', "%I:%M:%S %p"},
    {'c', "%a %b %e %H:%M:%S %Y"},
    {'P', "%p"},
    {'N', "%f"},
}};

class pattern_translator {
public:
  explicit pattern_translator(std::string_view pattern) : pattern_{pattern} {
    if (pattern.find('%') == std::string_view::npos)
      refuse(R"(is not a strptime pattern, such as "%d/%m/%Y %H:%M:%S")");
    append(pattern);
    check_parts();
  }

  /// Writers drop a fraction of zero with its point, and patterns often leave the fraction out.
  [[nodiscard]] std::vector<std::string> patterns() const {
    constexpr std::string_view fraction = "%E*f";
    std::string other = translated_;
    if (const std::size_t at = other.find(fraction); at != std::string::npos) {
      const std::size_t point = at > 0 && (other[at - 1] == '.' || other[at - 1] == ',') ? 1 : 0;
      other.erase(at - point, point + fraction.size());
    } else if (has("S")) {
      other.insert(after_seconds_, ".%E*f");
    }
    if (other == translated_) return {translated_};
    return {translated_, other};
  }

private:
  [[noreturn]] void refuse(const std::string& why) const {
    throw error{errc::invalid_job, fmt::format("time_format '{}' {}", pattern_, why)};
  }

  [[nodiscard]] bool has(std::string_view any_of) const {
    return directives_.find_first_of(any_of) != std::string::npos;
  }

  void append(std::string_view text) {
    for (std::size_t index = 0; index < text.size(); ++index) {
      if (text[index] != '%') {
        translated_ += text[index];
        continue;
      }
      // Flags and widths, as in `%-d`, `%:z` and `%3f`, matter only to writers.
      const std::size_t letter = text.find_first_not_of("-_^#:.*EO0123456789", index + 1);
      if (letter == std::string_view::npos) refuse("ends within a directive");
      if (text[index + 1] == '.') translated_ += '.';
      append_directive(text[letter]);
      index = letter;
    }
  }

  void append_directive(char directive) {
    for (const auto& [alias, meaning] : directive_aliases) {
      if (alias == directive) return append(meaning);
    }
    if (directive == 'Z') {
      refuse("has %Z, but zone abbreviations are ambiguous; use %z, or write the abbreviation "
             "itself and set timezone");
    }
    if (std::string_view{"CGgjUVW"}.find(directive) != std::string_view::npos) {
      refuse(fmt::format("has %{}, but dates by century, week or day of the year are not read; "
                         "write them with year, month and day",
                         directive));
    }
    if (std::string_view{"YymbBhdeHkIlMSfpszaAuwnt%"}.find(directive) == std::string_view::npos)
      refuse(fmt::format("has %{}, which is no directive of strptime", directive));
    directives_ += directive;
    // cctz's spellings of a fraction, of an offset that may have a colon, and of four digits.
    translated_ += directive == 'f'   ? "%E*"
                   : directive == 'z' ? "%E"
                   : directive == 'Y' ? "%E4"
                                      : "%";
    translated_ += directive;
    if (directive == 'S') after_seconds_ = translated_.size();
  }

  void check_parts() const {
    if (has("s")) {
      if (std::ranges::none_of(time_parts, [&](const auto& part) { return has(part.second); }))
        return;
      refuse(R"(has more than the seconds since 1970 of %s; time_unit = "s" reads a fraction too)");
    }
    const std::pair<std::string_view, std::string_view>* missing = nullptr;
    for (const auto& part : time_parts) {
      const auto count = std::ranges::count_if(
          directives_, [&](char each) { return part.second.find(each) != std::string_view::npos; });
      if (count > 1)
        refuse(fmt::format("has the {} twice; %m is the month and %M the minute", part.first));
      if (count == 0 && missing == nullptr) missing = &part;
      if (missing != nullptr && (count > 0 || missing == time_parts.data())) {
        refuse(fmt::format("has no {} (%{}), so it cannot name one instant", missing->first,
                           missing->second.front()));
      }
    }
    if (has("p") && !has("Il")) refuse("has %p, which counts only with the 12 hours of %I, not %H");
    if (has("Il") && !has("p")) refuse("has 12 hours but no %p for AM and PM; %H has 24");
  }

  std::string_view pattern_;
  std::string translated_;
  std::string directives_;
  std::size_t after_seconds_ = 0;
};

} // namespace

std::vector<std::string> cctz_patterns_for(std::string_view pattern) {
  return pattern.empty() ? std::vector<std::string>{} : pattern_translator{pattern}.patterns();
}

} // namespace weir
