#include <weir/runtime/frontends/job_file/job_variables.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>

namespace weir {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool value_occurs_at(std::string_view text, std::size_t at, std::string_view value) {
  constexpr std::size_t unmistakable = 8;
  if (!text.substr(at).starts_with(value)) return false;
  const auto splits_word = [text](std::size_t cut) {
    return cut > 0 && cut < text.size() && is_word_letter(text[cut - 1]) &&
           is_word_letter(text[cut]);
  };
  return value.size() >= unmistakable || (!splits_word(at) && !splits_word(at + value.size()));
}

} // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str()); // NOLINT(concurrency-mt-unsafe): weir sets none.
  return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

std::string job_variables::expand(std::string_view written, const variable_lookup& lookup) {
  std::string result;
  bool has_variable = false;
  for (std::string_view rest = written; !rest.empty();) {
    if (rest.starts_with("$${")) {
      result += "${";
      rest.remove_prefix(3);
    } else if (rest.starts_with("${")) {
      const std::size_t end = rest.find('}');
      const std::string name{rest.substr(2, end - 2)};
      if (end == std::string_view::npos || name.empty() ||
          !std::ranges::all_of(name, is_word_letter)) {
        throw error{errc::invalid_job,
                    "'${' must start a variable such as ${NAME}; write '$${' for the text itself"};
      }
      const auto value = lookup(name);
      if (!value) throw error{errc::invalid_job, "environment variable " + name + " is not set"};
      remember(rest.substr(0, end + 1), *value);
      result += *value;
      has_variable = true;
      rest.remove_prefix(end + 1);
    } else {
      result += rest.front();
      rest.remove_prefix(1);
    }
  }
  if (has_variable) remember(written, result);
  return result;
}

void job_variables::remember(std::string_view written, const std::string& value) {
  // Messages show a path in its compacted form too.
  std::string compacted = std::filesystem::path{value}.lexically_normal();
  if (compacted.ends_with('/')) compacted.pop_back();
  for (const std::string& form : {value, compacted}) {
    if (form.find_first_not_of("./ ") == std::string::npos) continue;
    if (std::ranges::find(expansions_, form, &expansion::value) != expansions_.end()) continue;
    const auto shorter = std::ranges::find_if(
        expansions_, [&](const expansion& other) { return other.value.size() < form.size(); });
    expansions_.insert(shorter, {std::string{written}, form});
  }
}

std::string job_variables::conceal(std::string_view text) const {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    // Concealing twice must change nothing more.
    const auto done = std::ranges::find_if(expansions_, [&](const expansion& each) {
      return text.substr(at).starts_with(each.written);
    });
    const auto found = std::ranges::find_if(
        expansions_, [&](const expansion& each) { return value_occurs_at(text, at, each.value); });
    if (found != expansions_.end()) {
      result += found->written;
      at += found->value.size();
    } else if (done != expansions_.end()) {
      result += done->written;
      at += done->written.size();
    } else {
      result += text[at++];
    }
  }
  return result;
}

std::string job_variables::reveal(std::string_view text) const {
  std::string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(
        expansions_, [&](const expansion& each) { return text.starts_with(each.written); });
    const bool plain = found == expansions_.end();
    result += plain ? text.substr(0, 1) : std::string_view{found->value};
    text.remove_prefix(plain ? 1 : found->written.size());
  }
  return result;
}

} // namespace weir
