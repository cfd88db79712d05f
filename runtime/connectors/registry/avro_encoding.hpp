#pragma once

#include <weir/runtime/connectors/kafka/kafka_encoding.hpp>
#include <weir/runtime/connectors/kafka/kafka_options.hpp>

namespace weir {

/// Writes values, and keys too, as Avro in the registry's framing. Checks the options, and does not
/// connect yet.
kafka_encoding avro_encoding(const kafka_options& options);

} // namespace weir
