#include <weir/actors/cluster/coordinator_links.hpp>

#include <weir/actors/cluster/link_table.hpp>
#include <weir/actors/cluster/stage_fingerprint.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

class coordinator_links final : public link_mailbox, private link_table::listener {
public:
  coordinator_links(dispatcher& actors, std::unique_ptr<transport> network,
                    std::shared_ptr<const job_setup> setup, welcome greeting, std::uint32_t term)
      : actors_{actors}, setup_{std::move(setup)}, greeting_{std::move(greeting)}, term_{term},
        links_{actors, std::move(network), setup_->limits, *this} {}

  void on(start /*unused*/) override {
    started_ = true;
    for (auto& [link, each] : callers_) {
      if (each.node != 0) greet(link, each);
    }
  }

  void on(link_opened news) override {
    if (!links_.on(news)) return;
    callers_[news.link].remote = std::move(news.remote);
    if (last_words_) links_.close_gracefully(news.link, *last_words_);
  }

  void on(packet_arrived packet) override { links_.on(packet); }
  void on(link_closed loss) override { links_.on(loss); }
  void on(wake timer) override { links_.on(timer); }

  void on(outgoing mail) override {
    if (const auto found = members_.find(mail.to); found != members_.end())
      links_.send(found->second, mail.contents);
  }

  void on(dismiss order) override {
    if (!order.node) {
      last_words_ = farewell{order.why, order.reason};
      members_.clear();
      for (const auto& [link, each] : callers_) links_.close_gracefully(link, *last_words_);
      answer_if_alone();
    } else if (const auto found = members_.find(*order.node); found != members_.end()) {
      links_.close_gracefully(found->second, {order.why, order.reason});
      forget(found->second, order.reason);
    }
  }

  // Only a worker's link actor gets these.
  void on(stop_wanted /*unused*/) override {}
  void on(actor_stopped /*unused*/) override {}

  bool fail(const error& cause) override {
    setup_->warn(cause.what());
    return true;
  }

private:
  struct caller {
    std::string remote;

    /// Given at its hello.
    node_id node = 0;
  };

  void greet(link_id link, const caller& who) {
    greeting_.node = who.node;
    links_.send(link, greeting_);
  }

  void on_message(link_id link, link_message said) override {
    caller& from = callers_.at(link);
    const bool member = members_.contains(from.node);
    if (auto* mail = std::get_if<remote_mail>(&said); mail != nullptr && member) {
      actors_.relay(checked(mail->to), std::move(mail->contents));
    } else if (std::holds_alternative<probe>(said) && from.node == 0) {
      links_.send(link, leadership{greeting_.job_id, term_});
    } else if (std::holds_alternative<hello>(said) && from.node == 0) {
      from.node = ++last_node_;
      links_.be_patient(link);
      if (started_) greet(link, from);
    } else if (auto* ready = std::get_if<worker_ready>(&said); ready && from.node != 0 && !member) {
      links_.trust(link);
      members_[from.node] = link;
      actors_.send(coordinator_address, worker_joined{from.node, std::move(ready->profile)});
    } else if (std::holds_alternative<leave_wanted>(said) && member) {
      actors_.send(coordinator_address, worker_leaving{from.node});
    } else if (const auto* last_words = std::get_if<farewell>(&said)) {
      links_.on(link_closed{link, last_words->reason, true});
    } else {
      throw error{errc::damaged_state, "it has sent a message out of turn"};
    }
  }

  static address checked(address to) {
    if (to.node == coordinator_address.node) return to;
    throw error{errc::damaged_state, "it has sent mail for another node"};
  }

  void on_loss(const link_closed& loss) override {
    const auto found = callers_.find(loss.link);
    if (found == callers_.end()) return;
    const bool member = members_.contains(found->second.node);
    // One that is refused tries again and again, and probes of the port are no news at all.
    if (!member && loss.hopeless && std::exchange(last_refusal_, loss.reason) != loss.reason)
      setup_->warn(fmt::format("refused {}: {}", found->second.remote, loss.reason));
    forget(loss.link, loss.reason);
    if (links_.contains(loss.link)) return;
    callers_.erase(found);
    answer_if_alone();
  }

  void answer_if_alone() {
    if (last_words_ && callers_.empty() && !std::exchange(answered_, true))
      actors_.send(coordinator_address, dismissed{});
  }

  void forget(link_id link, const std::string& reason) {
    const node_id node = callers_.at(link).node;
    if (members_.erase(node) > 0) actors_.send(coordinator_address, worker_lost{node, reason});
  }

  dispatcher& actors_;
  std::shared_ptr<const job_setup> setup_;
  welcome greeting_;
  std::uint32_t term_;
  link_table links_;
  std::map<link_id, caller> callers_;
  std::map<node_id, link_id> members_;
  node_id last_node_ = 0;
  bool started_ = false;
  std::optional<farewell> last_words_;
  bool answered_ = false;
  std::string last_refusal_;
};

} // namespace

std::unique_ptr<link_mailbox> make_coordinator_links(dispatcher& actors,
                                                     std::unique_ptr<transport> network,
                                                     std::shared_ptr<const job_setup> setup,
                                                     leadership self, job_offer job) {
  welcome greeting{.job_id = std::move(self.job_id),
                   .job = std::move(job),
                   .stages = fingerprints_of(setup->job)};
  return std::make_unique<coordinator_links>(actors, std::move(network), std::move(setup),
                                             std::move(greeting), self.term);
}

} // namespace weir
