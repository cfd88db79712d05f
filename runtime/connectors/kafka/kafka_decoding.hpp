#pragma once

#include <weir/actors/contracts/context.hpp>
#include <weir/runtime/connectors/kafka/kafka_client.hpp>
#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/text/row_format.hpp>

namespace weir {

/// Adds the rows of a record, with the record's offset as its rank. Returns why it is bad, if it
/// is.
using kafka_decoder = std::function<std::string(const kafka_record&, batch_builder&)>;

/// Makes the decoder of one instance.
using kafka_decoding = std::function<kafka_decoder(const connector_context&)>;

/// Our sink notes the event time where the timestamp cannot be that.
std::optional<timestamp> time_of_record(const kafka_record& record);

/// For values that are JSON or Debezium events. In a changelog, a tombstone deletes
/// the row that its key names.
kafka_decoding json_decoding(const kafka_options& options, row_format rows);

/// For values of the user's own kind. `decode` appends the cells of a row and returns true, returns
/// false to skip the record, or throws if it is bad. The value that it gets is 8-aligned.
kafka_decoding own_decoding(const kafka_options& options, const row_format& rows,
                            std::function<bool(const kafka_record&, byte_buffer&)> decode);

/// The values of each partition's first records.
std::vector<std::string> sample_values(const kafka_topic& topic);

} // namespace weir
