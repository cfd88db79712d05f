#include <weir/runtime/connectors/registry/avro_decoding.hpp>

#include <weir/runtime/connectors/registry/schema_registry.hpp>
#include <weir/serialization/avro/avro_decoder.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

kafka_options as_json(kafka_options options) {
  options.format = options.is_debezium() ? kafka_format::debezium : kafka_format::json;
  return options;
}

std::function<void(const std::string&)> warning_of_new_fields(const connector_context& context) {
  return [name = context.name, warn = context.warn](const std::string& field) {
    if (!warn) return;
    warn(
        fmt::format("'{}': the schema has gained the field {} since the job first ran; to read it, "
                    "list it with the others in the source's `columns`",
                    name, excerpt(field)));
  };
}

class avro_record_decoder {
public:
  avro_record_decoder(const kafka_options& options, const row_format& rows,
                      const connector_context& context)
      : has_key_{!rows.key.empty()}, is_log_{rows.is_log}, record_time_{options.record_time},
        registry_{options}, avro_{rows, options.nulls, options.is_debezium(),
                                  [this](std::uint32_t id, bool is_key) {
                                    return registry_.lineage(id, is_key);
                                  },
                                  warning_of_new_fields(context)},
        tombstones_{json_decoding(as_json(options), rows)(context)} {}

  std::string decode(const kafka_record& record, batch_builder& into) {
    std::string problem;
    try {
      problem = record.value ? decode_value(record, into) : decode_tombstone(record, into);
    } catch (const error& failure) {
      if (failure.code() != errc::bad_input) throw;
      problem = failure.what();
    }
    if (!is_log_ || !record.key) return problem;
    // Right after its deletion a tombstone adds nothing, so its key need not be one that we read.
    std::string& last_key = last_keys_[record.partition];
    if (!record.value && last_key == *record.key) return {};
    last_key = *record.key;
    return problem;
  }

private:
  std::string decode_value(const kafka_record& record, batch_builder& into) {
    const std::optional<timestamp> time = record_time_ ? time_of_record(record) : std::nullopt;
    if (record_time_ && !time) return "the record has no timestamp";
    avro_.decode(record.value.value(), record.key, static_cast<row_rank>(record.offset), time,
                 into);
    return {};
  }

  std::string decode_tombstone(kafka_record record, batch_builder& into) {
    const std::optional<avro_frame> key = avro_frame::of(record.key.value_or(""));
    if (!key || !has_key_) return tombstones_(record, into);
    const std::string object = avro_.key_as_json(*key);
    record.key = object;
    // With an `event_time`, the key would be taken for the bare text that our JSON sink writes.
    record.time = time_of_record(record);
    record.event_time.reset();
    return tombstones_(record, into);
  }

  bool has_key_;
  bool is_log_;
  bool record_time_;
  schema_registry registry_;
  avro_decoder avro_;
  kafka_decoder tombstones_;

  /// By partition.
  std::map<std::int32_t, std::string> last_keys_;
};

} // namespace

kafka_decoding avro_decoding(const kafka_options& options, row_format rows) {
  [[maybe_unused]] const schema_registry checked{options};
  return [options, rows = std::move(rows)](const connector_context& context) {
    return [decoder = std::make_shared<avro_record_decoder>(options, rows, context)](
               const kafka_record& record, batch_builder& into) {
      return decoder->decode(record, into);
    };
  };
}

} // namespace weir
