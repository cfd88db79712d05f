#include <weir/runtime/command/init_sql.hpp>
#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/json_text.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace weir {
namespace {

/// A string of a job file, on one line. TOML's escapes include JSON's.
std::string toml_string(std::string text) {
  for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3) {
    text.insert(at, 1, '$');
  }
  return json_text(boost::json::string{text});
}

std::string source_name_for(const std::filesystem::path& path,
                            const std::vector<surveyed_source>& earlier) {
  const auto bare = [](const std::string& text) {
    std::string name;
    for (const char letter : text.substr(0, text.find_first_of(".*?["))) {
      name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
    }
    return name.erase(name.find_last_not_of('_') + 1);
  };
  std::string base = bare(path.filename());
  if (base.empty()) base = bare(path.parent_path().filename());
  if (base.empty()) base = "input";
  std::string name = base;
  for (int number = 2; std::ranges::count(earlier, name, &surveyed_source::name) > 0; ++number) {
    name = fmt::format("{}_{}", base, number);
  }
  return name;
}

std::string time_settings(const input_survey& survey) {
  if (survey.time.empty()) {
    return "# No column looks like a time, so this is a static table. Otherwise name it:\n"
           "# time = \"COLUMN\"\n";
  }
  const std::string time = fmt::format("time = {}  # such as {}\n", toml_string(survey.time),
                                       toml_string(survey.time_example.substr(0, 60)));
  if (!survey.time_is_readable) {
    return "# This may be the event time, but only you know how to read it. Give one of the "
           "two:\n# " +
           time + "# time_unit = \"s\"\n# time_format = \"%d/%m/%Y %H:%M\"\n";
  }

  std::string text = time;
  if (!survey.time_unit.empty()) {
    text += fmt::format("time_unit = \"{}\"  # the unit that puts these times in this century\n",
                        survey.time_unit);
  }
  const std::string all = rounded_up_setting(survey.delays.covering(1));
  const std::string most = rounded_up_setting(survey.delays.covering(0.999));
  text += fmt::format("max_delay = \"{}\"  # keeps {} {}{}\n", all,
                      survey.cut_short ? "the first" : "all",
                      counted(survey.rows - survey.bad_rows, "row"),
                      most == all ? "" : "; \"" + most + "\" would keep 99.9%");
  if (survey.bad_rows > 0) {
    text += fmt::format("# {} cannot be read. A run stops there and says why, unless you set:\n"
                        "# on_error = \"skip\"\n",
                        counted(survey.bad_rows, "row"));
  }
  return text;
}

std::string changelog_settings(const input_survey& survey) {
  const bool has_id = std::ranges::count(survey.columns, "id") > 0;
  return fmt::format(
      "format = \"debezium\"\nkey = {}  # a guess; it must be the table's primary key\n",
      toml_string(has_id ? "id" : survey.columns.front()));
}

/// A join of the first two streams that share a column, commented out.
std::string join_to_try(const std::vector<surveyed_source>& sources) {
  for (auto left = sources.begin(); left != sources.end(); ++left) {
    for (auto right = left + 1; right != sources.end(); ++right) {
      if (!left->survey.time_is_readable || !right->survey.time_is_readable) continue;
      std::vector<std::string> shared;
      for (const std::string& name : left->survey.columns) {
        const auto same = [&](const std::string& other) { return folded(other) == folded(name); };
        if (name != left->survey.time && std::ranges::any_of(right->survey.columns, same)) {
          shared.push_back(toml_string(name));
        }
      }
      if (shared.empty()) continue;
      return fmt::format(R"(
# To pair each row of {0} with those of {1} in the half hour before it, uncomment
# this and read "joined" in a sink.
# [op.joined]
# type = "interval_join"
# left = "{0}"
# right = "{1}"
# on = {2}  # both have {3}
# lower = "-30m"
# upper = "0s"
)",
                         left->name, right->name, shared.front(), fmt::join(shared, ", "));
    }
  }
  return "";
}

int print_first_job(invocation& call) {
  std::vector<surveyed_source> sources;
  for (const std::string& path : call.values().all("FILE")) {
    if (path == "-") throw error{errc::invalid_job, "init needs files, not standard input"};
    sources.push_back(
        {source_name_for(path, sources), path, survey_input(path, real_file_system())});
  }
  if (call.values().text("--format") == "sql") {
    print_result(first_script(sources, real_file_system()));
    return 0;
  }

  std::string job = "# A job to start from. Relative paths start at the folder of this file.\n";
  for (const surveyed_source& source : sources) {
    std::vector<std::string> columns;
    for (const std::string& name : source.survey.columns) columns.push_back(toml_string(name));
    job += fmt::format("\n[source.{}]\npath = {}\n# columns = [{}]\n{}", source.name,
                       toml_string(source.path), fmt::join(columns, ", "),
                       source.survey.change_events ? changelog_settings(source.survey)
                                                   : time_settings(source.survey));
  }
  job += join_to_try(sources);
  for (const surveyed_source& source : sources) {
    job += fmt::format("\n[sink.{0}]\nfrom = \"{0}\"\npath = \"out/{0}\"\nformat = \"csv\"\n",
                       source.name);
  }
  print_result(job);
  return 0;
}

} // namespace

command init_command() {
  return {.name = "init",
          .summary = "Look at data files, and print a job to start from",
          .in_programs = false,
          .parameters = {{.name = "FILE",
                          .help = "A CSV or JSON Lines file, or a glob in quotes, for each source",
                          .repeats = true},
                         {"--format", "FORMAT", "toml (default) or sql", {"toml", "sql"}}},
          .run = print_first_job};
}

} // namespace weir
