#include <weir/runtime/monitor/report.hpp>

#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/json_text.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

void report_stages(const std::vector<stage_totals>& stages, boost::json::object& report) {
  boost::json::object sources;
  boost::json::object operators;
  boost::json::object sinks;
  for (const stage_totals& stage : stages) {
    boost::json::object counts;
    if (stage.is_source()) {
      for (const char* name : {"read", "late", "bad"}) counts[name] = stage.counter(name);
    } else if (stage.is_sink()) {
      counts["written"] = stage.written;
      if (stage.rejected > 0) counts["bad"] = stage.rejected;
    } else {
      counts["peak_state_rows"] = stage.peak_state_rows;
      counts["rows_in"] = stage.rows_in;
      counts["rows_out"] = stage.rows_out;
      for (const auto& [name, count] : stage.counters) counts[name] = count;
    }
    (stage.is_source() ? sources
     : stage.is_sink() ? sinks
                       : operators)[stage.name] = std::move(counts);
  }
  report["sources"] = std::move(sources);
  report["operators"] = std::move(operators);
  report["sinks"] = std::move(sinks);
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
  if (stage.is_sink()) {
    return {"sink", stage.name, with_commas(stage.written),
            stage.rejected == 0 ? "written" : "written, " + with_commas(stage.rejected) + " bad"};
  }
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
  boost::json::object report{{"phase", name_of(status.phase)},
                             {"error", nullptr},
                             {"elapsed_seconds", to_seconds(status.elapsed)}};
  if (status.phase == job_phase::failed) report["error"] = status.last_failure;
  report_stages(totals_by_name(status), report);
  report["checkpoints"] =
      boost::json::object{{"completed", status.checkpoints.completed},
                          {"restored_from", json_or_null(status.checkpoints.restored_from)},
                          {"in_flight_rows", status.checkpoints.in_flight_rows}};
  report["recoveries"] = status.recoveries;
  boost::json::array& workers = report["workers"].emplace_array();
  for (const worker_status& worker : workers_of(status))
    workers.emplace_back(boost::json::object{}).as_object()["rows"] = worker.rows;
  return json_text(report) + '\n';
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
