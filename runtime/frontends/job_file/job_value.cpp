#include <weir/runtime/frontends/job_file/job_value.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

namespace weir {
namespace {

/// No job nests nearly so deep, and dotted keys escape the parser's own limit.
constexpr int deepest_job_value = 16;

job_value from_toml(const toml::node& node, const std::string& label, int depth) {
  using kind = job_value::kind;
  job_value value{.line = node.source().begin.line};
  const auto scalar = [&value](kind what, std::string text) {
    value.what = what;
    value.text = std::move(text);
  };
  if (depth > deepest_job_value) {
    throw error{errc::invalid_job, fmt::format("{}:{}: nested too deeply", label, value.line)};
  }

  if (const auto* table = node.as_table()) {
    // The parser sorts keys by name, but the order of aggregates is that of their columns.
    std::vector<const toml::key*> keys;
    for (const auto& entry : *table) keys.push_back(&entry.first);
    std::ranges::sort(keys, [](const toml::key* one, const toml::key* other) {
      return one->source().begin < other->source().begin;
    });
    for (const toml::key* key : keys) {
      value.items.push_back(from_toml(*table->get(key->str()), label, depth + 1));
      value.items.back().key = key->str();
      value.items.back().line = key->source().begin.line;
    }
  } else if (const auto* list = node.as_array()) {
    value.what = kind::list;
    for (const toml::node& item : *list) value.items.push_back(from_toml(item, label, depth + 1));
  } else if (const auto* text = node.as_string()) {
    scalar(kind::text, text->get());
  } else if (const auto* integer = node.as_integer()) {
    scalar(kind::integer, std::to_string(integer->get()));
  } else if (const auto* real = node.as_floating_point()) {
    // The shortest text that reads back, which is what was written for up to 15 digits.
    scalar(kind::real, fmt::format("{}", real->get()));
  } else if (const auto* boolean = node.as_boolean()) {
    scalar(kind::boolean, boolean->get() ? "true" : "false");
  } else {
    value.what = kind::date;
  }
  return value;
}

} // namespace

job_value parse_toml(std::string_view text, const std::string& label) {
  try {
    return from_toml(toml::parse(text), label, 0);
  } catch (const toml::parse_error& failure) {
    throw error{errc::invalid_job, fmt::format("{}:{}: not valid TOML: {}", label,
                                               failure.source().begin.line, failure.description())};
  }
}

} // namespace weir
