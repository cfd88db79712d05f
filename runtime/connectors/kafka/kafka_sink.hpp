#pragma once

#include <weir/actors/contracts/sink.hpp>
#include <weir/runtime/connectors/kafka/kafka_client.hpp>

namespace weir {

/// Writes each row as a JSON object, exactly once for readers of committed records.
std::shared_ptr<const sink_connector> make_kafka_sink(std::shared_ptr<const kafka_topic> topic);

} // namespace weir
