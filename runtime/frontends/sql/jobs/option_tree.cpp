#include <weir/runtime/frontends/sql/jobs/option_tree.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace weir::sql {
namespace {

job_value* member_named(job_value& table, std::string_view key) {
  const auto found = std::ranges::find(table.items, key, &job_value::key);
  return found == table.items.end() ? nullptr : &*found;
}

/// An option's value cannot be a list, so those that name columns may have commas instead.
std::vector<std::string> listed_in(const std::string& key, const std::string& text) {
  if (key != "key" && key != "columns") return {text};
  std::vector<std::string> names;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    std::string& name = names.emplace_back(text, start, end - start);
    name.erase(name.find_last_not_of(' ') + 1).erase(0, name.find_first_not_of(' '));
    start = end + 1;
  }
  return names;
}

} // namespace

option_tree::option_tree(const source_text& source, const identifier& name)
    : source_{&source}, root_{placed(job_value::kind::table, name.name, name.at)} {}

job_value option_tree::placed(job_value::kind what, std::string key, position at) {
  if (places_.empty() || places_.back().offset != at.offset) places_.push_back(at);
  job_value made{.what = what, .key = std::move(key)};
  std::tie(made.line, made.column) = source_->line_and_column(at);
  return made;
}

/// The table that a dotted key belongs in, which leaves its last part in `key`.
job_value& option_tree::holder_of(std::string& key, position at) {
  job_value* table = &root_;
  // The names of Kafka's properties have dots of their own.
  for (std::size_t dot = 0; table->key != "properties" || table == &root_;) {
    dot = key.find('.');
    if (dot == std::string::npos) break;
    const std::string name = key.substr(0, dot);
    key.erase(0, dot + 1);
    job_value* inner = member_named(*table, name);
    if (inner == nullptr)
      inner = &table->items.emplace_back(placed(job_value::kind::table, name, at));
    if (inner->what != job_value::kind::table) {
      source_->fail(at, fmt::format("'{}' has a value, and so cannot have keys", name));
    }
    table = inner;
  }
  return *table;
}

void option_tree::add(const option& entry) {
  using kind = job_value::kind;
  constexpr std::array kinds{kind::text, kind::integer, kind::real, kind::boolean};
  const position at = entry.key.at;
  std::string key = entry.key.name;
  job_value& table = holder_of(key, at);
  for (std::string& text : listed_in(key, entry.value)) {
    job_value scalar = placed(kinds.at(static_cast<std::size_t>(entry.what)), key, at);
    scalar.text = std::move(text);
    job_value* earlier = member_named(table, key);
    if (earlier == nullptr) {
      table.items.push_back(std::move(scalar));
      continue;
    }
    if (earlier->what == kind::table) {
      source_->fail(at, fmt::format("'{}' has keys, and so cannot have a value", key));
    }
    if (earlier->what != kind::list) {
      job_value first = std::exchange(*earlier, placed(kind::list, key, at));
      earlier->items.push_back(std::move(first));
    }
    earlier->items.push_back(std::move(scalar));
  }
}

void option_tree::set_names(const std::string& key, std::span<const identifier> names) {
  erase(key);
  job_value list = placed(job_value::kind::list, key, names.front().at);
  list.items.reserve(names.size());
  for (const identifier& each : names) {
    std::string& text = list.items.emplace_back(placed(job_value::kind::text, {}, each.at)).text;
    // A column's name has no variables.
    text = each.name;
    for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3) {
      text.insert(at, 1, '$');
    }
  }
  job_value& table = holder_of(list.key, names.front().at);
  table.items.push_back(std::move(list));
}

job_value* option_tree::find(const std::string& key) {
  job_value* found = &root_;
  for (std::size_t start = 0; found != nullptr && start <= key.size();) {
    const std::size_t end = std::min(key.find('.', start), key.size());
    found = member_named(*found, std::string_view{key}.substr(start, end - start));
    start = end + 1;
  }
  return found;
}

void option_tree::erase(const std::string& key) {
  if (find(key) == nullptr) return;
  std::string last = key;
  job_value& table = holder_of(last, {});
  std::erase_if(table.items, [&](const job_value& each) { return each.key == last; });
}

void option_tree::refuse(const std::string& message) const {
  for (const position at : places_) {
    if (message.starts_with(source_->place(at) + ':')) {
      throw placed_error{message + source_->excerpt(at)};
    }
  }
  source_->fail(places_.front(), message);
}

} // namespace weir::sql
