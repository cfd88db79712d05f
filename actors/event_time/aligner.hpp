#pragma once

#include <weir/actors/messaging/dispatcher.hpp>
#include <weir/actors/plan/job_setup.hpp>

namespace weir {

/// Tells the source instances that meet in one stateful operator how far each may read, and how far
/// their idle partitions must move. The slowest is never paused, so the job always has a way
/// forward.
class watermark_aligner final : public aligner_mailbox {
public:
  watermark_aligner(dispatcher& actors, const plan& job, const layout& tasks, std::size_t stage,
                    std::uint32_t attempt);

  void on(source_progress news) override;
  bool fail(const error& cause) override;

private:
  struct member {
    source_address at;

    /// The lead that the operators on its way need for all their results to appear. None if they
    /// do not wait for it.
    std::optional<duration> needed_lead;

    /// It may have partitions, or none at all, that must follow the others' watermark.
    bool may_idle;

    source_progress progress;
    std::optional<read_limit> told;
  };

  static bool is_news_to(const member& source, const read_limit& next);

  dispatcher& actors_;
  address self_;
  alignment align_;
  std::vector<member> members_;
};

} // namespace weir
