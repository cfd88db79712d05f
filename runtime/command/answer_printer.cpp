#include <weir/runtime/command/answer_printer.hpp>

#include <weir/runtime/command/console.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

schema shown_columns(const sql_answer& answer) {
  schema columns = answer.rows->columns;
  columns.resize(answer.names.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns[index].name = answer.names[index];
  }
  return columns;
}

bool holds_numbers(const data_type& type) {
  using enum column_type;
  return std::ranges::any_of(std::array{int2, int4, integer, float4, real, numeric},
                             [&](column_type each) { return type.is(each); });
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  return printable(text);
}

} // namespace

answer_printer::answer_printer(const sql_answer& answer, bool as_table)
    : columns_{shown_columns(answer)}, order_{answer.order}, width_{answer.rows.width()},
      changes_{!answer.rows->appends()}, as_table_{as_table}, csv_{columns_} {
  if (!as_table_) pending_.append(csv_.header());
}

void answer_printer::add(std::span<const record> rows) {
  for (const record& each : rows) {
    if (!changes_ && !as_table_ && order_.empty()) {
      print_csv(each.row());
      continue;
    }
    cell_reader cells = each.row().cells();
    const bool leaves = changes_ && cells.next().bytes == "-";
    const auto entry = counts_.emplace(cells.rest(), 0).first;
    if ((entry->second += leaves ? -1 : 1) == 0) counts_.erase(entry);
  }
}

void answer_printer::finish() {
  std::vector<row_view> rows;
  for (const auto& [row, count] : counts_) {
    rows.insert(rows.end(), static_cast<std::size_t>(count), row_view{row});
  }
  std::vector<sort_column> order = order_;
  for (std::size_t index = 0; index < width_; ++index) order.push_back({index});
  std::ranges::stable_sort(rows, [&](row_view one, row_view other) {
    for (const sort_column& by : order) {
      const auto result = compare(one[by.index], other[by.index], {by.descending, by.nulls_first});
      if (std::is_neq(result)) return std::is_lt(result);
    }
    return false;
  });

  if (as_table_) return print_table(rows);
  for (const row_view row : rows) print_csv(row);
  print_result(pending_.view());
}

void answer_printer::print_csv(row_view row) {
  cell_reader cells = row.cells();
  cells.skip(columns_.size());
  csv_.encode(row_view{row.bytes().substr(0, row.bytes().size() - cells.rest().size())}, pending_);
  pending_.append("\n");
  if (pending_.size() < std::size_t{1} << 16) return;
  print_result(pending_.view());
  pending_.clear();
}

void answer_printer::print_table(const std::vector<row_view>& rows) const {
  std::vector<std::vector<std::string>> lines(rows.size() + 1);
  for (const column& each : columns_) lines[0].push_back(on_one_line(each.name));
  for (std::size_t index = 0; index < rows.size(); ++index) {
    cell_reader cells = rows[index].cells();
    lines[index + 1].resize(columns_.size());
    for (std::string& text : lines[index + 1]) text = on_one_line(to_string(cells.next()));
  }
  std::vector<std::size_t> widths(columns_.size());
  for (const std::vector<std::string>& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
      widths[index] =
          std::max(widths[index],
                   static_cast<std::size_t>(std::ranges::count_if(line[index], starts_character)));
    }
  }
  std::vector<std::string> rule;
  rule.reserve(widths.size());
  for (const std::size_t width : widths) rule.emplace_back(width, '-');
  lines.insert(lines.begin() + 1, std::move(rule));

  std::string text;
  for (std::vector<std::string>& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      line[index] = holds_numbers(columns_[index].type)
                        ? fmt::format("{:>{}}", line[index], widths[index])
                        : fmt::format("{:{}}", line[index], widths[index]);
    }
    const std::string joined = fmt::format("{}", fmt::join(line, "  "));
    text.append(joined, 0, joined.find_last_not_of(' ') + 1).push_back('\n');
  }
  print_result(fmt::format("{}({})\n", text, counted(rows.size(), "row")));
}

} // namespace weir
