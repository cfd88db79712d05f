#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/runtime/connectors/postgres/postgres_sink.hpp>

namespace weir {
namespace {

sink_output read_table_sink(job_table& table) {
  job_table postgres = table.table("postgres").value();
  postgres.require("url");
  postgres.require("table");
  if (table.has("key") && postgres.has("key"))
    table.place("key").fail("'key' is given here and under 'postgres'; keep one");
  const postgres_options options{.url = postgres.text("url").value_or(""),
                                 .table = postgres.text("table").value_or(""),
                                 .key =
                                     names_of((table.has("key") ? table : postgres).names("key")),
                                 .connections = postgres.count("connections", 64).value_or(1)};
  postgres.finish();
  table.finish();
  return {postgres.place().blame([&] { return make_postgres_sink(options); })};
}

} // namespace

void add_postgres_readers(optional_readers& to) { to.postgres_sink = read_table_sink; }

} // namespace weir
