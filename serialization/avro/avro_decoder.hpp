#pragma once

#include <weir/serialization/avro/avro_fields.hpp>
#include <weir/serialization/json/debezium_events.hpp>

#include <functional>
#include <map>
#include <set>

namespace weir {

/// Finds the schema of an id, for a value or a key. Throws `bad_input` if there is none.
using avro_lookup = std::function<avro_lineage(std::uint32_t id, bool is_key)>;

/// Makes rows of messages in Confluent's framing, on one thread. Its calls throw `bad_input` for a
/// bad message, pass on what the lookup throws, and then add nothing.
class avro_decoder {
public:
  /// With `has_envelopes` a message is one of Debezium's change events. If the `rows` are
  /// `inferred`, `on_new_field` hears of a field that the schema has gained since, once it has a
  /// value.
  avro_decoder(row_format rows, std::vector<std::string> nulls, bool has_envelopes,
               avro_lookup lookup, std::function<void(const std::string&)> on_new_field);

  /// A column of the source's key that the value lacks is read from the record's `key`. A given
  /// `time` is treated as by `json_decoder::decode`.
  void decode(std::string_view value, std::optional<std::string_view> key, row_rank rank,
              std::optional<timestamp> time, batch_builder& into);

  /// The key's columns as a JSON object.
  std::string key_as_json(const avro_frame& key);

private:
  /// The readers of values or of keys, by the id of their writer.
  struct readers {
    std::vector<avro_path> paths;
    std::string bare;
    std::optional<std::string> watched;
    std::map<std::uint32_t, avro_fields> by_id;
  };

  std::span<cell> read(const avro_frame& message, readers& with);
  void fill_key(std::string_view key, std::span<cell> fields);
  std::span<const cell> read_text_key(std::string_view key);

  row_converter converter_;
  std::optional<debezium_events> events_;
  avro_lookup lookup_;
  std::function<void(const std::string&)> on_new_field_;
  std::set<std::string> new_fields_;
  readers values_;
  readers keys_;
  byte_buffer text_key_;
  std::optional<json_fields> text_key_fields_;
};

} // namespace weir
