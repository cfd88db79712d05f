#pragma once

#include <weir/runtime/connectors/kafka/kafka_client.hpp>
#include <weir/state/stores/mirror/checkpoint_mirror.hpp>

namespace weir {

/// Keeps its entries in the first partition of a compacted topic.
std::shared_ptr<const checkpoint_mirror>
make_kafka_mirror(std::shared_ptr<const kafka_topic> topic);

/// The same on librdkafka.
std::shared_ptr<const checkpoint_mirror> make_kafka_mirror(kafka_options options);

} // namespace weir
