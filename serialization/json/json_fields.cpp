#include <weir/serialization/json/json_fields.hpp>

#include <weir/serialization/json/json_shape.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>

#include <simdjson.h>

#include <algorithm>
#include <map>

namespace weir {

namespace ondemand = simdjson::ondemand;

static_assert(text_padding >= simdjson::SIMDJSON_PADDING);

/// A field that is wanted, or that leads to wanted ones.
struct json_node {
  std::string name;
  std::size_t slot = json_shape::no_slot;
  std::vector<json_node> fields;

  /// What the paths of its fields start with.
  std::string prefix;

  std::map<std::string, std::size_t, std::less<>> places;

  /// Tries `guess` first, since fields tend to come in the order of the columns.
  json_node* find(std::string_view wanted, std::size_t& guess) {
    if (guess >= fields.size() || fields[guess].name != wanted) {
      const auto found = places.find(wanted);
      if (found == places.end()) return nullptr;
      guess = found->second;
    }
    return &fields[guess++];
  }

  json_node& add(std::string_view field) {
    const auto [place, is_new] = places.emplace(field, fields.size());
    if (!is_new) return fields[place->second];
    fields.push_back({.name = std::string{field}, .prefix = prefix + std::string{field} + '.'});
    return fields.back();
  }
};

namespace {

std::string_view explain_json_error(simdjson::error_code code) {
  switch (code) {
  case simdjson::DEPTH_ERROR: return "it nests deeper than 128 levels";
  case simdjson::UNCLOSED_STRING: return "a string is never closed";
  case simdjson::UNESCAPED_CHARS: return "a string has a control character that is not escaped";
  case simdjson::STRING_ERROR: return "a string has a wrong escape";
  case simdjson::NUMBER_ERROR: return "a value is not a number, a string, true, false or null";
  case simdjson::TRAILING_CONTENT: return "more text follows the object";
  default: return "it is cut off, or a comma, colon, quote or bracket is wrong";
  }
}

} // namespace

/// On-Demand checks only what is visited, so this visits everything.
class json_fields::walker {
public:
  walker(std::span<const json_path> paths, std::span<cell> values, other_field on_other)
      : values_{values}, seen_(values.size()), on_other_{std::move(on_other)} {
    for (const json_path& path : paths) {
      json_node* node = &root_;
      for (std::string_view rest = path.name;;) {
        node->add(rest).slot = path.slot;
        const std::size_t dot = rest.find('.');
        if (dot == std::string_view::npos) break;
        node = &node->add(rest.substr(0, dot));
        rest.remove_prefix(dot + 1);
      }
    }
  }

  bool read_by_shape(std::string_view text) {
    // The slots that a shape does not fill are still null if the last document had it too.
    if (last_shape_ != nullptr && last_shape_->match(text, values_)) [[likely]] {
      return true;
    }
    const json_shape* const tried = std::exchange(last_shape_, nullptr);
    for (const json_shape& shape : std::span{shapes_}.first(std::min(learnt_, shapes_.size()))) {
      if (&shape == tried) continue;
      std::fill(values_.begin(), values_.end(), cell{});
      if (!shape.match(text, values_)) continue;
      last_shape_ = &shape;
      return true;
    }
    return false;
  }

  simdjson::error_code read(std::string_view text) {
    std::fill(values_.begin(), values_.end(), cell{});
    scalars_.clear();
    has_shape_ = true;
    end_ = text.data() + text.size();

    ondemand::document document;
    ondemand::object object;
    SIMDJSON_TRY(parser_.iterate(text, text.size() + text_padding).get(document));
    SIMDJSON_TRY(document.get_object().get(object));
    SIMDJSON_TRY(walk_object(object, &root_, 1));
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      return simdjson::TRAILING_CONTENT;
    }
    if (has_shape_ && text.size() <= longest_shape) {
      json_shape& oldest = shapes_[learnt_++ % shapes_.size()];
      oldest.learn(text, scalars_);
      last_shape_ = &oldest;
    }
    return simdjson::SUCCESS;
  }

  [[nodiscard]] bool was_seen(std::size_t slot) const { return seen_[slot]; }

private:
  static constexpr std::size_t longest_shape = 65'536;

  simdjson::error_code walk_object(ondemand::object& object, json_node* node, std::size_t depth) {
    std::size_t guess = 0;
    for (auto member : object) {
      ondemand::field field;
      std::string_view name;
      SIMDJSON_TRY(std::move(member).get(field));
      SIMDJSON_TRY(field.unescaped_key().get(name));
      json_node* wanted = node != nullptr ? node->find(name, guess) : nullptr;
      if (on_other_ && node != nullptr &&
          (wanted == nullptr || wanted->slot == json_shape::no_slot)) {
        const bool is_null = *field.value().raw_json_token().data() == 'n';
        if (!on_other_(node->prefix, name, is_null)) has_shape_ = false;
      }
      SIMDJSON_TRY(walk_value(field.value(), wanted, depth));
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code walk_value(ondemand::value& value, json_node* node, std::size_t depth) {
    const std::size_t slot = node != nullptr ? node->slot : json_shape::no_slot;
    std::string_view token = value.raw_json_token();
    if (token.data() >= end_) return simdjson::TAPE_ERROR;
    cell found{cell_kind::json};
    if (*token.data() == '{' || *token.data() == '[') {
      const char* close = nullptr;
      SIMDJSON_TRY(walk_container(value, *token.data(), node, depth + 1));
      SIMDJSON_TRY(value.current_location().get(close));
      found.bytes = trimmed({token.data(), close});
      if (slot != json_shape::no_slot) has_shape_ = false;
    } else {
      token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
      if (token.starts_with('"')) {
        found.kind = cell_kind::text;
        SIMDJSON_TRY(value.get_string().get(found.bytes));
      } else if (const char* end = token.data() + token.size();
                 json_literal_end(token.data(), end) != end) {
        return simdjson::NUMBER_ERROR;
      } else {
        found = token == "null" ? cell{} : cell{cell_kind::json, token};
      }
      if (scalars_.size() < longest_shape) scalars_.push_back({token, slot});
    }
    if (slot != json_shape::no_slot) {
      values_[slot] = found;
      seen_[slot] = true;
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code walk_container(ondemand::value& value, char bracket, json_node* node,
                                      std::size_t depth) {
    if (depth > deepest_json) return simdjson::DEPTH_ERROR;
    if (bracket == '{') {
      ondemand::object object;
      SIMDJSON_TRY(value.get_object().get(object));
      return walk_object(object, node != nullptr && !node->fields.empty() ? node : nullptr, depth);
    }
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    for (auto each : array) {
      ondemand::value element;
      SIMDJSON_TRY(std::move(each).get(element));
      SIMDJSON_TRY(walk_value(element, nullptr, depth));
    }
    return simdjson::SUCCESS;
  }

  std::span<cell> values_;
  std::vector<bool> seen_;
  other_field on_other_;
  json_node root_;
  ondemand::parser parser_;
  const char* end_ = nullptr;

  std::array<json_shape, 4> shapes_;
  std::size_t learnt_ = 0;
  const json_shape* last_shape_ = nullptr;
  std::vector<json_shape::scalar> scalars_;

  /// Not if an object or array is wanted whole, which a shape could not deliver.
  bool has_shape_ = true;
};

json_fields::json_fields(std::span<const json_path> paths, other_field on_other) {
  for (const json_path& path : paths) values_.resize(std::max(values_.size(), path.slot + 1));
  walker_ = std::make_unique<walker>(paths, values_, std::move(on_other));
}

json_fields::~json_fields() = default;

bool json_fields::read(std::string_view document) {
  if (walker_->read_by_shape(document)) return true;
  const simdjson::error_code code = walker_->read(document);
  if (code == simdjson::SUCCESS) return true;
  if (!is_utf8(document)) {
    problem_ = explain_encoding(document);
  } else if (!trimmed(document).starts_with('{')) {
    problem_ = excerpt(document) + " is not a JSON object; each row must be one, as in {\"id\": 1}";
  } else {
    problem_ = excerpt(document) + " is not valid JSON: " + std::string{explain_json_error(code)};
  }
  return false;
}

bool json_fields::was_seen(std::size_t slot) const { return walker_->was_seen(slot); }

} // namespace weir
