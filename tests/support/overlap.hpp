#pragma once

#include <weir/serialization/base/error.hpp>

#include <boost/test/unit_test.hpp>

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>

namespace weir::test {

/// Lets an earlier attempt stall and wake between the steps of a later one. Only one of them runs
/// at a time, so every order can be repeated.
class overlap {
public:
  /// The earlier takes `head` steps, and its others once the later has taken `pause`.
  overlap(std::size_t head, std::size_t pause) : head_{head}, pause_{pause} {}

  /// After `head` steps, they take turns of random lengths.
  overlap(std::size_t head, std::mt19937 random) : head_{head}, random_{random} {}

  /// Either calls this before each request to the destination.
  void step() {
    if (!running_) return;
    if (std::this_thread::get_id() != later_thread_) {
      std::unique_lock lock{mutex_};
      if (allowed_ == 0) hand_over(lock, false);
      --allowed_;
    } else if (random_) {
      if ((*random_)() % 4 == 0) advance((*random_)() % 4 + 1);
    } else if (later_steps_++ == pause_) {
      advance(SIZE_MAX);
    }
  }

  /// The earlier may end only by being told that it is overtaken, and must if it starts last.
  void run(const std::function<void()>& earlier, const std::function<void()>& later) {
    running_ = true;
    std::string refusal;
    const auto thread = std::async(std::launch::async, [&] {
      std::unique_lock lock{mutex_};
      changed_.wait(lock, [&] { return earlier_runs_; });
      lock.unlock();
      try {
        earlier();
      } catch (const error& cause) {
        refusal = cause.code() == errc::incompatible_state ? "" : "with a wrong code: ";
        refusal += cause.what();
      }
      lock.lock();
      ended_ = true;
      earlier_runs_ = false;
      changed_.notify_all();
    });
    advance(head_);
    ended_first_ = ended_;
    std::string failure;
    try {
      later();
    } catch (const error& cause) {
      failure = cause.what();
    }
    woke_last_ = !ended_;
    advance(SIZE_MAX);
    running_ = false;
    BOOST_TEST_REQUIRE(failure == "");
    if (!refusal.empty() || (head_ == 0 && woke_last_ && !random_))
      BOOST_TEST_REQUIRE(refusal.starts_with("another run has taken over"), "got: " << refusal);
  }

  /// Calls `story` for each place at which the earlier can stall, with each at which it can wake
  /// and with some random orders.
  static void try_all(const std::function<void(overlap&)>& story) {
    constexpr unsigned seeds = 20;
    for (std::size_t head = 0;; ++head) {
      for (std::size_t pause = 0;; ++pause) {
        BOOST_TEST_INFO_SCOPE("stalled after " << head << " steps, for " << pause);
        overlap order{head, pause};
        story(order);
        if (order.ended_first_) return;
        if (order.woke_last_) break;
      }
      for (unsigned seed = 0; seed < seeds; ++seed) {
        BOOST_TEST_INFO_SCOPE("stalled after " << head << " steps, seed " << seed);
        overlap order{head, std::mt19937{head * seeds + seed}};
        story(order);
      }
    }
  }

private:
  void advance(std::size_t steps) {
    std::unique_lock lock{mutex_};
    allowed_ = steps;
    if (!ended_) hand_over(lock, true);
  }

  void hand_over(std::unique_lock<std::mutex>& lock, bool to_earlier) {
    earlier_runs_ = to_earlier;
    changed_.notify_all();
    changed_.wait(lock, [&] { return earlier_runs_ != to_earlier; });
  }

  std::size_t head_;
  std::size_t pause_ = 0;
  std::optional<std::mt19937> random_;
  std::thread::id later_thread_ = std::this_thread::get_id();
  std::size_t later_steps_ = 0;
  bool running_ = false;
  bool ended_first_ = false;
  bool woke_last_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t allowed_ = 0;
  bool earlier_runs_ = false;
  bool ended_ = false;
};

} // namespace weir::test
