#include <weir/runtime/frontends/job_file/job_digests.hpp>

#include <weir/actors/plan/stage_settings.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

const job_value* member_of(const job_value* table, const std::string& key) {
  if (table == nullptr) return nullptr;
  const auto found = std::ranges::find(table->items, key, &job_value::key);
  return found == table->items.end() ? nullptr : &*found;
}

/// A worker need not have the variables of what only the coordinator reads.
std::string expanded(const job_value& scalar, const variable_lookup& lookup) {
  return job_variables{}.expand(scalar.text,
                                [&](const std::string& name) { return lookup(name).value_or(""); });
}

bool uses_variables(const job_value& value) {
  return value.text.find("${") != std::string::npos ||
         std::ranges::any_of(value.items, uses_variables);
}

/// Whether a key can change without changing any result. A source's files are compared by content.
bool is_incidental(const stage& owner, const std::string& key) {
  constexpr std::array<std::string_view, 5> keys{"rate", "align", "roll", "label", "shared"};
  return std::ranges::find(keys, key) != keys.end() || (owner.inputs.empty() && key == "path");
}

bool is_login(const std::string& key) {
  return key == "user" || key == "password" || key == "token" || key.ends_with("_file");
}

/// The same whatever the layout of the file. Credentials are left out, so that they may change.
std::string canonical(const job_value& value, const variable_lookup& lookup) {
  if (value.key == "url" || value.key == "properties") return "";
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const job_value& item : value.items) {
    if (value.key != "registry" || !is_login(item.key)) parts.push_back(canonical(item, lookup));
  }
  if (value.what == job_value::kind::table) std::ranges::sort(parts);
  const std::string text = expanded(value, lookup);
  return fmt::format("{}={}:{}({})", value.key, text.size(), text, fmt::join(parts, ","));
}

void add_notes(stage& owner, job_value table, const variable_lookup& lookup) {
  std::erase_if(table.items, [&](const job_value& item) { return is_incidental(owner, item.key); });
  table.key.clear();
  owner.settings[definition_note] = digest_of(canonical(table, lookup));
}

} // namespace

void add_digests(plan& job, const job_value& file, const variable_lookup& lookup) {
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    stage& each = job.at(index);
    const std::string name = each.name.substr(0, each.name.find('/'));
    const char* group = each.inputs.empty() ? "source" : each.type == "sink" ? "sink" : "op";
    const job_value* table = member_of(member_of(&file, group), name);
    if (table == nullptr) continue;
    if (uses_variables(*table)) {
      for (auto& setting : each.settings) setting.second = digest_of(setting.second);
    }
    if (name == each.name) add_notes(each, *table, lookup);
  }
}

} // namespace weir
