#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/runtime/connectors/postgres/postgres_sink.hpp>
#include <weir/runtime/connectors/postgres/postgres_source.hpp>

namespace weir {
namespace {

source_input read_table_source(job_table& table) {
  job_table postgres = table.table("postgres").value();
  postgres.require("url");
  postgres.require("table");
  const postgres_options options{.url = postgres.text("url").value_or(""),
                                 .table = postgres.text("table").value_or(""),
                                 .publication = postgres.text("publication").value_or(""),
                                 .reload_if_slot_lost =
                                     postgres.choice("on_lost_slot", {"fail", "reload"}) == 1U};
  postgres.finish();
  table.finish();
  if (table.has("deleted"))
    table.place("deleted").fail(
        "the log says which rows are deleted; filter on this column instead");

  source_input input{
      .change_events = true, .is_log = true, .brings_time = true, .time_rises = true};
  input.catalog = [options, place = postgres.place()] {
    try {
      auto [columns, key] = describe_postgres_table(options);
      return catalog_entry{std::move(columns), std::move(key)};
    } catch (const error& cause) {
      throw error{cause.code(), place.text + ": " + cause.what() +
                                    (cause.code() == errc::unavailable
                                         ? ". With its columns, types and key given, the job "
                                           "starts and waits for the server"
                                         : "")};
    }
  };
  input.connector = [options, name = table.name()](row_format rows) {
    return make_postgres_source(name, options, std::move(rows));
  };
  return input;
}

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

void add_postgres_readers(optional_readers& to) {
  to.postgres_source = read_table_source;
  to.postgres_sink = read_table_sink;
}

} // namespace weir
