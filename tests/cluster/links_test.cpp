#include <weir/actors/cluster/leader_search.hpp>

#include <boost/test/unit_test.hpp>

using namespace weir;

namespace {

/// Keeps the timers that are set, and takes no other part.
struct bare_dispatcher final : dispatcher {
  void relay(address /*to*/, message /*mail*/) override {}
  void wake_after(duration delay, recipient<wake> /*to*/, wake timer) override {
    timers.emplace(now + delay, timer);
  }
  void stop(address /*which*/, bool /*gently*/, recipient<actor_stopped> /*watcher*/) override {}
  [[nodiscard]] duration uptime() const override { return now; }
  [[nodiscard]] timestamp wall_clock() const override { return {}; }
  void spawn_untyped(address /*at*/, any_actor /*logic*/, threading /*thread*/) override {}

  duration now{0};
  std::multimap<duration, wake> timers;
};

struct recorded_links {
  std::map<std::string, link_id> open;
  std::vector<shared_bytes> sent;
};

class recording_transport final : public transport {
public:
  explicit recording_transport(recorded_links& record) : record_{record} {}

  std::string listen(const std::string& where) override { return where; }
  link_id connect(const std::string& where) override { return record_.open[where] = ++last_; }

  void send(link_id /*link*/, std::string packet) override {
    record_.sent.push_back(as_arrived(std::move(packet)));
  }

  void close(link_id link) override {
    std::erase_if(record_.open, [&](const auto& each) { return each.second == link; });
  }

private:
  recorded_links& record_;
  link_id last_ = 0;
};

struct link_story : link_table::listener {
  virtual ~link_story() = default;

  void on_message(link_id /*link*/, link_message said) override {
    heard.push_back(std::move(said));
  }
  void on_loss(const link_closed& loss) override { losses.push_back(loss.reason); }

  void pass(duration time) {
    const duration end = clock.now + time;
    while (!clock.timers.empty() && clock.timers.begin()->first <= end) {
      const auto due = clock.timers.extract(clock.timers.begin());
      clock.now = due.key();
      links.on(due.mapped());
      search.on(due.mapped());
    }
    clock.now = end;
  }

  bool answers(const std::string& at, std::uint32_t term, const std::string& job = "job") {
    return search.on_answer(network.open.at(at), {job, term});
  }

  void fails(const std::string& at) { search.on_loss({network.open.at(at), "refused"}); }

  std::string choice() { return search.choose() ? search.leader_address() : "none"; }

  void lose_leader() {
    const link_id link = network.open.at(search.leader_address());
    links.close(link);
    search.lose_leader({link, "gone"});
    search.hurry();
  }

  tuning limits{.packet_bytes = 256};
  bare_dispatcher clock;
  recorded_links network;
  link_table links{clock, std::make_unique<recording_transport>(network), limits, *this};
  leader_search search{clock, links, {"a", "b", "c"}, limits};
  std::vector<link_message> heard;
  std::vector<std::string> losses;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(link_logic, link_story)

BOOST_AUTO_TEST_CASE(a_missing_packet_ends_its_link_even_if_it_was_the_last) {
  const link_id link = links.connect("a");
  links.send(link, peer_hello{std::string(1000, 'x'), 1});
  const std::size_t whole = network.sent.size();
  BOOST_TEST(network.sent[0].view.size() == limits.packet_bytes);
  links.send(link, hello{});
  pass(limits.silence_limit / 10);

  for (std::size_t index = 0; index < network.sent.size(); ++index) {
    if (index != whole) links.on(packet_arrived{link, network.sent[index]});
  }
  BOOST_TEST_REQUIRE(heard.size() == 1U);
  BOOST_TEST(std::get<peer_hello>(heard[0]).job_id == std::string(1000, 'x'));
  BOOST_TEST(losses == std::vector<std::string>{"a packet is damaged: one before it is missing"});
  BOOST_TEST(network.open.empty());
}

BOOST_AUTO_TEST_CASE(a_caller_must_say_in_time_who_it_is) {
  links.on(link_opened{1, true});
  links.on(link_opened{2, true});
  links.on(link_opened{3, true});
  links.be_patient(2);
  links.trust(3);
  pass(2 * limits.silence_limit);
  BOOST_TEST((!links.contains(1) && links.contains(2)));
  pass(limits.join_patience);
  BOOST_TEST((!links.contains(2) && links.contains(3)));
}

BOOST_AUTO_TEST_CASE(only_a_higher_term_of_the_same_job_deposes_the_leader) {
  search.hurry();
  answers("b", 4);
  BOOST_TEST(choice() == "b");
  BOOST_TEST(!answers("a", 3));
  BOOST_TEST(!answers("c", 9, "another job"));
  BOOST_TEST(network.open.size() == 1U);

  pass(limits.silence_limit / 10);
  BOOST_TEST(!answers("a", 4));
  BOOST_TEST(answers("c", 5));
  lose_leader();
  BOOST_TEST(choice() == "c");
}

BOOST_AUTO_TEST_CASE(a_lower_term_is_joined_only_when_the_higher_one_does_not_answer) {
  search.hurry();
  answers("a", 3);
  answers("b", 4);
  BOOST_TEST(choice() == "b");

  lose_leader();
  answers("a", 3);
  BOOST_TEST(choice() == "none");
  answers("b", 4);
  BOOST_TEST(choice() == "b");

  lose_leader();
  answers("a", 3);
  fails("b");
  BOOST_TEST(choice() == "a");
}

BOOST_AUTO_TEST_CASE(failures_are_news_only_once_every_address_has_failed) {
  search.hurry();
  fails("a");
  fails("c");
  BOOST_TEST(!search.failures());
  fails("b");
  BOOST_TEST(*search.failures() == "a: refused; nor at b: refused; nor at c: refused");
  BOOST_TEST(!search.is_hopeless());
}

BOOST_AUTO_TEST_SUITE_END()
