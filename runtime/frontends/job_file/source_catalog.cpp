#include <weir/runtime/frontends/job_file/source_catalog.hpp>

#include <weir/runtime/frontends/job_file/input_notes.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/types/type_names.hpp>

#include <iomanip>
#include <sstream>

namespace weir {
namespace {

/// Pairs of quoted words: each column's name and type, and then each key column's name and "".
std::string encode_entry(const catalog_entry& entry) {
  std::ostringstream out;
  for (const column& each : entry.columns) {
    out << std::quoted(each.name) << std::quoted(to_string(each.type));
  }
  for (const std::string& part : entry.key) out << std::quoted(part) << std::quoted("");
  return out.str();
}

catalog_entry decode_entry(const std::string& text) {
  catalog_entry entry;
  std::istringstream in{text};
  for (std::string name, type; in >> std::quoted(name) >> std::quoted(type);) {
    if (type.empty()) {
      entry.key.push_back(name);
    } else {
      entry.columns.push_back({name, type == "any" ? data_type{} : parse_data_type(type)});
    }
  }
  return entry;
}

std::optional<std::size_t> find_in_any_case(const schema& columns, const std::string& name) {
  std::optional<std::size_t> found = find_column(columns, name);
  for (std::size_t index = 0; !found && index < columns.size(); ++index) {
    if (folded(columns[index].name) == folded(name)) found = index;
  }
  return found;
}

} // namespace

source_catalog::source_catalog(std::string source, std::function<catalog_entry()> look,
                               source_note note, input_notes& notes)
    : source_{std::move(source)}, look_{std::move(look)}, note_{std::move(note)}, notes_{&notes} {}

const catalog_entry& source_catalog::entry() {
  if (entry_) return *entry_;
  const auto first_seen = [&] {
    std::optional<std::string> stored = note_.stored();
    return std::vector{stored ? std::move(*stored) : looked_up().at(0)};
  };
  const std::string text = notes_->answer({source_, "catalog entry"}, first_seen).at(0);
  note_.keep(text);
  return entry_.emplace(decode_entry(text));
}

std::vector<std::string> source_catalog::names(std::span<const std::string> named) {
  const schema& known = entry().columns;
  std::vector<std::string> all;
  all.reserve(known.size());
  for (const column& each : known) all.push_back(each.name);
  for (const std::string& name : named) {
    if (const auto place = find_in_any_case(known, name)) all[*place] = name;
  }
  return all;
}

std::optional<column> source_catalog::find(const std::string& name) {
  if (const auto place = find_in_any_case(entry().columns, name)) return entry().columns[*place];
  const std::vector<std::string> parts = looked_up();
  const schema now = decode_entry(parts.at(0) + parts.at(1)).columns;
  const std::optional<std::size_t> place = find_in_any_case(now, name);
  if (!place) return std::nullopt;
  entry_.value().columns.push_back(now[*place]);
  note_.keep(encode_entry(entry()));
  return now[*place];
}

std::vector<std::string> source_catalog::looked_up() {
  const auto look = [&] {
    const catalog_entry now = look_();
    return std::vector{encode_entry(now), encode_entry({now.further})};
  };
  return notes_->answer({source_, "catalog now"}, look);
}

} // namespace weir
