#include <weir/runtime/frontends/cpp/kafka/kafka.hpp>

#include <weir/runtime/connectors/kafka/kafka_mirror.hpp>
#include <weir/runtime/connectors/kafka/kafka_sink.hpp>
#include <weir/runtime/connectors/kafka/kafka_source.hpp>
#include <weir/runtime/connectors/registry/avro_decoding.hpp>
#include <weir/runtime/connectors/registry/avro_encoding.hpp>

namespace weir {

kafka::kafka(kafka_options options) : options_{std::move(options)} {}

std::shared_ptr<const source_connector> kafka::as_source(source_request& request) const {
  require_text_columns(request.name, request.rows.columns);
  request.rows.is_log = options_.is_debezium() && !request.rows.key.empty();
  const auto decoding = options_.is_avro() ? avro_decoding : json_decoding;
  return make_kafka_source(open_kafka_topic(options_), decoding(options_, request.rows));
}

std::shared_ptr<const sink_connector> kafka::as_sink(const sink_request& request) const {
  require_text_columns(request.name, request.columns);
  if (options_.is_debezium())
    throw error{errc::invalid_job,
                "'" + request.name + "': a Kafka sink writes only plain JSON or Avro"};
  return make_kafka_sink(open_kafka_topic(options_),
                         options_.is_avro() ? avro_encoding(options_) : make_json_record_encoder);
}

std::shared_ptr<const source_connector>
detail::decoded_kafka_source(const kafka_options& options, const row_format& rows,
                             std::function<bool(const kafka_record&, byte_buffer&)> decode) {
  return make_kafka_source(open_kafka_topic(options),
                           own_decoding(options, rows, std::move(decode)));
}

std::shared_ptr<const checkpoint_mirror> kafka_mirror(kafka_options options) {
  return make_kafka_mirror(std::move(options));
}

} // namespace weir
