#include <weir/actors/cluster/link_messages.hpp>
#include <weir/actors/control/placement.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(parts)

using namespace weir;

namespace {

link_message reread(std::string_view envelope, shared_bytes body) {
  byte_buffer aligned;
  aligned.append(envelope);
  return unpack(aligned.view(), std::move(body));
}

std::vector<link_message> sample_messages() {
  batch_builder rows;
  rows.row().text("ann").integer(7);
  rows.finish_row(from_nanos(-5), 3);
  instance_status status{.rows_in = 9, .counters = {{"late", 2}}, .partitions = {{"a.csv"}}};
  status.delays.add(duration{40}, 3);
  layout tasks{std::vector<std::size_t>{2, 3}};
  tasks.place(4, 7);
  tasks.set_unaligned(1);
  const snapshot state{{{.name = "log", .data = "x", .blocks = {{.id = {1, 2, 3}}}}}};
  const address to{role::task, 4, 2, 7};
  const pack_list packs{
      std::make_shared<block_pack>(block_pack{"1-2.pack", {{{1, 2, 3}, 16}}, 24})};
  return {
      welcome{3, "job", {"bundle", 5, true}, {{"a", 1, 2}}},
      worker_ready{{"host:1", {"gpu"}, 8, true, {{1, 2}}}},
      remote_mail{to, frame{.sequence = 6,
                            .rows = std::make_shared<const batch>(rows.take()),
                            .cut = barrier{4, true, 3}}},
      probe{},
      leadership{"job", 4},
      hello{},
      leave_wanted{},
      farewell{close_reason::expelled, "silent"},
      peer_hello{"job", 7},
      remote_mail{to, start{}},
      remote_mail{to, report_wanted{}},
      remote_mail{to, feedback{}},
      remote_mail{to, frame{1, 2, 3, 4, 5, nullptr, {from_nanos(6), true}}},
      remote_mail{to, credit{1, 2}},
      remote_mail{to, source_progress{1, source_activity::absent, from_nanos(3)}},
      remote_mail{to, read_limit{1, from_nanos(2), from_nanos(3)}},
      remote_mail{to, inject_barrier{{1, true, 2}}},
      remote_mail{to, checkpoint_gathered{1}},
      remote_mail{to, checkpoint_ended{1, true}},
      remote_mail{to, checkpoint_wanted{1}},
      remote_mail{to, source_drained{to, true}},
      remote_mail{to, task_report{to, status}},
      remote_mail{to, actor_failed{to, errc::io, "disk"}},
      remote_mail{to, deployed{1, 2}},
      remote_mail{to, tear_down{1, true}},
      remote_mail{to, torn_down{1, 2}},
      remote_mail{to, peer_unreachable{1, 2, 3, "closed"}},
      remote_mail{to, blocks_wanted{1, 2, {{3, 4, 5}}}},
      remote_mail{to, block_sent{1, 2, {{3, 4, 5}, {"12345678", nullptr}}, true}},
      remote_mail{to, snapshot_taken{to, 4, state, status, packs}},
      remote_mail{to, commit_sink{1, 2, "job", true, true, state, packs}},
      remote_mail{to, sink_committed{1, 2, 3}},
      remote_mail{to, commit_delayed{1, 2, "too long", {3, 4}}},
      remote_mail{
          to,
          deploy{2, "job", tasks, std::make_shared<checkpoint>(), {{7, "host:1"}}, true, packs}}};
}

} // namespace

BOOST_AUTO_TEST_CASE(messages_arrive_as_they_were_sent) {
  for (const link_message& each : sample_messages()) {
    const parcel sent = pack(each);
    const parcel again = pack(reread(sent.envelope, sent.body));
    BOOST_TEST(again.envelope == sent.envelope);
    BOOST_TEST(again.body.view == sent.body.view);
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_envelope_is_read_or_refused_and_never_more) {
  std::size_t refused = 0;
  for (const link_message& each : sample_messages()) {
    const parcel sent = pack(each);
    for (std::size_t bit = 0; bit < sent.envelope.size() * 8; bit += 3) {
      std::string damaged = sent.envelope;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
      try {
        reread(damaged, sent.body);
      } catch (const error& cause) {
        BOOST_TEST((cause.code() != errc::internal));
        ++refused;
      }
    }
  }
  BOOST_TEST(refused > 100U);
}

BOOST_AUTO_TEST_CASE(placement_is_even_and_a_loss_moves_only_the_lost_workers_instances) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    layout before{std::vector<std::size_t>{1 + random() % 20}};
    std::vector<candidate> nodes(2 + random() % 5);
    for (node_id index = 0; index < nodes.size(); ++index) nodes[index].node = index + 1;
    spread_stage(before, 0, nodes);

    const node_id lost = nodes[random() % nodes.size()].node;
    std::erase_if(nodes, [&](const candidate& each) { return each.node == lost; });
    std::map<node_id, std::vector<task_slot>> held;
    for (candidate& each : nodes) each.slots = held[each.node] = slots_on(before, each.node);
    layout after = before;
    spread_stage(after, 0, nodes);

    for (const candidate& each : nodes) {
      const std::vector<task_slot> slots = slots_on(after, each.node);
      BOOST_TEST(slots.size() - after.tasks() / nodes.size() <= 1U);
      BOOST_TEST(std::ranges::includes(slots, each.slots));
    }
    BOOST_TEST(slots_on(after, lost).empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()
