#include <weir/serialization/avro/avro_columns.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <map>

namespace weir {
namespace {

data_type scalar_type_of(const avro_type& type) {
  switch (type.logical) {
  case avro_logical::none: break;
  case avro_logical::decimal:
  case avro_logical::scaled_decimal: {
    data_type numeric{column_type::numeric};
    numeric.precision = type.precision;
    numeric.scale = type.precision < 0 ? 0 : type.scale;
    return numeric;
  }
  case avro_logical::uuid: return column_type::uuid;
  case avro_logical::date: return column_type::date;
  case avro_logical::time:
  case avro_logical::duration: return column_type::interval;
  case avro_logical::instant:
  case avro_logical::instant_text: return column_type::timestamptz;
  case avro_logical::local_time: return column_type::timestamp;
  case avro_logical::json_text: return column_type::jsonb;
  }
  switch (type.kind) {
  case avro_kind::boolean: return column_type::boolean;
  case avro_kind::int32:
  case avro_kind::int64: return column_type::integer;
  case avro_kind::float32:
  case avro_kind::float64: return column_type::real;
  case avro_kind::bytes:
  case avro_kind::fixed: return column_type::bytea;
  case avro_kind::string:
  case avro_kind::enumeration: return column_type::text;
  default: return column_type::jsonb;
  }
}

/// What all the alternatives have in common, which may be only that JSON can show them.
template <class TypeOf>
data_type common_type(const avro_type& type, const TypeOf& type_of) {
  std::optional<data_type> common;
  for (const avro_type* each : type.alternatives()) {
    const data_type own = type_of(*each);
    common = common.value_or(own) == own ? own : column_type::jsonb;
  }
  return common.value_or(column_type::text);
}

std::string logical_type_text(std::string_view type, std::string_view logical) {
  return fmt::format(R"({{"type":"{}","logicalType":"{}"}})", type, logical);
}

std::string avro_type_text(const data_type& type) {
  if (type.is_array)
    return fmt::format(R"({{"type":"array","items":["null",{}]}})", avro_type_text(type.element()));
  const bool has_millis = type.precision >= 0 && type.precision <= 3;
  switch (type.id) {
  case column_type::boolean: return R"("boolean")";
  case column_type::int2:
  case column_type::int4: return R"("int")";
  case column_type::integer: return R"("long")";
  case column_type::float4: return R"("float")";
  case column_type::real: return R"("double")";
  case column_type::bytea: return R"("bytes")";
  case column_type::uuid: return logical_type_text("string", "uuid");
  case column_type::date: return logical_type_text("int", "date");
  case column_type::time:
  case column_type::timestamptz:
    return logical_type_text("long", has_millis ? "timestamp-millis" : "timestamp-micros");
  case column_type::timestamp:
    return logical_type_text("long",
                             has_millis ? "local-timestamp-millis" : "local-timestamp-micros");
  case column_type::jsonb: return R"({"type":"string","connect.name":"io.debezium.data.Json"})";
  case column_type::numeric:
    // Avro's decimals have a fixed scale, which lies within their digits.
    if (type.precision < 0 || type.scale < 0 || type.scale > type.precision) break;
    return fmt::format(R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})",
                       type.precision, type.scale);
  default: break;
  }
  return R"("string")";
}

} // namespace

data_type column_type_of(const avro_type& type) {
  return common_type(type, [](const avro_type& each) {
    if (each.kind != avro_kind::array) return scalar_type_of(each);
    const data_type element = common_type(*each.branches.front(), scalar_type_of);
    return element.id == column_type::jsonb ? element : element.array();
  });
}

schema avro_columns(const avro_type& type) {
  schema columns;
  std::map<std::string, std::size_t> places;
  const auto add = [&](const std::string& name, const avro_type& of) {
    const data_type found = column_type_of(of);
    const auto [place, is_new] = places.emplace(name, columns.size());
    if (is_new) columns.push_back({name, found});
    if (columns[place->second].type != found) columns[place->second].type = column_type::jsonb;
  };
  for (const avro_type* each : type.alternatives()) {
    if (!each->has_columns()) {
      add(avro_bare_column, *each);
      continue;
    }
    for (const avro_field& field : each->fields) add(field.name, *field.type);
  }
  return columns;
}

const avro_type* avro_type_at(const avro_type& type, std::string_view path) {
  const std::size_t dot = path.find('.');
  for (const avro_type* record : type.alternatives()) {
    for (const avro_field& field : record->fields) {
      if (ascii_lowered(field.name) != ascii_lowered(path.substr(0, dot))) continue;
      return dot == std::string_view::npos ? field.type
                                           : avro_type_at(*field.type, path.substr(dot + 1));
    }
  }
  return nullptr;
}

std::string avro_name(std::string_view name) {
  std::string plain{name.empty() || is_ascii_digit(name.front()) ? "_" : ""};
  for (const char byte : name) {
    const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    const bool continues = (byte & 0xC0) == 0x80;
    if (!continues) plain.push_back(is_letter || is_ascii_digit(byte) ? byte : '_');
  }
  return plain;
}

std::string avro_schema_for(const std::string& name, const schema& columns) {
  std::string fields;
  std::map<std::string, std::string> taken;
  for (const column& each : columns) {
    const auto [place, is_new] = taken.emplace(avro_name(each.name), each.name);
    if (!is_new) {
      throw error{errc::invalid_job,
                  fmt::format("the columns '{}' and '{}' would both be the Avro field '{}'; rename "
                              "one, with only ASCII letters, digits and '_'",
                              place->second, each.name, place->first)};
    }
    fields += fmt::format(R"({}{{"name":"{}","type":["null",{}],"default":null}})",
                          fields.empty() ? "" : ",", place->first, avro_type_text(each.type));
  }
  return fmt::format(R"({{"type":"record","name":"{}","namespace":"weir","fields":[{}]}})", name,
                     fields);
}

} // namespace weir
