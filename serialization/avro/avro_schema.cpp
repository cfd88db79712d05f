#include <weir/serialization/avro/avro_schema.hpp>

#include <weir/serialization/avro/avro_binary.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <boost/json/parse.hpp>

#include <algorithm>
#include <array>
#include <map>

namespace weir {
namespace {

namespace json = boost::json;

/// In the order of `avro_kind`.
constexpr std::array<std::string_view, 13> kind_names{
    "null",   "boolean", "int",  "long",  "float", "double", "bytes",
    "string", "record",  "enum", "array", "map",   "fixed"};

struct logical_name {
  std::string_view name;
  avro_kind on;
  avro_logical what;
  int scale = 0;
};

constexpr auto logical_names = [] {
  using enum avro_kind;
  using enum avro_logical;
  return std::to_array<logical_name>({
      {"decimal", bytes, decimal},
      {"decimal", fixed, decimal},
      {"uuid", string, uuid},
      {"uuid", fixed, uuid},
      {"duration", fixed, duration},
      {"date", int32, date},
      {"time-millis", int32, time, 3},
      {"time-micros", int64, time, 6},
      {"timestamp-millis", int64, instant, 3},
      {"timestamp-micros", int64, instant, 6},
      {"timestamp-nanos", int64, instant, 9},
      {"local-timestamp-millis", int64, local_time, 3},
      {"local-timestamp-micros", int64, local_time, 6},
      {"local-timestamp-nanos", int64, local_time, 9},
      {"io.debezium.data.VariableScaleDecimal", record, scaled_decimal},
      {"io.debezium.data.Uuid", string, uuid},
      {"io.debezium.data.Json", string, json_text},
      {"io.debezium.time.Date", int32, date},
      {"io.debezium.time.Time", int32, time, 3},
      {"io.debezium.time.MicroTime", int64, time, 6},
      {"io.debezium.time.NanoTime", int64, time, 9},
      {"io.debezium.time.MicroDuration", int64, time, 6},
      {"io.debezium.time.NanoDuration", int64, time, 9},
      {"io.debezium.time.Timestamp", int64, local_time, 3},
      {"io.debezium.time.MicroTimestamp", int64, local_time, 6},
      {"io.debezium.time.NanoTimestamp", int64, local_time, 9},
      {"io.debezium.time.ZonedTimestamp", string, instant_text},
  });
}();

[[noreturn]] void refuse_schema(const std::string& reason) { throw error{errc::bad_input, reason}; }

std::string text_member(const json::object& of, std::string_view key) {
  const json::value* found = of.if_contains(key);
  return found != nullptr && found->is_string() ? std::string{found->get_string()} : "";
}

std::int64_t number_member(const json::object& of, std::string_view key, std::int64_t otherwise) {
  const json::value* found = of.if_contains(key);
  return found != nullptr && found->is_int64() ? found->get_int64() : otherwise;
}

const json::value& required_member(const json::object& of, const std::string& key) {
  if (!of.contains(key)) refuse_schema("a type or field lacks its '" + key + "'");
  return of.at(key);
}

const json::array& list_member(const json::object& of, const std::string& key) {
  if (!required_member(of, key).is_array()) refuse_schema("'" + key + "' is not a list");
  return of.at(key).get_array();
}

std::vector<std::string> names_member(const json::object& of, const std::string& key) {
  std::vector<std::string> names;
  for (const json::value& each : list_member(of, key)) {
    if (!each.is_string()) refuse_schema("'" + key + "' must be strings");
    names.emplace_back(each.get_string());
  }
  return names;
}

/// As the specification says, a logical type that is unknown or invalid is ignored.
void read_logical(const json::object& written, avro_type& type) {
  using enum avro_logical;
  const std::array names{text_member(written, "logicalType"), text_member(written, "connect.name")};
  const auto* const found = std::ranges::find_if(logical_names, [&](const logical_name& each) {
    return each.on == type.kind && std::ranges::count(names, each.name) > 0;
  });
  if (found == logical_names.end()) return;
  if (found->what == uuid && type.kind == avro_kind::fixed && type.size != 16) return;
  if (found->what == duration && type.size != 12) return;
  if (found->what == scaled_decimal &&
      (type.fields.size() != 2 || type.fields[0].type->kind != avro_kind::int32 ||
       type.fields[1].type->kind != avro_kind::bytes))
    return;
  type.scale = found->scale;
  if (found->what == decimal) {
    const std::int64_t precision = number_member(written, "precision", 0);
    const std::int64_t scale = number_member(written, "scale", 0);
    if (precision < 1 || scale < 0 || scale > precision || scale > weir::decimal::most_scale)
      return;
    if (precision <= weir::decimal::most_digits) type.precision = static_cast<int>(precision);
    type.scale = static_cast<int>(scale);
  }
  type.logical = found->what;
}

/// Turns defaults, which are JSON, into the binary encoding.
class default_writer {
public:
  std::optional<std::string> encode(const avro_type& type, const json::value& value) {
    to_.clear();
    return write(type, value) ? std::optional<std::string>{to_.view()} : std::nullopt;
  }

private:
  bool write(const avro_type& type, const json::value& value) {
    using enum avro_kind;
    spend(1);
    switch (type.kind) {
    case null: return value.is_null();
    case boolean:
      if (value.is_bool()) to_.push_back(value.get_bool() ? 1 : 0);
      return value.is_bool();
    case int32:
    case int64:
      if (value.is_int64()) append_avro_long(value.get_int64(), to_);
      return value.is_int64();
    case float32:
      if (value.is_number()) append_avro_fixed(static_cast<float>(value.to_number<double>()), to_);
      return value.is_number();
    case float64:
      if (value.is_number()) append_avro_fixed(value.to_number<double>(), to_);
      return value.is_number();
    case record: return value.is_object() && write_record(type, value.get_object());
    case array:
    case map: return write_items(type, value);
    case choice:
      for (std::size_t index = 0, start = to_.size(); index < type.branches.size(); ++index) {
        to_.truncate(start);
        append_avro_long(static_cast<std::int64_t>(index), to_);
        if (write(*type.branches[index], value)) return true;
      }
      return false;
    default: return value.is_string() && write_text(type, value.get_string());
    }
  }

  bool write_text(const avro_type& type, std::string_view text) {
    spend(text.size() + type.symbols.size());
    if (type.kind == avro_kind::enumeration) {
      const auto symbol = std::ranges::find(type.symbols, text);
      append_avro_long(symbol - type.symbols.begin(), to_);
      return symbol != type.symbols.end();
    }
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); ++at) {
      // Bytes are written as the characters 0 to 255.
      const auto first = static_cast<std::uint8_t>(text[at]);
      if (type.kind == avro_kind::string || first < 0x80) {
        bytes.push_back(text[at]);
      } else if (first > 0xC3 || ++at == text.size()) {
        return false;
      } else {
        bytes.push_back(static_cast<char>(first << 6 | (text[at] & 0x3F)));
      }
    }
    if (type.kind != avro_kind::fixed) append_avro_long(std::ssize(bytes), to_);
    to_.append(bytes);
    return type.kind != avro_kind::fixed || bytes.size() == type.size;
  }

  bool write_record(const avro_type& type, const json::object& members) {
    return std::ranges::all_of(type.fields, [&](const avro_field& field) {
      if (members.contains(field.name)) return write(*field.type, members.at(field.name));
      if (!field.fallback) return false;
      spend(1 + field.fallback->size());
      to_.append(*field.fallback);
      return true;
    });
  }

  bool write_items(const avro_type& type, const json::value& value) {
    const avro_type& item = *type.branches.front();
    if (type.kind == avro_kind::array && value.is_array()) {
      if (!value.get_array().empty()) append_avro_long(std::ssize(value.get_array()), to_);
      for (const json::value& each : value.get_array()) {
        if (!write(item, each)) return false;
      }
    } else if (type.kind == avro_kind::map && value.is_object()) {
      if (!value.get_object().empty()) append_avro_long(std::ssize(value.get_object()), to_);
      for (const auto& each : value.get_object()) {
        spend(each.key().size());
        append_avro_bytes(each.key(), to_);
        if (!write(item, each.value())) return false;
      }
    } else {
      return false;
    }
    to_.push_back(0);
    return true;
  }

  /// Defaults may be made of other defaults, and so double with each level.
  void spend(std::size_t work) {
    if (work > work_left_) refuse_schema("its defaults are larger than 1 MiB");
    work_left_ -= work;
  }

  byte_buffer to_;
  std::size_t work_left_ = std::size_t{1} << 20U;
};

class schema_parser {
public:
  explicit schema_parser(std::deque<avro_type>& types) : types_{&types} {}

  const avro_type* parse_document(std::string_view text) {
    // A level of Avro takes up to four of JSON.
    json::parse_options options;
    options.max_depth = 4 * deepest_avro;
    options.allow_comments = true;
    json::error_code failure;
    const json::value document = json::parse(text, failure, {}, options);
    if (failure) refuse_schema("it is not valid JSON: " + failure.message());
    const avro_type* root = parse(document, "");
    // A default that does not fit its type counts as none; registries have let such through.
    for (const written_default& each : std::exchange(defaults_, {})) {
      avro_field& field = each.record->fields[each.field];
      field.fallback = writer_.encode(*field.type, *each.value);
    }
    return root;
  }

private:
  struct written_default {
    avro_type* record;
    std::size_t field;
    const json::value* value;
  };

  static std::optional<avro_kind> kind_called(std::string_view name) {
    const auto* const found = std::ranges::find(kind_names, name == "error" ? "record" : name);
    if (found == kind_names.end()) return std::nullopt;
    return static_cast<avro_kind>(found - kind_names.begin());
  }

  avro_type& add(avro_kind kind) {
    constexpr std::size_t most_types = 8 * most_columns;
    if (types_->size() == most_types) refuse_schema("it has more than 131,072 types");
    return types_->emplace_back(avro_type{kind});
  }

  const avro_type* parse(const json::value& written, const std::string& space) {
    if (written.is_string()) return parse_name(std::string{written.get_string()}, space);
    if (written.is_object()) return parse_object(written.get_object(), space);
    if (!written.is_array()) refuse_schema("a type must be a name, a list or an object");
    avro_type& choice = add(avro_kind::choice);
    for (const json::value& each : written.get_array()) {
      const avro_type* branch = parse(each, space);
      if (branch->kind == avro_kind::choice) refuse_schema("a union holds a union");
      choice.branches.push_back(branch);
    }
    return &choice;
  }

  const avro_type* parse_name(const std::string& name, const std::string& space) {
    if (const auto kind = kind_called(name); kind && *kind < avro_kind::record) return &add(*kind);
    auto found =
        name.find('.') == std::string::npos ? names_.find(space + '.' + name) : names_.find(name);
    if (found == names_.end()) found = names_.find('.' + name);
    if (found == names_.end()) refuse_schema("the type " + excerpt(name) + " is not defined");
    return found->second;
  }

  const avro_type* parse_object(const json::object& written, const std::string& space) {
    using enum avro_kind;
    const std::optional<avro_kind> kind = kind_called(text_member(written, "type"));
    if (!kind) return parse(required_member(written, "type"), space);
    avro_type& type = add(*kind);
    if (kind == array || kind == map) {
      type.branches = {parse(required_member(written, kind == map ? "values" : "items"), space)};
    } else if (kind == record) {
      parse_fields(written, define(written, space, type), type);
    } else if (kind == enumeration) {
      define(written, space, type);
      type.symbols = names_member(written, "symbols");
    } else if (kind == fixed) {
      define(written, space, type);
      type.size = static_cast<std::size_t>(number_member(written, "size", -1));
      if (type.size > longest_row) refuse_schema("a fixed needs a 'size' of at most 16 MiB");
    }
    read_logical(written, type);
    return &type;
  }

  /// Returns the namespace of what it encloses. Two references may well define the same name.
  std::string define(const json::object& written, const std::string& space, avro_type& type) {
    constexpr std::size_t longest_name = 1024;
    std::string name = text_member(written, "name");
    if (name.empty()) refuse_schema("a record, enum or fixed has no 'name'");
    if (name.find('.') == std::string::npos)
      name.insert(0, (written.contains("namespace") ? text_member(written, "namespace") : space) +
                         '.');
    if (name.size() > longest_name) refuse_schema("a type's name is longer than 1,024 bytes");
    names_[name] = &type;
    type.name = name.substr(name.rfind('.') + 1);
    return name.substr(0, name.rfind('.'));
  }

  void parse_fields(const json::object& written, const std::string& space, avro_type& record) {
    const json::array& fields = list_member(written, "fields");
    if (fields.size() > most_columns) refuse_schema("a record has more than 16,384 fields");
    for (const json::value& each : fields) {
      if (!each.is_object()) refuse_schema("a field is not an object");
      const json::object& members = each.get_object();
      avro_field field{text_member(members, "name")};
      if (field.name.empty()) refuse_schema("a field has no 'name'");
      if (members.contains("aliases")) field.aliases = names_member(members, "aliases");
      field.type = parse(required_member(members, "type"), space);
      if (members.contains("default"))
        defaults_.push_back({&record, record.fields.size(), &members.at("default")});
      record.fields.push_back(std::move(field));
    }
  }

  std::deque<avro_type>* types_;

  /// By full name, which starts with a dot if there is no namespace.
  std::map<std::string, const avro_type*> names_;
  std::vector<written_default> defaults_;
  default_writer writer_;
};

} // namespace

std::vector<const avro_type*> avro_type::alternatives() const {
  if (kind != avro_kind::choice) return {this};
  std::vector<const avro_type*> others = branches;
  std::erase_if(others, [](const avro_type* each) { return each->kind == avro_kind::null; });
  return others;
}

avro_schema::avro_schema(std::string_view json, std::span<const std::string> references) {
  schema_parser parser{types_};
  for (const std::string& each : references) parser.parse_document(each);
  root_ = parser.parse_document(json);
}

} // namespace weir
