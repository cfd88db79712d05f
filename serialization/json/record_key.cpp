#include <weir/serialization/json/record_key.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/json/json_fields.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// The first column of the key that `object` lacks; null if it has all.
const column* missing_key_column(std::string_view padded_object, const row_format& rows) {
  std::vector<json_path> paths;
  paths.reserve(rows.key.size());
  for (const std::size_t part : rows.key) paths.push_back({rows.columns[part].name, paths.size()});
  json_fields fields{paths, nullptr};
  const bool is_valid = fields.read(padded_object);
  for (std::size_t slot = 0; slot < paths.size(); ++slot) {
    if (!is_valid || !fields.was_seen(slot)) return &rows.columns[rows.key[slot]];
  }
  return nullptr;
}

std::string object_of_one_key(cell value, const row_format& rows) {
  if (rows.key.size() > 1) {
    throw error{errc::bad_input, fmt::format("{} is one value, but the key has {} columns",
                                             excerpt(value.bytes), rows.key.size())};
  }
  byte_buffer object;
  object.push_back('{');
  append_json_string(rows.columns[rows.key.front()].name, object);
  object.push_back(':');
  value.kind == cell_kind::text ? append_json_string(value.bytes, object)
                                : object.append(value.bytes);
  object.push_back('}');
  return std::string{object.view()};
}

/// What a key of one column says, if it is not an object.
cell foreign_key_value(std::string_view bytes, const row_format& rows, byte_buffer& room) {
  const auto is_binary = [](char each) { return static_cast<unsigned char>(each) < '\t'; };
  if (std::ranges::any_of(bytes, is_binary) || repaired_utf8(bytes) != bytes)
    throw error{errc::bad_input, "it is binary, and neither text nor JSON"};
  if (bytes.starts_with("Struct{") && bytes.ends_with('}')) {
    const std::string start = "Struct{" + rows.columns[rows.key.front()].name + '=';
    if (!bytes.starts_with(start))
      throw error{errc::bad_input, excerpt(bytes) + " has other fields than the source's key"};
    return {cell_kind::text, bytes.substr(start.size(), bytes.size() - start.size() - 1)};
  }
  if (bytes.starts_with('"') && !parse_jsonb(bytes, room)) return {cell_kind::json, room.view()};
  return {cell_kind::text, bytes};
}

} // namespace

record_key read_record_key(std::string_view bytes, const row_format& rows, key_dialect dialect) {
  std::string padded{bytes};
  padded.append(text_padding, ' ');
  cell key{cell_kind::json, {padded.data(), bytes.size()}};
  if (dialect == key_dialect::bare) {
    if (bytes.starts_with('{') && missing_key_column(key.bytes, rows) == nullptr)
      return {std::string{bytes}};
    return {object_of_one_key({cell_kind::text, bytes}, rows)};
  }

  record_key found;
  byte_buffer room;
  const std::array<json_path, 2> paths{{{"schema", 0}, {"payload", 1}}};
  json_fields wrapper{paths, nullptr};
  if (!wrapper.read(key.bytes)) {
    key = foreign_key_value(bytes, rows, room);
  } else if (wrapper.was_seen(0) && wrapper.was_seen(1)) {
    key = wrapper.values()[1];
    if (key.is_null()) throw error{errc::bad_input, "its payload is null"};
    const std::string_view schema = wrapper.values()[0].bytes;
    if (schema.starts_with('{') && schema.find('"') != std::string_view::npos)
      found.schema = schema;
  }
  const std::string_view content = trimmed(key.bytes);
  found.is_scalar = key.kind == cell_kind::text || !content.starts_with('{');
  if (found.is_scalar) {
    found.object = object_of_one_key(key, rows);
  } else if (const column* missing = missing_key_column(key.bytes, rows)) {
    throw error{errc::bad_input,
                fmt::format("{} has no field '{}'", excerpt(content), missing->name)};
  } else {
    found.object = content;
  }
  return found;
}

} // namespace weir
