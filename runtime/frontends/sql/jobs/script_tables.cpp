#include <weir/runtime/frontends/sql/jobs/script_tables.hpp>

#include <weir/runtime/frontends/job_file/type_inference.hpp>
#include <weir/serialization/text/cell_converter.hpp>
#include <weir/serialization/text/strings.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace weir::sql {
namespace {

constexpr const char* inferred_note = ".inferred";

/// For each column: the number of its type, the length of its name, and that name.
std::string encode_columns(const schema& columns) {
  std::string text;
  for (const column& each : columns) {
    text += fmt::format("{} {} {} ", static_cast<int>(each.type.id), each.name.size(), each.name);
  }
  return text;
}

schema decode_columns(const std::string& text) {
  schema columns;
  std::istringstream in{text};
  int type = 0;
  for (std::size_t size = 0; in >> type >> size && size < text.size();) {
    std::string name(size, ' ');
    in.ignore().read(name.data(), static_cast<std::streamsize>(size));
    columns.push_back({std::move(name), static_cast<column_type>(type)});
  }
  return columns;
}

/// SQL folds `userId` to `userid`, but leaves `time = 'userId'` as it is.
void spell_as_declared(job_value* names, const schema& columns) {
  if (names == nullptr) return;
  for (job_value& each : names->items) spell_as_declared(&each, columns);
  if (find_column(columns, names->text)) return;
  for (const column& each : columns) {
    if (folded(each.name) == folded(names->text)) names->text = each.name;
  }
}

} // namespace

void script_tables::add(const identifier& name, table view) {
  if (!tables_.emplace(name.name, std::move(view)).second) {
    source_->fail(name.at, fmt::format("relation \"{}\" already exists", name.name));
  }
}

void script_tables::declare(const create_table& written, const std::string& timezone) {
  const identifier& name = written.name;
  add(name, {});
  const table& made = tables_[name.name] = read_table(written, timezone);
  table late = made;
  late.rows.port = source_spec::late_port;
  late.primary_key.clear();
  tables_[name.name + ".late"] = std::move(late);
  tables_[name.name + ".bad"] = {{made.rows.from, source_spec::bad_port}};
}

std::optional<table> script_tables::find(const identifier& name, const std::string& timezone) {
  if (const auto found = tables_.find(name.name); found != tables_.end()) return found->second;
  if (name.name.find_first_of("./*") == std::string::npos || name.name.ends_with(".late") ||
      name.name.ends_with(".bad")) {
    return std::nullopt;
  }
  create_table file{.name = name};
  std::ranges::replace_if(
      file.name.name, [](char letter) { return letter == '.' || letter == '/'; }, '_');
  while (stage_names_.contains(file.name.name) || tables_.contains(file.name.name)) {
    file.name.name += '_';
  }
  file.options.push_back({{"path", name.at}, option::kind::text, name.name});
  return tables_[name.name] = read_table(file, timezone);
}

std::vector<std::string> script_tables::names() const {
  std::vector<std::string> names;
  names.reserve(tables_.size());
  for (const auto& each : tables_) names.push_back(each.first);
  return names;
}

table script_tables::read_table(const create_table& written, const std::string& timezone) {
  const identifier& name = written.name;
  if (!stage_names_.insert(name.name).second) {
    source_->fail(name.at, "a file that was read above has this name; choose another");
  }
  option_tree options{*source_, name};
  for (const option& each : written.options) {
    if (each.key.name == "columns" || each.key.name.starts_with("types.") ||
        (each.key.name == "key" && !written.primary_key.empty())) {
      source_->fail(each.key.at, "the table's own list gives its columns, types and primary key");
    }
    options.add(each);
  }
  if (!written.primary_key.empty()) options.set_names("key", written.primary_key);

  return options.explaining([&] {
    schema columns;
    std::vector<identifier> names;
    for (const column_definition& each : written.columns) {
      columns.push_back({each.name.name, each.type, each.not_null});
      names.push_back(each.name);
    }
    if (columns.empty()) {
      const bool has_catalog =
          options.find("postgres") != nullptr || options.find("registry") != nullptr;
      columns = has_catalog ? catalog_columns(options) : inferred_columns(name, options);
      for (const column& each : columns) names.push_back({each.name, name.at});
    }
    if (columns.size() > most_columns) {
      source_->fail(name.at, fmt::format("a table can have at most {} columns", most_columns));
    }
    for (const identifier& part : written.primary_key) {
      if (written.columns.empty() || find_column(columns, part.name)) continue;
      source_->fail(part.at, fmt::format("column \"{}\" named in key does not exist", part.name));
    }
    options.set_names("columns", names);
    for (const char* key : {"time", "deleted", "key"})
      spell_as_declared(options.find(key), columns);
    const auto has_zone = [](const column& each) {
      return each.type.id == column_type::timestamptz;
    };
    if (timezone != "UTC" && options.find("timezone") == nullptr &&
        std::ranges::any_of(columns, has_zone)) {
      options.add({{"timezone", name.at}, option::kind::text, timezone});
    }

    job_table settings = loader_->add_table("source", options.value());
    table made{.rows = loader_->read_source(settings).make(columns),
               .width = columns.size(),
               .any_case = written.columns.empty()};
    const key_columns& key = made.rows.as<logical::source>()->rows.key;
    if (std::ranges::all_of(key, [&](std::size_t part) { return part < made.width; })) {
      made.primary_key = key;
    }
    return made;
  });
}

schema script_tables::catalog_columns(const option_tree& options) {
  job_table settings = loader_->add_table("source", options.value());
  row_format format = loader_->read_source(settings).make().as<logical::source>()->rows;
  if (format.time_column) {
    // As where types are inferred, event time that comes as a count or as text is an instant.
    data_type& type = format.columns[*format.time_column].type;
    if (!is_instant_type(type)) type = column_type::timestamptz;
  }
  if (format.deleted)
    format.columns.erase(format.columns.begin() + static_cast<std::ptrdiff_t>(*format.deleted));
  return format.columns;
}

schema script_tables::inferred_columns(const identifier& name, const option_tree& options) {
  const auto look = [&] {
    if (auto stored = loader_->stored_note(name.name, inferred_note)) {
      return std::vector{std::move(stored.value())};
    }
    job_table settings = loader_->add_table("source", options.value());
    const job_source source = loader_->read_source(settings);
    if (settings.has("path") && !source.input().has_field && settings.flag("follow") != true) {
      source_->fail(name.at, "this input can be read only once, so its types cannot be inferred; "
                             "declare its columns in CREATE TABLE");
    }
    row_format format = source.make().as<logical::source>()->rows;
    schema columns = infer_types(format, source.input(), loader_->files(),
                                 [&](const std::string& column, const std::string& text) {
                                   // A query that never names a column hardly compares it.
                                   if (boost::icontains(source_->text(), column))
                                     loader_->warn(name.name + ": " + text);
                                 });
    if (format.deleted && !columns.empty())
      columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(format.deleted.value()));
    if (columns.empty()) source_->fail(name.at, "its input has no rows to infer columns from");
    return std::vector{encode_columns(columns)};
  };
  const std::string encoded = loader_->remembered({name.name, inferred_note}, look).at(0);
  loader_->add_note(name.name, inferred_note, encoded);
  return decode_columns(encoded);
}

} // namespace weir::sql
