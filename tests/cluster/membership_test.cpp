#include <weir/runtime/execution/machine.hpp>
#include <weir/tests/cluster/cluster_fixture.hpp>

BOOST_FIXTURE_TEST_SUITE(membership, weir::cluster_fixture)

using weir::mentions;

BOOST_AUTO_TEST_CASE(a_spare_takes_the_place_of_a_killed_worker) {
  const process first = worker();
  const process second = worker();
  const process spare = worker({"--spare"});
  await_message(spare, "trying again");
  process leader = coordinator({"--workers", "2"});
  await_message(leader, "worker 3");
  await_commit();
  second->signal(SIGKILL);
  await_message(leader, "rolling back");
  await_message(spare, "running");
  await_commit();
  stop(leader);
  BOOST_TEST(reported("/recoveries") == 1);
  BOOST_TEST(!mentions(leader->errors().substr(leader->errors().find("is lost")), "waiting for"));

  leader = coordinator();
  expect_success({&leader, &first});
}

BOOST_AUTO_TEST_CASE(workers_join_and_leave_a_running_job_without_a_rollback) {
  process leader = coordinator();
  const process early = worker();
  await_commit();
  const process late = worker();
  await_message(late, "running");
  early->signal(SIGTERM);
  BOOST_TEST(early->wait() == 0);
  await_commit();
  stop(leader);
  BOOST_TEST(reported("/recoveries") == 0);
  const int rows = reported("/workers/0/rows") + reported("/workers/1/rows");

  leader = coordinator();
  expect_success({&leader, &late});
  BOOST_TEST(rows + reported("/workers/0/rows") == 1200);
}

BOOST_AUTO_TEST_CASE(cores_that_workers_share_count_once) {
  const auto instances_with = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {"run", "job.toml", "--fresh", "--listen", address, "--workers", "2"});
    const process leader = start(std::move(flags));
    const std::array workers{worker(), worker()};
    await_message(workers[0], " instances");
    const std::string said = workers[0]->errors();
    return std::stoi(said.substr(said.find("the job's ") + 10));
  };
  const std::size_t cores = weir::usable_cores() * (weir::shared_core_set().empty() ? 2 : 1);
  const int by_default = instances_with({});
  BOOST_TEST(by_default ==
             instances_with({"--parallelism", std::to_string(std::max<std::size_t>(cores, 2))}));
}

BOOST_AUTO_TEST_CASE(a_worker_rejoins_a_coordinator_that_was_killed) {
  process leader = coordinator();
  const process helper = worker();
  await_commit();
  leader.reset();
  await_message(helper, "lost the coordinator");
  write_job();
  leader = coordinator();
  expect_success({&leader, &helper});
}

BOOST_AUTO_TEST_CASE(a_worker_follows_the_coordinator_that_has_taken_over) {
  const auto mirror = [&] {
    folder.write("job.toml", "checkpoint.mirror = 'safe'\n" + folder.read("job.toml"));
  };
  const weir::reserved_port second;
  const weir::reserved_port unused;
  mirror();
  const process deposed = coordinator();
  await_message(deposed, "Listening");
  const process helper = worker({"--join", unused.address() + "," + second.address()});
  await_commit();
  BOOST_TEST(!mentions(helper->errors(), "trying again"));

  const process leader = start({"run", "job.toml", "--listen", second.address(), "--state-dir",
                                "second", "--parallelism", "4"});
  await_message(helper, "joined " + second.address() + " as worker 1");
  await_commit();
  deposed->signal(SIGTERM);
  deposed->wait();
  stop(leader);
  BOOST_TEST(!mentions(deposed->errors(), "worker 2"));

  mirror();
  const process last = coordinator({"--state-dir", "second"});
  expect_success({&last, &helper});
}

BOOST_AUTO_TEST_CASE(a_worker_that_still_has_its_blocks_does_not_fetch_them) {
  process leader = coordinator();
  process helper = worker({"--cache-dir", "cache"});
  await_commit();
  helper->signal(SIGTERM);
  BOOST_TEST(helper->wait() == 0);
  leader->signal(SIGKILL);
  leader->wait();

  write_job();
  helper = worker({"--cache-dir", "cache"});
  leader = coordinator();
  expect_success({&leader, &helper});
  BOOST_TEST(mentions(helper->errors(), "blocks are here, fetching 0"));
  BOOST_TEST(mentions(run({"worker", "--join", address, "--cache-dir", "job.state"}).errors,
                      "holds a job's checkpoints"));
}

BOOST_AUTO_TEST_CASE(a_labelled_operator_waits_for_its_worker_and_may_outgrow_its_memory) {
  write_job();
  std::string job = "memory = '1KiB'\n" + folder.read("job.toml");
  folder.write("job.toml", job.insert(job.find("how ="), "label = 'big'\n"));
  const process leader = coordinator();
  const process plain = worker();
  await_message(leader, "waiting for a worker with the label 'big'");
  const process big = worker({"--label", "big"});
  expect_success({&leader, &plain, &big});
  BOOST_TEST(reported("/workers/0/rows") == 0);
  BOOST_TEST(reported("/workers/1/rows") == 1200);
}

BOOST_AUTO_TEST_SUITE_END()
