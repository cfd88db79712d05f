#include <weir/runtime/simulation/world.hpp>

#include <boost/core/demangle.hpp>
#include <fmt/core.h>

namespace weir::simulation {
namespace {

template <class... Messages>
std::vector<std::string> names_in(const std::variant<Messages...>* /*unused*/,
                                  const std::string& prefix) {
  std::vector<std::string> names{boost::core::demangle(typeid(Messages).name())...};
  for (std::string& name : names) name.replace(0, name.rfind(':') + 1, prefix);
  return names;
}

/// Frames go by what they carry, and other messages by the name of their type.
std::string_view name_of_mail(const message& mail, bool sending) {
  if (const auto* carried = std::get_if<frame>(&mail)) {
    if (carried->cut) return sending ? "send barrier" : "barrier";
    if (carried->rows) return sending ? "send rows" : "rows";
    return sending ? "send watermark" : "watermark";
  }
  static const std::vector<std::string> received = names_in(&mail, "");
  static const std::vector<std::string> sent = names_in(&mail, "send ");
  return (sending ? sent : received)[mail.index()];
}

checkpoint_id checkpoint_of_mail(const message& mail) {
  if (const auto* carried = std::get_if<frame>(&mail)) return carried->cut ? carried->cut->id : 0;
  if (const auto* order = std::get_if<inject_barrier>(&mail)) return order->cut.id;
  if (const auto* taken = std::get_if<snapshot_taken>(&mail)) return taken->id;
  return 0;
}

std::string label_of(const simulated_actor& actor) {
  if (actor.at.kind == role::aligner) return fmt::format("{}[aligner]", actor.name);
  if (actor.at.kind == role::committer) return fmt::format("{}[committer]", actor.name);
  if (actor.instance) return fmt::format("{}[{}]", actor.name, *actor.instance);
  if (actor.at.node != 0) return fmt::format("{}@{}", actor.name, actor.at.node);
  return std::string{actor.name};
}

[[noreturn]] void throw_as_dead() { throw error{errc::io, "the simulated process has crashed"}; }

} // namespace

world::world(const plan& job, std::uint64_t seed, const tuning& limits, fault_injector& faults,
             tracer trace)
    : job_{job}, faults_{faults}, trace_{std::move(trace)}, channels_{limits.credit_bytes},
      clock_{seed} {}

world::~world() {
  for (process& each : processes_) each.die();
}

std::string_view world::kind_of(const message& mail) { return name_of_mail(mail, false); }

process& world::start_process(node_id node) { return processes_.emplace_back(*this, node); }

simulated_actor world::describe(process* home, address at) const {
  switch (at.kind) {
  case role::coordinator: return {home, at, "coordinator"};
  case role::store: return {home, at, "store"};
  case role::link: return {home, at, "link"};
  case role::committer:
  case role::aligner: return {home, at, job_.stages()[at.index].name};
  case role::task: {
    const layout& tasks = layouts_.at(at.attempt);
    return {home, at, job_.stages()[tasks.stage_of(at.index)].name, tasks.instance_of(at.index)};
  }
  default: return {home, at, "node"};
  }
}

std::string world::name_of(address at) const { return label_of(describe(nullptr, at)); }

void world::receive(const message& mail) {
  if (tap) tap(clock_.current()->at, mail);
  if (const auto* order = std::get_if<deploy>(&mail)) {
    const bool is_new = layouts_.insert_or_assign(order->attempt, order->tasks).second;
    if (is_new && trace_) {
      note(fmt::format("attempt {} runs from {}", order->attempt,
                       order->restored ? fmt::format("checkpoint {}", order->restored->id)
                                       : "the start"));
    }
  }
  // The coordinator ignores failures during a rollback, but a broken invariant is one at any time.
  if (const auto* news = std::get_if<actor_failed>(&mail);
      news != nullptr && news->code == errc::internal)
    complain(news->reason);

  const address self = clock_.current()->at;
  fault_site site = self.kind == role::task ? fault_site::task : fault_site::service;
  if (const auto* carried = std::get_if<frame>(&mail); carried != nullptr && carried->rows) {
    last_progress_ = clock_.now();
    mix(carried->rows->records.size());
    if (!carried->cut && self.kind == role::task) site = fault_site::rows;
  }
  reach(site, name_of_mail(mail, false), checkpoint_of_mail(mail));
}

void world::carry(process& from, address to, message mail) {
  if (auto fork = history_.note(from, mail)) complain(std::move(*fork));
  const simulated_actor* sender = clock_.current();
  if (sender == nullptr || sender->at.kind != role::task || sender->at == to)
    return from.deliver(to, std::move(mail));

  const std::pair link{sender->at, to};
  // A task reports its failure from outside its handlers, where nothing may be thrown.
  const std::optional<fault> struck =
      std::holds_alternative<actor_failed>(mail)
          ? std::nullopt
          : fault_at(fault_site::link, name_of_mail(mail, true), checkpoint_of_mail(mail));
  if (struck && struck->kind != fault_kind::delayed_link) {
    strike(*struck);
  } else if (struck && held_.try_emplace(link).second) {
    clock_.after(struck->length, [this, &from, link] {
      auto released = held_.extract(link);
      for (message& each : released.mapped()) from.deliver(link.second, std::move(each));
    });
  }
  const layout& tasks = layouts_.at(sender->at.attempt);
  const bool unaligned = to.kind == role::task && tasks.unaligned(tasks.stage_of(to.index));
  if (!channels_.note(sender->at, to, mail, unaligned)) {
    complain(fmt::format("a queue has outgrown its bound: {} sent rows to {} without credit",
                         label_of(*sender), name_of(to)));
  }
  const auto delayed = held_.find(link);
  if (delayed == held_.end()) return from.deliver(to, std::move(mail));
  delayed->second.push_back(std::move(mail));
}

void world::reach(fault_site site, std::string_view what, checkpoint_id checkpoint) {
  if (clock_.current() == nullptr) return;
  if (!clock_.current()->home->alive()) throw_as_dead();
  if (const std::optional<fault> struck = fault_at(site, what, checkpoint)) strike(*struck);
  const address self = clock_.current()->at;
  if (site != fault_site::server || self.kind != role::committer) return;
  if (clock_.now() >= outages_[self.index]) return;
  last_progress_ = clock_.now();
  throw error{errc::unavailable, "a simulated outage"};
}

std::optional<fault> world::fault_at(fault_site site, std::string_view what,
                                     checkpoint_id checkpoint) {
  const simulated_actor& actor = *clock_.current();
  mix(std::hash<std::string_view>{}(what) + actor.at.index +
      static_cast<std::uint64_t>(clock_.now().count()));
  if (trace_) trace_moment(what, checkpoint);
  std::optional<fault> struck = faults_.at({site, actor.name, what, checkpoint}, rows_read_);
  if (struck) {
    last_progress_ = clock_.now();
    note("FAULT: " + to_string(*struck));
  }
  return struck;
}

void world::trace_moment(std::string_view what, checkpoint_id checkpoint) {
  const simulated_actor& actor = *clock_.current();
  if (trace_.every_event) {
    note(fmt::format("{:<22} {}{}", label_of(actor), what,
                     checkpoint == 0 ? "" : fmt::format(" (checkpoint {})", checkpoint)));
  } else if (what == "saved") {
    note(fmt::format("checkpoint {} is saved; {} rows read so far", checkpoint, rows_read_));
  } else if (what == "committed" || (what == "recovered" && checkpoint != 0)) {
    note(fmt::format("'{}' has {} checkpoint {}", actor.name, what, checkpoint));
  }
}

void world::strike(const fault& which) {
  process& victim = *clock_.current()->home;
  switch (which.kind) {
  case fault_kind::actor_crash: throw error{errc::operator_failed, "a simulated crash"};
  case fault_kind::exception: throw std::runtime_error{"a simulated exception"};
  case fault_kind::io_error: throw error{errc::io, "a simulated I/O error"};
  case fault_kind::disk_full: throw error{errc::disk_full, "the simulated disk is full"};
  case fault_kind::outage:
    if (const address self = clock_.current()->at; self.kind == role::committer)
      outages_[self.index] = clock_.now() + which.length;
    throw error{errc::unavailable, "a simulated outage"};
  case fault_kind::stall: return clock_.stall(which.length);
  case fault_kind::stop: return clock_.after(duration{0}, [this, &victim] { on_stop(victim); });
  case fault_kind::partition:
  case fault_kind::one_way_partition:
  case fault_kind::freeze:
  case fault_kind::new_worker: return on_cluster_fault(victim, which);
  case fault_kind::node_loss: on_cluster_fault(victim, which); [[fallthrough]];
  case fault_kind::process_crash:
  case fault_kind::power_cut:
    victim.die();
    clock_.after(duration{0}, [this, &victim, kind = which.kind] { on_crash(victim, kind); });
    throw_as_dead();
  case fault_kind::delayed_link: break;
  }
}

void world::complain(std::string problem) {
  if (complaint_.empty()) complaint_ = std::move(problem);
}

void world::note(std::string_view event) {
  if (!trace_) return;
  const std::chrono::duration<double, std::milli> now = clock_.now();
  trace_.print(fmt::format("{:>9.1f} ms  {}", now.count(), event));
}

void world::note_rows_read(std::size_t rows) {
  rows_read_ += rows;
  if (rows > 0) last_progress_ = clock_.now();
}

std::vector<std::string> world::backlogs() const {
  const std::set<std::pair<address, address>> all = channels_.backlogs();
  const auto stages_of = [this](const std::pair<address, address>& channel) {
    return std::pair{describe(nullptr, channel.first).name, describe(nullptr, channel.second).name};
  };
  std::set<std::pair<std::string_view, std::string_view>> shown;
  std::vector<std::string> lines;
  for (const auto& channel : all) {
    if (!shown.insert(stages_of(channel)).second) continue;
    lines.push_back(fmt::format("{} waits for {} to read its frames", name_of(channel.first),
                                name_of(channel.second)));
    const auto others = std::ranges::count(all, stages_of(channel), stages_of) - 1;
    if (others > 0) lines.back() += fmt::format(" (and {} more channels between them)", others);
  }
  return lines;
}

} // namespace weir::simulation
