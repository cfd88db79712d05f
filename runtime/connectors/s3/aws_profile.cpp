#include <weir/runtime/connectors/s3/aws_profile.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace weir {
namespace {

using aws_sections = std::map<std::string, std::map<std::string, std::string>>;

/// These look like INI files, but INI parsers refuse their nested and repeated keys.
aws_sections read_aws_file(const std::string& path) {
  aws_sections sections;
  std::ifstream file{path};
  if (!file && errno != ENOENT && errno != ENOTDIR) {
    throw error{errc::invalid_job,
                fmt::format("cannot read {}: {}", path, std::generic_category().message(errno))};
  }
  std::string section;
  std::string parent;
  std::size_t parent_indent = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    const std::size_t indent = line.find_first_not_of(" \t\r");
    if (indent == std::string::npos || line[indent] == '#' || line[indent] == ';') continue;
    if (indent <= parent_indent || line[indent] == '[') parent.clear();
    if (line[indent] == '[') {
      section = ascii_trimmed(line.substr(indent + 1, line.find(']') - indent - 1));
      sections.try_emplace(section);
    } else if (const std::size_t equals = line.find('='); equals != std::string::npos) {
      const std::string key = ascii_lowered(ascii_trimmed(line.substr(0, equals)));
      const std::string value{ascii_trimmed(line.substr(equals + 1))};
      sections[section][parent + key] = value;
      if (value.empty() && parent.empty()) {
        parent = key + '.';
        parent_indent = indent;
      }
    }
  }
  return sections;
}

} // namespace

std::string process_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string aws_profile::operator[](const std::string& key) const {
  const auto found = settings.find(key);
  return found != settings.end() ? found->second : "";
}

aws_profile read_aws_profile(const std::string& name, const aws_environment& environment) {
  const auto read = [&](const char* variable, const char* usual) {
    const std::string named = environment(variable);
    if (!named.empty()) return read_aws_file(named);
    const std::string home = environment("HOME");
    return home.empty() ? aws_sections{} : read_aws_file(home + usual);
  };
  aws_sections credentials = read("AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials");
  aws_sections config = read("AWS_CONFIG_FILE", "/.aws/config");

  aws_profile profile{name};
  // What is taken first counts.
  const auto take = [&](aws_sections& from, const std::string& section) {
    if (!from.contains(section)) return;
    profile.exists = true;
    profile.settings.merge(from[section]);
  };
  take(credentials, name);
  take(config, "profile " + name);
  if (name == "default") take(config, name);
  if (!profile["services"].empty()) take(config, "services " + profile["services"]);
  return profile;
}

} // namespace weir
