#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>

namespace weir {

/// Bounds the memory of one source instance's open readers, by closing those that were used longest
/// ago. A closed one opens again at its position.
class reader_pool {
  struct entry {
    std::size_t bytes = 0;
    std::function<void()> close;
  };

public:
  /// A reader's place in the pool, which must outlive it.
  class seat {
  public:
    explicit seat(reader_pool& pool) : pool_{&pool} {}
    ~seat() { leave(); }
    seat(const seat&) = delete;
    seat& operator=(const seat&) = delete;

    /// The reader was just used and holds `bytes`. Its `close` must call `leave`.
    void use(std::size_t bytes, std::function<void()> close) {
      leave();
      std::list<entry>& open = pool_->open_;
      place_ = open.insert(open.end(), {bytes, std::move(close)});
      pool_->held_ += bytes;
      while (pool_->held_ > pool_->budget_ && open.size() > fewest_open)
        std::function<void()>{std::move(open.front().close)}();
    }

    void leave() {
      if (!place_) return;
      pool_->held_ -= (*place_)->bytes;
      pool_->open_.erase(*place_);
      place_.reset();
    }

  private:
    reader_pool* pool_;
    std::optional<std::list<entry>::iterator> place_;
  };

  explicit reader_pool(std::size_t budget) : budget_{budget} {}

private:
  static constexpr std::size_t fewest_open = 4;

  std::size_t budget_;
  std::size_t held_ = 0;
  std::list<entry> open_;
};

} // namespace weir
