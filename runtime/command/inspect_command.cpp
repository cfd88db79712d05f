#include <weir/actors/plan/stage_settings.hpp>
#include <weir/runtime/command/invocation.hpp>
#include <weir/runtime/command/job_mirror.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/state/stores/lmdb/scratch_store.hpp>

#include <fmt/format.h>

#include <set>

namespace weir {
namespace {

std::vector<std::string> describe_stored(const stage_state& stored,
                                         const std::map<block_id, std::size_t>& absent) {
  // After a rescale, several instances name the same block.
  std::set<block_id> blocks;
  std::uint64_t bytes = 0;
  for (const snapshot& instance : stored.snapshots) {
    for (const state_part& part : instance.parts) {
      bytes += part.data.size();
      for (const block& each : part.blocks) {
        if (!blocks.insert(each.id).second) continue;
        const auto elsewhere = absent.find(each.id);
        bytes += elsewhere == absent.end() ? each.bytes.view.size() : elsewhere->second;
      }
    }
  }
  std::vector<std::string> settings;
  for (const auto& [key, value] : stored.settings) {
    if (!is_note(key)) settings.push_back(fmt::format("{}={}", key, value));
  }
  return {stored.name,
          stored.type,
          with_commas(stored.snapshots.size()),
          with_commas(blocks.size()),
          rough_bytes(bytes),
          fmt::format("{}", fmt::join(settings, "; "))};
}

int inspect_store(invocation& call) {
  const std::string folder = call.values().text("STATE_DIR").value();
  if (!std::filesystem::is_directory(folder)) {
    throw error{errc::invalid_job,
                folder + " is not a folder; a job keeps its state in the one that `[checkpoint] "
                         "dir` names, by default JOB.state"};
  }
  const auto store = open_lmdb_store(folder, store_access::inspect);
  const job_record job = store->job();
  partial_checkpoint held = read_partial(*store);
  if (!held.absent.empty() && knows_job(call)) {
    const auto scratch = make_scratch_store();
    scratch->set_job(job);
    held = {fetch_from_job_mirror(call, held, *scratch)};
  }
  const std::shared_ptr<const checkpoint>& latest = held.state;
  if (!latest) {
    print_result(folder + " holds no checkpoint.\n");
    return 0;
  }

  std::vector<std::vector<std::string>> rows{
      {"NAME", "TYPE", "INSTANCES", "BLOCKS", "SIZE", "SETTINGS"}};
  for (const stage_state& stored : latest->stages)
    rows.push_back(describe_stored(stored, held.absent));
  const std::string verdict =
      held.absent.empty()
          ? "Every checksum is right."
          : fmt::format("{} of the blocks are only in the mirror in {}; --job verifies those too.",
                        with_commas(held.absent.size()), held.mirror);
  print_result(printable(
      fmt::format("Job {}, attempt {}\nCheckpoint {} in format {}, taken at {}; {}\n\n{}\n{}\n",
                  job.id, job.attempt, latest->id, latest->format,
                  to_string(timestamp{std::chrono::floor<std::chrono::seconds>(latest->taken_at)}),
                  latest->finished ? "the job has finished" : "the next run resumes from it",
                  aligned_table(rows), verdict)));
  return 0;
}

} // namespace

command inspect_command() {
  return {.name = "inspect",
          .summary = "List and verify the checkpoint in a state folder",
          .parameters = {{.name = "STATE_DIR", .help = "The job's state folder"}, job_flag()},
          .run = inspect_store};
}

} // namespace weir
