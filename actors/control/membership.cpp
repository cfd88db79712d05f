#include <weir/actors/control/membership.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

/// For how long a worker that is cut off from others, or from the mirror, is left out. It doubles
/// each time.
constexpr duration first_benching = std::chrono::minutes{1};

/// The status forgets the oldest lost workers beyond this many.
constexpr std::ptrdiff_t most_lost_shown = 64;

bool has_labels(const std::vector<std::string>& labels, const std::set<std::string>& wanted) {
  return std::ranges::all_of(
      wanted, [&](const std::string& each) { return std::ranges::count(labels, each) > 0; });
}

std::set<std::string> labels_for(const plan& job, std::size_t stage) {
  std::set<std::string> labels;
  for (const std::size_t each : stages_placed_with(job, stage))
    labels.insert(job.stages()[each].label);
  labels.erase("");
  return labels;
}

} // namespace

membership::membership(dispatcher& actors, const job_setup& setup,
                       const coordinator_options& options, job_status& status)
    : actors_{actors}, setup_{setup}, options_{options}, status_{status}, timer_{
                                                                              actors,
                                                                              coordinator_address,
                                                                              2} {}

void membership::take_over(const checkpoint* restored) {
  if (!options_.cluster || std::exchange(started_, true)) return;
  strength_ = options_.cluster->workers;
  regrouping_ = true;
  // Those that are alive find a new leader within a second, and output has waited already.
  replace_until_ = actors_.uptime() + setup_.limits.replacement_wait / 2;
  set_timer();
  for (const stage& each : setup_.job.stages()) {
    const stage_state* stored = stored_state_of(restored, each);
    if (stored != nullptr && !each.parallelism && options_.parallelism == 0)
      parallelism_ = std::max(parallelism_, stored->snapshots.size());
  }
}

void membership::on(worker_joined news) {
  std::sort(news.profile.slots.begin(), news.profile.slots.end());
  status_.workers.push_back(
      {.node = news.node, .address = news.profile.address, .connected = true});
  members_[news.node].profile = std::move(news.profile);
  setup_.inform(name_of(news.node) + " has joined");
}

void membership::on(worker_leaving news) {
  const auto found = members_.find(news.node);
  if (found == members_.end()) return;
  found->second.leaving = true;
  release_leavers();
}

std::optional<std::string> membership::on(const worker_lost& news) {
  const std::string name = name_of(news.node);
  std::vector<worker_status>& shown = status_.workers;
  for (worker_status& each : shown) each.connected = each.connected && each.node != news.node;
  if (const auto gone = members_.find(news.node); gone != members_.end()) {
    for (worker_status& each : shown)
      each.left |= each.node == news.node && gone->second.leaving && !gone->second.assigned;
  }
  const auto is_lost = [](const worker_status& each) { return !each.connected; };
  if (std::count_if(shown.begin(), shown.end(), is_lost) > most_lost_shown)
    shown.erase(std::find_if(shown.begin(), shown.end(), is_lost));

  const auto gone = members_.extract(news.node);
  if (!gone) return std::nullopt;
  const std::string loss = fmt::format("{} is lost: {}", name, news.reason);
  // Its peers may have noticed first, and the attempt that it belonged to may already be over.
  if (!gone.mapped().leaving && !gone.mapped().profile.slots.empty()) await_replacement();
  if (gone.mapped().assigned) return loss;
  setup_.inform(gone.mapped().leaving ? name + " has left" : loss);
  return std::nullopt;
}

std::string membership::on(const peer_unreachable& news) {
  const auto found = members_.find(news.peer);
  if (found != members_.end() && ++found->second.strikes > 1) bench(found->second);
  return fmt::format("{} cannot reach {}: {}", name_of(news.from), name_of(news.peer), news.reason);
}

void membership::note_cut_from_mirror(node_id node) {
  const auto found = members_.find(node);
  if (found == members_.end() || !std::exchange(found->second.cut_from_mirror, true)) return;
  found->second.strikes = std::max<std::size_t>(found->second.strikes + 1, 2);
  bench(found->second);
}

void membership::note_progress() {
  for (auto& [node, each] : members_) each.cut_from_mirror = each.cut_from_mirror && !each.assigned;
}

void membership::bench(member& which) {
  const std::size_t doublings = std::min<std::size_t>(which.strikes - 2, 6);
  which.benched_until = actors_.uptime() + first_benching * (1 << doublings);
  await_replacement();
}

void membership::await_replacement() {
  replace_until_ = actors_.uptime() + setup_.limits.replacement_wait;
  set_timer();
}

bool membership::on(wake timer) {
  if (!timer_.rings(timer)) return false;
  set_timer();
  return true;
}

void membership::set_timer() {
  const duration now = actors_.uptime();
  duration next = replace_until_ > now ? replace_until_ : duration::max();
  for (const auto& [node, each] : members_) {
    if (each.benched_until > now) next = std::min(next, each.benched_until);
  }
  if (next != duration::max()) timer_.set(next - now);
}

/// Regular workers; then spares, first those with state, up to the number that the job was started
/// with; and failing both, one that others could not reach.
std::vector<candidate> membership::candidates(const std::set<std::string>& labels) const {
  std::vector<candidate> found;
  const auto gather = [&](std::size_t most, const auto& suits) {
    for (const auto& [node, each] : members_) {
      if (found.size() < most && !each.leaving && has_labels(each.profile.labels, labels) &&
          suits(each.profile, each.benched_until > actors_.uptime()))
        found.push_back({node, each.profile.slots});
    }
  };
  gather(members_.size(),
         [](const worker_profile& each, bool benched) { return !each.spare && !benched; });
  const std::size_t wanted = !started_ ? 0 : std::max(options_.cluster->workers, strength_);
  for (const bool is_idle : {false, true}) {
    gather(labels.empty() ? wanted : 1, [&](const worker_profile& each, bool benched) {
      return each.spare && !benched && each.slots.empty() == is_idle;
    });
  }
  gather(1, [](const worker_profile& /*any*/, bool benched) { return benched; });
  if (found.empty() && !labels.empty() && has_labels(options_.cluster->labels, labels))
    found.push_back({});
  return found;
}

std::optional<std::string> membership::unmet_label() const {
  for (std::size_t index = 0; index < setup_.job.stages().size(); ++index) {
    if (is_bound_to_coordinator(setup_, setup_.job.stages()[index])) continue;
    if (const auto labels = labels_for(setup_.job, index); candidates(labels).empty())
      return fmt::format("{}", fmt::join(labels, "' and '"));
  }
  return std::nullopt;
}

std::string membership::shortage() const {
  const bool waits = actors_.uptime() < replace_until_;
  const std::size_t wanted = !started_ ? options_.cluster->workers : waits ? strength_ : 1;
  std::vector<candidate> found = candidates({});
  // An idle spare that is merely quicker would have to fetch what another worker holds.
  std::erase_if(found, [&](const candidate& each) {
    return regrouping_ && waits && members_.at(each.node).profile.spare && each.slots.empty();
  });
  const std::size_t present = found.size();
  if (present < wanted) {
    return fmt::format("{} {}worker{}", wanted - present, present > 0 ? "more " : "",
                       wanted - present > 1 ? "s" : "");
  }
  const std::optional<std::string> label = unmet_label();
  return label ? fmt::format("a worker with the label '{}'", *label) : "";
}

bool membership::ready() {
  if (!options_.cluster) return true;
  const std::string missing = shortage();
  if (std::exchange(status_.awaited_workers, missing) != missing && !missing.empty())
    setup_.inform("waiting for " + missing);
  return missing.empty();
}

bool membership::will_be_ready() const {
  return started_ ? !candidates({}).empty() && !unmet_label() : shortage().empty();
}

std::size_t membership::parallelism() const {
  if (!options_.cluster) return options_.parallelism;
  const std::vector<candidate> workers = candidates({});
  std::size_t cores = 0;
  std::size_t distinct_cores = 0;
  std::set<std::string> counted;
  for (const candidate& each : workers) {
    const worker_profile& profile = members_.at(each.node).profile;
    cores += profile.cores;
    if (profile.core_set.empty() || counted.insert(profile.core_set).second)
      distinct_cores += profile.cores;
  }
  const std::size_t wanted = options_.parallelism == 0
                                 ? std::max(distinct_cores, workers.size())
                                 : std::min(options_.parallelism, cores * instances_per_core);
  return std::clamp<std::size_t>(std::max(wanted, parallelism_), 1, key_groups);
}

void membership::place(layout& tasks) const {
  for (std::size_t index = 0; index < setup_.job.stages().size(); ++index) {
    if (is_bound_to_coordinator(setup_, setup_.job.stages()[index])) continue;
    const std::size_t first = stages_placed_with(setup_.job, index).front();
    if (first == index) {
      spread_stage(tasks, index, candidates(labels_for(setup_.job, index)));
    } else {
      tasks.place(tasks.task(index, 0), tasks.node_of(tasks.task(first, 0)));
    }
  }
}

bool membership::wants_change(const layout& running) const {
  if (!options_.cluster) return false;
  for (const auto& [node, each] : members_) {
    if (each.assigned && each.leaving) return true;
  }
  if (unmet_label()) return false;
  layout better{setup_.job, parallelism()};
  place(better);
  const std::vector<node_id> now = running.workers();
  const std::vector<node_id> then = better.workers();
  return !std::includes(now.begin(), now.end(), then.begin(), then.end());
}

void membership::assign_tasks(layout& tasks) {
  if (!options_.cluster) return;
  parallelism_ = parallelism();
  place(tasks);
  for (auto& [node, each] : members_) {
    each.profile.slots = slots_on(tasks, node);
    each.assigned = !each.profile.slots.empty();
  }
  started_ = true;
  regrouping_ = false;
  strength_ = tasks.workers().size();
  replace_until_ = {};
}

void membership::unassign_all() {
  status_.awaited_workers.clear();
  for (auto& [node, each] : members_) each.assigned = false;
  release_leavers();
}

void membership::release_leavers() {
  for (const auto& [node, each] : members_) {
    if (each.leaving && !each.assigned)
      actors_.send(link_address, dismiss{node, close_reason::done});
  }
}

std::vector<peer_address> membership::peers() const {
  std::vector<peer_address> assigned;
  for (const auto& [node, each] : members_) {
    if (each.assigned) assigned.push_back({node, each.profile.address});
  }
  return assigned;
}

std::string membership::name_of(node_id node) const {
  for (const worker_status& each : status_.workers) {
    if (each.node == node) return fmt::format("worker {} ({})", node, each.address);
  }
  return fmt::format("worker {}", node);
}

} // namespace weir
