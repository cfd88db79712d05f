#include <weir/tests/command/command_fixture.hpp>

#include <unistd.h>

namespace weir {

BOOST_FIXTURE_TEST_SUITE(output_and_state, command_fixture)

BOOST_AUTO_TEST_CASE(a_table_takes_updates_whatever_sources_come_and_go) {
  folder.write("other.csv", "x\n1\n");
  folder.write("orders.csv", "sale,id\ns,1\n");
  folder.write("users.csv", "id,tier\n");
  const auto step = [&](const std::string& tier, const std::string& others,
                        const std::string& reset) {
    std::string job =
        "source.orders = { path = 'orders.csv', key = 'sale' }\n"
        "source.users = { path = 'users.csv', key = 'id', follow = true }\n"
        "op.j = { type = 'table_join', left = 'orders', right = 'users', on = 'id' }\n"
        "sink.out = { from = 'j', path = 'out.csv', columns = ['_op', 'tier'] }\n";
    for (const char name : others) {
      job.append("source.").append(1, name).append(" = { path = 'other.csv' }\nsink.");
      job.append(1, name).append(" = { from = '").append(1, name).append("', path = 'copy-");
      job.append(1, name).append("' }\n");
    }
    folder.write("job.toml", job);
    folder.append("users.csv", "1," + tier + "\n");
    const result ended =
        shell("$WEIR run job.toml --once " + (reset.empty() ? "" : "--reset-state " + reset));
    BOOST_TEST(ended.status == 0, ended.errors);
    BOOST_TEST(folder.read("out.csv").ends_with("+," + tier + "\n"));
  };
  step("basic", "ab", "");
  step("silver", "b", "a");
  step("gold", "bpz", "");
  // A shorter file takes the place of the old one.
  folder.write("users.csv", "id,tier\n");
  step("platinum", "bpz", "users");
}

BOOST_AUTO_TEST_CASE(ties_go_by_source_and_file_also_if_those_are_added_later) {
  // Without a max_delay, every row waits in the dedup's state until all input has ended.
  const auto write_sources = [&](const std::string& more, const std::string& names) {
    folder.write("job.toml",
                 "checkpoint.every = '20ms'\n"
                 "op.all = { type = 'union', from = ['m', 'z'" +
                     names +
                     "] }\n"
                     "op.first = { type = 'dedup', from = 'all', on = 'k', within = '1m' }\n"
                     "sink.first = { from = 'first', path = 'first', columns = ['k', 'from'] }\n"
                     "sink.out = { from = 'm', path = 'out' }\n"
                     "source.z = { path = 'z.csv', time = 't', time_unit = 's' }\n"
                     "source.m = { path = 'm-*.csv', time = 't', time_unit = 's'" +
                     more);
  };
  folder.write("z.csv", "k,t,from\n7,9,z\n");
  folder.write("m-2.csv", "k,t,from\n2,9,m2\n1,9,m2\n3,9,m2\n5,9,m2\n");
  folder.write("m-4.csv", "k,t,from\n4,9,m4\n");
  write_sources(", rate = 0.001 }\n", "");
  start_and_await_commit({"--parallelism", "1"}).reset();

  folder.write("m-1.csv", "k,t,from\n0,9,m1\n0,9,m1\n2,9,m1\n");
  folder.write("m-3.csv", "k,t,from\n3,9,m3\n4,9,m3\n");
  folder.write("a.csv", "k,t,from\n6,9,a\n0,9,a\n1,9,a\n");
  folder.write("n.csv", "k,t,from\n5,9,n\n7,9,n\n");
  write_sources(" }\nsource.a = { path = 'a.csv', time = 't', time_unit = 's' }\n"
                "source.n = { path = 'n.csv', time = 't', time_unit = 's' }\n",
                ", 'n', 'a'");
  const result ended = run({"run", "job.toml"});
  BOOST_TEST(ended.status == 0, ended.errors);
  const row_lines expected{"0,a", "1,a", "2,m1", "3,m2", "4,m3", "5,m2", "6,a", "7,n"};
  BOOST_TEST(committed("first") == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_sink_with_unpublished_rows_cannot_be_dropped_by_mistake) {
  folder.write("s.csv", "k\na\n");
  const std::string job =
      "checkpoint.every = '20ms'\nsource.s = { path = 's.csv', follow = true }\n"
      "sink.out = { from = 's', path = 'out' }\n";
  folder.write("job.toml", job + "sink.s = { from = 's', path = 'rolled', roll = '1h' }\n");
  start_and_await_commit().reset();
  folder.write("job.toml", job);
  const result refused = run({"run", "job.toml", "--once"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(mentions(refused.errors, "--reset-state sink.s"));
  BOOST_TEST(run({"run", "job.toml", "--once", "--reset-state", "sink.s"}).status == 0);
  BOOST_TEST(committed() == row_lines{"a"});
}

BOOST_AUTO_TEST_CASE(a_second_run_takes_over_from_a_live_one_through_its_mirror) {
  const row_lines expected = write_inputs(5, 1000);
  const auto write_mirrored = [&](const std::string& pace) {
    write_job(pace);
    folder.write("job.toml", "checkpoint.mirror = 'safe'\n" + folder.read("job.toml"));
  };
  write_mirrored("rate = 20");
  const auto first = start_and_await_commit();
  write_mirrored("");
  const result second = run({"run", "job.toml", "--state-dir", "second.state"});
  BOOST_TEST(second.status == 0, second.errors);
  BOOST_TEST(committed() == expected);
}

BOOST_AUTO_TEST_CASE(a_fresh_start_leaves_another_jobs_parts_alone) {
  folder.write("s.csv", "k\na\n");
  folder.write("job.toml",
               "source.s = { path = 's.csv' }\nsink.out = { from = 's', path = 'out' }");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(run({"run", "job.toml", "--fresh", "--state-dir", "other.state"}).status == 2);
  BOOST_TEST(committed() == row_lines{"a"});
}

BOOST_AUTO_TEST_CASE(a_slash_makes_a_folder_of_a_path_that_looks_like_a_file) {
  folder.write("s.csv", "k\na\n");
  const std::string job =
      "source.s = { path = 's.csv' }\nsink.out = { from = 's', path = 'o.parquet";
  folder.write("job.toml", job + "' }");
  BOOST_TEST(mentions(run({"run", "job.toml"}).errors, "end the path with /"));
  folder.write("job.toml", job + "/' }");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(committed("o.parquet") == row_lines{"a"});
}

BOOST_AUTO_TEST_CASE(a_url_is_not_taken_for_a_folder) {
  folder.write("s.csv", "k\na\n");
  for (const char* job :
       {"source.s.path = 's.csv'\nsink.out = { from = 's', path = 's3://b/out' }",
        "source.s = { path = 'https://b/*.csv', columns = ['k'], follow = true }\n"
        "sink.out = { from = 's', path = 'out' }"}) {
    folder.write("job.toml", job);
    const result refused = run({"run", "job.toml", "--once"});
    BOOST_TEST(refused.status == 2);
    BOOST_TEST(mentions(refused.errors, "not a URL"));
  }
}

BOOST_AUTO_TEST_CASE(a_user_who_cannot_write_the_state_backs_it_up_only_while_no_job_runs) {
  std::ignore = write_inputs(1, 1000);
  write_job("rate = 20");
  auto job = start_and_await_commit();
  // Root is held to the permissions by giving up its right to override them.
  const std::string backup = std::string{"chmod a-w job.state/lock.mdb && "} +
                             (::geteuid() == 0 ? "setpriv --bounding-set -dac_override " : "") +
                             "$WEIR backup job.state copy";
  const result beside = shell(backup);
  BOOST_TEST(beside.status == 1);
  BOOST_TEST(mentions(beside.errors, "stop the job first"));
  job.reset();
  BOOST_TEST(shell(backup).status == 0);
  BOOST_TEST(mentions(run({"inspect", "copy"}).output, "Every checksum is right"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
