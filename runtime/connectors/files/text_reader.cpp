#include <weir/runtime/connectors/files/text_reader.hpp>

#include <weir/runtime/connectors/files/parsed_ahead.hpp>
#include <weir/serialization/csv/csv_parser.hpp>
#include <weir/serialization/csv/csv_syntax.hpp>
#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/text/digits.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t bytes_a_read = std::size_t{1} << 20U;

std::unique_ptr<text_parser> make_text_parser(const text_reading& how,
                                              std::function<void(const std::string&)> warn) {
  text_settings settings = how.settings;
  if (settings.warn) settings.warn = std::move(warn);
  if (how.format == file_format::csv) return make_csv_parser(std::move(settings));
  return make_json_parser(std::move(settings), dialect_of(how.format));
}

/// The fetched text from the first byte at or after `stop` that is not blank.
std::string_view after_stop(const text_window& text, std::uint64_t stop) {
  const std::string_view unread = text.unread();
  return unread.substr(
      std::min(unread.find_first_not_of(" \t\r\n", stop - text.offset()), unread.size()));
}

} // namespace

json_dialect dialect_of(file_format format) {
  return format == file_format::debezium ? json_dialect::debezium : json_dialect::plain;
}

bool continues_last_row(const text_window& text, const text_position& read, file_format format) {
  const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r'; };
  return format == file_format::csv && read.has_rows() && !read.in_long_row &&
         !text.unread().empty() && !ends_line(text.last_byte()) &&
         !ends_line(text.unread().front());
}

std::size_t text_reading::step(std::size_t files) {
  constexpr std::size_t all_buffers = std::size_t{16} << 20U;
  return std::clamp(all_buffers / std::max<std::size_t>(files, 1), text_window::small_step,
                    8 * text_window::small_step);
}

text_reader::text_reader(std::shared_ptr<raw_input> raw, const text_reading& how, std::string label,
                         std::size_t step)
    : raw_{std::move(raw)}, label_{std::move(label)}, format_{how.format}, encoding_{how.encoding},
      step_{step}, window_{std::make_unique<text_window>(raw_, encoding_, step)},
      parser_bytes_{(16 << 10) + 512 * how.settings.rows.columns.size()} {
  parser_ = make_text_parser(how, [this, warn = how.settings.warn](const std::string& message) {
    has_warned_ = true;
    // A warning about one row starts with its line.
    if (!is_quiet_) warn(label_ + (is_digit(message.front()) ? ":" : ": ") + message);
  });
}

text_reader::~text_reader() = default;

bool text_reader::reopen(const text_position& from, bool had_warned) {
  has_warned_ = is_quiet_ = had_warned;
  if (!resume(from)) return false;
  // Compressed text is decoded from its start. Reading on by a share of that keeps time linear.
  const std::uint64_t offset = window_->offset();
  const std::uint64_t cost =
      window_->is_plain() ? std::min(offset, 2 * text_window::hashed_block) : offset;
  turn_end_ = offset + cost / 2;
  return true;
}

bool text_reader::resume(const text_position& from) {
  if (!from.has_rows()) return true;
  return naming_file(label_, [&] {
    auto later = std::make_unique<text_window>(raw_, encoding_, step_);
    if (!later->skip_to(from.read)) return false;
    later->trust(from.digest);
    // The parser learns the file's layout from its header and first row.
    read_result ignored;
    while (!position_.has_rows() && read_rows(ignored, 1, wait_for_ever) == read_status::more) {
    }
    window_ = std::move(later);
    position_ = from;
    starved_ = false;
    return true;
  });
}

read_status text_reader::read(read_result& into, std::size_t most_rows) {
  const read_status status =
      naming_file(label_, [&] { return read_rows(into, most_rows, no_wait); });
  into.keeps_turn = status == read_status::more && window_->offset() < turn_end_;
  return status;
}

text_position text_reader::position() {
  if (ahead_) ahead_->settle(*window_, position_);
  text_position now = position_;
  now.read = window_->mark();
  now.digest = window_->digest();
  return now;
}

read_status text_reader::read_rows(read_result& into, std::size_t most_rows, duration patience) {
  std::size_t consumed = 0;
  for (std::size_t rows = 0; rows < most_rows && consumed < bytes_a_read;) {
    if (window_->offset() >= stop_) return read_status::ended;
    if (has_rows_ahead()) {
      const std::uint64_t before = window_->offset();
      rows += ahead_->read(*window_, position_, into.rows, most_rows - rows);
      consumed += window_->offset() - before;
      starved_ = false;
    } else if (starved_ && sees_stop() && window_->offset() + longest_row + 2 >= stop_) {
      // The parser must not take the stop for the file's end, but to finish a row.
      at_last_row_ = true;
      while (after_stop(*window_, stop_).empty() && window_->fetch(patience)) {
      }
      const std::size_t last = has_partial_row() ? parse(into, 1) : 0;
      if (last == 0) window_->consume(static_cast<std::size_t>(stop_ - window_->offset()));
      rows += last;
      starved_ = true;
    } else if (starved_ && window_->unread().size() > longest_row + 2) {
      refuse_long_row(into);
      ++rows;
    } else if (starved_ && !window_->fetch(patience)) {
      return window_->ended() ? read_status::ended : read_status::waiting;
    } else {
      const std::size_t before = window_->unread().size();
      rows += parse(into, position_.has_rows() ? most_rows - rows : 1);
      consumed += before - window_->unread().size();
    }
    if (rows > 0 && !position_.has_rows()) position_.first_row = window_->mark();
  }
  return window_->ended() && window_->unread().empty() ? read_status::ended : read_status::more;
}

bool text_reader::has_rows_ahead() {
  if (threads_ < 2 || !position_.has_rows() || position_.in_long_row ||
      !parser_->can_split_at(position_.line)) {
    return false;
  }
  if (!ahead_) {
    const auto* disk = dynamic_cast<const disk_input*>(raw_.get());
    if (disk == nullptr || !disk->is_open() || !disk->kept_file()->allows_threads() ||
        !window_->is_plain()) {
      threads_ = 1;
      return false;
    }
    ahead_ = std::make_unique<parsed_ahead>(disk->kept_file(), threads_, [this](auto warn) {
      std::unique_ptr<text_parser> made = make_text_parser(*how_, std::move(warn));
      made->follow(*parser_);
      return made;
    });
  }
  return ahead_->has_rows(*window_, position_);
}

bool text_reader::has_partial_row() const {
  const std::string_view layout = format_ == file_format::csv ? " \t\r\n" : " \t\r\n,[]";
  return !position_.in_long_row &&
         cursor().rest().find_first_not_of(layout) != std::string_view::npos;
}

bool text_reader::read_partial_row(read_result& into) {
  text_cursor text = cursor();
  text.final = true;
  std::optional<bad_row> bad;
  const auto reject = [&](std::uint64_t line, std::string why, std::string_view row) {
    bad = {line, std::move(why), repaired_utf8(row)};
  };
  batch_builder good;
  if (naming_file(label_, [&] { return parser_->parse(text, 1, good, reject); }) == 0) return false;
  const bool has_line_end = text.next[-1] == '\n' || text.next[-1] == '\r';
  if (bad && !has_line_end) return false;
  if (bad) into.bad.push_back(std::move(*bad));
  const batch made = good.take();
  for (const record& each : made.records) into.rows.add(each);
  advance_to(text);
  if (!position_.has_rows()) position_.first_row = window_->mark();
  return true;
}

bool text_reader::sees_stop() const {
  return window_->offset() + window_->unread().size() >= stop_;
}

text_cursor text_reader::cursor() const {
  text_cursor text = window_->cursor();
  text.line = position_.line;
  text.inline_rows = position_.inline_rows;
  // The first row is read alone, and the parser may need what follows to learn the layout.
  if (sees_stop() && (position_.has_rows() || at_last_row_)) {
    const char* end = std::max(text.next, window_->unread().data() + (stop_ - window_->offset()));
    text.final = at_last_row_ || (text.final && text.end == end);
    text.end = end;
    // Without the comma or bracket that follows it, the last row of an array would look cut off.
    const std::string_view more = after_stop(*window_, stop_);
    if (at_last_row_ && format_ != file_format::csv &&
        (more.starts_with(',') || more.starts_with(']'))) {
      text.end = more.data() + 1;
    }
  }
  return text;
}

void text_reader::advance_to(const text_cursor& text) {
  window_->consume(static_cast<std::size_t>(text.next - window_->unread().data()));
  position_.line = text.line;
  position_.inline_rows = text.inline_rows;
}

std::size_t text_reader::parse(read_result& into, std::size_t most_rows) {
  if (continues_last_row(*window_, position_, format_)) {
    throw error{errc::bad_input,
                "line " + std::to_string(position_.line) +
                    " had no line end when it was read, and has grown since, so its row was "
                    "incomplete; use --fresh to start again"};
  }
  text_cursor text = cursor();
  if (position_.in_long_row) {
    const std::size_t line_end = text.rest().find_first_of("\r\n");
    position_.in_long_row = line_end == std::string_view::npos;
    text.pass_line_end(position_.in_long_row ? text.end : text.next + line_end);
  }
  const std::size_t rows = parser_->parse(
      text, most_rows, into.rows, [&](std::uint64_t line, std::string why, std::string_view row) {
        into.bad.push_back({line, std::move(why), repaired_utf8(row.substr(0, longest_row))});
      });
  advance_to(text);
  starved_ = rows < most_rows;
  return rows;
}

void text_reader::refuse_long_row(read_result& into) {
  text_cursor text = cursor();
  while (text.next != text.end && rest_of_line(text).empty()) text.pass_line_end(text.next);
  advance_to(text);
  const std::string_view line = rest_of_line(text);
  into.bad.push_back({position_.line, excerpt(line) + " is longer than 16 MiB, the limit for a row",
                      repaired_utf8(line.substr(0, 1024))});
  window_->consume(static_cast<std::size_t>(line.data() + line.size() - window_->unread().data()));
  position_.in_long_row = true;
  starved_ = false;
}

} // namespace weir
