#include <weir/actors/channels/inlets.hpp>
#include <weir/actors/channels/outlets.hpp>
#include <weir/tests/support/seeds.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace weir {
namespace {

/// One edge by key between two stages.
class keyed_exchange final : dispatcher {
public:
  keyed_exchange(std::size_t senders, std::size_t receivers, const tuning& limits) {
    const auto setup = std::make_shared<job_setup>(job_setup{.limits = limits});
    const stream_id rows =
        setup->job.add({.name = "from", .outputs = {{.name = "from"}}, .spec = operator_spec{}});
    setup->job.add({.name = "to",
                    .inputs = {{.from = rows, .route = routing::by_key, .key = {0}}},
                    .spec = operator_spec{}});
    task_place place{.actors = this,
                     .setup = setup,
                     .tasks = std::make_shared<const layout>(std::vector{senders, receivers})};
    for (place.instance = 0; place.instance < senders; ++place.instance) out.emplace_back(place);
    place.stage_index = 1;
    for (place.instance = 0; place.instance < receivers; ++place.instance)
      in.emplace_back(place, blocks_, nullptr);
  }

  /// Delivers the mail, and then gives the frame that a receiver would read.
  const frame* next(std::size_t receiver) {
    for (; !mail_.empty(); mail_.pop_front(), ++messages) {
      auto& [to, mail] = mail_.front();
      if (const auto* returned = std::get_if<credit>(&mail)) {
        out[to.index].on_credit(*returned);
      } else {
        in[to.index - out.size()].accept(std::get<frame>(std::move(mail)));
      }
    }
    return in[receiver].next();
  }

  std::deque<outlets> out;
  std::deque<inlets> in;
  std::size_t messages = 0;

private:
  void relay(address to, message mail) override { mail_.emplace_back(to, std::move(mail)); }
  void wake_after(duration /*delay*/, recipient<wake> /*to*/, wake /*timer*/) override {}
  void spawn_untyped(address /*at*/, any_actor /*logic*/, threading /*thread*/) override {}
  void stop(address /*which*/, bool /*gently*/, recipient<actor_stopped> /*watcher*/) override {}
  [[nodiscard]] duration uptime() const override { return {}; }
  [[nodiscard]] timestamp wall_clock() const override { return {}; }

  block_manager blocks_{{}, 1 << 30};
  std::list<std::pair<address, message>> mail_;
};

/// Rows of random keys, whose times count on from `clock`.
batch rows_from(std::int64_t& clock, std::size_t count, std::mt19937_64& random) {
  batch_builder rows;
  for (std::size_t index = 0; index < count; ++index) {
    rows.row().integer(static_cast<std::int64_t>(random() % 100'000));
    rows.finish_row(from_nanos(++clock));
  }
  return rows.take();
}

} // namespace

BOOST_AUTO_TEST_SUITE(channels)

BOOST_AUTO_TEST_CASE(rows_reach_their_owner_once_and_ahead_of_watermarks_and_barriers) {
  for (std::uint64_t seed = 0; seed < test::scaled_seeds(300); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937_64 random{seed};
    const std::size_t senders = 1 + random() % 6;
    const std::size_t receivers = 1 + random() % 9;
    keyed_exchange edge{senders, receivers, {.batch_rows = 8, .credit_bytes = 1U << random() % 15}};
    std::vector<std::int64_t> clocks(senders);
    std::vector<std::vector<std::int64_t>> seen(receivers, std::vector<std::int64_t>(senders));
    std::vector<std::vector<timestamp>> promised(receivers, std::vector(senders, start_of_time));
    std::int64_t received = 0;
    std::size_t aligned = 0;

    const auto read_one = [&](std::size_t receiver) {
      inlets& in = edge.in[receiver];
      const frame* next = edge.next(receiver);
      if (next == nullptr) return false;
      timestamp& promise = promised[receiver][next->sender];
      for (const record& row : next->rows ? next->rows->records : std::vector<record>{}) {
        const std::int64_t time = row.time.time_since_epoch().count();
        BOOST_REQUIRE(row.hash == hash_key(row.row(), std::array<std::size_t, 1>{0}));
        BOOST_REQUIRE(owner_of(row.hash, receivers) == receiver && row.time >= promise);
        BOOST_REQUIRE(std::exchange(seen[receiver][next->sender], time) < time);
        ++received;
      }
      promise = next->reached.watermark;
      in.finish();
      BOOST_REQUIRE(in.frontiers()[0].watermark == std::ranges::min(promised[receiver]));
      aligned += in.take_aligned() ? 1 : 0;
      return true;
    };

    for (checkpoint_id round = 1; round <= 3; ++round) {
      for (int step = 0; step < 200; ++step) {
        const std::size_t sender = random() % senders;
        read_one(random() % receivers);
        if (edge.out[sender].blocked()) continue;
        edge.out[sender].send(0, rows_from(clocks[sender], random() % 9, random));
        edge.out[sender].advance({from_nanos(clocks[sender] + 1), round > 1});
        random() % 8 == 0 ? edge.out[sender].dispatch() : edge.out[sender].dispatch_full();
      }
      for (outlets& each : edge.out) {
        each.advance({.loaded = round > 1});
        each.send_barrier({.id = round});
        each.dispatch_full();
      }
      for (std::size_t receiver = 0; receiver < receivers; ++receiver) {
        while (read_one(receiver)) {
        }
        BOOST_TEST(edge.in[receiver].frontiers()[0].loaded == (round > 1));
      }
      BOOST_TEST(aligned == round * receivers);
      BOOST_TEST(received == std::accumulate(clocks.begin(), clocks.end(), std::int64_t{0}));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_split_among_many_receivers_still_makes_large_frames) {
  constexpr std::size_t batches = 32;
  const tuning limits;
  keyed_exchange edge{1, 16, limits};
  std::mt19937_64 random{1};
  std::int64_t clock = 0;
  for (std::size_t index = 0; index < batches; ++index) {
    edge.out[0].send(0, rows_from(clock, limits.batch_rows, random));
    edge.out[0].advance({from_nanos(clock)});
    edge.out[0].dispatch_full();
    for (std::size_t receiver = 0; receiver < edge.in.size(); ++receiver) {
      while (edge.next(receiver) != nullptr) edge.in[receiver].finish();
    }
  }
  // A frame and its credit for each share of each batch would be 32 messages a batch.
  BOOST_TEST(edge.messages <= 4 * batches);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
