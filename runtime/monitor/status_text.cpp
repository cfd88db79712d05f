#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_view.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/core.h>

namespace weir {

std::string progress_line(const job_view& job) {
  std::uint64_t read = 0;
  std::uint64_t late = 0;
  std::uint64_t bad = 0;
  std::uint64_t held = 0;
  std::uint64_t written = 0;
  double rate = 0;
  for (std::size_t index = 0; index < job.status.stages.size(); ++index) {
    const stage_totals stage = total_of(job.status.stages[index]);
    held += stage.state_rows;
    written += stage.written;
    if (!stage.is_source()) continue;
    read += stage.counter("read");
    late += stage.counter("late");
    bad += stage.counter("bad");
    rate += job.loads[index].rows_out;
  }

  std::string line =
      fmt::format("{} {} | {} read, {}/s", name_of(job.status.phase),
                  rough_duration(job.status.elapsed), with_commas(read), rough_count(rate));
  if (late > 0) line += fmt::format(", {} late", with_commas(late));
  if (bad > 0) line += fmt::format(", {} bad", with_commas(bad));
  return line + fmt::format(" | {} held | {} written", with_commas(held), with_commas(written));
}

std::string status_text(const job_view& job) {
  std::vector<std::vector<std::string>> rows{
      {"NAME", "TYPE", "IN/S", "OUT/S", "BUSY", "BLOCKED", "HELD", "WATERMARK"}};
  std::string steps;
  for (std::size_t index = 0; index < job.status.stages.size(); ++index) {
    const stage_totals stage = total_of(job.status.stages[index]);
    const stage_load& load = job.loads[index];
    rows.push_back({stage.name, stage.type, stage.is_source() ? "" : rough_count(load.rows_in),
                    stage.is_sink() ? "" : rough_count(load.rows_out),
                    fmt::format("{:.0f}%", load.busy * 100),
                    fmt::format("{:.0f}%", load.blocked * 100),
                    job.facts[index].stateful ? with_commas(stage.state_rows) : "",
                    stage.is_sink() ? "" : watermark_text(stage.watermark)});
    if (const std::string& step = job.facts[index].step; !step.empty())
      steps += fmt::format("{}{}: {}\n", steps.empty() ? "\n" : "", stage.name, step);
  }
  return fmt::format("{}\n\n{}: {} | {} | {}\n\n{}", job.verdict.text, job.name, progress_line(job),
                     counted(job.status.checkpoints.completed, "checkpoint"),
                     counted(job.status.recoveries, "rollback"), aligned_table(rows) + steps);
}

} // namespace weir
