#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>
#include <weir/runtime/connectors/kafka/kafka_encoding.hpp>

namespace weir {

/// Exactly once for readers of committed records.
std::shared_ptr<const sink_connector>
make_kafka_sink(std::shared_ptr<const kafka_topic> topic,
                kafka_encoding encoding = make_json_record_encoder);

} // namespace weir
