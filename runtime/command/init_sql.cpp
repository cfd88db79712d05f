#include <weir/runtime/command/init_sql.hpp>

#include <weir/runtime/connectors/files/file_source.hpp>
#include <weir/runtime/frontends/job_file/type_inference.hpp>
#include <weir/runtime/monitor/figures.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

std::string between_quotes(const std::string& text, char quote) {
  std::string result{quote};
  for (const char letter : text) result.append(letter == quote ? 2 : 1, letter);
  return result + quote;
}

/// Always in quotes, since any name may be a keyword or have capitals.
std::string sql_name(const std::string& name) { return between_quotes(name, '"'); }

std::string sql_value(std::string text) {
  for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3) {
    text.insert(at, 1, '$');
  }
  return between_quotes(text, '\'');
}

std::string column_list(const surveyed_source& source, file_system& files) {
  const input_survey& survey = source.survey;
  // Only Debezium's own decoding knows the types behind its numbers.
  if (survey.change_events) return "";
  const file_input input{source.path, {}, {}, files};
  row_format format{.inferred = true};
  for (const std::string& name : survey.columns) format.columns.push_back({name});
  schema columns =
      infer_types(format,
                  {.open_ended = input.format() != file_format::csv,
                   .connector = [&](row_format rows) { return input.connector(std::move(rows)); }},
                  files, [](const auto&... /*shown_by_the_declared_type*/) {});
  std::vector<std::string> lines;
  lines.reserve(columns.size());
  for (column& each : columns) {
    if (survey.time_is_readable && each.name == survey.time &&
        each.type != column_type::timestamp) {
      each.type = column_type::timestamptz;
    }
    lines.push_back(fmt::format("  {} {}", sql_name(each.name), to_string(each.type)));
  }
  return fmt::format("\n{}\n", fmt::join(lines, ",\n"));
}

std::string table_statement(const surveyed_source& source, file_system& files) {
  const input_survey& survey = source.survey;
  std::string note = "No column is a time that can be read as it is, so this is a static table.";
  std::string options = "path = " + sql_value(source.path);
  if (survey.change_events) {
    note = "The key is a guess; it must be the table's primary key.";
    options += fmt::format(
        ", format = 'debezium', key = {}",
        sql_value(std::ranges::count(survey.columns, "id") > 0 ? "id" : survey.columns.front()));
  } else if (survey.time_is_readable) {
    note = fmt::format("max_delay keeps {} {}.", survey.cut_short ? "the first" : "all",
                       counted(survey.rows - survey.bad_rows, "row"));
    options +=
        fmt::format(", time = {}{}, max_delay = '{}'", sql_value(survey.time),
                    survey.time_unit.empty() ? "" : ", time_unit = " + sql_value(survey.time_unit),
                    rounded_up_setting(survey.delays.covering(1)));
  }
  if (survey.bad_rows > 0) {
    note += fmt::format(" {} cannot be read, which stops a run unless on_error = 'skip'.",
                        counted(survey.bad_rows, "row"));
  }
  return fmt::format("\n-- {}\nCREATE TABLE {} ({}) WITH ({});\n", note, sql_name(source.name),
                     column_list(source, files), options);
}

} // namespace

std::string first_script(const std::vector<surveyed_source>& sources, file_system& files) {
  std::string script = "-- A job to start from. Relative paths start at the folder of this file.\n";
  for (const surveyed_source& source : sources) script += table_statement(source, files);
  for (const surveyed_source& source : sources) {
    script +=
        fmt::format("\nCREATE MATERIALIZED VIEW {} WITH (path = 'out/{}', format = 'csv') AS\n"
                    "  SELECT * FROM {};\n",
                    sql_name(source.name + "_out"), source.name, sql_name(source.name));
  }
  return script;
}

} // namespace weir
