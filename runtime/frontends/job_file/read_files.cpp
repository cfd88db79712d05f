#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/runtime/connectors/files/file_sink.hpp>
#include <weir/runtime/frontends/job_file/input_scan.hpp>

#include <algorithm>

namespace weir {
namespace {

/// `formats` are in the order of `file_format`.
file_options read_file_options(job_table& table, const std::vector<std::string>& formats) {
  file_options options;
  if (const auto format = table.choice("format", formats)) {
    options.format = static_cast<file_format>(*format);
  }
  options.shared = table.flag("shared").value_or(false);
  return options;
}

/// One character; or `\0` for an empty text or `false`, which mean none.
std::optional<char> read_character(job_table& table, const std::string& key) {
  const job_value* written = table.value(key);
  if (written == nullptr) return std::nullopt;
  if (written->what == job_value::kind::boolean && written->text == "false") return '\0';
  const std::string text = table.text(key).value();
  // Single quotes leave the escape as it is.
  if (text == "\\t") return '\t';
  if (text.size() > 1) table.place(key).fail("'" + key + "' must be one ASCII character");
  return text.c_str()[0];
}

/// `header` is a line's number, `true` for the first, `false` for none, or the names in its place.
void read_header(job_table& table, file_options& options) {
  const job_value* written = table.value("header");
  if (written == nullptr) return;
  if (written->what == job_value::kind::list) {
    options.header = 0;
    options.names = names_of(table.names("header"));
  } else if (written->what == job_value::kind::integer) {
    options.header = written->text == "0" ? 0 : table.count("header", 10'000).value();
  } else {
    options.header = table.flag("header").value() ? 1 : 0;
  }
  if (options.header != 0U || !options.names.empty()) return;
  options.names = table.texts("columns");
  const auto is_numbered = [](const std::string& name) { return name.starts_with("column_"); };
  if (std::ranges::all_of(options.names, is_numbered)) options.names.clear();
}

void read_dialect(job_table& table, file_options& options) {
  options.delimiter = read_character(table, "delimiter");
  read_header(table, options);
  options.quote = read_character(table, "quote");
  options.escape = read_character(table, "escape").value_or('\0');
  options.decimal = read_character(table, "decimal");
  options.currency = table.text("currency").value_or("");
  options.encoding = table.text("encoding").value_or("");
}

std::string read_path(job_table& table) {
  std::string path = table.text("path").value_or("");
  if (path.empty()) table.place("path").fail("'path' is empty");
  if (const std::size_t colon = path.find(':');
      path.find("://") == colon && colon < path.find('/')) {
    table.place("path").fail("'path' must be on a file system, and not a URL; mount the store, or "
                             "copy the files. Only checkpoint.mirror can be in S3");
  }
  return path;
}

/// Checkpoints hold the names of files, and must not hold the values of variables. So a path with
/// variables is named from its last fixed folder on, which also lets that folder move.
file_input open_input(const std::filesystem::path& path, const job_variables& variables,
                      const file_options& options, const job_surroundings& around) {
  if (variables.empty()) return {path, around.folder, options, *around.files};
  std::filesystem::path fixed = path.parent_path();
  while (fixed.native().find_first_of("*?[") != std::string::npos) fixed = fixed.parent_path();
  const std::string rest = path.native().substr(fixed.native().size());
  file_input input{rest.substr(std::min(rest.find_first_not_of('/'), rest.size())),
                   fixed.empty() ? around.folder : around.folder / fixed, options, *around.files};
  input.rename_files({[variables](const std::string& name) { return variables.conceal(name); },
                      [variables](const std::string& name) { return variables.reveal(name); }});
  return input;
}

std::optional<bool> search_for_field(const file_input& input, const std::string& field,
                                     file_system& files) {
  constexpr std::size_t most_rows = 10'000'000;
  bool found = false;
  const auto look = [&found](const partition&, const batch& rows,
                             std::span<const bad_row> /*bad*/) {
    found = std::ranges::any_of(rows.records,
                                [](const record& each) { return !each.row()[0].is_null(); });
    return !found;
  };
  const bool saw_all = scan_input(input, {.columns = {{field}}}, files, most_rows, look);
  return found || saw_all ? std::optional{found} : std::nullopt;
}

} // namespace

source_input read_file_source(job_table& table, const job_surroundings& around) {
  const std::string path = read_path(table);
  file_options options = read_file_options(table, {"csv", "jsonl", "debezium"});
  options.nulls = table.texts("null");
  options.follow = table.flag("follow").value_or(false);
  options.read_replaced = table.choice("on_replace", {"fail", "read"}) == 1U;
  read_dialect(table, options);
  table.finish();

  const file_input input = table.place("path").blame(
      [&] { return open_input(path, table.variables_in("path"), options, around); });
  source_input result{
      .columns = [input](std::span<const std::string> named) { return input.columns(named); },
      .open_ended = input.format() != file_format::csv,
      .change_events = input.format() == file_format::debezium,
      .is_log = input.format() == file_format::debezium,
      .brings_time = input.format() == file_format::debezium,
      .connector = [input](row_format rows) { return input.connector(std::move(rows)); }};
  if (!options.follow && !input.is_read_once()) {
    result.has_field = [input, files = around.files](const std::string& field) {
      return search_for_field(input, field, *files);
    };
  }
  return result;
}

sink_output read_file_sink(job_table& table, const job_surroundings& around) {
  const std::string written = read_path(table);
  file_options options = read_file_options(table, {"csv", "jsonl"});
  options.roll = table.span("roll");
  options.keep_formulas = table.choice("formulas", {"escape", "keep"}) == 1U;
  table.finish();

  if (written == "-") return {make_file_sink(written, options), written};
  const std::filesystem::path path = (around.folder / written).lexically_normal();
  return {table.place("path").blame([&] { return make_file_sink(path, options); }),
          path.has_filename() ? path : path.parent_path()};
}

} // namespace weir
