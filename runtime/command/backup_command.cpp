#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/command/job_mirror.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// The original goes on counting attempts. A run from the copy must outrank them all, or sinks
/// would take it for an old attempt and fence it off.
constexpr std::uint32_t attempts_skipped = 10'000;

void refuse_to_overwrite(checkpoint_store& copy, const std::string& folder, const job_record& job,
                         checkpoint_id newest) {
  const std::string owner = copy.job().id;
  if (owner.empty()) return;
  const auto held = copy.latest();
  if (owner == job.id && (!held || held->id <= newest)) return;
  throw error{
      errc::incompatible_state,
      fmt::format("{} holds {}; back up to an empty folder", folder,
                  owner == job.id ? "a newer checkpoint of this job" : "the state of another job")};
}

int back_up(invocation& call) {
  const std::string from = call.values().text("STATE_DIR").value();
  const std::string to = call.values().text("BACKUP_DIR").value();
  if (std::error_code missing; std::filesystem::equivalent(from, to, missing))
    throw error{errc::invalid_job, "the backup needs a folder other than the state folder"};
  const auto original = open_lmdb_store(from, store_access::inspect);
  const partial_checkpoint held = read_partial(*original);
  const std::shared_ptr<const checkpoint>& latest = held.state;
  if (!latest) throw error{errc::invalid_job, from + " holds no checkpoint to back up"};
  if (!held.absent.empty()) require_job(call, held);
  job_record job = original->job();
  job.attempt += attempts_skipped;

  const auto copy = open_lmdb_store(to, store_access::run);
  refuse_to_overwrite(*copy, to, job, latest->id);
  copy->set_job(job);
  if (!held.absent.empty()) {
    print_result(printable(fmt::format("Copied checkpoint {} from the mirror to {}.\n",
                                       fetch_from_job_mirror(call, held, *copy)->id, to)));
    return 0;
  }
  const std::size_t written = copy->save(*latest);
  print_result(printable(fmt::format("Copied checkpoint {} to {}, writing {}.\n", latest->id, to,
                                     rough_bytes(written))));
  return 0;
}

} // namespace

command backup_command() {
  return {.name = "backup",
          .summary = "Copy the latest checkpoint of a job, also while it runs",
          .parameters = {{.name = "STATE_DIR", .help = "The job's state folder"},
                         {.name = "BACKUP_DIR",
                          .help = "Becomes a state folder; an earlier backup there is updated"},
                         job_flag()},
          .run = back_up};
}

} // namespace weir
