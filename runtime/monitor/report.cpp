#include <weir/runtime/monitor/report.hpp>

#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/json_writer.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

void report_stages(const std::vector<stage_totals>& stages, json_writer& json) {
  json.key("sources").begin_object();
  for (const stage_totals& stage : stages) {
    if (!stage.is_source()) continue;
    json.key(stage.name).begin_object();
    for (const char* name : {"read", "late", "bad"}) json.key(name).count(stage.counter(name));
    json.end_object();
  }
  json.end_object().key("operators").begin_object();
  for (const stage_totals& stage : stages) {
    if (stage.is_source() || stage.is_sink()) continue;
    json.key(stage.name).begin_object().key("peak_state_rows").count(stage.peak_state_rows);
    json.key("rows_in").count(stage.rows_in).key("rows_out").count(stage.rows_out);
    for (const auto& [name, count] : stage.counters) json.key(name).count(count);
    json.end_object();
  }
  json.end_object().key("sinks").begin_object();
  for (const stage_totals& stage : stages) {
    if (!stage.is_sink()) continue;
    json.key(stage.name).begin_object().key("written").count(stage.written).end_object();
  }
  json.end_object();
}

std::string summary_headline(const job_status& status) {
  const checkpoint_status& checkpoints = status.checkpoints;
  const std::string took = rough_duration(status.elapsed);
  std::string line = status.phase == job_phase::finished  ? "Finished in " + took
                     : status.phase == job_phase::stopped ? "Stopped after " + took
                                                          : "Failed after " + took;
  line += " with " + counted(checkpoints.completed, "checkpoint");
  if (status.recoveries > 0) line += " and " + counted(status.recoveries, "rollback");
  if (checkpoints.restored_from) {
    line += fmt::format(", resumed from checkpoint {}", *checkpoints.restored_from);
  }
  return line + (status.phase == job_phase::stopped ? "; the next run goes on from here." : ".");
}

std::vector<std::string> summary_row(const stage_totals& stage) {
  if (stage.is_sink()) return {"sink", stage.name, with_commas(stage.written), "written"};
  if (stage.is_source()) {
    return {"source", stage.name, with_commas(stage.counter("read")),
            fmt::format("read: {} late, {} bad", with_commas(stage.counter("late")),
                        with_commas(stage.counter("bad")))};
  }
  std::string detail = fmt::format("made from {}", with_commas(stage.rows_in));
  for (const auto& [name, count] : stage.counters) {
    std::string words = name;
    std::ranges::replace(words, '_', ' ');
    detail += fmt::format(", {} {}", with_commas(count), words);
  }
  if (stage.peak_state_rows > 0)
    detail += ", at most " + with_commas(stage.peak_state_rows) + " held";
  return {stage.type, stage.name, with_commas(stage.rows_out), detail};
}

} // namespace

std::string report_json(const job_status& status) {
  json_writer json;
  json.begin_object().key("phase").text(name_of(status.phase)).key("error");
  status.phase == job_phase::failed ? json.text(status.last_failure) : json.null();
  json.key("elapsed_seconds").real(to_seconds(status.elapsed));
  report_stages(totals_by_name(status), json);

  json.key("checkpoints").begin_object().key("completed").count(status.checkpoints.completed);
  json.key("restored_from").count(status.checkpoints.restored_from);
  json.key("in_flight_rows").count(status.checkpoints.in_flight_rows).end_object();
  json.key("recoveries").count(status.recoveries).key("workers").begin_list();
  for (const worker_status& worker : workers_of(status)) {
    json.begin_object().key("rows").count(worker.rows).end_object();
  }
  return json.end_list().end_object().str() + '\n';
}

std::string run_summary(const job_status& status) {
  if (status.already_finished) {
    return "This job has already finished, so nothing was written. To run it again, add --fresh.";
  }

  constexpr std::size_t count_column = 2;
  std::vector<std::vector<std::string>> rows;
  std::size_t widest = 0;
  for (const stage_totals& stage : totals_by_name(status)) {
    rows.push_back(summary_row(stage));
    widest = std::max(widest, rows.back()[count_column].size());
  }
  for (auto& row : rows) row[count_column].insert(0, widest - row[count_column].size(), ' ');

  std::string text = summary_headline(status) + "\n\n" + aligned_table(rows);
  if (status.checkpoints.restored_from) {
    text += "\nSources and sinks count the job's whole life; operators count this run.\n";
  }
  if (const std::string advice = advice_after_run(status); !advice.empty()) text += '\n' + advice;
  text.pop_back();
  return text;
}

} // namespace weir
