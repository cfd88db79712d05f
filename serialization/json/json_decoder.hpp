#pragma once

#include <weir/serialization/json/debezium_events.hpp>
#include <weir/serialization/json/json_fields.hpp>
#include <weir/serialization/json/json_splitter.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <set>

namespace weir {

enum class json_dialect : std::uint8_t {
  plain, ///< An object is a row.

  debezium, ///< An object is a change event; debezium_events.hpp has the rules.
};

/// Decodes JSON documents to rows, one at a time, on one thread.
class json_decoder {
public:
  json_decoder(text_settings settings, json_dialect dialect);

  /// Adds the row, or those of a change event. A given `event_time` takes the place of the
  /// document's, except in a snapshot row.
  decode_outcome decode(std::string_view document, row_rank rank, batch_builder& into,
                        std::optional<timestamp> event_time = std::nullopt);

  /// The same without a copy, for a document that has `text_padding`.
  decode_outcome decode_padded(std::string_view document, row_rank rank, batch_builder& into,
                               const timestamp* event_time);

  /// For the key of a tombstone in a Debezium topic: deletes that row.
  decode_outcome decode_tombstone(std::string_view key, row_rank rank, batch_builder& into);

  /// Why the last document was bad.
  [[nodiscard]] const std::string& problem() const { return problem_; }

private:
  decode_outcome decode_change(std::string_view document, row_rank rank, batch_builder& into,
                               const timestamp* time);
  decode_outcome refuse_new_field();
  decode_outcome refuse(std::string reason);

  std::optional<std::string> new_field_;
  json_fields fields_;
  row_converter converter_;
  std::optional<debezium_events> events_;
  bool reads_tombstone_ = false;
  byte_buffer padded_;
  std::string problem_;
};

/// Finds the columns that a sample of documents offers.
class json_sampler {
public:
  /// How many documents of each partition a sample has at least.
  static constexpr std::size_t sample_size = 1000;

  json_sampler(json_dialect dialect, std::span<const std::string> named);

  /// Ignores a document that is not valid.
  void add(std::string_view document);

  /// The same for a document that has `text_padding`. Says whether it is valid.
  bool add_padded(std::string_view document);

  /// The top-level fields in order of appearance, and then the nested ones among `named`.
  [[nodiscard]] std::vector<std::string> columns() const;

private:
  json_dialect dialect_;
  std::vector<std::string> named_;
  std::vector<std::string> found_;
  std::set<std::string, std::less<>> known_;
  std::vector<std::string> unconfirmed_;
  json_fields named_fields_;
  json_fields all_fields_;
  byte_buffer padded_;
};

/// A parser for a file of JSON objects, in any layout that `json_splitter` reads.
std::unique_ptr<text_parser> make_json_parser(text_settings settings, json_dialect dialect);

} // namespace weir
