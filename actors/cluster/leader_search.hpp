#pragma once

#include <weir/actors/cluster/link_table.hpp>

namespace weir {

/// Finds out for a worker which of its coordinators leads. Every address is probed over a link of
/// its own, so one that is frozen or cut off delays no other. The others are still probed while
/// there is a leader, since one that has been deposed may not know it.
class leader_search {
public:
  leader_search(dispatcher& actors, link_table& links, const std::vector<std::string>& addresses,
                const tuning& limits);

  /// Probes at once, and again after short pauses.
  void hurry();

  /// Closes the probes, for good.
  void stop();

  [[nodiscard]] bool is_probe(link_id link) const;

  void on(const link_opened& news);
  void on(wake timer);

  /// Returns whether this answer deposes the leader.
  bool on_answer(link_id link, leadership answer);

  /// A probe has ended.
  void on_loss(const link_closed& loss);

  /// Makes the best answer the leader, and hands its link over. A term below that of the last
  /// leader must wait until that leader has failed a probe.
  std::optional<link_id> choose();

  /// The link that `choose` handed over has ended.
  void lose_leader(const link_closed& loss);

  /// Of the one that was chosen last.
  [[nodiscard]] const std::string& leader_address() const { return last_->address; }
  [[nodiscard]] const std::string& local_host() const { return last_->local_host; }

  /// Each address and what is wrong with it, once every one has failed.
  [[nodiscard]] std::optional<std::string> failures() const;

  /// No address is worth another try.
  [[nodiscard]] bool is_hopeless() const;

private:
  struct contender {
    std::string address;
    std::string local_host;

    /// The probe that is under way, and its answer.
    std::optional<link_id> link;
    std::optional<leadership> answer;

    /// How the latest probe ended, unless it has answered since.
    std::optional<link_closed> failure;
  };

  contender* probed_by(link_id link);
  void probe_all();
  void plan_probes();
  void hang_up(contender& probed);

  link_table& links_;
  duration watch_pause_;
  actor_timer timer_;
  std::vector<contender> contenders_;
  std::size_t tries_ = 0;
  bool stopped_ = false;

  /// The one that was chosen last, what it had answered, and whether the worker still follows it.
  contender* last_ = nullptr;
  leadership last_answer_;
  bool following_ = false;
};

} // namespace weir
