#include <weir/tests/command/command_fixture.hpp>

#include <csignal>

namespace weir {
BOOST_FIXTURE_TEST_SUITE(standbys, command_fixture)

BOOST_AUTO_TEST_CASE(a_standby_takes_over_from_a_frozen_leader_which_then_stops) {
  const row_lines expected = write_inputs(5, 1000);
  const auto write_mirrored = [&](const std::string& pace) {
    write_job(pace);
    folder.write("job.toml", "checkpoint.mirror = 'safe'\n" + folder.read("job.toml"));
  };
  write_mirrored("rate = 20");
  const auto leader = start_and_await_commit();
  const auto leaving = start({"run", "job.toml", "--standby", "--state-dir", "leaving"});
  wait_until([&] { return leaving->errors().find("standing by") != std::string::npos; },
             "a standby");
  leaving->signal(SIGTERM);
  BOOST_TEST(leaving->wait() == 0);

  write_mirrored("");
  const auto standby = start({"run", "job.toml", "--standby", "--state-dir", "second"});
  leader->signal(SIGSTOP);
  BOOST_TEST(standby->wait() == 0);
  BOOST_TEST(mentions(standby->errors(), "taking over"));
  leader->signal(SIGCONT);
  BOOST_TEST(leader->wait() == 2);
  BOOST_TEST(mentions(leader->errors(), "another run has taken over"));
  BOOST_TEST(committed() == expected);

  BOOST_TEST(run({"run", "job.toml", "--standby"}).status == 0);
  BOOST_TEST(committed() == expected);
  BOOST_TEST(mentions(run({"run", "job.toml", "--standby", "--fresh"}).errors, "every takeover"));
}

BOOST_AUTO_TEST_CASE(a_standby_needs_a_mirror) {
  std::ignore = write_inputs(5, 10);
  write_job();
  const result refused = run({"run", "job.toml", "--standby"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(mentions(refused.errors, "set `mirror`"));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
