#pragma once

#include <weir/runtime/connectors/postgres/postgres_sink.hpp>
#include <weir/tests/command/command_fixture.hpp>
#include <weir/tests/connectors/servers.hpp>
#include <weir/tests/connectors/transactions.hpp>

#include <fmt/core.h>

#include <future>

namespace weir::test {

struct postgres_fixture : command_fixture {
  /// One for all tests, since making a server takes a second.
  static postgres_server& server() {
    static postgres_server shared;
    return shared;
  }

  postgres_fixture() {
    server().query("DROP SCHEMA public CASCADE; CREATE SCHEMA public;"
                   "CREATE TABLE t (id int, v text)");
  }

  static std::unique_ptr<sink_committer> attempt(std::uint32_t number) {
    return committer_of(make_postgres_sink({server().url(), "t"}), {.columns = {{"id"}, {"v"}}},
                        number);
  }

  static std::string rows() { return server().query("SELECT * FROM t ORDER BY id"); }

  /// Crashes the server while `sink` waits in COMMIT for `wait_event`.
  static void crash_in_commit(sink_committer& sink, const sink_transaction& rows,
                              const std::string& wait_event) {
    auto outcome = std::async(std::launch::async, [&] {
      return failure_of(errc::unavailable, [&] { sink.commit(rows); });
    });
    const std::string waiting =
        "SELECT FROM pg_stat_activity WHERE query = 'COMMIT' AND wait_event = '" + wait_event + "'";
    wait_until([&] { return !server().query(waiting).empty(); }, "the commit");
    server().crash();
    BOOST_TEST(!outcome.get().empty());
    server().start();
  }

  void write_copy_job(const std::string& keys, const std::string& url = server().url()) const {
    folder.write("job.toml", fmt::format("[source.in]\npath = 'in.csv'\n[sink.out]\nfrom = 'in'\n"
                                         "postgres = {{ url = '{}', {} }}\n",
                                         url, keys));
  }
};

} // namespace weir::test
