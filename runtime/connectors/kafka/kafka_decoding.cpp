#include <weir/runtime/connectors/kafka/kafka_decoding.hpp>

#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/json/record_key.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>
#include <map>

namespace weir {
namespace {

constexpr const char* no_timestamp = "the record has no timestamp";
constexpr const char* names_no_row = "the key of this tombstone names no row: ";

/// The document of a deletion, from the object of its key.
void write_deletion(std::string_view key, const row_format& rows, byte_buffer& to) {
  to.clear();
  to.push_back('{');
  append_json_string(rows.columns[rows.deleted.value()].name, to);
  to.append(":true,");
  to.append(key.substr(1));
}

class json_record_decoder {
public:
  json_record_decoder(const kafka_options& options, const row_format& rows,
                      const connector_context& context)
      : rows_{rows}, record_time_{options.record_time},
        plain_{options.format == kafka_format::json}, json_{{rows, options.nulls, context.warn},
                                                            plain_ ? json_dialect::plain
                                                                   : json_dialect::debezium} {}

  std::string decode(const kafka_record& record, batch_builder& into) {
    std::string_view document = record.value.value_or("");
    bool by_record = record_time_;
    if (rows_.is_log && rows_.deleted && record.key) {
      std::string& last_key = last_keys_[record.partition];
      const bool repeats = last_key == *record.key;
      last_key = *record.key;
      if (!record.value) {
        // Compaction may have removed the deletion. If not, the key need not be one that we read.
        const bool is_bad =
            json_.decode_tombstone(*record.key, static_cast<row_rank>(record.offset), into) ==
            decode_outcome::bad;
        return is_bad && !repeats ? names_no_row + json_.problem() : "";
      }
    }
    if (!record.value) {
      if (!plain_ || rows_.key.empty()) return {};
      if (!rows_.deleted) return "this is a tombstone, but the source has no `deleted` column";
      if (!record.key) return "this is a tombstone without a key, so it names no row";
      try {
        // Our sink writes a single key as it is, quotes and all.
        const key_dialect dialect = record.event_time ? key_dialect::bare : key_dialect::any;
        write_deletion(read_record_key(*record.key, rows_, dialect).object, rows_, deletion_);
      } catch (const error& cause) {
        return names_no_row + std::string{cause.what()};
      }
      document = deletion_.view();
      by_record = by_record || rows_.time_column;
    }
    const std::optional<timestamp> time = by_record ? time_of_record(record) : std::nullopt;
    if (by_record && !time) return no_timestamp;
    const decode_outcome outcome =
        json_.decode(document, static_cast<row_rank>(record.offset), into, time);
    if (outcome != decode_outcome::bad) return {};
    if (!document.starts_with('\0')) return json_.problem();
    return R"(it is not JSON, but may be Avro; read that with a registry and format = "avro" or "debezium-avro")";
  }

private:
  row_format rows_;
  bool record_time_;
  bool plain_;
  json_decoder json_;
  byte_buffer deletion_;

  /// By partition.
  std::map<std::int32_t, std::string> last_keys_;
};

} // namespace

std::optional<timestamp> time_of_record(const kafka_record& record) {
  return record.event_time ? record.event_time : record.time;
}

kafka_decoding json_decoding(const kafka_options& options, row_format rows) {
  return [options, rows = std::move(rows)](const connector_context& context) {
    return [decoder = std::make_shared<json_record_decoder>(options, rows, context)](
               const kafka_record& record, batch_builder& into) {
      return decoder->decode(record, into);
    };
  };
}

kafka_decoding own_decoding(const kafka_options& options, const row_format& rows,
                            std::function<bool(const kafka_record&, byte_buffer&)> decode) {
  return [record_time = options.record_time, time_column = rows.time_column,
          decode = std::move(decode)](const connector_context& /*context*/) {
    return [=, aligned = std::make_shared<byte_buffer>()](kafka_record record,
                                                          batch_builder& into) -> std::string {
      if (record_time && !record.time) return no_timestamp;
      if (record.value) {
        aligned->clear();
        aligned->append(*record.value);
        record.value = aligned->view();
      }
      try {
        if (!decode(record, into.bytes())) return {};
      } catch (const std::exception& failure) {
        into.discard_row();
        return "it cannot be decoded: " + repaired_utf8(failure.what());
      }
      const timestamp own = time_column ? into.open_row()[*time_column].time() : start_of_time;
      into.finish_row(record_time ? time_of_record(record).value() : own,
                      static_cast<row_rank>(record.offset));
      return {};
    };
  };
}

std::vector<std::string> sample_values(const kafka_topic& topic) {
  constexpr std::size_t most_bytes = std::size_t{64} << 20U;
  const auto consumer = topic.consumer({});
  const std::int32_t partitions = consumer->partitions();
  std::vector<std::string> values;
  for (std::int32_t partition = 0; partition < partitions; ++partition) {
    offset_range range = consumer->offsets(partition);
    if (range.first >= range.end) continue;
    // Counts records and not offsets, which compaction leaves far apart.
    const auto cursor = consumer->open(partition, range.first);
    std::size_t bytes = 0;
    kafka_record record;
    for (std::size_t count = 0; count < json_sampler::sample_size && range.first < range.end &&
                                bytes < most_bytes / static_cast<std::size_t>(partitions);) {
      const fetch_outcome outcome = cursor->next(record, topic.options().timeout);
      if (outcome == fetch_outcome::nothing) consumer->fail("read its first records");
      if (outcome == fetch_outcome::damaged && values.empty())
        throw error{errc::bad_input, "the topic's first records fail their checksum"};
      if (outcome != fetch_outcome::record) break;
      range.first = record.offset + 1;
      if (!record.value) continue;
      bytes += values.emplace_back(*record.value).size();
      ++count;
    }
  }
  return values;
}

} // namespace weir
