#include <weir/serialization/json/debezium_events.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/json/record_key.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

// The slots of a change event: its own fields, and then three for each column.
enum change_slot : std::uint8_t {
  op_slot,
  source_time_slot,
  event_time_slot,
  schema_slot,
  first_column_slot
};
enum row_image : std::uint8_t { after_image, before_image, envelope_image, row_images };

constexpr std::size_t slot_of(std::size_t column, row_image image) {
  return first_column_slot + column * row_images + image;
}

/// Which slot has the event's own field of this name, for a column that falls back on it.
std::size_t envelope_slot(std::string_view name, std::size_t column) {
  if (name == "source.ts_ms") return source_time_slot;
  return name == "ts_ms" ? std::size_t{event_time_slot} : slot_of(column, envelope_image);
}

std::optional<timestamp> time_of_change(std::span<const cell> fields) {
  static const time_parser milliseconds{{.unit = std::chrono::milliseconds{1}}};
  timestamp time;
  for (const change_slot slot : {source_time_slot, event_time_slot}) {
    if (fields[slot].is_null()) continue;
    if (milliseconds.parse(fields[slot].bytes, time)) return time;
    throw error{errc::bad_input, "its 'ts_ms', " + excerpt(fields[slot].bytes) + ", is no time"};
  }
  return std::nullopt;
}

/// A part of a text that has `text_padding`.
cell padded_literal(cell_kind kind, std::string_view word) {
  static constexpr std::array<char, 15 + text_padding> words{"truefalse[]\\x0"};
  const std::string_view all{words.data()};
  return {kind, all.substr(all.find(word), word.size())};
}

/// Any value that the type takes, to stand where the stored one will.
cell stand_in_for(const data_type& type) {
  if (type.is_array) return padded_literal(cell_kind::json, "[]");
  return type.is(column_type::bytea) ? padded_literal(cell_kind::text, "\\x")
                                     : padded_literal(cell_kind::json, "0");
}

log_entry::action action_of(std::string_view op) {
  using enum log_entry::action;
  if (op == "c" || op == "u") return upsert;
  if (op == "r") return snapshot;
  if (op == "d") return deletion;
  if (op == "t") return truncation;
  throw error{errc::bad_input,
              (op.empty() ? "there is no field 'op'" : "'op' is " + excerpt(op)) +
                  ", so this is not a Debezium change event; read unwrapped events as plain JSON"};
}

} // namespace

std::vector<json_path> debezium_events::paths_of(std::span<const std::string> names) {
  std::vector<json_path> paths{{"schema", schema_slot}};
  for (const std::string prefix : {"", "payload."}) {
    paths.push_back({prefix + "op", op_slot});
    paths.push_back({prefix + "source.ts_ms", source_time_slot});
    paths.push_back({prefix + "ts_ms", event_time_slot});
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string& name = names[index];
      paths.push_back({(prefix + "after.").append(name), slot_of(index, after_image)});
      paths.push_back({(prefix + "before.").append(name), slot_of(index, before_image)});
      if (name.starts_with("source.")) paths.push_back({prefix + name, envelope_slot(name, index)});
    }
  }
  // Leads into both images even without columns, so that their fields are reported.
  for (const char* image : {"after.", "before.", "payload.after.", "payload.before."}) {
    paths.push_back({image, slot_of(names.size(), after_image)});
  }
  return paths;
}

bool debezium_events::has_seen(const json_fields& fields, std::size_t column,
                               std::string_view name) {
  return fields.was_seen(slot_of(column, after_image)) ||
         fields.was_seen(slot_of(column, before_image)) ||
         fields.was_seen(envelope_slot(name, column));
}

bool debezium_events::has_op(std::span<const cell> fields) { return !fields[op_slot].is_null(); }

std::string debezium_events::with_parsed_rows(std::string_view padded_event) {
  // Only such an event has an escaped quote right after a brace.
  if (padded_event.find("{\\\"") == std::string_view::npos) return {};
  const std::array<json_path, 4> paths{
      {{"after", 0}, {"payload.after", 0}, {"before", 1}, {"payload.before", 1}}};
  json_fields images{paths, nullptr};
  if (!images.read(padded_event)) return {};
  std::string added;
  for (const std::size_t slot : {0U, 1U}) {
    const cell image = images.values()[slot];
    if (image.kind != cell_kind::text) continue;
    added += fmt::format(R"(,"{}":{})", slot == 0 ? "after" : "before", image.bytes);
  }
  if (added.empty()) return {};
  return fmt::format("{}{}}}", padded_event.substr(0, padded_event.rfind('}')), added);
}

std::string debezium_events::deletion_of(std::string_view key, const row_format& rows) {
  const record_key found = read_record_key(key, rows, key_dialect::any);
  if (found.schema.empty()) return fmt::format(R"({{"op":"d","before":{}}})", found.object);
  const std::string_view open_schema{found.schema.data(), found.schema.size() - 1};
  // The schema of a key that is no struct is that of its one column.
  byte_buffer field;
  append_json_string(rows.columns[rows.key.front()].name, field);
  const std::string image =
      found.is_scalar ? fmt::format(R"({{"fields":[{},"field":{}}}])", open_schema, field.view())
                      : std::string{open_schema};
  return fmt::format(R"({{"schema":{{"fields":[{},"field":"before"}}]}},"op":"d","before":{}}})",
                     image, found.object);
}

debezium_events::debezium_events(row_converter& converter)
    : converter_{&converter}, encodings_{debezium_encodings(converter.format(), {})},
      values_(encodings_.size()), decoded_(encodings_.size()) {}

bool debezium_events::lacks_row(std::span<const cell> fields) const {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    if (!fields[slot_of(index, after_image)].is_null() ||
        !fields[slot_of(index, before_image)].is_null())
      return false;
  }
  return has_op(fields);
}

void debezium_events::decode(std::span<const cell> fields, row_rank rank,
                             std::optional<timestamp> time, bool is_tombstone,
                             batch_builder& into) {
  using enum log_entry::action;
  const row_format& format = converter_->format();
  if (fields[op_slot].bytes == "m") return;
  const log_entry::action what = is_tombstone ? tombstone : action_of(fields[op_slot].bytes);
  if (const std::string_view schema = fields[schema_slot].bytes; schema != schema_) {
    schema_ = schema;
    encodings_ = debezium_encodings(format, schema);
  }
  const bool moves = what == upsert && changes_key(fields);
  if ((moves || log_entry{what}.count() < 1) && !format.deleted) {
    throw error{errc::bad_input, "this event deletes, but the source is no changelog with "
                                 "deletions; give it a `key`, and in C++ `deleted_if`"};
  }

  made_.clear();
  made_bytes_.clear();
  if (what == truncation) {
    if (!format.is_log) throw error{errc::bad_input, "the table was truncated"};
    for (std::size_t index = 0; index < values_.size(); ++index) into.row().null();
    log_entry{truncation}.write(into.row());
    return into.finish_row(time ? *time : time_of_change(fields).value_or(start_of_time), rank);
  }
  if (moves) convert(fields, {deletion}, rank, time);
  convert(fields, {what}, rank, time);
  const char* next = made_bytes_.data();
  for (record& each : made_) {
    each.data = std::exchange(next, next + each.size);
    into.add(each);
  }
}

bool debezium_events::changes_key(std::span<const cell> fields) const {
  bool differs = false;
  for (const std::size_t part : converter_->format().key) {
    const cell before = fields[slot_of(part, before_image)];
    if (before.is_null()) return false;
    differs = differs || before.bytes != fields[slot_of(part, after_image)].bytes;
  }
  return differs && fields[op_slot].bytes == "u";
}

void debezium_events::pick_values(std::span<const cell> fields, bool deletes) {
  const row_format& format = converter_->format();
  unchanged_.clear();
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const column& target = format.columns[index];
    const cell before = fields[slot_of(index, before_image)];
    cell value = deletes ? before : fields[slot_of(index, after_image)];
    if (index == format.deleted) {
      values_[index] = padded_literal(cell_kind::json, deletes ? "true" : "false");
      continue;
    }
    if (is_unavailable(value)) {
      if (!format.is_log && !deletes) {
        throw error{errc::bad_input,
                    fmt::format("column '{}' has only the placeholder of an unchanged value; give "
                                "the source a `key`, so that it keeps the stored one",
                                target.name)};
      }
      if (!deletes) row_writer{unchanged_}.integer(static_cast<std::int64_t>(index));
      values_[index] = deletes ? cell{} : stand_in_for(target.type);
      continue;
    }
    if (value.is_null()) value = fields[envelope_slot(target.name, index)];
    try {
      values_[index] = decode_debezium(value, encodings_[index], decoded_[index]);
    } catch (const error& failure) {
      throw error{errc::bad_input, fmt::format("column '{}': {}", target.name, failure.what())};
    }
  }
}

void debezium_events::convert(std::span<const cell> fields, log_entry entry, row_rank rank,
                              std::optional<timestamp> time) {
  const row_format& format = converter_->format();
  const bool deletes = entry.count() < 0;
  pick_values(fields, deletes);
  entry.unchanged = row_view{unchanged_.view()};
  if (entry.what == log_entry::action::snapshot) {
    entry.taken_at = time_of_change(fields).value_or(start_of_time);
    time = start_of_time;
  }
  if (!time && (deletes || !format.time_column)) {
    time = time_of_change(fields).value_or(start_of_time);
    timestamp own;
    if (format.time_column && converter_->times().parse(values_[*format.time_column].bytes, own))
      time = std::max(*time, own);
  }
  const auto field = [this](std::size_t index) -> const cell& { return values_[index]; };
  if (!converter_->convert(field, rank, converted_, time ? &*time : nullptr))
    throw error{errc::bad_input, converter_->problem()};

  record made = converted_.reopen_row();
  const std::size_t start = made_bytes_.size();
  made_bytes_.append(converted_.open_row().bytes());
  converted_.discard_row();
  if (format.is_log) entry.write(row_writer{made_bytes_});
  made.size = static_cast<std::uint32_t>(made_bytes_.size() - start);
  made_.push_back(made);
}

} // namespace weir
