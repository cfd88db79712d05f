// A query is planned or refused with its place. Its inputs are in memory, and it is never run.

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/memory_file_system.hpp>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  weir::memory_file_system files;
  files.put("a.csv", "id,n,x,s,j,a,ts\n1,2,2.5,ann,{},{},2024-01-01T00:00:00Z\n");
  files.close_standard_input();
  weir::optional_readers readers;
  weir::add_sql_readers(readers);
  std::string script = R"(
    CREATE TABLE t (id bigint, n int, x numeric, s text, j jsonb, a text[], ts timestamptz)
      WITH (path = 'a.csv', time = 'ts');
    CREATE TABLE k (id bigint PRIMARY KEY, s text, ts timestamptz) WITH (path = 'a.csv', time = 'ts');
    CREATE MATERIALIZED VIEW v WITH (path = 'out.csv') AS )";
  script.append(data, size);
  const auto no_variables = [](const std::string&) { return std::optional<std::string>{}; };
  try {
    weir::load_job({.content = script, .path = "job.sql", .is_fresh = true}, files, no_variables,
                   readers);
  } catch (const weir::error& refusal) {
    if (refusal.code() == weir::errc::internal) throw;
  }
  return 0;
}
