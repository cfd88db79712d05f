#include <weir/actors/cluster/link_messages.hpp>
#include <weir/runtime/cluster/sockets.hpp>
#include <weir/tests/cluster/cluster_fixture.hpp>

#include <sys/socket.h>

BOOST_FIXTURE_TEST_SUITE(security, weir::cluster_fixture)

using namespace weir;

namespace {

std::string two_words(std::size_t first, std::size_t second) {
  std::string bytes(8, '\0');
  store(bytes.data(), std::uint64_t{first} | std::uint64_t{second} << 32);
  return bytes;
}

std::string packet_of(const std::string& envelope) {
  return "weir" + two_words(envelope.size() + 16, 0).substr(0, 4) + two_words(0, 0) +
         two_words(envelope.size(), 1) + envelope;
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

BOOST_AUTO_TEST_CASE(a_malformed_frame_ends_its_link_and_nothing_else) {
  write_job();
  const process leader = coordinator();
  await_message(leader, "Listening");
  std::string other_protocol = pack(hello{}).envelope;
  store<std::uint32_t>(&other_protocol[20], protocol_version + 1);
  for (const std::string& bytes :
       {std::string{"GET / HTTP/1.1\r\n\r\n"}, std::string{"weir\xff\xff\xff\xff"},
        packet_of(std::string(64, '\x7f')), packet_of(other_protocol),
        packet_of(pack(remote_mail{coordinator_address, checkpoint_wanted{}}).envelope)}) {
    const owned_socket link = connect_to(host_port::parse(address), {});
    BOOST_TEST_REQUIRE(send(link.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0);
    if (bytes == packet_of(other_protocol)) {
      await_message(leader, "speaks protocol version " + std::to_string(protocol_version + 1));
      continue;
    }
    std::array<char, 256> answer{};
    std::size_t heard = 0;
    wait_until(
        [&] {
          const ssize_t got = recv(link.get(), answer.data(), answer.size(), 0);
          if (got > 0) heard += static_cast<std::size_t>(got);
          return got == 0 || (got < 0 && errno == ECONNRESET);
        },
        "the link to close");
    // A link that is closed only for its silence gets ten heartbeats first.
    BOOST_TEST(heard < 10 * packet_of("").size());
  }
  const process helper = worker();
  expect_success({&leader, &helper});
}

BOOST_AUTO_TEST_SUITE_END()
