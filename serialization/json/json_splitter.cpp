#include <weir/serialization/json/json_splitter.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr char record_separator = '\x1E';

constexpr bool breaks_json_line(char byte) { return byte == '\n' || byte == '\r'; }
constexpr bool indents(char byte) { return byte == ' ' || byte == '\t'; }

const char* end_of_json_line(const char* from, const char* end) {
  return std::find_if(from, end, breaks_json_line);
}

/// Whether the line at `from` can be part of an object that began on a line of this indentation.
/// Indented JSON has only closing brackets and names as far left as its start. So a row that is cut
/// off does not take the next with it, and no text is searched twice.
bool continues_object(const char* from, const char* end, std::ptrdiff_t indentation) {
  const char* first = std::find_if_not(from, end, indents);
  return first == end || first - from > indentation || breaks_json_line(*first) ||
         std::string_view{"}]\","}.find(*first) != std::string_view::npos;
}

/// Past the bracket that closes the object at `from`, or else where it breaks off.
const char* end_of_object(const char* from, const char* end, std::ptrdiff_t indentation) {
  std::size_t depth = 0;
  bool in_string = false;
  for (const char* at = from; at != end; ++at) {
    if (breaks_json_line(*at)) {
      const char* line = at + (*at == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1);
      if (!continues_object(line, end, indentation)) return at;
      at = line - 1;
      in_string = false;
    } else if (in_string) {
      in_string = *at != '"';
      if (*at == '\\' && at + 1 != end && !breaks_json_line(at[1])) ++at;
    } else if (*at == '"') {
      in_string = true;
    } else if (*at == '{' || *at == '[') {
      ++depth;
    } else if ((*at == '}' || *at == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return end;
}

/// Moves to `to`, and counts the lines on the way.
void pass_lines(text_cursor& text, const char* to) {
  for (const char* stop = end_of_json_line(text.next, to); stop != to;
       stop = end_of_json_line(text.next, to)) {
    text.pass_line_end(stop);
  }
  text.next = to;
}

} // namespace

std::optional<json_document> json_splitter::next(text_cursor& text) {
  const char* const end = text.end;
  const auto is_space = [](char byte) { return indents(byte) || breaks_json_line(byte); };
  const char* start = std::find_if_not(text.next, end, is_space);
  if (start != end && !in_array_) {
    const char* second = std::find_if_not(start + 1, end, is_space);
    if (second == end && !text.final) return std::nullopt;
    in_array_ = *start == '[' && (second == end || *second == '{' || *second == ']');
  }
  const bool in_array = in_array_.value_or(false);
  const auto separates = [&](char byte) {
    return is_space(byte) || byte == ',' || byte == record_separator ||
           (in_array && (byte == '[' || byte == ']'));
  };
  start = std::find_if_not(start, end, separates);
  const std::string_view gap{text.next, start};

  if (start == end) {
    // An array's end stays unread until the file's, because a writer may put more rows there.
    const std::size_t mark = gap.find_last_of(",[]");
    if (!text.final && (in_array || gap.size() < longest_row / 2)) return std::nullopt;
    pass_lines(text, end);
    if (!in_array || mark == std::string_view::npos || gap[mark] == ']') return std::nullopt;
    return json_document{.text = gap.substr(mark, 1), .line = text.line, .is_cut_off = true};
  }

  const char* stop = start;
  if (*start == '{') {
    // The search for a broken row's end goes by the indentation of the line that the row starts on.
    const char* line = text.next + (gap.find_last_of("\r\n") + 1);
    stop = end_of_object(start, end, std::find_if_not(line, start, indents) - line);
  }
  // Text that follows on the line, and is no row, shows that this was not the row's end.
  const char* after = std::find_if(
      stop, end, [&](char byte) { return breaks_json_line(byte) || !separates(byte); });
  if (*start != '{' || (after != end && !breaks_json_line(*after) && *after != '{')) {
    stop = after = end_of_json_line(after, end);
  }
  const bool is_last = in_array && std::find_if_not(stop, end, is_space) == end;
  const bool is_closed =
      in_array && std::string_view{stop, after}.find(']') != std::string_view::npos;
  if (!text.final && ((after == end && !is_closed) || is_last)) return std::nullopt;

  pass_lines(text, start);
  const json_document found{
      {start, stop}, text.line, text.line + text.inline_rows, is_last && *start == '{'};
  pass_lines(text, stop);
  const bool ends_line = !in_array && after != end && *after != '{';
  if (ends_line) text.pass_line_end(after);
  by_lines_ = ends_line && text.line == found.line + 1 && std::all_of(stop, after, indents);
  if (!ends_line) ++text.inline_rows;
  return found;
}

} // namespace weir
