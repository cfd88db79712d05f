#include <weir/runtime/command/job_mirror.hpp>

#include <weir/state/files/file_system.hpp>
#include <weir/state/stores/mirror/mirrored_store.hpp>

namespace weir {

parameter job_flag() {
  return {.name = "--job",
          .value = "FILE",
          .help = "The job file, whose mirror has the blocks if workers have written them"};
}

bool knows_job(const invocation& call) {
  return call.job_is_built_in() || call.values().has("--job");
}

void require_job(const invocation& call, const partial_checkpoint& folder) {
  if (!knows_job(call)) throw folder.lacks_blocks("name the job's file with --job to fetch them");
}

std::shared_ptr<const checkpoint>
fetch_from_job_mirror(invocation& call, const partial_checkpoint& folder, checkpoint_store& into) {
  require_job(call, folder);
  const std::optional<std::string> file = call.values().text("--job");
  const job_definition job = file ? call.job(read_job_text(*file), real_file_system()) : call.job();
  if (job.options.mirror) restore_from_mirror(into, *job.options.mirror);
  std::shared_ptr<const checkpoint> fetched = into.latest();
  if (!fetched || fetched->id < folder.state->id)
    throw folder.lacks_blocks("this job does not have that mirror");
  return fetched;
}

} // namespace weir
