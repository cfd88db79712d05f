#include <weir/runtime/connectors/files/log_relatives.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/csv/csv_syntax.hpp>

#include <algorithm>
#include <set>

namespace weir {
namespace {

std::string start_of(const follow_setup& setup, const std::filesystem::path& file) {
  text_window text = setup.look_at(file);
  naming_file(file, [&] { return text.fetch(no_wait); });
  return std::string{text.unread()};
}

/// The whole lines that end at or after `offset`, and are not empty.
std::set<std::string_view> lines_from(const std::string& text, std::uint64_t offset) {
  std::set<std::string_view> lines;
  for (text_cursor rest{text.data(), text.data() + text.size()}; rest.next != rest.end;) {
    const std::string_view line = rest_of_line(rest);
    if (line.size() == rest.rest().size()) break;
    rest.pass_line_end(line.data() + line.size());
    const auto reached = static_cast<std::uint64_t>(rest.next - text.data());
    if (!line.empty() && reached >= offset) lines.insert(line);
  }
  return lines;
}

} // namespace

std::filesystem::path unrotated_path(const std::filesystem::path& file) {
  return file.parent_path() / unrotated_name(file.filename().native());
}

std::string family_of(const std::filesystem::path& home) {
  const std::string name = home.filename();
  const std::string_view base = unrotated_name(name);
  return home.parent_path() / base.substr(0, base.find('.', 1));
}

std::vector<std::string> families_of(const std::filesystem::path& file) {
  const std::string& path = file.native();
  std::vector<std::string> families{path};
  for (std::size_t end = path.size() - file.filename().native().size() + 1; end < path.size();
       ++end) {
    if (!is_ascii_letter(path[end]) && !is_ascii_digit(path[end])) {
      families.push_back(path.substr(0, end));
    }
  }
  return families;
}

bool repeats_start(const follow_setup& setup, const std::filesystem::path& copy,
                   const std::filesystem::path& original) {
  return start_of(setup, original)
      .starts_with(start_of(setup, copy).substr(0, text_window::small_step));
}

bool repeats_rows(const follow_setup& setup, const std::filesystem::path& file,
                  const followed_log& log) {
  const std::string old_text = start_of(setup, log.history().path);
  const std::string new_text = start_of(setup, file);
  const auto old_rows = lines_from(old_text, log.position().text.first_row.offset);
  const auto new_lines = lines_from(new_text, 0);
  const auto shared = static_cast<std::size_t>(
      std::count_if(old_rows.begin(), old_rows.end(),
                    [&](std::string_view row) { return new_lines.contains(row); }));
  return shared > 0 && 2 * shared >= std::min(old_rows.size(), new_lines.size());
}

} // namespace weir
