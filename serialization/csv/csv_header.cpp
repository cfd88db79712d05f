#include <weir/serialization/csv/csv_header.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace weir {
namespace {

constexpr std::size_t header_search_bytes = std::size_t{1} << 20U;

/// A row near the top that is not blank, as one delimiter splits it.
struct sampled_row {
  /// Up to the last that is not empty.
  std::vector<std::string> values;
  std::size_t cells = 0;
  std::size_t expected_names = 0;
  bool follows_blank = false;
  std::string_view text;
  text_cursor before;
  text_cursor after;
};

struct row_sample {
  std::vector<sampled_row> rows;

  /// Lines with a broken quote.
  std::size_t broken = 0;
};

enum class value_kind : std::uint8_t { word, number, time };

value_kind kind_of_value(std::string_view value) {
  if (value.find_first_not_of("0123456789+-.,:/ TZ") != std::string_view::npos ||
      std::none_of(value.begin(), value.end(), is_digit) || value.starts_with('T') ||
      value.starts_with('Z')) {
    return value_kind::word;
  }
  return value.find_first_of("-:/", 1) == std::string_view::npos ? value_kind::number
                                                                 : value_kind::time;
}

row_sample sample_rows(text_cursor text, const csv_syntax& syntax,
                       const std::set<std::string>& expected) {
  const char* const top = text.next;
  byte_buffer unescaped;
  std::vector<std::string_view> cells(std::min<std::size_t>(64, text.rest().size() + 1));
  row_sample sample;
  bool follows_blank = false;
  while (sample.rows.size() + sample.broken < header_search_rows &&
         text.next - top < std::ptrdiff_t{header_search_bytes}) {
    const text_cursor before = text;
    const csv_split split = split_csv_row(text, syntax, cells, unescaped);
    if (split.outcome == csv_outcome::incomplete) break;
    if (split.outcome != csv_outcome::row) {
      text.pass_line_end(text.next + rest_of_line(text).size());
      if (text.line == before.line) break;
      ++sample.broken;
      continue;
    }
    if (const std::size_t wanted = std::min(split.cells, most_columns); wanted > cells.size()) {
      cells.resize(wanted);
      text = before;
      continue;
    }
    sampled_row row{{}, split.cells, 0, follows_blank, split.text, before, text};
    std::set<std::string> found;
    for (const std::string_view value :
         std::span{cells}.first(std::min(split.cells, cells.size()))) {
      row.values.emplace_back(trimmed(value));
      // No row can be a better header than a first that has all the names.
      if (expected.empty() ||
          (!sample.rows.empty() && sample.rows[0].expected_names == expected.size())) {
        continue;
      }
      if (std::string name = folded(value); expected.contains(name)) found.insert(std::move(name));
    }
    row.expected_names = found.size();
    while (!row.values.empty() && row.values.back().empty()) row.values.pop_back();
    follows_blank = row.values.empty();
    if (!follows_blank) sample.rows.push_back(std::move(row));
  }
  return sample;
}

bool looks_like_names(const sampled_row& row) {
  return std::all_of(row.values.begin(), row.values.end(), [](const std::string& value) {
    return kind_of_value(value) == value_kind::word;
  });
}

/// Whether a row has a number or time above another, and no name above one. Years name columns.
bool looks_like_values(const sampled_row& row, const sampled_row& below) {
  bool alike = false;
  for (std::size_t index = 0; index < std::min(row.values.size(), below.values.size()); ++index) {
    const std::string& value = row.values[index];
    const value_kind kind = kind_of_value(below.values[index]);
    const bool is_year = value.size() == 4 && (value.starts_with("19") || value.starts_with("20"));
    if (kind == value_kind::word || value.empty() || is_year) continue;
    if (kind_of_value(value) != kind) return false;
    alike = true;
  }
  return alike;
}

/// How many rows at the top are notes such as `Exported:,2024-03-01`, which may be as wide as the
/// table. They start with a label, or have values and are set off by a blank line.
std::size_t count_notes(const std::vector<sampled_row>& rows, std::size_t usual) {
  std::size_t notes = 0;
  bool only_labels = true;
  for (std::size_t index = 0; index + 1 < rows.size(); ++index) {
    const std::vector<std::string>& values = rows[index].values;
    const bool is_label = values.front().ends_with(':') && !values.back().ends_with(':');
    const bool is_narrow = values.size() < usual;
    if (!is_label && !is_narrow && looks_like_names(rows[index])) break;
    only_labels = only_labels && (is_label || is_narrow);
    const sampled_row& next = rows[index + 1];
    if (next.values.size() >= usual && looks_like_names(next) &&
        (next.follows_blank || (only_labels && is_label))) {
      notes = index + 1;
    }
  }
  return notes;
}

/// Whether the single cells above `rows[index]` are a title. They could also be the start of one
/// column whose values have stray delimiters, and then taking them for a title would lose rows.
bool is_below_title(const std::vector<sampled_row>& rows, std::size_t index) {
  for (std::size_t above = 0; above < index; ++above) {
    const std::string& words = rows[above].values.front();
    if (rows[above].cells > 1 || rows[above + 1].follows_blank ||
        std::count(words.begin(), words.end(), ' ') > 1 ||
        words.find_first_of("#:0123456789") != std::string::npos) {
      return true;
    }
  }
  const std::span below = std::span{rows}.subspan(index + 1);
  return std::any_of(below.begin(), below.end(), [&](const sampled_row& row) {
    return !looks_like_names(row) && !looks_like_values(rows[index], row);
  });
}

/// Rows above the header are narrower than the table. Rows of values are never taken for it, lest
/// a header that is too short pass for a title.
std::size_t header_by_shape(const std::vector<sampled_row>& rows) {
  std::map<std::size_t, std::size_t, std::greater<>> widths;
  for (const sampled_row& row : rows) ++widths[row.values.size()];
  const std::size_t usual =
      std::max_element(widths.begin(), widths.end(), [](const auto& one, const auto& other) {
        return one.second < other.second;
      })->first;
  if (const std::size_t notes = count_notes(rows, usual)) return notes;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].values.size() < usual) continue;
    if (index == 0) return index;
    if (rows[index - 1].values.size() == 1) return is_below_title(rows, index) ? index : 0;
    const bool above_values = index + 1 < rows.size() && !looks_like_names(rows[index + 1]);
    const bool much_wider = rows[index - 1].values.size() * 2 <= usual;
    return looks_like_names(rows[index]) && (above_values || much_wider) ? index : index - 1;
  }
  return 0;
}

std::size_t best_header(const std::vector<sampled_row>& rows) {
  std::size_t best = header_by_shape(rows);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const std::size_t names = rows[index].expected_names;
    const bool as_good_and_higher = names > 0 && names == rows[best].expected_names &&
                                    index < best && !looks_like_names(rows[best]);
    if (names > rows[best].expected_names || as_good_and_higher) best = index;
  }
  return best;
}

struct header_guess {
  csv_syntax syntax;
  sampled_row row;

  /// How many rows, itself among them, have as many cells as it; 0 if that is one cell.
  std::size_t agreeing = 0;

  /// It is one cell, and the rows below all have the same greater number.
  bool above_table = false;
  bool has_values = false;

  [[nodiscard]] auto merit() const {
    return std::tuple{row.expected_names, agreeing, row.cells, above_table};
  }
};

std::optional<header_guess> guess_header(const text_cursor& text, const csv_syntax& syntax,
                                         const csv_dialect& dialect,
                                         const std::set<std::string>& expected) {
  const std::vector<sampled_row> rows = sample_rows(text, syntax, expected).rows;
  if (rows.empty()) return std::nullopt;
  const std::size_t best = dialect.header ? 0 : best_header(rows);
  header_guess guess{syntax, rows[best]};
  if (dialect.header == 0U) guess.row.expected_names = guess.row.cells == dialect.names.size();
  for (const sampled_row& row : std::span{rows}.subspan(best)) {
    if (row.cells > 1 && row.cells == guess.row.cells) ++guess.agreeing;
  }
  const std::span below = std::span{rows}.subspan(best + 1);
  guess.above_table = guess.row.cells == 1 && below.size() > 1 &&
                      std::all_of(below.begin(), below.end(), [&](const sampled_row& row) {
                        return row.cells > 1 && row.cells == below.front().cells;
                      });
  guess.has_values = !dialect.header && guess.row.expected_names == 0 &&
                     looks_like_values(guess.row, below.empty() ? guess.row : below.front());
  return guess;
}

/// Spaces beside a delimiter are layout if the header has them beside every one.
csv_syntax with_layout_of(const sampled_row& header, csv_syntax syntax) {
  const auto count = [&](const std::string& part) {
    std::size_t found = 0;
    for (std::size_t at = 0; (at = header.text.find(part, at)) != std::string_view::npos; ++at) {
      ++found;
    }
    return found;
  };
  const std::size_t gaps = header.values.size() - 1;
  syntax.trims_start = gaps > 0 && count({syntax.delimiter, ' '}) >= gaps;
  syntax.trims_end = syntax.trims_start && count({' ', syntax.delimiter}) >= gaps;
  return syntax;
}

csv_header to_header(const header_guess& guess, const csv_dialect& dialect) {
  const sampled_row& row = guess.row;
  if (row.text.find('\0') != std::string_view::npos || row.text.starts_with("PK\3\4")) {
    throw error{errc::bad_input, "this is not text; export it as CSV, or name its encoding, as in "
                                 "encoding = \"utf-16le\""};
  }
  if (row.cells > most_columns) {
    throw error{errc::bad_input,
                fmt::format("the header has {} columns; the limit is {}", row.cells, most_columns)};
  }
  csv_header header{with_layout_of(row, guess.syntax), row.values, row.cells, true};
  if (dialect.header == 0U) {
    header.names = dialect.names.empty() ? std::vector<std::string>(row.cells) : dialect.names;
    header.cells = header.names.size();
    header.rows = row.before;
  } else {
    if (!is_utf8(row.text)) throw error{errc::bad_input, explain_encoding(row.text)};
    if (guess.has_values) {
      throw error{errc::bad_input,
                  fmt::format("{} looks like a row, not a header; if the file has none, name its "
                              "columns as in header = [\"id\", \"at\"], and otherwise set "
                              "header = {}, the number of its line",
                              excerpt(row.text), row.before.line)};
    }
    header.recognized = row.expected_names > 0;
    header.text = row.text;
    header.line = row.before.line;
    header.rows = row.after;
  }
  for (std::size_t index = 0; index < header.names.size(); ++index) {
    if (header.names[index].empty()) header.names[index] = numbered_column(index);
  }
  return header;
}

} // namespace

header_index::header_index(std::span<const std::string> names) {
  for (std::size_t index = 0; index < names.size(); ++index) {
    exact_.emplace(names[index], index);
    folded_.emplace(folded(names[index]), index);
  }
}

std::optional<std::size_t> header_index::find(const std::string& name) const {
  auto found = exact_.equal_range(name);
  if (found.first == found.second) found = folded_.equal_range(folded(name));
  if (found.first == found.second) return std::nullopt;
  const auto second = std::next(found.first);
  if (second == found.second) return found.first->second;
  throw error{errc::bad_input,
              fmt::format("columns {} and {} of the header are both called {}; rename one, or "
                          "leave both out of `columns`",
                          found.first->second + 1, second->second + 1, excerpt(name))};
}

std::string numbered_column(std::size_t index) { return fmt::format("column_{}", index + 1); }

std::optional<csv_header> find_csv_header(const text_cursor& text, const csv_dialect& dialect,
                                          std::span<const std::string> expected) {
  std::set<std::string> names;
  if (dialect.header != 0U) {
    for (const std::string& name : expected) names.insert(folded(name));
  }
  names.erase("");

  // Excel reads and writes a first line such as `sep=;`.
  text_cursor top = text;
  std::string delimiters = ",;\t|";
  if (const std::string_view rest = top.rest(); rest.starts_with("sep=") &&
                                                rest_of_line(top).size() == 5 && rest.size() > 5 &&
                                                rest[4] != '"') {
    delimiters = rest.substr(4, 1);
    top.pass_line_end(top.next + 5);
  }
  if (dialect.delimiter) delimiters.assign(1, *dialect.delimiter);
  while (top.line < dialect.header.value_or(0) && top.next != top.end) {
    top.pass_line_end(top.next + rest_of_line(top).size());
  }

  std::optional<header_guess> best;
  std::optional<char> rival;
  for (const char delimiter : delimiters) {
    const csv_syntax syntax{delimiter, dialect.quote.value_or('"'), dialect.escape, true};
    std::optional<header_guess> guess = guess_header(top, syntax, dialect, names);
    if (!guess || (best && guess->merit() < best->merit())) continue;
    if (best && guess->merit() == best->merit()) {
      if (guess->agreeing > 0) rival = delimiter;
    } else {
      best = std::move(guess);
      rival.reset();
    }
  }
  if (!best) return std::nullopt;
  if (rival) {
    throw error{errc::bad_input,
                fmt::format("the delimiter could be {} or {}; set `delimiter` to one of them",
                            excerpt({&best->syntax.delimiter, 1}), excerpt({&*rival, 1}))};
  }
  return to_header(*best, dialect);
}

bool is_full_header_sample(const text_cursor& text) {
  if (text.final) return true;
  const row_sample sample = sample_rows(text, {}, {});
  return sample.rows.size() + sample.broken == header_search_rows ||
         (!sample.rows.empty() && text.rest().size() >= header_search_bytes);
}

} // namespace weir
