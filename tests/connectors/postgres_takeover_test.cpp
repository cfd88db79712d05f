// An attempt that freezes at any of its requests, with whatever locks it then holds.

#include <weir/tests/connectors/postgres_fixture.hpp>
#include <weir/tests/connectors/stalling_proxy.hpp>

#include <chrono>

namespace weir::test {

struct postgres_takeover_fixture : postgres_fixture {
  using work = std::function<void(sink_committer&)>;

  static std::unique_ptr<sink_committer> attempt_at(const std::string& url, std::uint32_t number,
                                                    std::size_t connections) {
    return committer_of(make_postgres_sink({.url = url, .table = "t", .connections = connections}),
                        {.columns = {{"id"}, {"v"}}}, number);
  }

  /// Has attempt 1 do `stalled`, and `meanwhile` be done while it is frozen after so many packets.
  /// Returns false if it has ended with fewer.
  static bool freeze(std::size_t packets, std::size_t connections, const work& stalled,
                     const std::function<void()>& meanwhile) {
    std::future<std::string> refusal;
    stalling_proxy proxy{server().port(), packets};
    const std::string url =
        fmt::format("{}?port={}&sslmode=disable&gssencmode=disable", server().url(), proxy.port());
    refusal = std::async(std::launch::async, [&stalled, sink = attempt_at(url, 1, connections)] {
      return failure_of(errc::incompatible_state, [&] { with_retries([&] { stalled(*sink); }); });
    });
    const auto has_ended = [&] {
      return refusal.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
    };
    wait_until([&] { return proxy.stalled() || has_ended(); }, "the earlier attempt");
    const bool is_frozen = proxy.stalled();
    meanwhile();
    proxy.release();
    const std::string said = refusal.get();
    BOOST_TEST((said.empty() || said.starts_with("another run has taken over")), said);
    return is_frozen;
  }

  static void forget_commits() { server().query("TRUNCATE t; DROP TABLE IF EXISTS weir_commits"); }
};

BOOST_FIXTURE_TEST_SUITE(postgres_takeover, postgres_takeover_fixture)

// The successor is never repeated here, so it fails if it has to wait for a lock.

BOOST_AUTO_TEST_CASE(a_frozen_commit_does_not_hold_up_its_successor_and_repeats_nothing) {
  const sink_transaction durable = transaction(0, {{"1", "a"}});
  for (std::size_t packets = 0, more = 1; more != 0; ++packets) {
    BOOST_TEST_INFO_SCOPE("frozen after " << packets);
    forget_commits();
    const auto later = attempt(2);
    const auto succeed = [&] {
      later->recover(durable);
      later->commit(transaction(1, {{"2", "b"}}));
    };
    more = freeze(
        packets, 1, [&](sink_committer& sink) { sink.recover(durable); }, succeed);
    BOOST_TEST_REQUIRE(rows() == "1,a\n2,b\n");
  }
}

BOOST_AUTO_TEST_CASE(an_attempt_that_freezes_again_after_it_is_overtaken_holds_no_lock) {
  const auto later = attempt(2);
  later->recover(no_checkpoint());
  std::uint64_t written = 0;
  for (std::size_t packets = 0, more = 1; more != 0; ++packets) {
    BOOST_TEST_INFO_SCOPE("frozen after " << packets);
    const sink_transaction stale = transaction(written, {{"0", "stale"}});
    more = freeze(
        packets, 1, [&](sink_committer& sink) { sink.recover(stale); },
        [&] {
          later->commit(transaction(written++, {{"1", "a"}}));
        });
  }
  BOOST_TEST(server().query("SELECT v, count(*) FROM t GROUP BY v") ==
             fmt::format("a,{}\n", written));
}

BOOST_AUTO_TEST_CASE(shares_that_a_frozen_commit_has_written_in_parallel_are_not_repeated) {
  text_rows many;
  for (int id = 0; id < 8192; ++id) many.push_back({std::to_string(id), "a"});
  const sink_transaction durable = transaction(0, many);
  // The lanes begin after the packets of a plain commit, which the first case has tried.
  for (std::size_t packets = 24, more = 1; more != 0; ++packets) {
    BOOST_TEST_INFO_SCOPE("frozen after " << packets);
    forget_commits();
    more = freeze(
        packets, 2, [&](sink_committer& sink) { sink.recover(durable); },
        [&] { attempt_at(server().url(), 2, 1)->recover(durable); });
    BOOST_TEST_REQUIRE(server().query("SELECT count(*), count(DISTINCT id) FROM t") ==
                       "8192,8192\n");
  }
}

BOOST_AUTO_TEST_CASE(a_backup_is_not_taken_for_an_earlier_run_by_sinks_that_have_written_nothing) {
  folder.write("in.csv", "id,v\n1,a\n");
  folder.write("job.toml", fmt::format(R"(
source.in = {{ path = 'in.csv', follow = true }}
sink.parts = {{ from = 'in', path = 'parts' }}
sink.file = {{ from = 'in', path = 'all.csv' }}
sink.table = {{ from = 'in', postgres = {{ url = '{}', table = 't' }} }}
)",
                                       server().url()));
  BOOST_TEST_REQUIRE(run({"run", "job.toml", "--once"}).status == 0);
  BOOST_TEST_REQUIRE(run({"backup", "job.state", "copy"}).status == 0);
  for (const char* number : {"2\n", "3\n"}) {
    const auto killed = start({"run", "job.toml"});
    wait_until([&] { return server().query("SELECT attempt FROM weir_commits") == number; },
               "the attempt");
  }
  folder.append("in.csv", "2,b\n");
  const result restored = run({"run", "job.toml", "--once", "--state-dir", "copy"});
  BOOST_TEST(restored.status == 0, restored.errors);
  BOOST_TEST(rows() == "1,a\n2,b\n");
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
