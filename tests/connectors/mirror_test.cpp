#include <weir/runtime/connectors/kafka/kafka_mirror.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/files/memory_file_system.hpp>
#include <weir/state/stores/folder/folder_mirror.hpp>
#include <weir/state/stores/memory/memory_store.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>
#include <weir/tests/command/command_fixture.hpp>
#include <weir/tests/connectors/fake_broker.hpp>
#include <weir/tests/connectors/transactions.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(mirrors)

/// Blocks live for ten checkpoints, and every seventh for ever.
checkpoint checkpoint_numbered(checkpoint_id id, std::size_t block_bytes = 40) {
  state_part part{.name = "rows"};
  for (std::uint64_t serial = 0; serial < id * 5; ++serial) {
    if (serial + 50 < id * 5 && serial % 7 != 0) continue;
    byte_buffer bytes;
    bytes.append(std::string(block_bytes + serial % 3, static_cast<char>(serial)));
    part.blocks.push_back({.id = {1, 0, serial}, .bytes = bytes.share()});
  }
  return {.id = id, .stages = {{.name = "join", .snapshots = {{.parts = {part}}}}}};
}

std::string whole(const checkpoint& state) {
  std::string bytes = encode_checkpoint(state);
  for_each_block(state, [&](const block& each) { bytes += each.bytes.view; });
  return bytes;
}

/// The id of the checkpoint that an empty store gets, which must be whole.
checkpoint_id restored_from(const checkpoint_mirror& mirror, std::size_t block_bytes = 40) {
  memory_store empty;
  restore_from_mirror(empty, mirror);
  const auto found = empty.latest();
  if (found) BOOST_REQUIRE(whole(*found) == whole(checkpoint_numbered(found->id, block_bytes)));
  return found ? found->id : 0;
}

checkpoint_id latest_in(checkpoint_store& store) { return store.latest() ? store.latest()->id : 0; }

void begin_attempt(checkpoint_store& store) {
  // A change that seemed to have failed makes the next one fail.
  const auto begin = [&] { store.set_job({.id = "job", .attempt = store.job().attempt + 1}); };
  if (!failure_of(errc::unavailable, begin).empty()) begin();
}

std::unique_ptr<checkpoint_store> run_on(const checkpoint_mirror& mirror) {
  auto own = std::make_unique<memory_store>();
  restore_from_mirror(*own, mirror);
  auto store = with_mirror(std::move(own), mirror);
  begin_attempt(*store);
  return store;
}

std::shared_ptr<fake_broker> compacted_topic() {
  auto topic = std::make_shared<fake_broker>(1);
  topic->rules.cleanup_policy = "compact";
  return topic;
}

BOOST_AUTO_TEST_CASE(a_folder_holds_a_whole_checkpoint_wherever_the_power_is_cut) {
  memory_file_system disk;
  disk.make_folder("/mirror");
  const auto mirror = make_folder_mirror("/mirror", disk);
  const auto store = run_on(*mirror);
  simulation::random_source random{1};
  checkpoint_id durable = 0;
  for (checkpoint_id id = 1; id <= 120; ++id) {
    std::uint64_t changes_left = random.below(30);
    disk.before_change([&](std::string_view, const std::filesystem::path&) {
      if (changes_left-- == 0) throw error{errc::io, "the power is cut"};
    });
    const bool cut = !failure_of(errc::io, [&] { store->save(checkpoint_numbered(id)); }).empty();
    disk.before_change([](std::string_view, const std::filesystem::path&) {});
    disk.crash(id);
    BOOST_REQUIRE_GE(restored_from(*mirror), cut ? durable : id);
    if (cut) begin_attempt(*store);
    durable = restored_from(*mirror);
    BOOST_REQUIRE_EQUAL(durable, latest_in(*store));
  }
  begin_attempt(*store);
  store->save(checkpoint_numbered(121));
  std::size_t bytes = 0;
  for (const std::string& name : disk.list("/mirror"))
    bytes += disk.content("/mirror/" + name).size();
  BOOST_TEST(bytes < 4 * whole(checkpoint_numbered(121)).size());
}

BOOST_AUTO_TEST_CASE(a_topic_holds_a_whole_checkpoint_through_failures_and_compaction) {
  const auto topic = compacted_topic();
  const auto mirror = make_kafka_mirror(topic);
  const auto store = run_on(*mirror);
  checkpoint_id durable = 0;
  for (checkpoint_id id = 1; id <= 60; ++id) {
    topic->failure_odds = 15;
    const bool failed =
        !failure_of(errc::unavailable, [&] { store->save(checkpoint_numbered(id)); }).empty();
    topic->failure_odds = 0;
    if (id % 5 == 0) topic->compact();
    BOOST_REQUIRE_GE(restored_from(*mirror), failed ? durable : id);
    if (failed) begin_attempt(*store);
    durable = restored_from(*mirror);
    BOOST_REQUIRE_EQUAL(durable, latest_in(*store));
  }
  store->clear();
  topic->compact();
  BOOST_TEST(topic->stamped().size() == 1U);
  run_on(*mirror)->save(checkpoint_numbered(1, 700'000));
  BOOST_TEST(restored_from(*mirror, 700'000) == 1U);
}

BOOST_AUTO_TEST_CASE(a_run_that_was_taken_for_lost_cannot_write_any_more) {
  memory_file_system disk;
  disk.make_folder("/mirror");
  for (const auto& mirror :
       {make_folder_mirror("/mirror", disk), make_kafka_mirror(compacted_topic())}) {
    const auto lost = run_on(*mirror);
    lost->save(checkpoint_numbered(1));
    const auto successor = run_on(*mirror);
    BOOST_TEST(
        !failure_of(errc::incompatible_state, [&] { lost->save(checkpoint_numbered(3)); }).empty());
    BOOST_TEST(!failure_of(errc::incompatible_state, [&] { begin_attempt(*lost); }).empty());
    successor->save(checkpoint_numbered(2));
    BOOST_TEST(restored_from(*mirror) == 2U);

    memory_store other;
    other.set_job({.id = "another"});
    const auto share = [&] { restore_from_mirror(other, *mirror); };
    BOOST_TEST(mentions(failure_of(errc::incompatible_state, share), "another job"));
  }
}

BOOST_AUTO_TEST_CASE(a_commit_fails_or_is_seen_by_a_successor_that_comes_at_any_point_of_it) {
  for (int point = 0;; ++point) {
    BOOST_TEST_INFO_SCOPE("before change " << point);
    memory_file_system disk;
    disk.make_folder("/mirror");
    const auto mirror = make_folder_mirror("/mirror", disk);
    const auto first = run_on(*mirror);
    first->save(checkpoint_numbered(1));
    // It has restored its state early, and so is behind by the time it takes over.
    auto early = std::make_unique<memory_store>();
    restore_from_mirror(*early, *mirror);
    const auto successor = with_mirror(std::move(early), *mirror);
    first->save(checkpoint_numbered(2));

    checkpoint_id resumed_from = 0;
    int changes = 0;
    disk.before_change([&](std::string_view, const std::filesystem::path&) {
      if (changes++ != point) return;
      successor->take_over();
      begin_attempt(*successor);
      resumed_from = successor->latest()->id;
      successor->save(checkpoint_numbered(40));
    });
    const bool fenced = !failure_of(errc::incompatible_state, [&] {
                           first->save(checkpoint_numbered(20));
                         }).empty();
    if (resumed_from == 0) break;
    BOOST_TEST(resumed_from >= (fenced ? 2U : 20U));
    BOOST_TEST(restored_from(*mirror) == 40U);
  }
}

BOOST_AUTO_TEST_CASE(a_mirror_that_is_absent_is_not_taken_for_an_empty_one) {
  memory_file_system disk;
  disk.make_folder("/mnt/share");
  for (const char* folder : {"/mnt/share/billing", "/mnt/share/jobs/billing"}) {
    const auto mirror = make_folder_mirror(folder, disk);
    BOOST_TEST(mentions(failure_of(errc::io, [&] { run_on(*mirror); }), "Mount its disk"));
  }
  BOOST_TEST(disk.list("/mnt/share").empty());
  disk.make_folder("/mnt/share/billing");
  BOOST_TEST(restored_from(*make_folder_mirror("/mnt/share/billing", disk)) == 0U);

  const auto topic = compacted_topic();
  const auto mirror = make_kafka_mirror(topic);
  run_on(*mirror)->save(checkpoint_numbered(1));
  topic->logs[0].first = std::ssize(topic->logs[0].entries);
  BOOST_TEST(mentions(failure_of(errc::damaged_state, [&] { run_on(*mirror); }), "retention"));
}

BOOST_AUTO_TEST_CASE(a_topic_that_is_not_compacted_is_refused) {
  for (const char* policy : {"delete", "compact,delete"}) {
    const auto topic = compacted_topic();
    topic->rules.cleanup_policy = policy;
    const auto start = [&] { run_on(*make_kafka_mirror(topic)); };
    BOOST_TEST(mentions(failure_of(errc::invalid_job, start), "set cleanup.policy=compact"));
    BOOST_TEST(topic->logs[0].entries.empty());
  }
}

BOOST_AUTO_TEST_CASE(damage_to_any_file_is_noticed) {
  const scratch_folder folder;
  const auto mirror = make_folder_mirror(folder.path(), real_file_system());
  run_on(*mirror)->save(checkpoint_numbered(1));
  std::vector<std::string> names = real_file_system().list(folder.path());
  std::erase(names, "weir-mirror-claim-1");
  BOOST_TEST(std::erase(names, "weir-mirror-head") == 1U);
  BOOST_TEST(names.size() == 3U);
  for (const std::string& name : names) {
    const std::string intact = folder.read(name);
    std::string flipped = intact;
    flipped[flipped.size() / 2] ^= 1;
    for (const std::string& damaged : {flipped, intact.substr(0, 3), std::string{}}) {
      folder.write(name, damaged);
      BOOST_TEST(
          mentions(failure_of(errc::damaged_state, [&] { restored_from(*mirror); }), "damaged"));
    }
    folder.write(name, intact);
  }
}

BOOST_FIXTURE_TEST_CASE(a_killed_job_goes_on_without_its_state_folder, command_fixture) {
  const row_lines expected = write_inputs(2, 1000);
  const auto write_mirrored = [&](const std::string& pace) {
    write_job(pace);
    folder.write("job.toml", "checkpoint.mirror = 'safe'\n" + folder.read("job.toml"));
  };
  write_mirrored("rate = 20");
  for (int loss = 0; loss < 3; ++loss) {
    start_and_await_commit({"--parallelism", std::to_string(loss + 1)}).reset();
    std::filesystem::remove_all(folder / "job.state");
  }
  write_mirrored("");
  BOOST_TEST(mentions(run({"check", "job.toml"}).output, "kept"));
  BOOST_TEST(mentions(run({"run", "job.toml"}).errors, "from its mirror"));
  BOOST_TEST(committed() == expected);

  std::filesystem::remove_all(folder / "job.state");
  BOOST_TEST(run({"run", "job.toml", "--fresh"}).status == 0);
  BOOST_TEST(committed() == expected);
}

BOOST_FIXTURE_TEST_CASE(a_backup_of_a_running_job_is_a_state_folder, command_fixture) {
  const row_lines expected = write_inputs(4, 1000);
  write_job("rate = 20");
  auto job = start_and_await_commit();
  BOOST_TEST(run({"backup", "job.state", "copy"}).status == 0);
  BOOST_TEST(mentions(run({"inspect", "copy"}).output, "Every checksum is right"));
  job.reset();
  start_and_await_commit().reset();
  BOOST_TEST(mentions(run({"backup", "copy", "job.state"}).errors, "a newer checkpoint"));
  BOOST_TEST(run({"backup", "job.state", "job.state/."}).status == 2);
  BOOST_TEST(run({"backup", "job.state", "copy"}).status == 0);

  std::filesystem::remove_all(folder / "job.state");
  write_job();
  BOOST_TEST(run({"run", "job.toml", "--state-dir", "copy"}).status == 0);
  BOOST_TEST(committed() == expected);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
