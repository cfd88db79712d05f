#include <weir/runtime/frontends/sql/syntax/source_text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

} // namespace

source_text::source_text(std::string label, std::string_view text)
    : label_{std::move(label)}, text_{text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)} {
  // PostgreSQL ends a line at a lone carriage return too.
  if (text_.find('\n') == std::string::npos) std::ranges::replace(text_, '\r', '\n');
  for (std::size_t offset = 0; offset < text_.size(); ++offset) {
    if (text_[offset] == '\n') line_starts_.push_back(offset + 1);
  }
}

position source_text::of_character(std::size_t number) const {
  for (std::size_t offset = 0; offset < text_.size(); ++offset) {
    if (starts_character(text_[offset]) && number-- <= 1) return {offset};
  }
  return {text_.find_last_not_of(" \t\r\n") + 1};
}

std::string_view source_text::line_before(position at) const {
  const std::string_view before = std::string_view{text_}.substr(0, at.offset);
  return before.substr(before.rfind('\n') + 1);
}

std::pair<std::uint32_t, std::uint32_t> source_text::line_and_column(position at) const {
  return {std::ranges::upper_bound(line_starts_, at.offset) - line_starts_.begin(),
          1 + std::ranges::count_if(line_before(at), starts_character)};
}

std::string source_text::place(position at) const {
  const auto [line, column] = line_and_column(at);
  return fmt::format("{}:{}:{}", label_, line, column);
}

std::string source_text::excerpt(position at) const {
  constexpr std::size_t reach = 100;
  std::string_view before = line_before(at);
  before.remove_prefix(before.size() - std::min(before.size(), reach));
  while (!before.empty() && !starts_character(before.front())) before.remove_prefix(1);

  const std::string_view rest = std::string_view{text_}.substr(std::min(at.offset, text_.size()));
  std::size_t shown = std::min({rest.find_first_of("\r\n"), rest.size(), reach});
  while (shown > 0 && shown < rest.size() && !starts_character(rest[shown])) --shown;

  std::string line = fmt::format("{}{}", before, rest.substr(0, shown));
  std::ranges::replace_if(
      line, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  return fmt::format("\n  {}\n  {:{}}^", line, "", std::ranges::count_if(before, starts_character));
}

void source_text::fail(position at, const std::string& message) const {
  throw placed_error{fmt::format("{}: {}{}", place(at), message, excerpt(at))};
}

} // namespace weir::sql
