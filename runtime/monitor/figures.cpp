#include <weir/runtime/monitor/figures.hpp>

#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// In a terminal's columns, of which a Japanese character takes two.
std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &character);
    width += size < 0 ? 1 : static_cast<std::size_t>(utf8proc_charwidth(character));
    text.remove_prefix(size < 0 ? 1 : static_cast<std::size_t>(size));
  }
  return width;
}

} // namespace

std::string with_commas(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(std::uint64_t count, const std::string& noun) {
  return with_commas(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string rough_count(double count) {
  if (count >= 999.95e6) return fmt::format("{:.1f}G", count / 1e9);
  if (count >= 999.95e3) return fmt::format("{:.1f}M", count / 1e6);
  if (count >= 999.5) return fmt::format("{:.1f}k", count / 1e3);
  return fmt::format("{:.{}f}", count, count > 0 && count < 1 ? 1 : 0);
}

std::string rough_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, units.at(unit));
}

double to_seconds(duration span) { return std::chrono::duration<double>{span}.count(); }

std::string rough_duration(duration span) {
  const double seconds = to_seconds(span);
  const auto whole = static_cast<std::int64_t>(seconds);
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1e3);
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (seconds < 60) return fmt::format("{} s", whole);
  if (seconds < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  if (seconds < 86400) return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
  return fmt::format("{} d {} h", whole / 86400, whole / 3600 % 24);
}

std::string rounded_up_setting(duration span) {
  using namespace std::chrono_literals;
  for (const duration unit : std::array<duration, 6>{24h, 1h, 1min, 1s, 1ms, 1us}) {
    if (span < 20 * unit || span > duration::max() - unit) continue;
    return format_duration((span + unit - 1ns) / unit * unit);
  }
  return format_duration(span);
}

std::string watermark_text(timestamp watermark) {
  if (watermark == start_of_time) return "the start";
  return watermark == end_of_time ? "the end" : to_string(watermark);
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code < ' ' && letter != '\n' && letter != '\t') || code == 0x7F) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result;
}

std::string aligned_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t index = 0; index + 1 < row.size(); ++index) {
      widths[index] = std::max(widths[index], width_of(row[index]));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t index = 0; index < row.size(); ++index) {
      text += "  " + row[index];
      if (index + 1 < row.size()) text.append(widths[index] - width_of(row[index]), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace weir
