#include <weir/runtime/cluster/certificates.hpp>
#include <weir/tests/cluster/cluster_fixture.hpp>
#include <weir/tests/cluster/link_peers.hpp>

#include <future>
#include <random>

// CAF leaks a TLS context when it cannot load a key, and the stacks of that end inside OpenSSL.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libcrypto.so\nleak:libssl.so"; }

using namespace weir;

namespace {

struct transport_fixture : cluster_fixture {
  transport_fixture() { make_certificates(folder / "certs", {"node"}, std::chrono::days{1}); }

  link_security tls{.tls_dir = folder / "certs/node"};
  tuning impatient{.silence_limit = std::chrono::seconds{1}};
};

std::vector<std::string> packets_of(const link_peer& receiver, std::size_t count) {
  std::vector<std::string> all;
  for (const packet_arrived& each : receiver.await<packet_arrived>(count))
    all.emplace_back(each.bytes.view);
  return all;
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(remote_actors, transport_fixture)

BOOST_AUTO_TEST_CASE(an_address_that_is_cut_off_delays_neither_another_nor_the_end) {
  // Once its queue of callers is full, a port drops what comes, as a firewall would.
  const int deaf = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof bound;
  auto* general = reinterpret_cast<sockaddr*>(&bound);
  BOOST_TEST_REQUIRE((bind(deaf, general, size) == 0 && listen(deaf, 0) == 0 &&
                      getsockname(deaf, general, &size) == 0));
  const bare_caller queued{ntohs(bound.sin_port), ""};

  link_peer healthy{{}, impatient};
  link_peer caller{{}, impatient};
  const link_id stuck =
      caller.network->connect("127.0.0.1:" + std::to_string(ntohs(bound.sin_port)));
  BOOST_TEST(caller.await_loss(stuck).reason == "it has been silent for 1s");
  caller.network->connect(healthy.network->listen("127.0.0.1:0"));
  caller.await<link_opened>(1);
  const auto end = std::async(std::launch::async, [&] { caller.network.reset(); });
  BOOST_TEST((end.wait_for(std::chrono::seconds{60}) == std::future_status::ready));
  close(deaf);
}

BOOST_AUTO_TEST_CASE(nodes_that_dial_each_other_at_once_get_all_packets_in_order) {
  std::mt19937 random{1};
  std::vector<std::string> packets{std::string(tuning{}.packet_bytes, 'x')};
  for (char letter = 'a'; letter <= 'z'; ++letter)
    packets.emplace_back(1 + random() % (1U << random() % 19), letter);
  for (const link_security& security : {link_security{}, tls}) {
    link_peer one{security};
    link_peer two{security};
    const std::string at_one = one.network->listen("127.0.0.1:0");
    const std::string at_two = two.network->listen("127.0.0.1:0");
    const link_id to_two = one.network->connect(at_two);
    const link_id to_one = two.network->connect(at_one);
    for (const std::string& each : packets) {
      one.network->send(to_two, each);
      two.network->send(to_one, each);
    }
    BOOST_TEST((packets_of(one, packets.size()) == packets));
    BOOST_TEST((packets_of(two, packets.size()) == packets));
    BOOST_TEST(one.all<link_closed>().size() + two.all<link_closed>().size() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(links_between_two_nodes_end_one_by_one_and_all_with_the_process) {
  link_peer caller;
  link_peer first;
  first.network->listen(address);
  std::vector<link_id> links(8);
  for (link_id& each : links) each = caller.network->connect(address);
  BOOST_TEST(caller.await<link_opened>(8).back().local_host == "127.0.0.1");
  caller.network->close(links[0]);
  BOOST_TEST(first.await<link_closed>(1).at(0).reason == "it has closed the link");
  for (const link_id each : links) caller.network->send(each, "still there");
  first.await<packet_arrived>(7);
  BOOST_TEST(first.all<link_closed>().size() == 1U);

  first.network.reset();
  BOOST_TEST(caller.await<link_closed>(7).back().reason == "it has closed the link");
  BOOST_TEST(!caller.await_loss(caller.network->connect(address)).hopeless);

  // The same address and process id, and yet another node.
  link_peer second;
  second.network->listen(address);
  caller.network->send(caller.network->connect(address), "again");
  BOOST_TEST(packets_of(second, 1) == std::vector<std::string>{"again"});
}

BOOST_AUTO_TEST_CASE(a_frozen_node_is_lost_and_delays_no_other) {
  const process frozen = coordinator({"--tls", "certs/node"});
  await_message(frozen, "Listening");
  frozen->signal(SIGSTOP);
  link_peer healthy{tls, impatient};
  link_peer caller{tls, impatient};
  const link_id unanswered = caller.network->connect(address);
  const link_id idle = caller.network->connect(healthy.network->listen("127.0.0.1:0"));
  BOOST_TEST(caller.await<link_opened>(1).at(0).link == idle);
  BOOST_TEST(caller.await_loss(unanswered).reason == "it has been silent for 1s");

  frozen->signal(SIGCONT);
  const link_id answered = caller.network->connect(address);
  caller.await<link_opened>(2);
  frozen->signal(SIGSTOP);
  BOOST_TEST(caller.await_loss(answered).reason == "it has been silent for 1s");
  BOOST_TEST(!caller.loss_of(idle));
}

BOOST_AUTO_TEST_CASE(callers_that_fail_tls_leave_a_busy_link_alone) {
  link_peer listener{tls, impatient};
  link_peer member{tls, impatient};
  listener.network->listen(address);
  const link_id link = member.network->connect(address);
  member.await<link_opened>(1);
  const bare_caller silent{port.number(), ""};
  for (int round = 0; round < 100; ++round) {
    member.network->send(link, std::string(100'000, 'x'));
    std::ignore = bare_caller{port.number(), "this is not TLS"}.heard_until_closed();
  }
  BOOST_TEST(silent.heard_until_closed().empty());

  std::filesystem::remove(tls.tls_dir / key_file);
  BOOST_TEST(bare_caller(port.number(), "").heard_until_closed().empty());
  BOOST_TEST(mentions(listener.await<link_closed>(101).back().reason, "cannot load private key"));
  BOOST_TEST(mentions(member.await_loss(member.network->connect(address)).reason, key_file));

  member.network->send(link, "last");
  BOOST_TEST(packets_of(listener, 101).back() == "last");
  BOOST_TEST(!member.loss_of(link));
}

BOOST_AUTO_TEST_SUITE_END()
