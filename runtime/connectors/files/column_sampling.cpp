#include <weir/runtime/connectors/files/column_sampling.hpp>

#include <weir/runtime/connectors/files/text_reader.hpp>
#include <weir/serialization/csv/csv_header.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr duration sampling_patience = std::chrono::milliseconds{500};

std::vector<std::string> sample_csv(text_window& text, std::span<const std::string> named) {
  std::optional<csv_header> header;
  while (text.fetch(header ? sampling_patience : wait_for_ever)) {
    header = find_csv_header(text.cursor(), named);
    if (header && is_full_header_sample(text.cursor())) break;
    if (text.unread().size() > longest_row) {
      throw error{errc::bad_input, "there is no header within the first 16 MiB"};
    }
  }
  if (!header) return {};
  std::vector<std::string> names = header->names;
  for (const std::string& name : named) {
    const std::optional<std::size_t> index = header->find(name);
    if (index && std::find(named.begin(), named.end(), names[*index]) == named.end()) {
      names[*index] = name;
    }
  }
  return names;
}

std::vector<std::string> sample_json(text_window& text, json_dialect dialect,
                                     std::span<const std::string> named) {
  json_sampler sampler{dialect, named};
  std::size_t rows = 0;
  while (rows < json_sampler::sample_size &&
         text.fetch(rows > 0 ? sampling_patience : wait_for_ever)) {
    text_cursor lines = text.cursor();
    while (rows < json_sampler::sample_size && lines.next != lines.end) {
      const char* stop = std::find_if(lines.next, lines.end,
                                      [](char byte) { return byte == '\n' || byte == '\r'; });
      if (stop == lines.end && !lines.final && lines.rest().size() <= longest_row) break;
      if (const std::string_view line = trimmed({lines.next, stop}); !line.empty()) {
        sampler.add(line);
        ++rows;
      }
      lines.pass_line_end(stop);
    }
    text.consume(static_cast<std::size_t>(lines.next - text.unread().data()));
  }
  return sampler.columns();
}

} // namespace

std::optional<file_format> format_by_content(text_window& text) {
  while (text.unread().size() < longest_row && text.fetch(wait_for_ever)) {
    const std::string_view start = trimmed(text.cursor().rest());
    if (start.empty()) continue;
    return start.starts_with('{') || start.starts_with('[') ? file_format::jsonl : file_format::csv;
  }
  return std::nullopt;
}

std::vector<std::string> sample_columns(text_window& text, file_format format,
                                        std::span<const std::string> named) {
  return format == file_format::csv ? sample_csv(text, named)
                                    : sample_json(text, dialect_of(format), named);
}

} // namespace weir
