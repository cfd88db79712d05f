#pragma once

// To add a kind of source or sink to job files, write its reader in a file of its own, declare it
// here and list it in connector_kinds.cpp under the key that selects it.

#include <weir/actors/contracts/sink.hpp>
#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/frontends/job_file/job_table.hpp>
#include <weir/runtime/frontends/job_file/optional_readers.hpp>
#include <weir/serialization/text/row_format.hpp>

#include <filesystem>

namespace weir {

class input_notes;

/// What a connector's reader needs beside its table.
struct job_surroundings {
  /// Where relative paths start.
  std::filesystem::path folder;
  file_system* files = nullptr;
  input_notes* notes = nullptr;
  optional_readers readers;
};

/// What a database or a registry says of an input.
struct catalog_entry {
  schema columns;
  std::vector<std::string> key = {};

  /// Read only if the job names them, such as nested fields.
  schema further = {};
};

/// The input of a source, as far as a look at it tells.
struct source_input {
  /// The columns that it offers, with `named` treated as by `file_input::columns`.
  std::function<std::vector<std::string>(std::span<const std::string> named)> columns;

  /// A row may have any field, as in JSON, so later rows may have some that `columns` did not list.
  bool open_ended = false;

  /// Its records say by themselves when a change was made and whether it deletes, as Debezium's do.
  bool change_events = false;

  /// They are Debezium's, in the order of a database's log.
  bool is_log = false;

  /// Its rows have an event time without any column for it.
  bool brings_time = false;

  /// That time never falls, so it needs no `max_delay`.
  bool time_rises = false;

  /// Optional, in place of `columns`: their names and types, and the key unless the job gives one.
  std::function<catalog_entry()> catalog = {};

  /// Optional: looks further for such a field. Yields nothing if it cannot tell.
  std::function<std::optional<bool>(const std::string& field)> has_field;

  std::function<std::shared_ptr<const source_connector>(row_format)> connector;
};

struct sink_output {
  std::shared_ptr<const sink_connector> connector;

  /// Equal for two sinks that would overwrite each other; empty if no other can.
  std::string destination;
};

/// These pick the kind, and leave the table to it. Read the keys that all kinds share first: a
/// kind's reader finishes the table before it looks at anything outside.
source_input read_source_input(job_table& table, const job_surroundings& around);
sink_output read_sink_output(job_table& table, const job_surroundings& around);

source_input read_file_source(job_table& table, const job_surroundings& around);
sink_output read_file_sink(job_table& table, const job_surroundings& around);
source_input read_kafka_source(job_table& table, const job_surroundings& around);
sink_output read_kafka_sink(job_table& table, const job_surroundings& around);
source_input read_postgres_source(job_table& table, const job_surroundings& around);
sink_output read_postgres_sink(job_table& table, const job_surroundings& around);

/// The key `mirror` of `[checkpoint]`; null without one.
std::shared_ptr<const checkpoint_mirror> read_mirror(job_table& table,
                                                     const job_surroundings& around);

} // namespace weir
