#include <weir/runtime/simulation/output_judge.hpp>

#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::simulation {
namespace {

std::int64_t count_in(const row_counts& counts, const std::string& row) {
  const auto found = counts.find(row);
  return found == counts.end() ? 0 : found->second;
}

std::string list_surplus(const char* label, const row_counts& more, const row_counts& fewer,
                         bool encoded) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> lines;
  for (const auto& [row, count] : more) {
    const std::int64_t others = count_in(fewer, row);
    if (count <= others) continue;
    lines.push_back(fmt::format("\n  {}: {}", label, encoded ? readable(row_view{row}) : row));
    if (count > 1) lines.back() += fmt::format("  ({} times against {})", count, others);
  }
  std::sort(lines.begin(), lines.end());
  std::string text;
  for (std::size_t index = 0; index < std::min(lines.size(), most_shown); ++index)
    text += lines[index];
  if (lines.size() > most_shown) text += fmt::format("\n  and {} more", lines.size() - most_shown);
  return text;
}

std::string without_column(row_view row, std::size_t column) {
  byte_buffer kept;
  cell_reader cells = row.cells();
  for (std::size_t index = 0; !cells.done(); ++index) {
    const cell value = cells.next();
    if (index != column) row_writer{kept}.add(value);
  }
  return std::string{kept.view()};
}

/// A container is a cell that holds a number and then a row for each element. No schema is at hand,
/// but text hardly ever reads as that.
std::optional<std::string> as_container(cell_reader elements) {
  if (elements.next().kind != cell_kind::integer || elements.done()) return std::nullopt;
  std::string text = "[";
  while (!elements.done()) {
    const cell element = elements.next();
    if (element.kind != cell_kind::text || element.bytes.empty() || !is_valid_row(element.bytes))
      return std::nullopt;
    text += readable(row_view{element.bytes}) + (elements.done() ? "" : "; ");
  }
  return text + "]";
}

std::string readable_cell(cell value) {
  if (value.kind != cell_kind::text || !is_valid_row(value.bytes)) return to_string(value);
  if (auto text = as_container(cell_reader{value.bytes})) return std::move(*text);
  // A join passes each side on as a row in one cell.
  const auto is_control = [](char each) { return static_cast<unsigned char>(each) < '\t'; };
  if (std::ranges::none_of(value.bytes, is_control) && is_utf8(value.bytes))
    return to_string(value);
  return "(" + readable(row_view{value.bytes}) + ")";
}

} // namespace

std::string readable(row_view row) {
  std::string text;
  for (cell_reader cells = row.cells(); !cells.done();) {
    text += readable_cell(cells.next());
    if (!cells.done()) text += ',';
  }
  return text;
}

std::string describe_difference(const row_counts& found, const row_counts& wanted, bool encoded) {
  return list_surplus("extra", found, wanted, encoded) +
         list_surplus("missing", wanted, found, encoded);
}

std::string output_judge::add(std::span<const std::string> rows) {
  seen_ += rows.size();
  bool surplus = false;
  for (const std::string& each : rows) {
    if (!op_) {
      const std::int64_t count = ++net_[each];
      surplus = surplus || (wanted_ != nullptr && count > count_in(*wanted_, each));
      continue;
    }
    const row_view row{each};
    std::int64_t& count = net_[without_column(row, *op_)];
    count += row[*op_].bytes == "-" ? -1 : 1;
    if (count < 0) return "has taken back a row that it had not added:\n  " + to_string(row);
  }
  if (!surplus) return {};
  return "has published rows that the fault-free run does not:" +
         list_surplus("extra", net_, *wanted_, true);
}

void output_judge::upsert(row_view row, const key_columns& key, bool deletes) {
  ++seen_;
  byte_buffer cells;
  write_key(row, key, row_writer{cells});
  std::string name{cells.view()};
  if (const auto old = rows_by_key_.extract(name)) --net_[old.mapped()];
  if (deletes) return;
  ++net_[std::string{row.bytes()}];
  rows_by_key_.emplace(std::move(name), row.bytes());
}

std::string output_judge::finish() const {
  const std::string difference =
      wanted_ == nullptr ? "" : describe_difference(net_, *wanted_, true);
  return difference.empty() ? "" : "ends with other rows than the fault-free run:" + difference;
}

} // namespace weir::simulation
