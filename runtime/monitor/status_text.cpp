#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_view.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Data could otherwise pass for a line of the report.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  return text;
}

std::string joined_cells(const row_sample& sample) {
  std::string text;
  const char* separator = "";
  for (const std::optional<std::string>& each : sample.cells)
    text += std::exchange(separator, ",") + each.value_or("");
  return on_one_line(std::move(text));
}

std::string stage_table(const job_view& job) {
  std::vector<std::vector<std::string>> rows{
      {"NAME", "TYPE", "IN/S", "OUT/S", "BUSY", "BLOCKED", "HELD", "WATERMARK"}};
  std::string notes;
  for (std::size_t index = 0; index < job.status.stages.size(); ++index) {
    const stage_totals stage = total_of(job.status.stages[index]);
    const stage_facts& facts = job.facts->stages[index];
    const stage_load& load = job.loads[index];
    const std::string rate = load.rate ? rough_count(*load.rate) : "?";
    rows.push_back({stage.name, stage.type,
                    stage.is_source() ? ""
                    : stage.is_sink() ? rate
                                      : rough_count(load.rows_in),
                    stage.is_sink() ? "" : rate, fmt::format("{:.0f}%", load.busy * 100),
                    fmt::format("{:.0f}%", load.blocked * 100),
                    facts.stateful ? with_commas(stage.state_rows) : "",
                    stage.is_sink() ? "" : watermark_text(stage.watermark)});
    if (!facts.step.empty()) notes += fmt::format("{}: {}\n", stage.name, facts.step);
  }
  return aligned_table(rows) + (notes.empty() ? "" : '\n' + notes);
}

std::string rows_set_aside_text(const job_view& job, std::size_t index) {
  const stage_totals source = total_of(job.status.stages[index]);
  const std::uint64_t late = source.counter("late");
  const std::uint64_t bad = source.counter("bad");
  if (!source.is_source() || late + bad == 0) return "";
  const recent_input& recent = job.inputs[index];
  std::string text =
      fmt::format("\nSource '{}': {} late and {} bad of {}; in the last {}, {} and {} of {}.\n",
                  source.name, with_commas(late), with_commas(bad),
                  counted(source.counter("read"), "row"), rough_duration(recent.span),
                  with_commas(recent.late), with_commas(recent.bad), with_commas(recent.read));
  if (late > 0) text += "  " + remedy_for_late_rows(job.status.stages[index], source.delays) + '\n';
  std::vector<std::vector<std::string>> rows;
  const auto place = [](const row_sample& each) {
    return on_one_line(fmt::format("{}:{}", each.partition, each.position));
  };
  for (const row_sample& each : job.samples[index].late) {
    const std::string by = each.delay == duration::max() ? "" : " by " + rough_duration(each.delay);
    rows.push_back({place(each), fmt::format("late{}: {}", by, joined_cells(each))});
  }
  for (const row_sample& each : job.samples[index].bad) {
    rows.push_back(
        {place(each), fmt::format("bad ({}): {}", on_one_line(each.reason), joined_cells(each))});
  }
  return text + aligned_table(rows);
}

std::string worker_table(const job_status& status) {
  if (status.workers.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"WORKER", "ADDRESS", "STATE", "ROWS"}};
  for (const worker_status& each : status.workers) {
    rows.push_back({std::to_string(each.node), each.address, std::string{state_of(each)},
                    with_commas(each.rows)});
  }
  return '\n' + aligned_table(rows);
}

} // namespace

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
      fmt::format("{} {} | {} read, {}/s", job.phase(),
                  rough_duration(job.status.phase == job_phase::recovering ? job.phase_for
                                                                           : job.status.elapsed),
                  with_commas(read), rough_count(rate));
  if (late > 0) line += fmt::format(", {} late", with_commas(late));
  if (bad > 0) line += fmt::format(", {} bad", with_commas(bad));
  return line + fmt::format(" | {} held | {} written", with_commas(held), with_commas(written));
}

std::string status_text(const job_view& job) {
  std::string text;
  for (const diagnosis& each : job.diagnoses) text += on_one_line(each.text) + '\n';
  if (job.status.stages.empty()) return text;
  text += fmt::format("\n{}: {} | {} | {}\n\n{}", job.facts->name, progress_line(job),
                      counted(job.status.checkpoints.completed, "checkpoint"),
                      counted(job.status.recoveries, "rollback"), stage_table(job));
  for (std::size_t index = 0; index < job.status.stages.size(); ++index)
    text += rows_set_aside_text(job, index);
  text += worker_table(job.status);
  if (!job.shows_data) {
    text += "\nRows, keys and errors are withheld. They need the job's WEIR_HTTP_TOKEN, or if it "
            "has none, --http on loopback.\n";
  }
  return text;
}

} // namespace weir
