// What becomes of rows in tables that are particular about them.

#include <weir/runtime/connectors/postgres/postgres_connection.hpp>
#include <weir/tests/connectors/postgres_fixture.hpp>

#include <fmt/format.h>

#include <csignal>

namespace weir::test {

struct particular_table : postgres_fixture {
  particular_table() { environment["URL"] = server().url(); }

  static std::unique_ptr<sink_committer> keyed(const std::string& url = server().url()) {
    return committer_of(make_postgres_sink({url, "t", {"id"}}), {.columns = {{"id"}, {"v"}}}, 1);
  }

  /// The places of the rows that the commit rejects.
  static std::string rejected_by(sink_committer& sink, const sink_transaction& rows) {
    std::set<std::uint64_t> places;
    try {
      sink.commit(rows);
    } catch (const rows_rejected& refusal) {
      for (const rejection& each : refusal.rows()) places.insert(each.place);
    }
    return fmt::format("{}", fmt::join(places, " "));
  }

  /// A followed table of `id`, `v`, `at` and `gone`, applied to `t`.
  void write_table_job(const std::string& sink_keys = "", const std::string& more = "") const {
    folder.write("job.toml",
                 "source.in = { path = 'in.csv', key = 'id', deleted = 'gone', time = 'at', "
                 "time_unit = 's', max_delay = '1h', follow = true }\n"
                 "sink.out = { from = 'in', columns = ['id', 'v'], " +
                     sink_keys + " postgres = { url = '${URL}', table = 't', key = 'id' } }\n" +
                     more);
  }

  [[nodiscard]] result once() const { return run({"run", "job.toml", "--once"}); }

  void run_once() const {
    const result done = once();
    BOOST_TEST_REQUIRE(done.status == 0, done.errors);
  }

  void become(const std::string& role, const std::string& grants) {
    server().query(fmt::format("CREATE ROLE {0} LOGIN PASSWORD '{1}';"
                               "GRANT ALL ON SCHEMA public TO {0}; {2}",
                               role, postgres_server::password, grants));
    environment["URL"] = server().url() + "?user=" + role;
  }
};

BOOST_FIXTURE_TEST_SUITE(postgres_rows, particular_table)

BOOST_AUTO_TEST_CASE(what_cannot_fit_is_found_before_the_checkpoint_and_a_correction_heals_it) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id), ALTER v TYPE int USING 0");
  folder.write("in.csv", "id,v,at,gone\n1,1,1,\n2,12.5,1,\n");
  write_table_job();
  const result stopped = once();
  BOOST_TEST(stopped.status == 1);
  BOOST_TEST(mentions(stopped.errors, R"("v":"12.5")"));
  BOOST_TEST(mentions(stopped.errors, "Correct it"));
  folder.append("in.csv", "2,12,2,\n");
  run_once();
  BOOST_TEST(rows() == "1,1\n2,12\n");
}

BOOST_AUTO_TEST_CASE(a_row_in_a_checkpoint_is_got_past_by_skipping_and_is_set_aside_once) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id), ADD CHECK (v <> 'no')");
  folder.write("in.csv", "id,v,at,gone\n1,a,1,\n2,no,1,\n3,c,1,\n");
  write_table_job();
  const result stopped = once();
  BOOST_TEST(stopped.status == 1);
  BOOST_TEST(mentions(stopped.errors, R"({"id":"2","v":"no")"));
  BOOST_TEST(mentions(stopped.errors, "t_v_check"));

  write_table_job("on_error = 'skip',",
                  "sink.bad = { from = 'out.bad', path = 'bad', columns = ['row'] }");
  folder.append("in.csv", std::string{"x,d,2,\n4,n\0l,2,\n", 16});
  run_once();
  BOOST_TEST(rows() == "1,a\n3,c\n");
  folder.append("in.csv", "2,b,3,\n");
  BOOST_TEST(mentions(once().errors, "written, 3 bad"));
  BOOST_TEST(rows() == "1,a\n2,b\n3,c\n");
  BOOST_TEST(committed("bad").size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_finite_job_can_be_told_to_skip_after_it_has_stopped_at_its_end) {
  server().query("ALTER TABLE t ADD CHECK (id > 1)");
  folder.write("in.csv", "id,v\n1,a\n2,b\n");
  const std::string view = "CREATE TABLE i (id int, v text) WITH (path = 'in.csv');"
                           "CREATE MATERIALIZED VIEW o WITH (postgres.url = '${URL}', "
                           "postgres.table = 't'";
  folder.write("job.sql", view + ") AS SELECT * FROM i;");
  BOOST_TEST(run({"run", "job.sql"}).status == 1);
  folder.write("job.sql", view + ", on_error = 'skip') AS SELECT * FROM i;"
                                 "CREATE MATERIALIZED VIEW b WITH (path = 'bad') AS "
                                 "SELECT \"row\"::jsonb ->> 'v' AS v FROM o.bad;");
  const result done = run({"run", "job.sql"});
  BOOST_TEST(done.status == 0, done.errors);
  BOOST_TEST(rows() == "2,b\n");
  BOOST_TEST((committed("bad") == row_lines{"a"}));
}

BOOST_AUTO_TEST_CASE(rejected_rows_may_not_come_back_to_their_sink) {
  folder.write("in.csv", "id,v\n1,a\n");
  folder.write("job.toml", "source.in.path = 'in.csv'\n"
                           "sink.a = { from = 'sink.b.bad', path = 'a' }\n"
                           "sink.b = { from = 'a.bad', path = 'b' }\n");
  BOOST_TEST(mentions(run({"check", "job.toml"}).errors, "come back to sink 'a'"));
}

BOOST_AUTO_TEST_CASE(only_the_rows_at_fault_are_rejected_whatever_the_constraint) {
  server().query(
      "ALTER TABLE t ALTER v TYPE int USING 0, ADD PRIMARY KEY (id), ADD CHECK (id < 90),"
      "ADD FOREIGN KEY (v) REFERENCES t DEFERRABLE INITIALLY DEFERRED");
  const auto sink = attempt(1);
  sink->recover(no_checkpoint());
  BOOST_TEST(rejected_by(*sink, transaction(0, {{"1", "2"}, {"99", ""}, {"2", ""}, {"y", ""}})) ==
             "1 3");
  // The first row comes before the one that it refers to.
  BOOST_TEST(rejected_by(*sink, transaction(0, {{"1", "2"}, {"3", "7"}, {"2", ""}, {"2", ""}})) ==
             "1 3");
  BOOST_TEST(rows() == "");
  BOOST_TEST(rejected_by(*keyed(), transaction(0, {{"1", ""}, {"", "1"}})) == "1");
}

BOOST_AUTO_TEST_CASE(a_row_is_rejected_whatever_code_its_type_or_a_trigger_gives) {
  server().query("ALTER TABLE t ALTER v TYPE tsquery USING NULL");
  BOOST_TEST(rejected_by(*attempt(1), transaction(0, {{"1", "a"}, {"2", "a & & b"}})) == "1");
  server().query("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
                 "RAISE 'no' USING ERRCODE = '45000'; END $$; CREATE TRIGGER refuse BEFORE INSERT "
                 "ON t FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION refuse()");
  BOOST_TEST(rejected_by(*attempt(2), transaction(0, {{"1", "a"}, {"2", "b"}})) == "0");
}

BOOST_AUTO_TEST_CASE(unique_values_pass_between_rows_and_other_columns_stay) {
  for (const char* handle :
       {"v text UNIQUE", "v text NOT NULL UNIQUE", "v text NOT NULL, EXCLUDE (lower(v) WITH =)"}) {
    server().query(
        fmt::format("DROP TABLE IF EXISTS t, child, weir_commits; CREATE TABLE t (id int "
                    "PRIMARY KEY, n serial, {}); CREATE TABLE child (id int REFERENCES t)",
                    handle));
    const auto sink = keyed();
    sink->commit(transaction(0, {{"1", "a"}, {"2", "b"}, {"3", "c"}}));
    server().query("INSERT INTO child VALUES (1)");
    sink->commit(transaction(3, {{"1", "b"}, {"2", "c"}, {"3", "a"}}));
    BOOST_TEST(rows() == "1,1,b\n2,2,c\n3,3,a\n");
    server().query("DELETE FROM child");
    BOOST_TEST(rejected_by(*sink, transaction(6, {{"1", "c"}, {"4", "a"}, {"2", "b"}})) == "1");
  }
}

BOOST_AUTO_TEST_CASE(no_row_is_deleted_to_make_way_if_that_would_cascade) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id), ADD UNIQUE (v), ALTER v SET NOT NULL;"
                 "CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE)");
  const auto sink = keyed();
  sink->commit(transaction(0, {{"1", "a"}, {"2", "b"}}));
  server().query("INSERT INTO child VALUES (1), (2)");
  sink->commit(transaction(2, {{"1", "b"}, {"2", "c"}}));
  BOOST_TEST(rejected_by(*sink, transaction(4, {{"1", "c"}, {"2", "b"}})) == "0 1");
  BOOST_TEST(rows() + server().query("TABLE child") == "1,b\n2,c\n1\n2\n");
}

BOOST_AUTO_TEST_CASE(keys_compare_as_the_table_compares_them_and_the_later_change_counts) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id)");
  folder.write("in.csv", "id,v,at,gone\n7,old,1,\n007,new,2,\n08,old,1,\n8,new,2,\n"
                         "9,old,1,\n09,,2,true\n5,,1,true\n05,back,2,\n");
  write_table_job();
  BOOST_TEST(run({"run", "job.toml", "--once", "--parallelism", "1"}).status == 0);
  BOOST_TEST(rows() == "5,back\n7,new\n8,new\n");
}

BOOST_AUTO_TEST_CASE(a_column_that_is_altered_takes_the_next_row_as_its_new_type) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id), ALTER v TYPE numeric(10, 2) USING 0");
  const auto sink = keyed();
  sink->commit(transaction(0, {{"1", "1.254"}}));
  server().query("ALTER TABLE t ALTER v TYPE numeric(12, 6)");
  sink->commit(transaction(1, {{"2", "0.004321"}}));
  BOOST_TEST(rows() == "1,1.250000\n2,0.004321\n");
  server().query("CREATE DOMAIN code AS varchar(8); ALTER TABLE t ALTER v TYPE code");
  BOOST_TEST(rejected_by(*sink, transaction(2, {{"3", "not cut short"}})) == "0");
}

BOOST_AUTO_TEST_CASE(times_mean_the_same_whatever_the_settings_and_names_whatever_their_case) {
  server().query(R"(CREATE TABLE a ("AT" timestamptz, plain timestamp); CREATE TABLE b (LIKE a);
                    CREATE TABLE c (at date); CREATE TABLE d (at timestamptz))");
  become("berliner", "GRANT ALL ON a, b, c, d TO berliner; ALTER ROLE berliner SET TimeZone = "
                     "'Europe/Berlin'; ALTER ROLE berliner SET DateStyle = 'ISO, MDY'");
  folder.write("a.csv", "at,Plain\n2024-04-03 10:00:00,2024-04-03 11:00:00\n");
  folder.write("b.csv", "at\n03/04/2024 22:00\n");
  folder.write("d.csv", "at\n1712138400\n");
  const auto sink = [](const char* table, const char* from) {
    return fmt::format("sink.{0} = {{ from = '{1}', postgres = {{ url = '${{URL}}', table = '{0}' "
                       "}} }}\n",
                       table, from);
  };
  folder.write("job.toml", "source.a.path = 'a.csv'\n"
                           "source.b = { path = 'b.csv', time = 'at', timezone = "
                           "'America/New_York', time_format = '%d/%m/%Y %H:%M' }\n"
                           "source.d = { path = 'd.csv', time = 'at', time_unit = 's' }\n" +
                               sink("a", "a") + sink("b", "b") + sink("c", "b") + sink("d", "d"));
  run_once();
  BOOST_TEST(server().query(R"(SET TimeZone = UTC; SELECT (TABLE c), (TABLE d), a.*, b."AT"
                               FROM a, b)") ==
             "2024-04-03,2024-04-03 10:00:00+00,2024-04-03 10:00:00+00,2024-04-03 11:00:00,"
             "2024-04-04 02:00:00+00\n");

  server().query("ALTER TABLE t ALTER v TYPE date USING NULL");
  BOOST_TEST(rejected_by(*attempt(1), transaction(0, {{"1", "03/04/2024"}})) == "0");
  committer_of(make_postgres_sink({server().url() + "?options=-cDateStyle%3DDMY", "t"}),
               {.columns = {{"id"}, {"v"}}}, 2)
      ->commit(transaction(0, {{"1", "03/04/2024"}}));
  BOOST_TEST(rows() == "1,2024-04-03\n");
}

BOOST_AUTO_TEST_CASE(bytes_documents_and_arrays_arrive_unchanged) {
  server().query("CREATE TABLE plain (id int PRIMARY KEY, b bytea, j jsonb, a text[]);"
                 "CREATE TABLE keyed (LIKE plain INCLUDING ALL); CREATE TABLE loose (LIKE plain)");
  folder.write("in.jsonl", R"({"id":1,"b":"\\xdead","j":{"k":"\\\n"},"a":["x\\y",null,"\t"]})");
  folder.write("job.toml", R"(
source.raw.path = 'in.jsonl'
source.typed = { path = 'in.jsonl', types = { b = 'bytea', j = 'jsonb', a = 'text[]' } }
sink.plain = { from = 'typed', postgres = { url = '${URL}', table = 'plain' } }
sink.keyed = { from = 'typed', postgres = { url = '${URL}', table = 'keyed', key = 'id' } }
sink.loose = { from = 'raw', postgres = { url = '${URL}', table = 'loose' } }
)");
  run_once();
  for (const char* table : {"plain", "keyed", "loose"}) {
    BOOST_TEST(server().query(fmt::format("SELECT b, j ->> 'k', a[1], a[2] IS NULL, a[3] FROM {}",
                                          table)) == "\\xdead,\\\n,x\\y,t,\t\n");
  }
}

BOOST_AUTO_TEST_CASE(check_names_each_missing_right_and_row_security_hides_no_deletion) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id), ADD n serial");
  become("keeper",
         "GRANT INSERT ON t TO keeper; REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC");
  folder.write("in.csv", "id,v,at,gone\n1,a,1,\n2,kept,1,\n");
  write_table_job();
  for (const auto& [complaint, remedy] : std::vector<std::pair<std::string, std::string>>{
           {"to update it", "GRANT SELECT, UPDATE ON t TO keeper"},
           {"to select and delete", "GRANT DELETE ON t TO keeper"},
           {"t_n_seq", "GRANT USAGE ON t_n_seq TO keeper; ALTER TABLE t ENABLE ROW LEVEL SECURITY"},
           {"user INSERT", "CREATE POLICY i ON t FOR INSERT WITH CHECK (v <> 'secret')"},
           {"user SELECT", "CREATE POLICY s ON t FOR SELECT USING (true)"},
           {"user UPDATE", "CREATE POLICY u ON t FOR UPDATE USING (true)"},
           {"user DELETE", "CREATE POLICY d ON t FOR DELETE TO keeper USING (v <> 'kept')"}}) {
    BOOST_TEST(mentions(run({"check", "job.toml"}).errors, complaint));
    server().query(remedy);
  }
  run_once();
  folder.append("in.csv", "1,,2,true\n2,,2,true\n3,secret,2,\n");
  BOOST_TEST(mentions(once().errors, "security"));
  write_table_job("on_error = 'skip',");
  BOOST_TEST(mentions(once().errors, "written, 2 bad"));
  BOOST_TEST(server().query("SELECT id FROM t") == "2\n");
  server().query("ALTER TABLE weir_commits OWNER TO weir");
  BOOST_TEST(mentions(run({"check", "job.toml"}).errors, "lacks SELECT on"));
}

BOOST_AUTO_TEST_CASE(a_refused_login_is_known_by_its_code_and_a_standby_is_waited_for) {
  const auto login = [](errc code, const std::string& url) {
    return failure_of(code, [&] { postgres_connection{url}; });
  };
  server().query(fmt::format("CREATE ROLE locked PASSWORD '{0}'; CREATE ROLE crowded LOGIN "
                             "CONNECTION LIMIT 0 PASSWORD '{0}'",
                             postgres_server::password));
  BOOST_TEST(mentions(login(errc::invalid_job, server().url() + "?user=locked"), "28000"));
  BOOST_TEST(mentions(login(errc::invalid_job, server().url() + "x"), "3D000"));
  BOOST_TEST(mentions(login(errc::invalid_job, server().url() + "?sslmode=odd"), "sslmode"));
  BOOST_TEST(mentions(login(errc::unavailable, server().url() + "?user=crowded"), "53300"));

  server().query("COPY (SELECT) TO PROGRAM 'cat > standby.signal'");
  server().crash();
  server().start();
  for (const char* wanted : {"", "?target_session_attrs=any"}) {
    const auto commit = [&] { keyed(server().url() + wanted)->recover(transaction(5, {})); };
    BOOST_TEST(mentions(failure_of(errc::unavailable, commit), "standby"));
  }
  postgres_connection{server().url() + "?target_session_attrs=any"}.run("SELECT pg_promote()");
}

BOOST_AUTO_TEST_CASE(several_connections_write_each_row_once_also_if_only_some_have_committed) {
  text_rows many;
  many.reserve(10'000);
  for (int id = 0; id < 10'000; ++id) many.push_back({std::to_string(id), "v"});
  const auto parallel = [](std::uint32_t number, std::size_t connections) {
    return committer_of(
        make_postgres_sink({.url = server().url(), .table = "t", .connections = connections}),
        {.columns = {{"id"}, {"v"}}}, number);
  };
  const std::string counts =
      "SELECT count(*), count(DISTINCT id), count(DISTINCT xmin::text) FROM t";
  const auto first = parallel(1, 3);
  first->commit(transaction(0, many));
  BOOST_TEST(server().query(counts) == "10000,10000,3\n");

  // As a crash between the commits of the connections leaves it.
  server().query("DELETE FROM t WHERE id / 1024 % 3 = 1;"
                 "UPDATE weir_commits SET written = 0 WHERE target !~ ' [02]/3'");
  parallel(2, 2)->recover(transaction(0, many));
  BOOST_TEST(server().query(counts) == "10000,10000,3\n");
  const auto stale = [&] { first->commit(transaction(10'000, many)); };
  BOOST_TEST(mentions(failure_of(errc::incompatible_state, stale), "another run"));

  many[5000][0] = "x";
  BOOST_TEST(rejected_by(*parallel(3, 2), transaction(10'000, many)) == "5000");
  BOOST_TEST(server().query(counts) == "10000,10000,3\n");
}

BOOST_AUTO_TEST_CASE(files_are_written_while_the_database_is_down) {
  folder.write("in.csv", "id,v\n1,a\n");
  folder.write("job.toml",
               "checkpoint.every = '20ms'\n"
               "source.in = { path = 'in.csv', follow = true }\n"
               "sink.out = { from = 'in', path = 'out' }\n"
               "sink.db = { from = 'in', postgres = { url = '${URL}', table = 't' } }\n");
  auto job = start({"run", "job.toml"});
  wait_until([&] { return rows() == "1,a\n"; }, "the first row");
  server().crash();
  for (std::size_t id = 2; id <= 4; ++id) {
    folder.append("in.csv", fmt::format("{},a\n", id));
    wait_until([&] { return committed().size() == id; }, "a row in the files");
    if (id != 3) continue;
    job->signal(SIGKILL);
    job->wait();
    job = start({"run", "job.toml"});
  }
  server().start();
  wait_until([&] { return rows().size() >= 16; }, "the other rows");
  BOOST_TEST(rows() == "1,a\n2,a\n3,a\n4,a\n");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
