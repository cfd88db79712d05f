#include <weir/serialization/avro/avro_decoder.hpp>

#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/json/record_key.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

std::vector<avro_path> envelope_paths(const schema& columns) {
  std::vector<std::string> names;
  std::map<std::string, data_type> types;
  for (const column& each : columns) {
    names.push_back(each.name);
    types["after." + each.name] = types["before." + each.name] = each.type;
  }
  std::vector<avro_path> paths;
  for (const json_path& each : debezium_events::paths_of(names))
    paths.push_back({each.name, each.slot, types[each.name]});
  return paths;
}

/// A column is also found under the name that a sink would give its field.
void add_paths(const column& of, std::size_t slot, const schema& all, std::vector<avro_path>& to) {
  to.push_back({of.name, slot, of.type});
  const std::string field = avro_name(of.name);
  if (field != of.name && !find_column(all, field)) to.push_back({field, slot, of.type});
}

std::string explain_missing_frame(std::string_view value) {
  if (value.starts_with('{'))
    return R"(it is not Avro, but looks like JSON; read that with format = "json" or "debezium")";
  if (value.starts_with("Obj\1"))
    return "it is an Avro container file, and not one datum in a schema registry's framing";
  return "it is not Avro in a schema registry's framing, which starts with a zero byte and four "
         "bytes of the schema's id";
}

} // namespace

avro_decoder::avro_decoder(row_format rows, std::vector<std::string> nulls, bool has_envelopes,
                           avro_lookup lookup, std::function<void(const std::string&)> on_new_field)
    : converter_{std::move(rows), std::move(nulls)}, lookup_{std::move(lookup)},
      on_new_field_{std::move(on_new_field)} {
  const row_format& format = converter_.format();
  converter_.expect_json();
  if (has_envelopes) {
    events_.emplace(converter_);
    values_.paths = envelope_paths(format.columns);
  } else {
    for (std::size_t slot = 0; const column& each : format.columns)
      add_paths(each, slot++, format.columns, values_.paths);
    values_.bare = avro_bare_column;
  }
  if (format.inferred) values_.watched = has_envelopes ? "after" : "";
  for (std::size_t slot = 0; const std::size_t part : format.key)
    add_paths(format.columns[part], slot++, format.columns, keys_.paths);
  if (format.key.size() == 1) keys_.bare = keys_.paths.front().name;
}

void avro_decoder::decode(std::string_view value, std::optional<std::string_view> key,
                          row_rank rank, std::optional<timestamp> time, batch_builder& into) {
  const std::optional<avro_frame> message = avro_frame::of(value);
  if (!message) throw error{errc::bad_input, explain_missing_frame(value)};
  const std::span<cell> fields = read(*message, values_);
  if (events_) {
    if (!debezium_events::has_op(fields)) {
      throw error{errc::bad_input,
                  "there is no field 'op', so this is not a Debezium change event; "
                  R"(read unwrapped events with format = "avro")"};
    }
    return events_->decode(fields, rank, time, false, into);
  }
  if (key) fill_key(*key, fields);
  const auto field = [&](std::size_t index) -> const cell& { return fields[index]; };
  if (!converter_.convert(field, rank, into, time ? &*time : nullptr))
    throw error{errc::bad_input, converter_.problem()};
}

std::string avro_decoder::key_as_json(const avro_frame& key) {
  const std::span<const cell> parts = read(key, keys_);
  byte_buffer object;
  object.push_back('{');
  const row_format& format = converter_.format();
  for (std::size_t slot = 0; slot < format.key.size(); ++slot) {
    const cell part = parts[slot];
    if (slot > 0) object.push_back(',');
    quote_jsonb(format.columns[format.key[slot]].name, object);
    object.push_back(':');
    if (part.kind == cell_kind::text) quote_jsonb(part.bytes, object);
    if (part.kind != cell_kind::text) object.append(part.is_null() ? "null" : part.bytes);
  }
  object.push_back('}');
  return std::string{object.view()};
}

std::span<cell> avro_decoder::read(const avro_frame& message, readers& with) {
  constexpr std::size_t most_writers = 1000;
  const bool is_key = &with == &keys_;
  auto found = with.by_id.find(message.id);
  if (found == with.by_id.end()) {
    if (with.by_id.size() == most_writers) with.by_id.erase(with.by_id.begin());
    found = with.by_id
                .try_emplace(message.id, lookup_(message.id, is_key), with.paths, with.bare,
                             with.watched)
                .first;
  }
  std::span<cell> fields;
  try {
    fields = found->second.read(message.datum);
  } catch (const error& failure) {
    if (failure.code() != errc::bad_input) throw;
    throw error{errc::bad_input,
                fmt::format("{} cannot be read by its Avro schema, id {}: {}",
                            is_key ? "its key" : "it", message.id, failure.what())};
  }
  const std::string* added = found->second.new_field();
  if (added != nullptr && new_fields_.insert(*added).second) on_new_field_(*added);
  return fields;
}

void avro_decoder::fill_key(std::string_view key, std::span<cell> fields) {
  const std::vector<std::size_t>& places = converter_.format().key;
  if (std::ranges::none_of(places, [&](std::size_t place) { return fields[place].is_null(); }))
    return;
  const std::optional<avro_frame> message = avro_frame::of(key);
  const std::span<const cell> parts = message ? read(*message, keys_) : read_text_key(key);
  for (std::size_t part = 0; part < places.size(); ++part) {
    if (fields[places[part]].is_null()) fields[places[part]] = parts[part];
  }
}

std::span<const cell> avro_decoder::read_text_key(std::string_view key) {
  const row_format& format = converter_.format();
  if (!text_key_fields_) {
    std::vector<json_path> paths;
    paths.reserve(format.key.size());
    for (const std::size_t part : format.key)
      paths.push_back({format.columns[part].name, paths.size()});
    text_key_fields_.emplace(paths, nullptr);
  }
  // By the rules for a tombstone's key, or that would not delete this row.
  text_key_.clear();
  try {
    text_key_.append(read_record_key(key, format, key_dialect::any).object);
  } catch (const error& cause) {
    throw error{
        cause.code(),
        fmt::format("its value lacks the source's key, and the record's key does not give it: {}",
                    cause.what())};
  }
  std::memset(text_key_.room(text_padding), ' ', text_padding);
  json_fields& parts = text_key_fields_.value();
  if (!parts.read(text_key_.view())) throw error{errc::bad_input, parts.problem()};
  return parts.values();
}

} // namespace weir
