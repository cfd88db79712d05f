#include <weir/state/keyed/time_queue.hpp>
#include <weir/tests/state/keyed_task.hpp>

#include <boost/test/unit_test.hpp>

#include <set>

namespace weir {

BOOST_AUTO_TEST_SUITE(time_queues)

namespace {

using queued = std::tuple<timestamp, row_rank, std::string>;
using queue_model = std::multiset<queued>;

key_hash hash_of(const queued& entry) {
  return spread_hash(std::get<1>(entry) + static_cast<std::uint64_t>(to_nanos(std::get<0>(entry))));
}

/// Whether `queue` gives, for up to `most` pops, just the entries of `model` that it owns.
bool pops_agree(keyed_job<time_queue>& job, time_queue& queue, queue_model& model, timestamp limit,
                std::size_t most) {
  for (auto next = model.begin(); most > 0; --most, next = model.erase(next)) {
    while (next != model.end() && &job.owner(hash_of(*next)).state != &queue) ++next;
    const timestamp due = next == model.end() ? end_of_time : std::get<0>(*next);
    if (queue.next_time() != due) return false;
    const std::optional<record> popped = queue.pop_before(limit);
    if (due >= limit) return !popped;
    if (most % 16 == 0) job.compact();
    if (!popped || queued{popped->time, popped->rank, popped->row().bytes()} != *next ||
        popped->hash != hash_of(*next)) {
      return false;
    }
  }
  return true;
}

} // namespace

BOOST_AUTO_TEST_CASE(it_agrees_with_a_sorted_set_through_spills_crashes_and_rescaling) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random{seed};
    keyed_job<time_queue> job{random};
    queue_model model;
    queue_model saved;
    const std::int64_t slope = static_cast<std::int64_t>(seed % 3) - 1;
    const std::uint64_t jitter = std::uint64_t{1} << random() % 12;
    for (std::int64_t step = -1000; step < 1000; ++step) {
      const timestamp time =
          from_nanos(slope * step + static_cast<std::int64_t>(random() % jitter));
      bool agrees = true;
      if (random() % 12 > 0) {
        const queued entry{random() % 99 == 0 ? start_of_time : time,
                           random() % 2 == 0 ? made_rank : random() % 3, random_bytes(random)};
        job.owner(hash_of(entry))
            .state.push(std::get<0>(entry), std::get<1>(entry), hash_of(entry), std::get<2>(entry));
        model.insert(entry);
      } else {
        time_queue& queue = job.tasks[random() % job.tasks.size()]->state;
        agrees = pops_agree(job, queue, model, time, random() % 20);
      }
      job.disturb(random, model, saved, [](queue_model& all, const std::string& suffix) {
        for (queued each : std::exchange(all, {})) {
          std::get<2>(each) += suffix;
          all.insert(each);
        }
      });
      if (!agrees || job.size() != model.size()) BOOST_FAIL("seed " << seed << ", step " << step);
    }

    for (const auto& task : job.tasks) {
      BOOST_REQUIRE_MESSAGE(pops_agree(job, task->state, model, end_of_time, SIZE_MAX),
                            "seed " << seed);
      task->compact();
      BOOST_TEST(task->manager.total_bytes() == 0U);
    }
    BOOST_TEST(model.empty());
  }
}

BOOST_AUTO_TEST_CASE(ten_times_the_budget_comes_out_sorted_after_going_in_backwards) {
  constexpr std::size_t budget = 256 << 10;
  keyed_job<time_queue> job{budget, {.block_bytes = 4096}};
  keyed_task<time_queue>& task = job.owner(0);
  for (std::int64_t time = 24'000; time > 0; --time) {
    task.state.push(from_nanos(time), 0, 0, std::string(100, 'p'));
    if (time % 50 == 0) task.compact();
  }
  BOOST_TEST(task.manager.total_bytes() > 10 * budget);
  BOOST_TEST(task.peak_heap < budget + budget / 2);
  std::int64_t expected = 1;
  while (const auto popped = task.state.pop_through(end_of_time)) {
    if (popped->time == from_nanos(expected)) ++expected;
  }
  BOOST_TEST(expected == 24'001);
}

BOOST_AUTO_TEST_CASE(sorted_entries_are_written_once) {
  keyed_job<time_queue> job{1 << 30, {.block_bytes = 4096}};
  std::size_t written = 0;
  for (std::int64_t time = 1; time <= 20'000; ++time) {
    job.owner(0).state.push(from_nanos(time), 0, 0, std::string(100, 'p'));
    if (time % 300 != 0) continue;
    job.compact();
    written += job.take_checkpoint();
  }
  BOOST_TEST(written < job.store.block_bytes() * 5 / 4);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
