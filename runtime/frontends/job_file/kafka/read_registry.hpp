#pragma once

#include <weir/runtime/connectors/kafka/kafka_options.hpp>
#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

namespace weir {

/// The key `registry` of a source or sink, whose format is in `options` already.
registry_options read_registry(job_table& table, const kafka_options& options, bool is_sink);

/// What the topic's subjects say of its columns, and of its key. `key` is the job's, if any.
catalog_entry registry_catalog(const kafka_options& options, std::span<const std::string> key);

} // namespace weir
