#pragma once

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/kafka/kafka_decoding.hpp>

namespace weir {

std::shared_ptr<const source_connector> make_kafka_source(std::shared_ptr<const kafka_topic> topic,
                                                          kafka_decoding decoding);

} // namespace weir
