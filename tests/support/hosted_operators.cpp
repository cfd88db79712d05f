#include <weir/tests/support/hosted_operators.hpp>

#include <weir/actors/tasks/operator_host.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weir {
namespace {

void hand_to(operator_mailbox& host, message& mail) {
  std::visit(
      [&]<class Message>(Message& contents) {
        if constexpr (std::is_base_of_v<handler<Message>, operator_mailbox>) {
          static_cast<handler<Message>&>(host).on(std::move(contents));
        } else {
          throw std::logic_error{"an operator got mail that it does not handle"};
        }
      },
      mail);
}

} // namespace

hosted_operators::hosted_operators(job_setup setup)
    : setup_{std::make_shared<job_setup>(std::move(setup))} {
  for (std::size_t index = 0; index < setup_->job.stages().size(); ++index) {
    stage& each = setup_->job.at(index);
    if (std::holds_alternative<operator_spec>(each.spec)) continue;
    each.parallelism = 1;
    each.inputs.clear();
    if (std::holds_alternative<source_spec>(each.spec)) sources_.try_emplace(index);
  }
  start(1, nullptr);
}

void hosted_operators::send_rows(stream_id source, batch rows) {
  outlets& channels = sources_.at(source.stage).channels.value();
  channels.send(source.port, std::move(rows));
  channels.dispatch();
}

void hosted_operators::advance(std::size_t source, frontier reached) {
  fed_source& fed = sources_.at(source);
  fed.reached = {std::max(fed.reached.watermark, reached.watermark),
                 fed.reached.loaded || reached.loaded};
  fed.channels.value().advance(fed.reached);
  fed.channels.value().dispatch();
}

void hosted_operators::take_checkpoint() {
  deliver_mail();
  // A host that is woken early sets its alarm again, so the delays need not be kept.
  for (const auto& [to, timer] : std::exchange(alarms_, {})) relay(to, timer);
  deliver_mail();

  const barrier cut{.id = ++checkpoints_};
  checkpoint_round& round = round_.emplace(setup_->job, *tasks_, cut, false, wall_clock());
  for (task_id task = 0; task < tasks_->tasks(); ++task) {
    if (!hosts_[task]) round.add(task, {});
  }
  for (auto& each : sources_) {
    each.second.channels.value().send_barrier(cut);
    each.second.channels.value().dispatch();
  }
  deliver_mail();
  if (!round.missing().empty()) throw std::logic_error{"a barrier did not pass every operator"};
  store_.save(*round.result());
}

void hosted_operators::restart(std::size_t parallelism) { start(parallelism, store_.latest()); }

std::size_t hosted_operators::state_rows() {
  reported_rows_ = 0;
  for (const auto& host : hosts_) {
    if (host) static_cast<handler<report_wanted>&>(*host).on({});
  }
  deliver_mail();
  return reported_rows_;
}

void hosted_operators::start(std::size_t parallelism,
                             const std::shared_ptr<const checkpoint>& from) {
  hosts_.clear();
  alarms_.clear();
  round_.reset();
  tasks_ = std::make_shared<const layout>(setup_->job, parallelism);
  hosts_.resize(tasks_->tasks());
  task_place place{.actors = this, .setup = setup_, .tasks = tasks_, .attempt = ++attempt_};
  for (task_id task = 0; task < tasks_->tasks(); ++task) {
    place.stage_index = tasks_->stage_of(task);
    place.instance = tasks_->instance_of(task);
    if (std::holds_alternative<operator_spec>(place.own_stage().spec)) {
      spawn(typed_address<operator_mailbox>{place.self()},
            make_operator_host(place, setup_->memory, from), threading::shared);
    } else if (const auto fed = sources_.find(place.stage_index); fed != sources_.end()) {
      fed->second.channels.emplace(place);
      advance(place.stage_index, {});
    }
  }
  deliver_mail();
}

void hosted_operators::deliver_mail() {
  while (!mail_.empty()) {
    decltype(mail_) first;
    first.splice(first.end(), mail_, mail_.begin());
    auto& [to, mail] = first.front();
    if (to.kind == role::task && hosts_[to.index]) {
      hand_to(*hosts_[to.index], mail);
    } else if (const auto* returned = std::get_if<credit>(&mail)) {
      sources_.at(tasks_->stage_of(to.index)).channels.value().on_credit(*returned);
    } else if (const auto* excess = std::get_if<spill_blocks>(&mail)) {
      send(excess->from, blocks_spilled{store_.spill(excess->blocks)});
    } else if (auto* taken = std::get_if<snapshot_taken>(&mail)) {
      round_.value().add(taken->from.index, std::move(taken->state));
    } else {
      reported_rows_ += std::get<task_report>(mail).status.state_rows;
    }
  }
}

void hosted_operators::wake_after(duration /*delay*/, recipient<wake> to, wake timer) {
  alarms_.emplace_back(to, timer);
}

void hosted_operators::spawn_untyped(address at, any_actor logic, threading /*thread*/) {
  (hosts_.at(at.index) = std::get<std::unique_ptr<operator_mailbox>>(std::move(logic)))->open();
}

void hosted_operators::stop(address which, bool /*gently*/, recipient<actor_stopped> /*watcher*/) {
  hosts_.at(which.index).reset();
}

} // namespace weir
