#include <weir/actors/messaging/actor_timer.hpp>

#include <boost/test/unit_test.hpp>

#include <map>

namespace weir {
namespace {

using namespace std::chrono_literals;

class lone_timer final : dispatcher {
public:
  /// Lets time pass until the timer rings, and says when that is.
  duration until_it_rings() {
    while (!wakes.empty()) {
      const auto first = wakes.extract(wakes.begin());
      now_ = first.key();
      if (timer.rings(first.mapped())) return now_;
    }
    return duration::max();
  }

  actor_timer timer{*this, coordinator_address, 0};
  std::multimap<duration, wake> wakes;

private:
  void wake_after(duration delay, recipient<wake> /*to*/, wake token) override {
    wakes.emplace(now_ + delay, token);
  }

  void relay(address /*to*/, message /*mail*/) override {}
  void spawn_untyped(address /*at*/, any_actor /*logic*/, threading /*thread*/) override {}
  void stop(address /*which*/, bool /*gently*/, recipient<actor_stopped> /*watcher*/) override {}
  [[nodiscard]] duration uptime() const override { return now_; }
  [[nodiscard]] timestamp wall_clock() const override { return {}; }

  duration now_{0};
};

} // namespace

BOOST_AUTO_TEST_CASE(timeouts_that_are_called_off_do_not_pile_up) {
  lone_timer actor;
  for (int round = 1; round <= 1000; ++round) {
    actor.timer.set(10min);
    actor.timer.set(1s);
    BOOST_REQUIRE(actor.until_it_rings() == round * 1s);
    BOOST_REQUIRE(actor.wakes.size() <= 1U);
  }
  actor.timer.set(10min);
  BOOST_TEST((actor.until_it_rings() == 1000s + 10min));
  actor.timer.set(1s);
  actor.timer.cancel();
  BOOST_TEST((actor.until_it_rings() == duration::max()));
}

} // namespace weir
