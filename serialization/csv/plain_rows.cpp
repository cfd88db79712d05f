#include <weir/serialization/csv/plain_rows.hpp>

#include <weir/serialization/text/byte_finder.hpp>
#include <weir/serialization/text/strings.hpp>

namespace weir {
namespace {

/// A line in a scanned window, and the offsets at which its cells end.
struct scanned_line {
  const char* window;
  std::size_t start;
  const std::uint16_t* ends;

  [[nodiscard]] cell operator[](std::size_t index) const {
    const std::size_t first = index == 0 ? start : ends[index - 1] + 1U;
    const std::size_t size = ends[index] - first;
    return {size == 0 ? cell_kind::null : cell_kind::text, {window + first, size}};
  }
};

char special_byte(const csv_syntax& syntax) {
  if (syntax.quote != '\0') return syntax.quote;
  return syntax.escape != '\0' ? syntax.escape : '\n';
}

/// True only of lines that are not blank, and of nearly all of them.
bool has_content(const char* from, const char* end, char delimiter) {
  for (; from != end; ++from) {
    if (static_cast<signed char>(*from) > ' ' && *from != delimiter) return true;
  }
  return false;
}

/// A row of short cells is its line moved by one byte, with a tag in place of each delimiter.
[[gnu::always_inline]] inline bool copy_line(const scanned_line& line, std::size_t width,
                                             const row_converter::tag_table& tags,
                                             byte_buffer& to) {
  const std::size_t size = line.ends[width - 1] - line.start;
  char* const row = to.room(1 + size + text_padding);
  for (std::size_t done = 0; done < size; done += text_padding) {
    std::memcpy(row + 1 + done, line.window + line.start + done, text_padding);
  }
  unsigned all_tags = 0;
  std::size_t first = line.start;
  for (std::size_t index = 0; index < width; ++index) {
    const std::size_t end = line.ends[index];
    const std::uint8_t tag = tags[std::min<std::size_t>(end - first, detail::long_cell)];
    row[first - line.start] = static_cast<char>(tag);
    all_tags |= tag;
    first = end + 1;
  }
  if (all_tags == row_converter::needs_conversion) return false;
  to.grow_to(row + 1 + size);
  return true;
}

} // namespace

plain_rows::plain_rows(const csv_header& header, std::vector<std::size_t> sources,
                       row_converter& converter)
    : delimiter_{header.syntax.delimiter}, special_{special_byte(header.syntax)},
      width_{header.names.size()}, sources_{std::move(sources)},
      converter_{&converter}, tags_{converter.verbatim_tags()},
      verbatim_{sources_.size() == width_ &&
                std::any_of(tags_.begin() + 1, tags_.end(), [](std::uint8_t tag) {
                  return tag != row_converter::needs_conversion;
                })} {
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    if (sources_[index] != index) verbatim_ = false;
  }
  // With a time column, a repeated header stops the quick way as a row that cannot be converted.
  if (header.text.empty() || width_ == 1 || converter.format().time_column) {
    header_word_ = 1;
    return;
  }
  const std::size_t size = std::min(header.text.size(), sizeof header_word_);
  std::memcpy(&header_word_, header.text.data(), size);
  std::memset(&header_mask_, 0xFF, size);
}

std::size_t plain_rows::parse(text_cursor& text, std::size_t most_rows, batch_builder& into) {
  // Captured by value, because every byte that is written could otherwise alias them.
  const auto convert = [&into, converter = converter_, width = width_, sources = sources_.data() ](
      const scanned_line line, row_rank rank) __attribute__((always_inline)) {
    const auto field = [=](std::size_t column) {
      return sources[column] < width ? line[sources[column]] : cell{};
    };
    return converter->convert(field, rank, into);
  };
  if (!verbatim_) return parse_with(text, most_rows, convert);

  const auto copy = [&into, convert, converter = converter_, width = width_, tags = tags_ ](
      const scanned_line line, row_rank rank) __attribute__((always_inline)) {
    const auto field = [=](std::size_t column) { return line[column]; };
    if (!converter->passes_checks(field) || !copy_line(line, width, tags, into.bytes()))
        [[unlikely]] {
      return convert(line, rank);
    }
    return converter->finish(field, rank, into);
  };
  return parse_with(text, most_rows, copy);
}

template <class Take>
[[gnu::flatten]] std::size_t plain_rows::parse_with(text_cursor& text, std::size_t most_rows,
                                                    Take take) const {
  const std::size_t width = width_;
  const char delimiter = delimiter_;
  const std::uint64_t header_word = header_word_;
  const std::uint64_t header_mask = header_mask_;
  const scan_kernel scan = scan_kernels().back();
  const std::uint64_t first_line = text.line;
  std::uint64_t line = first_line;
  scan_offsets offsets;
  // Each window starts with a row, so the last row of one, if cut, is scanned again in the next.
  for (bool go_on = true; go_on;) {
    const std::string_view window = text.rest().substr(0, scan_window);
    const scan_result found = scan(window, {delimiter, special_, '\n', '\r'}, offsets);
    const char* const base = window.data();
    const std::uint16_t* const last = offsets.data() + found.count;
    const std::uint16_t* ends = offsets.data();
    std::size_t start = 0;
    // The mark after a row must be in the window too, as it may be half of the row's line end.
    while (last - ends > static_cast<std::ptrdiff_t>(width)) {
      const std::size_t stop = ends[width - 1];
      int differences = 0;
      for (std::size_t index = 0; index + 1 < width; ++index) {
        differences |= base[ends[index]] ^ delimiter;
      }
      const bool two_byte_end = base[stop] == '\r' && base[stop + 1] == '\n';
      go_on = differences == 0 && (base[stop] == '\n' || two_byte_end) &&
              has_content(base + start, base + stop, delimiter) && line - first_line < most_rows &&
              (load<std::uint64_t>(base + start) & header_mask) != header_word &&
              (found.ascii || is_utf8({base + start, stop - start})) &&
              take(scanned_line{base, start, ends}, line);
      if (!go_on) break;
      ++line;
      start = stop + (two_byte_end ? 2 : 1);
      ends += width + (two_byte_end ? 1 : 0);
    }
    text.next += start;
    if (start == 0) break;
  }
  text.line = line;
  return line - first_line;
}

} // namespace weir
