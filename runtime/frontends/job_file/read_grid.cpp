#include <weir/runtime/frontends/job_file/read_grid.hpp>

#include <fmt/core.h>

#include <charconv>

namespace weir {
namespace {

/// The number in a value such as `3mo`, if `unit` is its unit.
std::optional<int> calendar_count(job_table& table, const std::string& key, std::string_view unit) {
  constexpr int most = 3000;
  const std::string text = table.text(key).value_or("");
  const char* end = text.data() + text.size();
  int count = 0;
  const auto number = std::from_chars(text.data(), end, count);
  if (number.ec != std::errc{} || std::string_view{number.ptr, end} != unit) return std::nullopt;
  if (count < 1 || count > most)
    table.place(key).fail(fmt::format("'{0}' must be from 1{1} to {2}{1}", key, unit, most));
  return count;
}

} // namespace

std::optional<fixed_windows> read_grid(job_table& table) {
  fixed_windows windows{.timezone = table.text("timezone").value_or(""),
                        .offset = table.offset("offset").value_or(duration::zero())};
  const auto weekly = calendar_count(table, "slide", "w");
  windows.slide =
      weekly ? std::optional<duration>{std::chrono::weeks{*weekly}} : table.span("slide");
  if (!table.has("size")) return std::nullopt;

  const auto weeks = calendar_count(table, "size", "w");
  if (weeks) {
    windows.size = std::chrono::weeks{*weeks};
  } else if (const auto months = calendar_count(table, "size", "mo")) {
    windows.months = *months;
  } else if (const auto years = calendar_count(table, "size", "y")) {
    windows.months = 12 * *years;
  } else {
    windows.size = table.span("size").value();
  }
  if (weeks || weekly)
    windows.offset = shifted(timestamp{windows.offset}, calendar_weeks().offset).time_since_epoch();
  return windows;
}

void refuse_grid_keys(job_table& table) {
  for (const char* key : {"slide", "timezone", "offset"}) {
    if (table.has(key))
      table.place(key).fail(fmt::format("'{}' goes with 'size'; sessions have only a 'gap'", key));
  }
}

} // namespace weir
