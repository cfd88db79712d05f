#include <weir/runtime/connectors/postgres/postgres_connection.hpp>
#include <weir/runtime/frontends/cpp/postgres/postgres.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/connectors/postgres_fixture.hpp>
#include <weir/weir.hpp>

#include <fmt/core.h>

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(postgres_tables, postgres_fixture)

BOOST_AUTO_TEST_CASE(a_replay_is_skipped_and_an_old_attempt_is_fenced_off) {
  const auto old = attempt(1);
  old->recover(no_checkpoint());
  old->commit(transaction(0, {{"1", "a"}}));
  const auto later = attempt(2);
  later->recover(transaction(0, {{"1", "a"}}));
  const auto go_on = [&] { old->commit(transaction(1, {{"2", "stale"}})); };
  BOOST_TEST(mentions(failure_of(errc::incompatible_state, go_on), "another run"));
  later->commit(transaction(1, {{"2", "b"}}));
  BOOST_TEST(rows() == "1,a\n2,b\n");

  const auto from_backup = [&] { attempt(9)->recover(transaction(0, {{"1", "a"}})); };
  BOOST_TEST(
      mentions(failure_of(errc::incompatible_state, from_backup), "the state is from an earlier"));
  const auto after_loss = [&] { attempt(9)->recover(transaction(5, {{"6", "f"}})); };
  BOOST_TEST(mentions(failure_of(errc::incompatible_state, after_loss),
                      "the database is from an earlier"));
}

BOOST_AUTO_TEST_CASE(a_server_that_crashes_on_either_side_of_a_commit_gets_each_row_once) {
  const auto sink = attempt(1);
  sink->recover(no_checkpoint());
  server().query("CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS "
                 "'BEGIN PERFORM pg_sleep(60); RETURN NULL; END'; CREATE CONSTRAINT TRIGGER stall "
                 "AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()");
  crash_in_commit(*sink, transaction(0, {{"1", "a"}}), "PgSleep");
  BOOST_TEST(rows() == "");
  server().query("DROP TRIGGER stall ON t");
  sink->commit(transaction(0, {{"1", "a"}}));

  // A commit that waits for a standby is durable, but its client has not been told.
  server().query("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
  server().crash();
  server().start();
  server().query("ALTER SYSTEM RESET synchronous_standby_names");
  BOOST_TEST(!failure_of(errc::unavailable, [&] {
                sink->commit(transaction(1, {{"2", "b"}}));
              }).empty());
  crash_in_commit(*sink, transaction(1, {{"2", "b"}}), "SyncRep");
  BOOST_TEST(rows() == "1,a\n2,b\n");
  sink->commit(transaction(1, {{"2", "b"}}));
  BOOST_TEST(rows() == "1,a\n2,b\n");
}

BOOST_AUTO_TEST_CASE(names_and_values_stay_text) {
  const std::string column = "a \"b\" {0}; --";
  server().query(R"(CREATE TABLE "Odd ""{}"" 'one'" (id int PRIMARY KEY, "a ""b"" {0}; --" text))");
  const std::vector<std::string> values{"'); --", "\\N", "\\.", "tab\tline\nend\r\\", "żółć \x01"};
  text_rows given{{"9", ""}};
  std::string expected;
  for (const std::string& value : values) {
    given.push_back({std::to_string(given.size()), value});
    expected += value + "\n";
  }
  committer_of(make_postgres_sink({server().url(), "public.Odd \"{}\" 'one'", {"id"}}),
               {.columns = {{"id"}, {column}}}, 1)
      ->recover(transaction(0, given));
  BOOST_TEST(server().query("SELECT coalesce(" + quoted_identifier(column) + ", 'null') FROM " +
                            R"("Odd ""{}"" 'one'" ORDER BY id)") == expected + "null\n");
}

BOOST_AUTO_TEST_CASE(a_rejected_row_is_named_and_written_once_the_table_takes_it) {
  folder.write("in.csv", "id,v\n1,a\nx7,culprit\n");
  write_copy_job("table = 't'");
  const result stopped = run({"run", "job.toml"});
  BOOST_TEST(stopped.status == 1);
  BOOST_TEST(mentions(stopped.errors, R"({"id":"x7","v":"culprit"})"));
  server().query("ALTER TABLE t ALTER id TYPE text");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(rows() == "1,a\nx7,culprit\n");

  BOOST_TEST(mentions(run({"run", "job.toml", "--fresh"}).errors, "empty the table"));
  server().query("TRUNCATE t");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(rows() == "1,a\nx7,culprit\n");
}

BOOST_AUTO_TEST_CASE(a_database_from_before_the_job_is_refused) {
  folder.write("in.csv", "id,v\n1,a\n");
  write_copy_job("table = 't'");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  server().query("TRUNCATE t; DROP TABLE weir_commits");
  const result refused = run({"run", "job.toml"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(mentions(refused.errors, "no record of the 1 rows"));
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused_at_the_start_and_the_password_is_not_shown) {
  folder.write("in.csv", "id,v\n1,a\n");
  server().query("CREATE TABLE renamed (id int, vv text);"
                 "CREATE TABLE demanding (id int, v text, more int NOT NULL)");
  const auto refusal = [&](const std::string& keys, const std::string& url = server().url()) {
    write_copy_job(keys, url);
    const result refused = run({"run", "job.toml"});
    BOOST_TEST(refused.status == 2, refused.errors);
    BOOST_TEST(!mentions(refused.errors, "sesame"));
    return refused.errors;
  };
  BOOST_TEST(mentions(refusal("table = 'absent'"), "no table 'absent'"));
  BOOST_TEST(mentions(refusal("table = 'renamed'"), "no writable column 'v'"));
  BOOST_TEST(mentions(refusal("table = 'demanding'"), "'more'"));
  BOOST_TEST(mentions(refusal("table = 't', key = 'id'"), "unique index"));
  BOOST_TEST(mentions(refusal("table = 't', key = 'idd'"), "no column 'idd'"));
  BOOST_TEST(mentions(refusal("table = 't'", server().url("sesame")), "authentication failed"));
  for (const char* unescaped : {"x@sesame", "sesame/x", "sesame%zz"}) {
    const auto check = [&] { check_postgres_url(server().url(unescaped)); };
    BOOST_TEST(mentions(failure_of(errc::invalid_job, check), "%40"));
  }
}

BOOST_AUTO_TEST_CASE(a_user_is_told_which_rights_it_lacks_and_needs_no_others) {
  server().query(fmt::format("CREATE ROLE clerk LOGIN PASSWORD '{}';"
                             "GRANT USAGE ON SCHEMA public TO clerk",
                             postgres_server::password));
  folder.write("in.csv", "id,v\n1,a\n");
  write_copy_job("table = 't'", server().url() + "?user=clerk");
  BOOST_TEST(mentions(run({"check", "job.toml"}).errors, "may not write column 'id'"));
  server().query("GRANT INSERT ON t TO clerk");

  const std::string advice = run({"check", "job.toml"}).errors;
  BOOST_TEST_REQUIRE(mentions(advice, "`CREATE TABLE"));
  const std::size_t statement = advice.find('`') + 1;
  server().query(advice.substr(statement, advice.rfind('`') - statement));
  server().query("GRANT SELECT, INSERT, UPDATE ON weir_commits TO clerk");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(rows() == "1,a\n");
}

BOOST_AUTO_TEST_CASE(a_job_waits_for_its_database) {
  folder.write("in.csv", "id,v\n1,a\n");
  write_copy_job("table = 't'");
  server().crash();
  const auto job = start({"run", "job.toml"});
  wait_until([&] { return job->errors().find("retrying") != std::string::npos; }, "the reason");
  server().start();
  const int status = job->wait();
  BOOST_TEST(status == 0, job->errors());
  BOOST_TEST(rows() == "1,a\n");
}

BOOST_AUTO_TEST_CASE(a_table_follows_the_view_of_a_join) {
  server().query("ALTER TABLE t ADD PRIMARY KEY (id)");
  folder.write("orders.csv", "id,owner,at,gone\n1,x,1,\n2,x,1,\n3,y,1,\n");
  folder.write("owners.csv", "owner,v,since\nx,Xena,1\ny,Yves,1\n");
  const std::string times = "time_unit = 's'\nmax_delay = '0s'\nfollow = true\n";
  folder.write("job.toml",
               "[source.orders]\npath = 'orders.csv'\nkey = 'id'\ndeleted = 'gone'\ntime = 'at'\n" +
                   times + "[source.owners]\npath = 'owners.csv'\nkey = 'owner'\ntime = 'since'\n" +
                   times +
                   "[op.view]\ntype = 'table_join'\nleft = 'orders'\nright = 'owners'\n"
                   "on = 'owner'\n[sink.out]\nfrom = 'view'\ncolumns = ['id', 'v']\n"
                   "postgres = { url = '${URL}', table = 't', key = 'id' }\n");
  environment["URL"] = server().url();
  const result first = run({"run", "job.toml", "--once"});
  BOOST_TEST(rows() == "1,Xena\n2,Xena\n3,Yves\n", first.errors);
  folder.append("orders.csv", "1,,2,true\n2,y,2,\n4,x,2,\n");
  folder.append("owners.csv", "y,Yvonne,2\n");
  BOOST_TEST(run({"run", "job.toml", "--once", "--parallelism", "3"}).status == 0);
  BOOST_TEST(rows() == "2,Yvonne\n3,Yvonne\n4,Xena\n");
}

BOOST_AUTO_TEST_CASE(a_view_needs_no_key_and_may_have_a_null_in_one) {
  server().query("CREATE TABLE u (v text UNIQUE, id int)");
  folder.write("a.csv", "id,k,v\n1,x,same\n2,x,same\n3,y,\n");
  folder.write("b.csv", "k,other\nx,\ny,\n");
  folder.write("job.toml", R"(
source.a = { path = 'a.csv', key = 'id', follow = true }
source.b = { path = 'b.csv', key = 'k' }
op.j = { type = 'table_join', left = 'a', right = 'b', on = 'k' }
op.few = { type = 'filter', from = 'j', where = [['id', '>', 1]] }
sink.whole = { from = 'j', columns = ['_op', 'v'], postgres = { url = '${URL}', table = 't' } }
sink.keyed = { from = 'few', columns = ['v', 'id'], postgres = { url = '${URL}', table = 'u', key = 'v' } }
)");
  environment["URL"] = server().url();
  const auto contents = [&] {
    const result done = run({"run", "job.toml", "--once"});
    BOOST_TEST(done.status == 0, done.errors);
    return server().query("SELECT coalesce(v, '-') FROM t ORDER BY v") +
           server().query("SELECT id FROM u ORDER BY id");
  };
  BOOST_TEST(contents() == "same\nsame\n-\n2\n3\n");
  folder.append("a.csv", "1,z,\n3,z,\n4,y,\n");
  BOOST_TEST(contents() == "same\n-\n2\n4\n");
}

struct reading {
  std::int64_t id = 0;
  std::optional<double> level;
  bool good = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(reading, (), (id, level, good, at))

BOOST_AUTO_TEST_CASE(a_program_writes_typed_records) {
  server().query("CREATE TABLE readings (id bigint, level float8, good bool, at timestamptz)");
  folder.write("in.csv", "id,level,good,at\n-1,0.1,true,1970-01-01T00:00:01.5Z\n");
  graph job{"typed"};
  job.table<reading>("in", files{folder / "in.csv"})
      .sink("out", postgres{{.url = server().url(), .table = "readings"}});
  running_job{job, {.state_dir = folder / "state"}}.wait();
  BOOST_TEST(server().query("SELECT id, level, good, extract(epoch FROM at) FROM readings") ==
             "-1,0.1,t,1.500000\n");
}

BOOST_AUTO_TEST_CASE(a_build_without_the_component_says_so) {
  folder.write("in.csv", "id,v\n1,a\n");
  write_copy_job("table = 't'");
  const auto load = [&] { load_job(read_job_text(folder / "job.toml"), real_file_system()); };
  BOOST_TEST(mentions(failure_of(errc::invalid_job, load), "built without postgres"));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
