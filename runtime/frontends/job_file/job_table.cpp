#include <weir/runtime/frontends/job_file/job_table.hpp>

#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>

namespace weir {
namespace {

using value_kind = job_value::kind;

std::optional<std::size_t> parse_byte_size(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 9> units{{{"B", 1},
                                                                      {"KB", 1e3},
                                                                      {"MB", 1e6},
                                                                      {"GB", 1e9},
                                                                      {"TB", 1e12},
                                                                      {"KiB", 0x1p10},
                                                                      {"MiB", 0x1p20},
                                                                      {"GiB", 0x1p30},
                                                                      {"TiB", 0x1p40}}};
  double count = 0;
  const char* end = text.data() + text.size();
  std::string_view unit{std::from_chars(text.data(), end, count).ptr, end};
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  for (const auto& [name, bytes] : units) {
    const double total = count * bytes;
    if (name == unit && total >= 1 && total < 0x1p62) return static_cast<std::size_t>(total);
  }
  return std::nullopt;
}

} // namespace

void job_place::fail(const std::string& message) const {
  throw error{errc::invalid_job, text + ": " + message};
}

std::string job_place::without_own_name(const std::string& message) const {
  const std::string prefix = '\'' + text.substr(text.rfind('.') + 1) + "': ";
  return message.starts_with(prefix) ? message.substr(prefix.size()) : message;
}

std::vector<std::string> names_of(std::span<const mention> mentions) {
  std::vector<std::string> names;
  for (const mention& each : mentions) names.push_back(each.name);
  return names;
}

job_table::job_table(const job_value& table, std::string title, job_document& document)
    : table_{&table}, title_{std::move(title)}, document_{&document} {}

void job_table::require(const std::string& key) {
  if (!has(key)) required_.push_back(key);
}

const job_value* job_table::find(const std::string& key) const {
  const auto found = std::ranges::find(table_->items, key, &job_value::key);
  return found == table_->items.end() ? nullptr : &*found;
}

const job_value* job_table::value(const std::string& key) {
  if (std::ranges::find(asked_, key) == asked_.end()) asked_.push_back(key);
  return find(key);
}

const job_value* job_table::typed(const std::string& key, value_kind what,
                                  const std::string& wanted) {
  const job_value* found = value(key);
  if (found != nullptr && found->what != what) {
    place(key).fail(fmt::format("'{}' must be {}", key, wanted));
  }
  return found;
}

std::string job_table::text_of(const job_value& scalar) {
  if (scalar.text.find('\0') != std::string::npos) place(scalar).fail("text cannot contain U+0000");
  return place(scalar).blame(
      [&] { return document_->variables.expand(scalar.text, document_->lookup); });
}

std::optional<std::string> job_table::text(const std::string& key) {
  const job_value* found = typed(key, value_kind::text, "text in quotes");
  return found == nullptr ? std::nullopt : std::optional{text_of(*found)};
}

std::optional<std::string> job_table::path(const std::string& key) {
  std::optional<std::string> given = text(key);
  if (!given || given->empty()) return given;
  return std::filesystem::path{document_->label}.parent_path() / *given;
}

std::optional<bool> job_table::flag(const std::string& key) {
  const job_value* found = typed(key, value_kind::boolean, "true or false, without quotes");
  return found == nullptr ? std::nullopt : std::optional{found->text == "true"};
}

std::optional<std::size_t> job_table::count(const std::string& key, std::size_t most) {
  const std::string wanted = fmt::format("a whole number from 1 to {}", most);
  const job_value* found = typed(key, value_kind::integer, wanted);
  if (found == nullptr) return std::nullopt;
  const auto number = std::stoll(found->text);
  if (number < 1 || static_cast<std::size_t>(number) > most) {
    place(key).fail(fmt::format("'{}' must be {}", key, wanted));
  }
  return static_cast<std::size_t>(number);
}

std::optional<double> job_table::positive_number(const std::string& key) {
  const job_value* found = value(key);
  if (found == nullptr) return std::nullopt;
  double number = 0;
  if (found->what == value_kind::integer || found->what == value_kind::real) {
    std::from_chars(found->text.data(), found->text.data() + found->text.size(), number);
  }
  if (!std::isfinite(number) || number <= 0) {
    place(key).fail(fmt::format("'{}' must be a number above zero, without quotes", key));
  }
  return number;
}

std::optional<duration> job_table::offset(const std::string& key) {
  const job_value* found = typed(key, value_kind::text, R"(a duration in quotes, such as "5s")");
  if (found == nullptr) return std::nullopt;
  const std::string written = text_of(*found);
  const job_place where{place(key).text + '.' + key};
  return where.blame([&] { return parse_duration(written); });
}

std::optional<duration> job_table::span(const std::string& key) {
  const auto found = offset(key);
  if (found && found->count() < 0) place(key).fail(fmt::format("'{}' cannot be negative", key));
  return found;
}

std::optional<std::size_t> job_table::size(const std::string& key) {
  const std::string wanted = R"(a size in quotes, such as "512MiB" or "2GB")";
  const job_value* found = typed(key, value_kind::text, wanted);
  if (found == nullptr) return std::nullopt;
  const auto bytes = parse_byte_size(text_of(*found));
  if (!bytes) place(key).fail(fmt::format("'{}' must be {}", key, wanted));
  return bytes;
}

std::optional<std::size_t> job_table::choice(const std::string& key,
                                             const std::vector<std::string>& choices) {
  const auto chosen = text(key);
  if (!chosen) return std::nullopt;
  const auto found = std::ranges::find(choices, *chosen);
  if (found == choices.end()) {
    place(key).fail(fmt::format("unknown {} '{}'{} The choices are {}", key, *chosen,
                                suggest(*chosen, choices), fmt::join(choices, ", ")));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

std::optional<mention> job_table::name_of(const std::string& key) {
  auto found = text(key);
  return found ? std::optional{mention{std::move(*found), place(key)}} : std::nullopt;
}

std::vector<mention> job_table::names(const std::string& key) {
  const job_value* found = value(key);
  if (found == nullptr) return {};
  const auto items =
      found->what == value_kind::list ? std::span{found->items} : std::span{found, 1};
  if (items.empty()) place(key).fail(fmt::format("'{}' cannot be an empty list", key));
  std::vector<mention> result;
  for (const job_value& item : items) {
    if (item.what != value_kind::text) {
      place(item).fail(fmt::format("'{}' must be text in quotes, or a list of such", key));
    }
    result.push_back({text_of(item), place(item)});
  }
  return result;
}

std::vector<std::string> job_table::texts(const std::string& key) {
  const job_value* found = value(key);
  if (found != nullptr && found->what == value_kind::list && found->items.empty()) return {};
  return names_of(names(key));
}

std::optional<job_table> job_table::table(const std::string& key) {
  const std::string title = title_.empty() ? key : title_ + '.' + key;
  const job_value* found = typed(key, value_kind::table, "a table, as in [" + title + "]");
  return found == nullptr ? std::nullopt : std::optional{job_table{*found, title, *document_}};
}

std::vector<job_table> job_table::tables(const std::string& key) {
  const std::string wanted = "named tables, as in [" + key + ".NAME]";
  const job_value* group = typed(key, value_kind::table, wanted);
  if (group == nullptr) return {};
  std::vector<job_table> result;
  for (const job_value& item : group->items) {
    if (item.what != value_kind::table)
      place(item).fail(fmt::format("'{}' must be {}", key, wanted));
    result.emplace_back(item, key + '.' + item.key, *document_);
  }
  return result;
}

std::vector<std::string> job_table::keys() const {
  std::vector<std::string> present;
  for (const job_value& item : table_->items) present.push_back(item.key);
  return present;
}

job_variables job_table::variables_in(const std::string& key) const {
  job_variables used;
  if (const job_value* found = find(key)) used.expand(found->text, document_->lookup);
  return used;
}

void job_table::finish() const {
  for (const job_value& item : table_->items) {
    if (std::ranges::find(asked_, item.key) == asked_.end()) {
      place(item).fail(fmt::format("unknown key '{}'{}", item.key, suggest(item.key, asked_)));
    }
  }
  if (!required_.empty()) place().fail(fmt::format("'{}' is missing", required_.front()));
}

void job_table::fail_without(const std::vector<std::string>& alternatives,
                             const std::string& wanted) const {
  for (const job_value& item : table_->items) {
    for (const std::string& key : alternatives) {
      if (is_near_miss(item.key, key) || std::ranges::is_permutation(item.key, key)) {
        place(item).fail(fmt::format("unknown key '{}'; did you mean '{}'?", item.key, key));
      }
    }
  }
  place().fail("it needs " + wanted);
}

job_place job_table::place(const std::string& key) const {
  const job_value* found = find(key);
  return place(found == nullptr ? *table_ : *found);
}

job_place job_table::place(const job_value& part) const {
  return {fmt::format("{}:{}{}{}{}", document_->label, std::max(part.line, 1U),
                      part.column == 0 ? "" : fmt::format(":{}", part.column),
                      title_.empty() ? "" : ": ", title_)};
}

} // namespace weir
