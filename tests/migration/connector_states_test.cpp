#include <weir/runtime/migration/steps.hpp>
#include <weir/serialization/wire/connector_state.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(connector_states)

using namespace weir;

namespace {

/// What the step makes of the position of partition 0.
std::string migrated_position(const byte_buffer& position) {
  byte_buffer part;
  row_writer{part}.text("0").text(position.view()).integer(1).text("clock");
  stage_state source{.name = "in", .type = "source"};
  source.snapshots.emplace_back().parts.push_back(
      {.name = "partition", .data = std::string{part.view()}});
  migration::name_connector_fields_of(source);
  const row_view cells{source.snapshots[0].parts[0].data};
  BOOST_TEST(cells[3].bytes == "clock");
  return std::string{cells[1].bytes};
}

} // namespace

BOOST_AUTO_TEST_CASE(a_topic_keeps_its_offsets) {
  byte_buffer old;
  row_writer{old}.integer(1).integer(-2).integer(40).integer(50);
  wire::read_connector_state(wire::ConnectorState::TOPIC, migrated_position(old),
                             [](wire::ConnectorState::Reader root) {
                               const auto topic = root.getTopic();
                               BOOST_TEST(topic.getNameHash() == UINT64_MAX - 1);
                               BOOST_TEST(topic.getNext() == 40);
                               BOOST_TEST(topic.getStop() == 50);
                             });
}

BOOST_AUTO_TEST_CASE(a_spout_keeps_its_pending_tuples) {
  byte_buffer old;
  row_writer cells{old};
  cells.integer(1).text("saved").time(from_nanos(5)).integer(9).integer(1);
  cells.text("words").text("a").text("busy").integer(7).integer(3).integer(2);
  cells.text("").text("b").text("").integer(8).null().integer(0);
  wire::read_connector_state(wire::ConnectorState::SPOUT, migrated_position(old),
                             [](wire::ConnectorState::Reader root) {
                               const auto spout = root.getSpout();
                               BOOST_TEST(wire::view_of(spout.getSaved()) == "saved");
                               BOOST_TEST(spout.getTime() == 5);
                               BOOST_TEST(spout.getRows() == 9U);
                               BOOST_TEST(spout.getExhausted());
                               const auto pending = spout.getPending();
                               BOOST_TEST_REQUIRE(pending.size() == 2U);
                               BOOST_TEST(wire::string_of(pending[0].getStreamName()) == "words");
                               BOOST_TEST(wire::string_of(pending[0].getReason()) == "busy");
                               BOOST_TEST((pending[0].getDirect() && pending[0].getTo() == 3));
                               BOOST_TEST(pending[0].getFailures() == 2U);
                               BOOST_TEST(wire::view_of(pending[1].getCells()) == "b");
                               BOOST_TEST((!pending[1].getDirect() && pending[1].getId() == 8));
                             });
}

BOOST_AUTO_TEST_CASE(a_users_position_stays_as_it_is) {
  byte_buffer text;
  text.append("offset=17");
  BOOST_TEST(migrated_position(text) == text.view());
  byte_buffer row;
  row_writer{row}.integer(1).integer(17);
  BOOST_TEST(migrated_position(row) == row.view());
}

BOOST_AUTO_TEST_SUITE_END()
