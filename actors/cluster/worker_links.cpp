// A worker is a node from the coordinator's welcome until that link ends. It then stops all its
// actors before it joins again as a new node, so nothing of an old attempt can use the new link.

#include <weir/actors/cluster/worker_links.hpp>

#include <weir/actors/cluster/leader_search.hpp>
#include <weir/actors/cluster/link_table.hpp>
#include <weir/actors/cluster/stage_fingerprint.hpp>
#include <weir/actors/control/services.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

class worker_links final : public link_mailbox, private link_table::listener {
public:
  worker_links(dispatcher& actors, std::unique_ptr<transport> network, block_cache& cache,
               worker_terms terms, worker_host& host)
      : actors_{actors}, cache_{cache}, terms_{std::move(terms)}, host_{host},
        links_{actors, std::move(network), terms_.limits, *this}, search_{actors, links_,
                                                                          terms_.coordinators,
                                                                          terms_.limits} {}

  void on(start /*unused*/) override { begin_joining(); }

  void on(stop_wanted /*unused*/) override {
    leaving_ = true;
    if (node_ != 0 && control_) return links_.send(*control_, leave_wanted{});
    end(refusal_);
  }

  void on(link_opened news) override {
    links_.on(news);
    search_.on(news);
  }

  void on(packet_arrived packet) override { links_.on(packet); }
  void on(link_closed loss) override { links_.on(loss); }

  void on(wake timer) override {
    links_.on(timer);
    search_.on(timer);
  }

  void on(outgoing mail) override {
    if (!control_) return;
    if (mail.to == coordinator_address.node) return links_.send(*control_, mail.contents);
    const auto found = peers_.find(mail.to);
    if (found == peers_.end()) return;
    peer& to = found->second;
    if (!to.link) {
      to.link = links_.connect(to.address);
      links_.send(*to.link, peer_hello{job_id_, mail.to});
    }
    links_.send(*to.link, mail.contents);
  }

  /// The store goes first, so that it cannot pass on a deployment while the node retires.
  void on(actor_stopped news) override {
    if (news.which.kind == role::store) return actors_.send(node_address(node_), retire{});
    node_ = 0;
    begin_joining();
  }

  // Only the coordinator's link actor gets this.
  void on(dismiss /*unused*/) override {}

  bool fail(const error& cause) override {
    end(cause);
    return false;
  }

private:
  struct peer {
    std::string address;

    /// Made once in an attempt, since mail may have been lost if it ends.
    std::optional<link_id> link;
  };

  void begin_joining() {
    if (ended_) return;
    give_up_at_ = actors_.uptime() + terms_.limits.join_patience;
    search_.hurry();
    join_if_found();
  }

  void join_if_found() {
    if (ended_ || control_ || node_ != 0) return;
    control_ = search_.choose();
    if (control_) links_.send(*control_, hello{});
  }

  void on_answer(link_id link, link_message said) {
    if (auto* leader = std::get_if<leadership>(&said)) {
      if (search_.on_answer(link, std::move(*leader)) && control_)
        links_.on(link_closed{*control_, "another has taken over"});
      return join_if_found();
    }
    const auto* last_words = std::get_if<farewell>(&said);
    if (last_words == nullptr)
      throw error{errc::damaged_state, "it has sent a message out of turn"};
    // Only its own leader can end a worker that has one.
    if (control_) return links_.on(link_closed{link, "it has stopped"});
    on_farewell(link, *last_words);
  }

  void on_message(link_id link, link_message said) override {
    if (search_.is_probe(link)) return on_answer(link, std::move(said));
    auto* mail = std::get_if<remote_mail>(&said);
    const auto* greeting = std::get_if<peer_hello>(&said);
    if (mail != nullptr && mail->to.node == node_ && node_ != 0 &&
        (link == control_ || (callers_.contains(link) && mail->to.kind == role::task))) {
      if (const auto* order = std::get_if<deploy>(&mail->contents)) meet_peers(*order);
      actors_.relay(mail->to, std::move(mail->contents));
    } else if (greeting != nullptr && control_ && greeting->job_id == job_id_ &&
               greeting->to == node_) {
      links_.trust(link);
      callers_.insert(link);
    } else if (link == control_ && node_ == 0 && std::holds_alternative<welcome>(said)) {
      take_place(std::get<welcome>(said));
    } else if (link == control_ && std::holds_alternative<farewell>(said)) {
      on_farewell(link, std::get<farewell>(said));
    } else {
      throw error{errc::damaged_state, "it has sent a message out of turn"};
    }
  }

  void take_place(const welcome& place) {
    std::shared_ptr<const job_setup> setup;
    worker_profile& profile = terms_.profile;
    try {
      setup = host_.set_up(place.job);
      if (const auto reason = mismatch_with(setup->job, place.stages))
        throw error{errc::invalid_job, *reason + "; run the same program and job on every node"};
      if (profile.address.empty())
        profile.address = host_.listen(links_.network(), search_.local_host());
    } catch (const error& cause) {
      refusal_ = cause;
      return links_.close_gracefully(*control_, {close_reason::refused, cause.what()});
    }
    node_ = place.node;
    job_id_ = place.job_id;
    parting_.reset();
    last_trouble_.clear();
    profile.slots = cache_.slots();
    actors_.spawn(cache_address(node_), make_cache_actor(actors_, cache_, setup, node_),
                  threading::own);
    actors_.spawn(node_address(node_), make_node(actors_, setup, node_), threading::own);
    links_.send(*control_, worker_ready{profile});
    host_.inform(fmt::format("joined {} as worker {}", search_.leader_address(), node_));
  }

  void meet_peers(const deploy& order) {
    forget_peers();
    attempt_ = order.attempt;
    for (const peer_address& each : order.peers) {
      if (each.node != node_) peers_[each.node].address = each.address;
    }
  }

  void forget_peers() {
    for (const auto& [node, each] : std::exchange(peers_, {})) {
      if (each.link) links_.close(*each.link);
    }
  }

  static error job_failure() {
    return {errc::unavailable, "the job has failed; the coordinator says why"};
  }

  void on_farewell(link_id link, const farewell& last_words) {
    switch (last_words.why) {
    case close_reason::done: return end(std::nullopt);
    case close_reason::refused:
      return end(error{errc::invalid_job, "refused: " + last_words.reason});
    case close_reason::job_failed:
      // A leader that has been deposed fails too, and the job goes on at another address.
      if (terms_.coordinators.size() == 1) return end(job_failure());
      parting_ = last_words.why;
      return links_.on(link_closed{link, "it has failed"});
    case close_reason::paused:
      parting_ = last_words.why;
      return links_.on(link_closed{link, "it has stopped"});
    case close_reason::expelled:
      return links_.on(link_closed{link, "it has dropped this worker: " + last_words.reason});
    }
  }

  void on_loss(const link_closed& loss) override {
    if (loss.link == control_) return lose_coordinator(loss);
    if (search_.is_probe(loss.link)) {
      search_.on_loss(loss);
      return go_on_joining();
    }
    callers_.erase(loss.link);
    for (const auto& [node, each] : peers_) {
      if (each.link != loss.link) continue;
      links_.send(*control_, remote_mail{coordinator_address,
                                         peer_unreachable{attempt_, node_, node, loss.reason}});
    }
  }

  void lose_coordinator(const link_closed& loss) {
    control_.reset();
    if (refusal_ || leaving_) return end(refusal_);
    search_.lose_leader(loss);
    if (node_ == 0) return go_on_joining();
    host_.inform(fmt::format("lost the coordinator at {}: {}; trying again",
                             search_.leader_address(), loss.reason));
    close_other_links();
    actors_.stop(cache_address(node_), false, link_address);
  }

  /// After an address has failed.
  void go_on_joining() {
    join_if_found();
    if (control_ || node_ != 0) return;
    const std::optional<std::string> failures = search_.failures();
    if (!failures) return;
    const std::string trouble = "cannot join the coordinator at " + *failures;
    if (search_.is_hopeless()) return end(error{errc::unavailable, trouble});
    if (actors_.uptime() >= give_up_at_) {
      if (parting_ == close_reason::paused) return end(std::nullopt);
      if (parting_ == close_reason::job_failed) return end(job_failure());
      const std::string patience = format_duration(terms_.limits.join_patience);
      return end(error{errc::unavailable, trouble + " (tried for " + patience + ")"});
    }
    if (std::exchange(last_trouble_, trouble) != trouble) host_.inform(trouble + "; trying again");
  }

  void close_other_links() {
    forget_peers();
    for (const link_id link : std::exchange(callers_, {})) links_.close(link);
  }

  void end(const std::optional<error>& failure) {
    if (std::exchange(ended_, true)) return;
    if (control_) links_.close(*std::exchange(control_, std::nullopt));
    search_.stop();
    close_other_links();
    host_.on_end(failure);
  }

  dispatcher& actors_;
  block_cache& cache_;
  worker_terms terms_;
  worker_host& host_;
  link_table links_;

  // Joining.
  leader_search search_;
  duration give_up_at_{0};
  std::string last_trouble_;
  std::optional<error> refusal_;

  /// Why the last coordinator went, which decides how the worker ends if none comes back.
  std::optional<close_reason> parting_;
  bool leaving_ = false;
  bool ended_ = false;

  /// The link to the coordinator.
  std::optional<link_id> control_;

  /// Not 0 while it has actors of that node.
  node_id node_ = 0;
  std::string job_id_;
  std::uint32_t attempt_ = 0;
  std::map<node_id, peer> peers_;

  /// The links that other workers have made.
  std::set<link_id> callers_;
};

} // namespace

void start_worker(dispatcher& actors, std::unique_ptr<transport> network, block_cache& cache,
                  worker_terms terms, worker_host& host) {
  actors.spawn(
      link_address,
      std::make_unique<worker_links>(actors, std::move(network), cache, std::move(terms), host),
      threading::own);
  actors.send(link_address, start{});
}

} // namespace weir
