#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace weir {

/// A piece of an operator's work: a coroutine that starts at once and may stop at `co_await` until
/// its output has room. A step may `co_await` another. This is what lets one row have a million
/// results in bounded memory without the operator keeping its own place.
class [[nodiscard]] step {
public:
  struct promise_type;
  using handle = std::coroutine_handle<promise_type>;

  struct resume_caller : std::suspend_always {
    static std::coroutine_handle<> await_suspend(handle ended) noexcept {
      return ended.promise().caller;
    }
  };

  struct promise_type {
    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr failure;

    step get_return_object() { return step{handle::from_promise(*this)}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static resume_caller final_suspend() noexcept { return {}; }
    static void return_void() {}
    void unhandled_exception() { failure = std::current_exception(); }
  };

  /// A step that is already done, so a function that never waits may `return {}`.
  step() = default;
  step(step&& other) noexcept : coroutine_{std::exchange(other.coroutine_, {})} {}
  step(const step&) = delete;
  step& operator=(const step&) = delete;

  step& operator=(step&& other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }

  ~step() {
    if (coroutine_) coroutine_.destroy();
  }

  [[nodiscard]] bool done() const { return !coroutine_ || coroutine_.done(); }

  void rethrow_failure() const {
    if (coroutine_ && coroutine_.promise().failure) {
      std::rethrow_exception(coroutine_.promise().failure);
    }
  }

  [[nodiscard]] bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> caller) { coroutine_.promise().caller = caller; }
  void await_resume() const { rethrow_failure(); }

private:
  explicit step(handle coroutine) : coroutine_{coroutine} {}

  handle coroutine_;
};

} // namespace weir
