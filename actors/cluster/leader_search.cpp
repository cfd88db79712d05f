#include <weir/actors/cluster/leader_search.hpp>

#include <weir/actors/messaging/backoff.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr duration longest_join_pause = std::chrono::milliseconds{250};
constexpr int probes_per_silence = 10;

bool outranks(const leadership& one, const leadership& other) {
  return one.job_id == other.job_id && one.term > other.term;
}

} // namespace

leader_search::leader_search(dispatcher& actors, link_table& links,
                             const std::vector<std::string>& addresses, const tuning& limits)
    : links_{links}, watch_pause_{duration{limits.silence_limit} / probes_per_silence},
      timer_{actors, link_address, 0} {
  for (const std::string& each : addresses) contenders_.push_back({.address = each});
}

void leader_search::hurry() {
  tries_ = 0;
  probe_all();
}

void leader_search::stop() {
  stopped_ = true;
  for (contender& each : contenders_) hang_up(each);
}

bool leader_search::is_probe(link_id link) const {
  return std::ranges::any_of(contenders_, [&](const contender& each) { return each.link == link; });
}

leader_search::contender* leader_search::probed_by(link_id link) {
  for (contender& each : contenders_) {
    if (each.link == link) return &each;
  }
  return nullptr;
}

void leader_search::on(const link_opened& news) {
  if (contender* probed = probed_by(news.link)) probed->local_host = news.local_host;
}

void leader_search::on(wake timer) {
  if (timer_.rings(timer)) probe_all();
}

void leader_search::probe_all() {
  if (stopped_) return;
  for (contender& each : contenders_) {
    if (each.link || (following_ && &each == last_)) continue;
    each.link = links_.connect(each.address);
    links_.send(*each.link, probe{});
  }
  plan_probes();
}

void leader_search::plan_probes() {
  if (following_ && contenders_.size() == 1) return timer_.cancel();
  timer_.set(following_ ? watch_pause_ : std::min(backoff(tries_++), longest_join_pause));
}

void leader_search::hang_up(contender& probed) {
  probed.answer.reset();
  if (probed.link) links_.close(*std::exchange(probed.link, std::nullopt));
}

bool leader_search::on_answer(link_id link, leadership answer) {
  contender& probed = *probed_by(link);
  const bool deposes = following_ && outranks(answer, last_answer_);
  probed.answer = std::move(answer);
  probed.failure.reset();
  if (following_ && !deposes) hang_up(probed);
  return deposes;
}

void leader_search::on_loss(const link_closed& loss) {
  contender& probed = *probed_by(loss.link);
  hang_up(probed);
  probed.failure = loss;
}

std::optional<link_id> leader_search::choose() {
  contender* best = nullptr;
  for (contender& each : contenders_) {
    if (each.answer && (best == nullptr || outranks(*each.answer, *best->answer))) best = &each;
  }
  if (best == nullptr) return std::nullopt;
  const bool last_may_answer = last_ != nullptr && !last_->failure && !last_->answer;
  if (last_may_answer && outranks(last_answer_, *best->answer)) return std::nullopt;

  last_ = best;
  last_answer_ = *best->answer;
  following_ = true;
  const std::optional<link_id> chosen = std::exchange(best->link, std::nullopt);
  for (contender& each : contenders_) {
    if (each.answer) hang_up(each);
  }
  plan_probes();
  return chosen;
}

void leader_search::lose_leader(const link_closed& loss) {
  following_ = false;
  if (loss.hopeless) last_->failure = loss;
  plan_probes();
}

std::optional<std::string> leader_search::failures() const {
  std::string all;
  for (const contender& each : contenders_) {
    if (!each.failure) return std::nullopt;
    all += (all.empty() ? "" : "; nor at ") + each.address + ": " + each.failure->reason;
  }
  return all;
}

bool leader_search::is_hopeless() const {
  return std::ranges::all_of(
      contenders_, [](const contender& each) { return each.failure && each.failure->hopeless; });
}

} // namespace weir
