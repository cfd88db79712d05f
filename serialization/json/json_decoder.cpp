#include <weir/serialization/json/json_decoder.hpp>

#include <weir/serialization/text/strings.hpp>

#include <algorithm>

namespace weir {
namespace {

// The slots of a change event: its own fields, and then three for each column.
enum change_slot : std::uint8_t { op_slot, source_time_slot, event_time_slot, first_column_slot };
enum row_image : std::uint8_t { after_image, before_image, envelope_image, row_images };

constexpr std::size_t slot_of(std::size_t column, row_image image) {
  return first_column_slot + column * row_images + image;
}

/// Which slot has the event's own field of this name, for a column that falls back on it.
std::size_t envelope_slot(std::string_view name, std::size_t column) {
  if (name == "source.ts_ms") return source_time_slot;
  return name == "ts_ms" ? std::size_t{event_time_slot} : slot_of(column, envelope_image);
}

std::vector<json_path> paths_of(std::span<const std::string> names, json_dialect dialect) {
  std::vector<json_path> paths;
  if (dialect == json_dialect::plain) {
    for (const std::string& name : names) paths.push_back({name, paths.size()});
    return paths;
  }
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

std::vector<std::string> names_of(const schema& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const column& each : columns) names.push_back(each.name);
  return names;
}

/// Whether the fields of the object at this path are columns.
bool holds_row(json_dialect dialect, std::string_view path) {
  if (dialect == json_dialect::plain) return path.empty();
  if (path.starts_with("payload.")) path.remove_prefix(8);
  return path == "after." || path == "before.";
}

/// Notes in `found` a field whose value no column would keep.
json_fields::other_field on_new_field(const row_format& rows, json_dialect dialect,
                                      std::optional<std::string>& found) {
  if (!rows.inferred) return nullptr;
  return [dialect, &found](std::string_view within, std::string_view name, bool is_null) {
    if (!holds_row(dialect, within)) return true;
    if (!is_null && !found) found = name;
    return false;
  };
}

std::string_view with_padding(std::string_view text, byte_buffer& copy) {
  copy.clear();
  copy.append(text);
  std::memset(copy.room(text_padding), ' ', text_padding);
  return copy.view();
}

/// Whether a valid document has only nulls for `schema` and `payload`, as a tombstone does.
bool is_wrapped_tombstone(std::string_view document) {
  const std::array<json_path, 1> payload{{{"payload", 0}}};
  json_fields fields{payload, nullptr};
  return fields.read(document) && fields.was_seen(0) && fields.values()[0].is_null();
}

std::optional<timestamp> time_of_change(std::span<const cell> values) {
  static const time_parser milliseconds{{.unit = std::chrono::milliseconds{1}}};
  timestamp time;
  for (const change_slot slot : {source_time_slot, event_time_slot}) {
    if (milliseconds.parse(values[slot].bytes, time)) return time;
  }
  return std::nullopt;
}

cell deletion_flag(bool deleted) {
  static constexpr std::array<char, 9 + text_padding> words{"truefalse"};
  return {cell_kind::json, {words.data() + (deleted ? 0 : 4), deleted ? 4U : 5U}};
}

class json_parser final : public text_parser {
public:
  json_parser(text_settings settings, json_dialect dialect)
      : decoder_{std::move(settings), dialect} {}

  std::size_t parse(text_cursor& text, std::size_t most_rows, batch_builder& into,
                    const reject_row& reject) override {
    const auto take = [&](std::string_view document, row_rank rank) {
      return decoder_.decode_padded(document, rank, into, nullptr);
    };
    const auto refuse = [&](const json_document& document) {
      reject(document.line,
             document.is_cut_off ? "the array is never closed, so the file looks cut off; if it is "
                                   "whole, end it with ']'"
                                 : decoder_.problem(),
             document.text);
    };
    return splitter_.split(text, most_rows, take, refuse);
  }

private:
  json_splitter splitter_;
  json_decoder decoder_;
};

} // namespace

json_decoder::json_decoder(text_settings settings, json_dialect dialect)
    : dialect_{dialect}, fields_{paths_of(names_of(settings.rows.columns), dialect),
                                 on_new_field(settings.rows, dialect, new_field_)},
      converter_{std::move(settings.rows), std::move(settings.nulls), std::move(settings.numbers)} {
  converter_.expect_json();
}

decode_outcome json_decoder::decode(std::string_view document, row_rank rank, batch_builder& into,
                                    std::optional<timestamp> event_time) {
  return decode_padded(with_padding(document, padded_), rank, into,
                       event_time ? &*event_time : nullptr);
}

decode_outcome json_decoder::decode_padded(std::string_view document, row_rank rank,
                                           batch_builder& into, const timestamp* event_time) {
  if (document.size() > longest_row) return refuse("the row is longer than 16 MiB");
  if (!document.starts_with('{')) {
    const std::string_view content = trimmed(document);
    const bool tombstone = dialect_ == json_dialect::debezium && content == "null";
    if (content.empty() || tombstone) return decode_outcome::nothing;
  }
  new_field_.reset();
  if (!fields_.read(document)) return refuse(fields_.problem());
  if (new_field_) [[unlikely]] {
    return refuse("the field " + excerpt(new_field_.value()) +
                  " was not in the rows from which the columns were taken, and its value would be "
                  "lost; list the fields to keep in the source's `columns`");
  }
  if (dialect_ == json_dialect::debezium) {
    const bool tombstone = fields_.values()[op_slot].is_null() && is_wrapped_tombstone(document);
    return tombstone
               ? decode_outcome::nothing
               : decode_change(rank, into,
                               event_time != nullptr ? std::optional{*event_time} : std::nullopt);
  }
  const auto field = [values = fields_.values().data()](std::size_t index) -> const cell& {
    return values[index];
  };
  return converter_.convert(field, rank, into, event_time) ? decode_outcome::row
                                                           : refuse(converter_.problem());
}

decode_outcome json_decoder::decode_change(row_rank rank, batch_builder& into,
                                           std::optional<timestamp> time) {
  const std::span<const cell> values = fields_.values();
  const row_format& format = converter_.format();
  const std::string_view op = values[op_slot].bytes;
  if (op == "m") return decode_outcome::nothing;
  if (op == "t") {
    return refuse("the table was truncated, which a keyed changelog cannot express; start afresh "
                  "from a new snapshot");
  }
  if (op != "r" && op != "c" && op != "u" && op != "d") {
    return refuse((op.empty() ? "there is no field 'op'" : "'op' is " + excerpt(op)) +
                  ", so this is not a Debezium change event; read unwrapped events as plain JSON");
  }
  const bool deleted = op == "d";
  if (deleted && !format.deleted) {
    return refuse("this is a deletion, but the source is not a changelog; give it a `key`");
  }
  const auto field = [&](std::size_t index) {
    if (index == format.deleted) return deletion_flag(deleted);
    const cell value = values[slot_of(index, deleted ? before_image : after_image)];
    return value.is_null() ? values[envelope_slot(format.columns[index].name, index)] : value;
  };

  if (op == "r") time = start_of_time;
  if (!time && (deleted || !format.time_column)) {
    time = time_of_change(values);
    timestamp own;
    if (format.time_column && converter_.times().parse(field(*format.time_column).bytes, own)) {
      time = std::max(time.value_or(own), own);
    }
    if (!time) return refuse("the change has no time: 'source.ts_ms' is missing or not a number");
  }
  return converter_.convert(field, rank, into, time ? &*time : nullptr)
             ? decode_outcome::row
             : refuse(converter_.problem());
}

decode_outcome json_decoder::refuse(std::string reason) {
  problem_ = std::move(reason);
  return decode_outcome::bad;
}

json_sampler::json_sampler(json_dialect dialect, std::span<const std::string> named)
    : dialect_{dialect}, named_{named.begin(), named.end()}, named_fields_{paths_of(named, dialect),
                                                                           nullptr},
      all_fields_{paths_of({}, dialect),
                  [this](std::string_view within, std::string_view name, bool /*is_null*/) {
                    if (holds_row(dialect_, within) && !known_.contains(name)) {
                      unconfirmed_.emplace_back(name);
                    }
                    return true;
                  }} {}

void json_sampler::add(std::string_view document) { add_padded(with_padding(document, padded_)); }

bool json_sampler::add_padded(std::string_view document) {
  unconfirmed_.clear();
  if (document.size() > longest_row || !all_fields_.read(document)) return false;
  for (const std::string& name : unconfirmed_) {
    // One past the limit is enough to have the source refused.
    if (found_.size() <= most_columns && known_.insert(name).second) found_.push_back(name);
  }
  return named_.empty() || named_fields_.read(document);
}

std::vector<std::string> json_sampler::columns() const {
  std::vector<std::string> names = found_;
  for (std::size_t index = 0; index < named_.size(); ++index) {
    const std::string& name = named_[index];
    const bool seen = dialect_ == json_dialect::plain
                          ? named_fields_.was_seen(index)
                          : named_fields_.was_seen(slot_of(index, after_image)) ||
                                named_fields_.was_seen(slot_of(index, before_image)) ||
                                named_fields_.was_seen(envelope_slot(name, index));
    if (seen && !known_.contains(name)) names.push_back(name);
  }
  return names;
}

std::unique_ptr<text_parser> make_json_parser(text_settings settings, json_dialect dialect) {
  return std::make_unique<json_parser>(std::move(settings), dialect);
}

} // namespace weir
