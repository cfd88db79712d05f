#include <weir/runtime/simulation/stepped_job.hpp>

#include <weir/state/files/file_system.hpp>

namespace weir::simulation {
namespace {

constexpr duration step_patience = std::chrono::hours{1};

} // namespace

stepped_job::stepped_job(plan job)
    : job_{std::move(job)}, world_{job_, 0, tuning{}, no_faults_, {}} {
  for (std::size_t index = 0; index < job_.stages().size(); ++index) {
    stage& each = job_.at(index);
    if (auto* source = std::get_if<source_spec>(&each.spec)) source->rate.reset();
    if (auto* sink = std::get_if<sink_spec>(&each.spec))
      *sink = {.connector = recorder(sinks_[each.name] = std::make_shared<recording>(), true)};
  }
  restart(1);
}

void stepped_job::restart(std::size_t parallelism) {
  if (ended_) return;
  if (process_ != nullptr) process_->die();
  const auto setup = std::make_shared<job_setup>();
  setup->job = job_;
  setup->files = &real_file_system();
  process_ = &world_.start_process(0);
  start_job(*process_, setup, store_,
            {.job_id = "harness",
             .parallelism = parallelism,
             .checkpoint_every = std::chrono::years{1},
             .most_failures = 1},
            *this);
}

void stepped_job::run_while(const std::function<bool()>& unfinished, duration patience) {
  const duration began = world_.clock().now();
  while (!ended_ && unfinished()) {
    if (!world_.clock().step() || world_.clock().now() - began > patience)
      throw error{errc::invalid_job,
                  "the job does not come to rest; is one of its sources endless?"};
  }
  if (failure_) throw error{*failure_};
}

void stepped_job::come_to_rest() {
  std::uint64_t turns = UINT64_MAX;
  const auto took_a_turn = [&] {
    // With nothing else to do the scheduler runs this, rather than skip ahead to a timer.
    world_.clock().after(duration{0}, [] {});
    return std::exchange(turns, world_.clock().turns()) != world_.clock().turns();
  };
  run_while(took_a_turn, step_patience);
}

void stepped_job::run_until_idle() {
  come_to_rest();
  process_->deliver(coordinator_address, checkpoint_wanted{++last_ticket_});
  run_while([&] { return served_ticket_ < last_ticket_; }, step_patience);
  come_to_rest();
}

void stepped_job::wait(duration length) {
  const auto over = std::make_shared<bool>(false);
  world_.clock().after(length, [over] { *over = true; });
  run_while([&] { return !*over; }, duration::max());
}

void stepped_job::finish() {
  run_while([] { return true; }, step_patience);
}

void stepped_job::on_published(checkpoint_id /*id*/, std::uint64_t ticket) {
  served_ticket_ = std::max(served_ticket_, ticket);
}

void stepped_job::on_end(const job_status& status, const std::optional<error>& failure) {
  status_ = status;
  failure_ = failure;
  ended_ = true;
}

} // namespace weir::simulation
