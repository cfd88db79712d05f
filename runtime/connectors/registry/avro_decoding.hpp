#pragma once

#include <weir/runtime/connectors/kafka/kafka_decoding.hpp>

namespace weir {

/// For values in Avro, plain or in Debezium's envelope. Tombstones mean what they do in JSON, and
/// their keys may be Avro too. Checks the options, and does not connect yet.
kafka_decoding avro_decoding(const kafka_options& options, row_format rows);

} // namespace weir
