#pragma once

#include <weir/runtime/simulation/world.hpp>

namespace weir::diagnostics {

/// A row as it came to a stage.
struct arrival {
  record row;
  std::uint32_t input = 0;
  std::uint32_t attempt = 0;
  std::uint32_t sender = 0;
  std::size_t receiver = 0;

  /// Every instance has got it.
  bool to_all = false;
};

using arrivals = std::vector<arrival>;

/// The rows that moved between the stages of one run.
class transcript {
public:
  /// Copies of the transcript share what the tap writes down.
  [[nodiscard]] simulation::mail_tap tap() const;

  /// What a stage was given, in order of arrival, without what a rollback has undone. A row that
  /// went to all instances is listed once. The rows last as long as the transcript.
  [[nodiscard]] arrivals received(const plan& job, std::size_t stage) const;

private:
  struct noted_frame {
    std::uint32_t input = 0;
    std::uint32_t sender = 0;
    std::size_t receiver = 0;
    batch rows;
    checkpoint_id barrier = 0;
  };

  struct noted_attempt {
    layout tasks;
    checkpoint_id restored = 0;
    std::map<std::size_t, std::vector<noted_frame>> by_stage;
  };

  using attempts = std::map<std::uint32_t, noted_attempt>;

  std::shared_ptr<attempts> attempts_ = std::make_shared<attempts>();
};

} // namespace weir::diagnostics
