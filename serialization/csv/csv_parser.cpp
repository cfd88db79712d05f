#include <weir/serialization/csv/csv_parser.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/csv/careful_splitter.hpp>
#include <weir/serialization/csv/csv_header.hpp>
#include <weir/serialization/csv/csv_splitter.hpp>
#include <weir/serialization/csv/plain_rows.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

bool are_blank(std::span<const std::string_view> cells) {
  return std::all_of(cells.begin(), cells.end(),
                     [](std::string_view value) { return trimmed(value).empty(); });
}

class csv_parser final : public text_parser {
public:
  explicit csv_parser(text_settings settings)
      : converter_{std::move(settings.rows), std::move(settings.nulls), std::move(settings.numbers),
                   settings.unread},
        dialect_{std::move(settings.csv)}, warn_{std::move(settings.warn)} {}

  std::size_t parse(text_cursor& text, std::size_t most_rows, batch_builder& into,
                    const reject_row& reject) override {
    if (!plain_ && !read_header(text)) return 0;
    std::size_t rows = 0;
    while (rows < most_rows) {
      const bool may_be_plain = started_ && !header_.syntax.trims_start;
      const std::size_t quick = may_be_plain ? plain_->parse(text, most_rows - rows, into) : 0;
      rows += quick;
      // Changing ways costs a scan, so that is done rarely in a file with few plain rows.
      detour_ = quick >= 8 ? 1 : std::min<std::size_t>(2 * detour_, 512);
      const csv_outcome outcome =
          parse_run(text, rows, std::min(most_rows, rows + detour_), into, reject);
      if (outcome == csv_outcome::row) continue;
      if (outcome == csv_outcome::incomplete) break;
      if (!reject_line(text, outcome, reject)) break;
      ++rows;
    }
    return rows;
  }

  [[nodiscard]] bool can_split_at(std::uint64_t line) const override {
    return plain_ && started_ && !careful_->is_within_broken_row(line);
  }

  void follow(const text_parser& leader) override {
    const auto& other = dynamic_cast<const csv_parser&>(leader);
    use_header(other.header_);
    started_ = true;
    first_row_cells_ = other.first_row_cells_;
    if (!other.warn_) warn_ = nullptr;
  }

private:
  enum class verdict : std::uint8_t { usable, blank, bad };

  /// How many empty cells a row may have past the header's.
  static constexpr std::size_t spare_cells = 64;

  /// Parses until `rows` reaches `most_rows` or the splitter is spent, and says which.
  csv_outcome parse_run(text_cursor& cursor, std::size_t& rows, std::size_t most_rows,
                        batch_builder& into, const reject_row& reject) {
    // Locals, because every byte that is written could otherwise alias them.
    text_cursor text = cursor;
    const std::span cells{cells_.data(), cells_.size() - 1};
    const std::size_t width = header_.names.size();
    const auto field = [values = cells.data(), sources = sources_.data(),
                        keeps_empty = keeps_empty_.data()](std::size_t column) {
      const std::string_view value = values[sources[column]];
      const bool is_null =
          value.empty() && (keeps_empty[column] == 0 || value.data() != quoted_empty.data());
      return cell{is_null ? cell_kind::null : cell_kind::text, value};
    };
    scan_offsets offsets;
    csv_splitter splitter{text, header_.syntax, offsets, unescaped_};
    bool careful = careful_->is_needed(text.line);
    csv_outcome outcome = csv_outcome::row;
    std::size_t left = most_rows - rows;
    while (left > 0) {
      const text_cursor start = text;
      const std::uint64_t line = text.line;
      csv_split split;
      if (!careful) [[likely]] {
        split = splitter.split(text, cells);
        careful = split.outcome != csv_outcome::row ||
                  (split.line_ends > 0 && careful_->is_doubtful(split.text));
      }
      if (careful) {
        cursor = start;
        split = careful_->split(cursor, cells);
        text = cursor;
      }
      if (split.outcome != csv_outcome::row) {
        outcome = split.outcome;
        break;
      }
      const bool ordinary = !careful && split.cells == width && splitter.is_ascii(split) &&
                            !cells[0].empty() && static_cast<signed char>(cells[0].front()) > ' ' &&
                            split.text.size() <= longest_row && started_ &&
                            !equal_short(cells[0], header_.names.front());
      const verdict found = ordinary ? verdict::usable
                                     : examine(split.cells, split.text, line,
                                               split.text.data() + split.text.size() == text.end);
      if (found == verdict::blank) continue;
      if (found == verdict::bad) {
        reject(line, problem_, split.text);
      } else if (!converter_.convert(field, line, into)) {
        if (is_header(cells)) continue;
        reject(line, converter_.problem(), split.text);
      }
      --left;
    }
    rows = most_rows - left;
    cursor = text;
    return outcome;
  }

  verdict examine(std::size_t count, std::string_view text, std::uint64_t line,
                  bool lacks_line_end) {
    const std::size_t width = header_.names.size();
    const std::span cells{cells_.data(), std::min(count, cells_.size() - 1)};
    const bool lone_quoted = width == 1 && count == 1 && text.starts_with(header_.syntax.quote);
    if (count == cells.size() && are_blank(cells) && !lone_quoted) return verdict::blank;
    if (width > 1 && is_header(cells)) return verdict::blank;
    const bool is_first = !std::exchange(started_, true);
    if (is_first) {
      first_row_cells_ = count;
      warn_of_padding(cells.subspan(1));
    }

    if (text.size() > longest_row) return refuse("the row is longer than 16 MiB");
    if (!is_utf8(text)) return refuse(explain_encoding(text));
    // An empty cell too many could also be the last value, pushed out by a stray delimiter. So it
    // passes only in a file whose header or first row ends that way too.
    const bool usual = count == cells.size() && count <= std::max(header_.cells, first_row_cells_);
    if (count > width && !(usual && are_blank(cells.subspan(width)))) {
      return refuse(explain_extra_cells(count, text, is_first));
    }
    // Some programs leave out empty cells at the end of a row, but none stops within a line.
    if (count < width && lacks_line_end && (is_first || first_row_cells_ >= width)) {
      return refuse(fmt::format("{} has {} of the header's {} cells and no line end, so the file "
                                "looks cut off; if the row is whole, end it with a line break",
                                excerpt(text), count, width));
    }
    for (std::size_t index = count; index < width; ++index) cells_[index] = {};
    if (count < width && warn_) {
      std::exchange(warn_, nullptr)(fmt::format("{}: the row has {} of the header's {} cells; "
                                                "missing cells are null, here and in later rows",
                                                line, count, width));
    }
    return verdict::usable;
  }

  [[nodiscard]] std::string explain_extra_cells(std::size_t count, std::string_view text,
                                                bool is_first) const {
    std::string why = fmt::format(
        "{} has {} cells but the header has {}; put quotes around a value that contains {}",
        excerpt(text), count, header_.names.size(), excerpt({&header_.syntax.delimiter, 1}));
    if (is_first && header_.line != 0) {
      why += fmt::format("; or if {} is a title, set `header` to the number of the header's line",
                         excerpt(header_.text));
    }
    return header_.names.size() > 1 ? why : why + "; or set `delimiter` to another";
  }

  void warn_of_padding(std::span<const std::string_view> cells) const {
    const auto padded = [](std::string_view value) { return value.starts_with(' '); };
    // Not all, since a writer may leave quoted and empty cells unpadded.
    if (!warn_ || 2 * std::ranges::count_if(cells, padded) <= std::ssize(cells)) return;
    const std::string_view example = *std::ranges::find_if(cells, padded);
    warn_(fmt::format("a space follows the delimiter and stays part of the value, so {} does not "
                      "equal {}; if the spaces are only layout, put them in the header too",
                      excerpt(example), excerpt(trimmed(example))));
  }

  verdict refuse(std::string reason) {
    problem_ = std::move(reason);
    return verdict::bad;
  }

  /// Files that were joined end to end have the header again.
  [[nodiscard]] bool is_header(std::span<const std::string_view> cells) const {
    if (header_.line == 0 || cells.size() < header_.names.size()) return false;
    for (std::size_t index = 0; index < header_.names.size(); ++index) {
      std::string_view value = cells[index];
      if (value.starts_with("\xEF\xBB\xBF")) value.remove_prefix(3);
      value = trimmed(value);
      const std::string& name = header_.names[index];
      if (value != name && !(value.empty() && name.starts_with("column_"))) return false;
    }
    return true;
  }

  /// A broken quote costs only its own line: the lines that it swallowed are read as rows.
  bool reject_line(text_cursor& text, csv_outcome outcome, const reject_row& reject) {
    const std::string_view line = rest_of_line(text);
    if (line.size() == text.rest().size() && !text.final) return false;
    started_ = true;
    reject(text.line, careful_->explain(outcome, line), line);
    text.pass_line_end(line.data() + line.size());
    return true;
  }

  bool read_header(text_cursor& text) {
    const row_format& format = converter_.format();
    std::vector<std::string> names;
    names.reserve(format.columns.size());
    for (const column& each : format.columns) names.push_back(each.name);
    std::optional<csv_header> found = find_csv_header(text, dialect_, names);
    if (!found) {
      if (!text.final) return false;
      if (text.rest().find(dialect_.quote.value_or('"')) != std::string_view::npos) {
        throw error{errc::bad_input, R"(the header has a quote that is never closed; set )"
                                     R"(quote = "" if quotes are text in this file)"};
      }
      if (dialect_.header > 1U && !trimmed(text.rest()).empty()) {
        throw error{errc::bad_input, "the file ends before the line that `header` names"};
      }
      text.next = text.end;
      return false;
    }
    // What has been written so far may be only a title.
    if (!found->recognized && !dialect_.header && !is_full_header_sample(text)) return false;

    use_header(std::move(*found));
    text.next = header_.rows.next;
    text.line = header_.rows.line;
    return true;
  }

  void use_header(csv_header header) {
    header_ = std::move(header);
    // The last cell is never filled: it stands for the columns that this file lacks.
    cells_.assign(header_.cells + spare_cells + 1, {});
    match_columns();
    if (header_.syntax.delimiter == ';') converter_.allow_decimal_commas();
    const std::optional<std::size_t> time = converter_.format().time_column;
    careful_ = std::make_unique<careful_splitter>(careful_splitter::table{
        header_.syntax, header_.names.size(), dialect_.quote.has_value(),
        time ? std::optional{sources_[*time]} : std::nullopt, &converter_.times()});
    plain_ = std::make_unique<plain_rows>(header_, sources_, converter_);
  }

  void match_columns() {
    const row_format& format = converter_.format();
    const header_index cells{header_.names};
    std::vector<bool> is_read(header_.names.size());
    sources_.clear();
    keeps_empty_.clear();
    for (std::size_t index = 0; index < format.columns.size(); ++index) {
      const column& wanted = format.columns[index];
      const std::optional<std::size_t> source = cells.find(wanted.name);
      const bool needed = wanted.required || index == format.time_column ||
                          format.use_of(index).needed ||
                          std::count(format.key.begin(), format.key.end(), index) > 0;
      if (!source && (needed || !header_.recognized)) {
        throw error{errc::bad_input, fmt::format("the header has no column '{}'{}", wanted.name,
                                                 suggest_or_list(wanted.name, header_.names))};
      }
      if (source) is_read[*source] = true;
      sources_.push_back(source.value_or(cells_.size() - 1));
      keeps_empty_.push_back(wanted.type.is(column_type::text) ||
                             wanted.type.is(column_type::varchar) ||
                             wanted.type.is(column_type::bytea));
    }
    const auto unread = std::find(is_read.begin(), is_read.end(), false);
    if (!format.inferred || unread == is_read.end()) return;
    throw error{
        errc::bad_input,
        fmt::format("no file had the column {} when the job started, so its values would "
                    "be lost; list the columns to keep in the source's `columns`",
                    excerpt(header_.names[static_cast<std::size_t>(unread - is_read.begin())]))};
  }

  row_converter converter_;
  csv_dialect dialect_;
  std::function<void(const std::string&)> warn_;
  csv_header header_;

  /// Set once the header has been read.
  std::unique_ptr<plain_rows> plain_;
  std::unique_ptr<careful_splitter> careful_;

  /// How many rows go through the splitter before the quick way is tried again.
  std::size_t detour_ = 1;
  bool started_ = false;
  std::size_t first_row_cells_ = 0;

  /// For each column, the cell that holds it.
  std::vector<std::size_t> sources_;

  /// For each column, whether `""` is an empty value and not null.
  std::vector<std::uint8_t> keeps_empty_;
  std::vector<std::string_view> cells_;
  byte_buffer unescaped_;
  std::string problem_;
};

} // namespace

std::unique_ptr<text_parser> make_csv_parser(text_settings settings) {
  return std::make_unique<csv_parser>(std::move(settings));
}

} // namespace weir
