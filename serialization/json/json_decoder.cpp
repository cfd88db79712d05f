#include <weir/serialization/json/json_decoder.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>

namespace weir {
namespace {

std::vector<json_path> paths_of(std::span<const std::string> names, json_dialect dialect) {
  if (dialect == json_dialect::debezium) return debezium_events::paths_of(names);
  std::vector<json_path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back({name, paths.size()});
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

class json_parser final : public text_parser {
public:
  json_parser(text_settings settings, json_dialect dialect)
      : decoder_{std::move(settings), dialect}, is_plain_{dialect == json_dialect::plain} {}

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

  /// A change log's events are read by the schema of earlier ones.
  [[nodiscard]] bool can_split_at(std::uint64_t /*line*/) const override {
    return is_plain_ && splitter_.has_loose_rows();
  }

  void follow(const text_parser& leader) override {
    splitter_ = dynamic_cast<const json_parser&>(leader).splitter_;
  }

private:
  json_splitter splitter_;
  json_decoder decoder_;
  bool is_plain_;
};

} // namespace

json_decoder::json_decoder(text_settings settings, json_dialect dialect)
    : fields_{paths_of(names_of(settings.rows.columns), dialect),
              on_new_field(settings.rows, dialect, new_field_)},
      converter_{std::move(settings.rows), std::move(settings.nulls), std::move(settings.numbers),
                 settings.unread} {
  converter_.expect_json();
  if (dialect == json_dialect::debezium) events_.emplace(converter_);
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
    const bool tombstone = events_ && content == "null";
    if (content.empty() || tombstone) return decode_outcome::nothing;
  }
  new_field_.reset();
  if (!fields_.read(document)) return refuse(fields_.problem());
  if (new_field_) [[unlikely]]
    return refuse_new_field();
  if (events_) return decode_change(document, rank, into, event_time);
  const auto field = [values = fields_.values().data()](std::size_t index) -> const cell& {
    return values[index];
  };
  return converter_.convert(field, rank, into, event_time) ? decode_outcome::row
                                                           : refuse(converter_.problem());
}

decode_outcome json_decoder::decode_change(std::string_view document, row_rank rank,
                                           batch_builder& into, const timestamp* time) {
  debezium_events& events = events_.value();
  if (!debezium_events::has_op(fields_.values()) && is_wrapped_tombstone(document))
    return decode_outcome::nothing;
  if (events.lacks_row(fields_.values())) {
    const std::string parsed = debezium_events::with_parsed_rows(document);
    if (!parsed.empty() && !fields_.read(with_padding(parsed, padded_)))
      return refuse(fields_.problem());
    if (new_field_) return refuse_new_field();
  }
  const std::size_t before = into.rows();
  try {
    events.decode(fields_.values(), rank, time != nullptr ? std::optional{*time} : std::nullopt,
                  reads_tombstone_, into);
  } catch (const error& failure) {
    if (failure.code() != errc::bad_input) throw;
    return refuse(failure.what());
  }
  return into.rows() > before ? decode_outcome::row : decode_outcome::nothing;
}

decode_outcome json_decoder::decode_tombstone(std::string_view key, row_rank rank,
                                              batch_builder& into) {
  std::string event;
  try {
    event = debezium_events::deletion_of(key, converter_.format());
  } catch (const error& failure) {
    return refuse(failure.what());
  }
  reads_tombstone_ = true;
  const decode_outcome outcome = decode(event, rank, into);
  reads_tombstone_ = false;
  return outcome;
}

decode_outcome json_decoder::refuse_new_field() {
  return refuse("the field " + excerpt(new_field_.value()) +
                " was not in the rows from which the columns were taken, and its value would be "
                "lost; list the fields to keep in the source's `columns`");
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
  byte_buffer parsed;
  if (dialect_ == json_dialect::debezium && document.size() <= longest_row) {
    const std::string event = debezium_events::with_parsed_rows(document);
    if (!event.empty()) document = with_padding(event, parsed);
  }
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
                          : debezium_events::has_seen(named_fields_, index, name);
    if (seen && !known_.contains(name)) names.push_back(name);
  }
  return names;
}

std::unique_ptr<text_parser> make_json_parser(text_settings settings, json_dialect dialect) {
  return std::make_unique<json_parser>(std::move(settings), dialect);
}

} // namespace weir
