#pragma once

#include <string>
#include <vector>

namespace weir {

struct postgres_options {
  /// A libpq connection string: `postgresql://user@host/database`, or `host=... dbname=...`.
  std::string url = {};

  /// `TABLE` or `SCHEMA.TABLE`, spelled exactly and without quotes. It must exist.
  std::string table = {};

  /// Of a sink. With a key, rows are upserted and a changelog's deletions are applied. The table
  /// needs a unique index on these columns.
  std::vector<std::string> key = {};

  /// Of a sink that only appends. With more than one, a large transaction is written in parallel,
  /// and its shares become visible one after another.
  std::size_t connections = 1;

  /// Of a source: a publication that has the table. Without one, the job makes its own.
  std::string publication = {};

  /// Of a source: if the log cannot be read on, read the tables again rather than fail.
  bool reload_if_slot_lost = false;
};

} // namespace weir
