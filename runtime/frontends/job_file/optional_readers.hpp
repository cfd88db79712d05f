#pragma once

#include <memory>

namespace weir {

class checkpoint_mirror;
class job_loader;
class job_table;
struct job_operator;
struct sink_output;
struct source_input;
struct sql_answer;

namespace logical {
struct job;
} // namespace logical

/// The readers that live in optional components, which this library must not link. A program that
/// links those passes them in; a job that needs one that is null is refused.
struct optional_readers {
  source_input (*kafka_source)(job_table&) = nullptr;
  sink_output (*kafka_sink)(job_table&) = nullptr;
  std::shared_ptr<const checkpoint_mirror> (*kafka_mirror)(job_table&) = nullptr;
  source_input (*postgres_source)(job_table&) = nullptr;
  sink_output (*postgres_sink)(job_table&) = nullptr;

  /// Reads that key of the table, which is a URL or a table.
  std::shared_ptr<const checkpoint_mirror> (*s3_mirror)(job_table&, const char* key) = nullptr;

  /// Reads a job whose file ends in `.sql`.
  logical::job (*sql_job)(job_loader&) = nullptr;
  /// Reads a script that ends in a query.
  sql_answer (*sql_query)(job_loader&) = nullptr;
  job_operator (*sql_operator)(job_table&) = nullptr;
};

/// In weir::kafka.
void add_kafka_readers(optional_readers& to);

/// In weir::postgres.
void add_postgres_readers(optional_readers& to);

/// In weir::s3.
void add_s3_readers(optional_readers& to);

/// In weir::sql.
void add_sql_readers(optional_readers& to);

[[noreturn]] void refuse_without_sql();

} // namespace weir
