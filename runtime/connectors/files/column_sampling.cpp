#include <weir/runtime/connectors/files/column_sampling.hpp>

#include <weir/runtime/connectors/files/text_reader.hpp>
#include <weir/serialization/csv/csv_header.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>
#include <set>

namespace weir {
namespace {

constexpr duration sampling_patience = std::chrono::milliseconds{500};

} // namespace

std::optional<file_format> format_by_content(text_window& text) {
  while (text.unread().size() < longest_row && text.fetch(wait_for_ever)) {
    const std::string_view start = trimmed(text.cursor().rest());
    if (start.empty()) continue;
    return start.starts_with('{') || start.starts_with('[') ? file_format::jsonl : file_format::csv;
  }
  return std::nullopt;
}

std::vector<std::string> sample_header(text_window& text, const csv_dialect& dialect,
                                       std::span<const std::string> named) {
  bool has_row = false;
  while (text.fetch(has_row ? sampling_patience : wait_for_ever) && !text.ended()) {
    has_row = find_csv_header(text.cursor(), dialect, named).has_value();
    if (has_row && is_full_header_sample(text.cursor())) break;
    if (text.unread().size() > longest_row) {
      throw error{errc::bad_input, "there is no header within the first 16 MiB"};
    }
  }
  const std::optional<csv_header> header = find_csv_header(text.cursor(), dialect, named);
  if (!header) return {};
  std::vector<std::string> names = header->names;
  const header_index cells{names};
  const std::set<std::string> exact{named.begin(), named.end()};
  for (const std::string& name : named) {
    const std::optional<std::size_t> index = cells.find(name);
    if (index && !exact.contains(names[*index])) names[*index] = name;
  }
  return names;
}

std::vector<std::string> sample_fields(text_window& text, file_format format,
                                       std::span<const std::string> named,
                                       std::size_t& spare_bytes) {
  constexpr std::size_t least = json_sampler::sample_size;
  json_sampler sampler{dialect_of(format), named};
  json_splitter splitter;
  const auto take = [&](std::string_view document, row_rank /*rank*/) {
    if (sampler.add_padded(document)) return decode_outcome::row;
    return trimmed(document).empty() ? decode_outcome::nothing : decode_outcome::bad;
  };
  std::size_t rows = 0;
  while ((rows < least || spare_bytes > 0) &&
         text.fetch(rows > 0 ? sampling_patience : wait_for_ever)) {
    text_cursor documents = text.cursor();
    rows += splitter.split(documents, spare_bytes > 0 ? SIZE_MAX : least - rows, take,
                           [](const json_document& /*bad*/) {});
    // A row past the limit is bad whatever its fields are.
    if (documents.rest().size() > longest_row) documents.next = documents.end;
    const auto used = static_cast<std::size_t>(documents.next - text.unread().data());
    if (rows > least) spare_bytes -= std::min(spare_bytes, used);
    text.consume(used);
  }
  // A growing file's last row may lack its line end.
  text_cursor last = text.cursor();
  last.final = true;
  if (rows < least) splitter.split(last, 1, take, [](const json_document& /*bad*/) {});
  return sampler.columns();
}

} // namespace weir
