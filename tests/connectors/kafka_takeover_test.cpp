// An attempt that stalls at any request to the broker, and wakes at any of its successor's.

#include <weir/runtime/connectors/kafka/kafka_decoding.hpp>
#include <weir/runtime/connectors/kafka/kafka_mirror.hpp>
#include <weir/runtime/connectors/kafka/kafka_sink.hpp>
#include <weir/runtime/connectors/kafka/kafka_source.hpp>
#include <weir/tests/connectors/fake_broker.hpp>
#include <weir/tests/connectors/transactions.hpp>
#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/overlap.hpp>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(kafka_takeover)

using namespace std::chrono_literals;

std::unique_ptr<sink_committer> attempt_on(const std::shared_ptr<fake_broker>& topic,
                                           std::uint32_t number) {
  return committer_of(make_kafka_sink(topic), {.columns = {{"id"}}}, number);
}

/// The one letter of each record's row.
std::string letters_in(const fake_broker& topic) {
  std::string letters;
  for (const fake_broker::entry& each : topic.stamped()) letters += each.value.value().at(7);
  return letters;
}

BOOST_AUTO_TEST_CASE(a_stalled_commit_or_recovery_repeats_nothing_and_its_successor_goes_on) {
  const sink_transaction durable = transaction(0, {{"a"}, {"b"}});
  for (const std::uint32_t stalled : {1U, 2U}) {
    BOOST_TEST_INFO_SCOPE("attempt " << stalled);
    overlap::try_all([&](overlap& order) {
      const auto topic = std::make_shared<fake_broker>(1);
      topic->before_request = [&] { order.step(); };
      const auto earlier = attempt_on(topic, stalled);
      const auto later = attempt_on(topic, 3);
      if (stalled == 1) earlier->recover(no_checkpoint());
      const auto publish = [&] {
        stalled == 1 ? earlier->commit(durable) : earlier->recover(durable);
      };
      order.run([&] { with_retries(publish); },
                [&] {
                  with_retries([&] { later->recover(durable); });
                  with_retries([&] { later->commit(transaction(2, {{"c"}})); });
                });
      with_retries([&] { later->commit(transaction(3, {{"d"}})); });
      BOOST_TEST_REQUIRE(letters_in(*topic) == "abcd");
    });
  }
}

BOOST_AUTO_TEST_CASE(without_the_right_to_receipts_each_row_still_arrives_once) {
  const sink_transaction durable = transaction(0, {{"a"}, {"b"}});
  overlap::try_all([&](overlap& order) {
    const auto topic = std::make_shared<fake_broker>(1);
    topic->allows_groups = false;
    const auto earlier = attempt_on(topic, 2);
    const auto later = attempt_on(topic, 3);
    topic->before_request = [&] { order.step(); };
    order.run([&] { with_retries([&] { earlier->recover(durable); }); },
              [&] {
                with_retries([&] { later->recover(durable); });
                with_retries([&] { later->commit(transaction(2, {{"c"}})); });
              });
    BOOST_TEST_REQUIRE(letters_in(*topic) == "abc");
  });
}

BOOST_AUTO_TEST_CASE(an_attempt_that_starts_its_producer_last_is_refused_before_any_row) {
  for (const std::uint32_t stalled : {1U, 2U}) {
    const auto topic = std::make_shared<fake_broker>(1);
    const auto later = attempt_on(topic, 3);
    later->recover(no_checkpoint());
    const auto earlier = attempt_on(topic, stalled);
    const auto go_on = [&] { earlier->recover(transaction(0, {{"x"}})); };
    BOOST_TEST(mentions(failure_of(errc::incompatible_state, go_on), "has taken over"));
    with_retries([&] { later->commit(transaction(0, {{"a"}})); });

    // It now knows better than to start another.
    BOOST_TEST(mentions(failure_of(errc::incompatible_state, go_on), "has taken over"));
    later->commit(transaction(1, {{"b"}}));
    BOOST_TEST(letters_in(*topic) == "ab");
  }
}

BOOST_AUTO_TEST_CASE(a_run_that_claims_its_mirror_again_cannot_take_it_back) {
  overlap::try_all([&](overlap& order) {
    const auto topic = std::make_shared<fake_broker>(1);
    topic->rules.cleanup_policy = "compact";
    topic->before_request = [&] { order.step(); };
    const auto write = [](mirror_medium& to, const char* head) {
      with_retries([&] {
        to.claim();
        to.commit(head, {});
      });
    };
    const auto earlier = make_kafka_mirror(topic)->open();
    const auto later = make_kafka_mirror(topic)->open();
    write(*earlier, "first");
    order.run([&] { write(*earlier, "stale"); }, [&] { write(*later, "second"); });
    std::string head;
    later->read({mirror_head}, [&](const std::string&, std::string_view bytes) { head = bytes; });
    BOOST_TEST_REQUIRE(head == "second");
    write(*later, "third");
  });
}

BOOST_AUTO_TEST_CASE(an_offset_that_an_earlier_attempt_shares_late_is_corrected) {
  const auto topic = std::make_shared<fake_broker>(1);
  topic->append(0, R"({"id":"a"})");
  const auto source = make_kafka_source(topic, json_decoding({}, {.columns = {{"id"}}}));
  timestamp now;
  connector_context context = context_of_attempt(2);
  context.now = [&] { return now; };
  const auto reader = source->open(context, {});
  const auto only = reader->open(reader->partitions().at(0), std::nullopt);
  read_result rows;
  only->read(rows, 100);
  only->committed(only->position());

  topic->consumer("group")->share_offset(0, 0);
  now += 1min;
  only->committed(only->position());
  BOOST_TEST(topic->group_offsets.at(0).offset == 2);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
