#include <weir/actors/cluster/link_messages.hpp>
#include <weir/tests/cluster/cluster_fixture.hpp>
#include <weir/tests/cluster/link_peers.hpp>

#include <fstream>
#include <random>

BOOST_FIXTURE_TEST_SUITE(security, weir::cluster_fixture)

using namespace weir;

namespace {

/// The first packet of a link.
std::string packet_of(const std::string& envelope) {
  std::string header(16, '\0');
  store(&header[8], std::uint64_t{envelope.size()} | std::uint64_t{1} << 32);
  return header + envelope;
}

std::string big_endian(std::uint64_t number, int bytes) {
  std::string written;
  while (bytes-- > 0) written += static_cast<char>(number >> (8 * bytes));
  return written;
}

enum basp_kind : char { client_handshake = 1, direct_message = 2, routed_message = 3 };

std::string basp_header(basp_kind kind, std::uint64_t payload_bytes) {
  return std::string{kind, 0, 0, 0} + big_endian(payload_bytes, 4) + std::string(16, '\0') +
         big_endian(kind == client_handshake ? 0 : 1, 8);
}

/// All that a caller says before BASP takes it for a node.
std::string basp_greetings() {
  // CAF's atom "default" in six bits a letter, a process id and a host id.
  std::uint64_t atom = 0xf;
  for (const char letter : std::string{"default"})
    atom = atom << 6 | std::uint64_t(letter - 'a' + 38);
  const std::string node = big_endian(atom, 8) + big_endian(1, 4) + std::string(20, 'n');
  const std::string greeting = basp_header(client_handshake, node.size()) + node;
  return greeting + greeting;
}

std::size_t peak_kibibytes(const child_process& running) {
  std::ifstream status{"/proc/" + std::to_string(running.id()) + "/status"};
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stoul(word);
}

} // namespace

BOOST_AUTO_TEST_CASE(only_workers_with_a_certificate_of_the_cluster_get_in) {
  write_job();
  BOOST_TEST_REQUIRE(run({"certs", "ours"}).status == 0);
  BOOST_TEST_REQUIRE(run({"certs", "ours", "--node", "second"}).status == 0);
  BOOST_TEST_REQUIRE(run({"certs", "theirs"}).status == 0);
  // This one trusts the coordinator, so it is the coordinator that must refuse.
  folder.append("theirs/worker/ca.pem", folder.read("ours/ca.pem"));
  const process leader = coordinator({"--tls", "ours/coordinator", "--workers", "2"});

  const process foreign = worker({"--tls", "theirs/worker"});
  BOOST_TEST(foreign->wait() == 1);
  BOOST_TEST(mentions(foreign->errors(), "certificate from the same CA"));
  process bare = worker();
  await_message(leader, "needs --tls");
  await_message(bare, "--tls");
  bare.reset();
  BOOST_TEST(!mentions(leader->errors(), "has joined"));

  const process first = worker({"--tls", "ours/worker"});
  const process second = worker({"--tls", "ours/second"});
  expect_success({&leader, &first, &second});
}

BOOST_AUTO_TEST_CASE(unsafe_or_broken_settings_are_refused_at_the_start) {
  const auto refusal = [&](const process& refused) {
    BOOST_TEST(refused->wait() == 2);
    return refused->errors();
  };
  BOOST_TEST(mentions(refusal(start({"run", "job.toml", "--listen", "0.0.0.0:0"})), "--insecure"));
  BOOST_TEST(mentions(refusal(worker({"--advertise", "0.0.0.0:0"})), "--insecure"));
  BOOST_TEST(mentions(refusal(worker({"--tls", "nowhere"})), "nowhere/ca.pem"));

  BOOST_TEST_REQUIRE(run({"certs", "ours"}).status == 0);
  BOOST_TEST_REQUIRE(run({"certs", "theirs"}).status == 0);
  BOOST_TEST(mentions(refusal(start({"certs", "ours"})), "already exists"));
  folder.write("ours/worker/key.pem", folder.read("theirs/worker/key.pem"));
  BOOST_TEST(mentions(refusal(worker({"--tls", "ours/worker"})), "does not belong"));
  folder.write("ours/worker/cert.pem", folder.read("theirs/worker/cert.pem"));
  BOOST_TEST(mentions(refusal(worker({"--tls", "ours/worker"})), "does not vouch"));
  folder.write("ours/coordinator/cert.pem", "words");
  BOOST_TEST(mentions(refusal(coordinator({"--tls", "ours/coordinator"})), "not a certificate"));
  BOOST_TEST(!std::filesystem::exists(folder / "job.state"));
}

BOOST_AUTO_TEST_CASE(garbage_on_the_port_ends_its_connection_and_nothing_else) {
  process leader = coordinator();
  const process helper = worker();
  await_commit();
  const std::size_t peak_before = peak_kibibytes(*leader);

  const std::uint64_t gigabytes = 0xf000'0000;
  std::vector<std::string> foreign{
      "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n", basp_header(client_handshake, gigabytes),
      basp_header(direct_message, 8) + "12345678", basp_header(client_handshake, 8) + "12345678"};
  std::mt19937 random{1};
  while (foreign.size() < 50) {
    foreign.emplace_back(32 + random() % 4096, '\0');
    for (char& each : foreign.back()) each = static_cast<char>(random());
  }
  for (const std::string& bytes : foreign)
    BOOST_TEST(bare_caller(port.number(), bytes).heard_until_closed().empty());
  await_message(leader, "does not speak the protocol");
  BOOST_TEST(mentions(bare_caller(port.number(), basp_greetings()).hear(), "weir::link_end"));

  for (const std::string& bytes : {basp_header(direct_message, gigabytes),
                                   basp_header(routed_message, 8) + "12345678", foreign.back()}) {
    const std::string answer =
        bare_caller(port.number(), basp_greetings() + bytes).heard_until_closed();
    // One that is closed only for its silence gets the handshake and ten heartbeats first.
    BOOST_TEST(answer.size() < 11 * basp_header(direct_message, 0).size());
  }
  BOOST_TEST(peak_kibibytes(*leader) < peak_before + 64 * 1024);

  await_commit();
  stop(leader);
  BOOST_TEST(reported("/recoveries") == 0);
  leader = coordinator();
  expect_success({&leader, &helper});
}

BOOST_AUTO_TEST_CASE(a_malformed_packet_ends_its_link_and_nothing_else) {
  write_job();
  const process leader = coordinator();
  await_message(leader, "Listening");
  link_peer caller;
  const link_id healthy = caller.network->connect(address);
  caller.network->send(healthy, packet_of(pack(hello{}).envelope));
  for (const std::string& packet :
       {std::string{"short"}, packet_of(std::string(64, '\x7f')),
        packet_of(pack(remote_mail{coordinator_address, checkpoint_wanted{}}).envelope)}) {
    const link_id link = caller.network->connect(address);
    // This gives the link a minute, so that it is the packet that ends it.
    caller.network->send(link, packet_of(pack(hello{}).envelope));
    std::string second = packet;
    second[0] = 1;
    caller.network->send(link, second);
    BOOST_TEST(caller.await_loss(link).reason == "it has closed the link");
  }
  std::string other_protocol = pack(probe{}).envelope;
  store<std::uint32_t>(&other_protocol[20], protocol_version + 1);
  caller.network->send(caller.network->connect(address), packet_of(other_protocol));
  await_message(leader, "speaks protocol version " + std::to_string(protocol_version + 1));
  BOOST_TEST(!caller.loss_of(healthy));
  caller.network.reset();

  const process helper = worker();
  expect_success({&leader, &helper});
}

BOOST_AUTO_TEST_SUITE_END()
