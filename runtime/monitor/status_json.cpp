#include <weir/runtime/monitor/advice.hpp>
#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_view.hpp>
#include <weir/runtime/monitor/json_text.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <array>
#include <cmath>

namespace weir {
namespace {

namespace json = boost::json;

json::value finite_or_null(double number) {
  return std::isfinite(number) ? json::value(number) : json::value();
}

json::value watermark_json(timestamp watermark) {
  return json_unless_empty(watermark == start_of_time ? ""
                           : watermark == end_of_time ? "end"
                                                      : to_string(watermark));
}

json::array partitions_json(const stage_status& stage) {
  json::array all;
  for (const instance_status& instance : stage.instances) {
    for (const partition_status& each : instance.partitions) {
      all.push_back(json::object{{"name", each.name},
                                 {"state", name_of(each.state)},
                                 {"watermark", watermark_json(each.watermark)},
                                 {"silent_seconds", to_seconds(each.silent_for)}});
    }
  }
  return all;
}

json::array delays_json(const delay_histogram& delays) {
  json::array all;
  for (const delay_histogram::bucket& bucket : delays.buckets())
    all.push_back(json::object{{"up_to_seconds", to_seconds(bucket.limit)}, {"rows", bucket.rows}});
  return all;
}

json::array instances_json(const stage_status& stage) {
  json::array all;
  for (const instance_status& instance : stage.instances) {
    all.push_back(json::object{{"node", instance.node},
                               {"rows_in", instance.rows_in},
                               {"rows_out", instance.rows_out},
                               {"state_rows", instance.state_rows},
                               {"hot_key", json_unless_empty(instance.hot_key)},
                               {"hot_key_share", finite_or_null(instance.hot_key_share)}});
  }
  return all;
}

json::value seconds_or_null(std::optional<duration> span) {
  return span && span != duration::max() ? json::value(to_seconds(*span)) : json::value();
}

json::array texts_json(const std::vector<std::string>& texts) {
  json::array all;
  for (const std::string& each : texts) all.emplace_back(each);
  return all;
}

json::array cells_json(const row_sample& sample) {
  json::array cells;
  for (const std::optional<std::string>& each : sample.cells)
    cells.push_back(each ? json::value(*each) : json::value());
  return cells;
}

/// The newest first, each with what `more` says of it.
template <class More>
json::array samples_json(const job_view& job, const std::vector<row_sample>& samples, More more) {
  json::array all;
  for (const row_sample& each : samples) {
    json::object made = more(each);
    made["age_seconds"] = to_seconds(job.taken - std::min(each.seen, job.taken));
    all.insert(all.begin(), std::move(made));
  }
  return all;
}

/// As a job file takes it; null if there is no row or no such setting.
json::value delay_setting(const delay_histogram& delays, double share) {
  const duration delay = delays.covering(share);
  if (delays.buckets().empty() || delay == duration::max()) return nullptr;
  return json::value(rounded_up_setting(delay));
}

void add_source_json(const job_view& job, std::size_t index, const stage_totals& total,
                     json::object& made) {
  const stage_status& stage = job.status.stages[index];
  const stage_facts& facts = job.facts->stages[index];
  const recent_input& recent = job.inputs[index];
  made["internal"] = facts.is_internal;
  made["partitions"] = partitions_json(stage);
  made["delays"] = delays_json(total.delays);
  made["max_delay"] = json_unless_empty(facts.max_delay ? format_duration(*facts.max_delay) : "");
  made["max_delay_for_all"] = delay_setting(total.delays, 1);
  made["late_advice"] =
      json_unless_empty(total.counter("late") > 0 ? remedy_for_late_rows(stage, total.delays) : "");
  made["recent"] = json::object{{"seconds", to_seconds(recent.span)},
                                {"read", recent.read},
                                {"late", recent.late},
                                {"bad", recent.bad},
                                {"max_delay_for_all", delay_setting(recent.delays, 1)}};
  made["late_rows"] = samples_json(job, job.samples[index].late, [](const row_sample& each) {
    return json::object{{"file", each.partition},
                        {"line", each.position},
                        {"time", to_string(each.time)},
                        {"delay_seconds", seconds_or_null(each.delay)},
                        {"cells", cells_json(each)}};
  });
  made["bad_rows"] = samples_json(job, job.samples[index].bad, [](const row_sample& each) {
    return json::object{{"file", each.partition},
                        {"line", each.position},
                        {"reason", each.reason},
                        {"text", each.cells.empty() ? "" : each.cells.front().value_or("")}};
  });
}

json::object stage_json(const job_view& job, std::size_t index) {
  const stage_status& stage = job.status.stages[index];
  const stage_facts& facts = job.facts->stages[index];
  const stage_load& load = job.loads[index];
  const stage_totals total = total_of(stage);
  json::object made{{"name", stage.name},
                    {"type", stage.type},
                    {"step", json_unless_empty(facts.step)},
                    {"inputs", json::array(stage.inputs.begin(), stage.inputs.end())},
                    {"reads", texts_json(facts.reads)},
                    {"stateful", facts.stateful},
                    {"rows_in", total.rows_in},
                    {"rows_out", total.rows_out},
                    {"rows_in_per_second", finite_or_null(load.rows_in)},
                    {"rows_out_per_second", finite_or_null(load.rows_out)},
                    {"rows_per_second", load.rate ? finite_or_null(*load.rate) : json::value()},
                    {"busy", finite_or_null(load.busy)},
                    {"blocked", finite_or_null(load.blocked)},
                    {"state_rows", total.state_rows},
                    {"state_bytes", total.state_bytes},
                    {"watermark", watermark_json(total.watermark)},
                    {"lag_seconds", seconds_or_null(job.lag_of(index))},
                    {"hot_key", nullptr},
                    {"trouble", json_unless_empty(total.trouble)},
                    {"counters", json::object(total.counters.begin(), total.counters.end())},
                    {"instances", instances_json(stage)}};
  if (job.has_hot_key(index)) {
    made["hot_key"] = json::object{{"key", json_unless_empty(job.hot_key_of(index))},
                                   {"share", load.hot_key_share}};
  }
  if (total.is_source() || total.is_sink()) made["columns"] = texts_json(facts.columns);
  if (total.is_source()) add_source_json(job, index, total, made);
  if (total.is_sink()) {
    made["written"] = total.written;
    made["bad"] = total.rejected;
    made["pending"] = total.pending;
    made["latest_rows"] = samples_json(job, job.samples[index].written, [](const row_sample& each) {
      return json::object{{"count", each.count}, {"cells", cells_json(each)}};
    });
  }
  return made;
}

json::object diagnosis_json(const job_view& job, const diagnosis& found) {
  constexpr std::array levels{"ok", "note", "warning", "error"};
  return {{"cause", found.cause},
          {"level", levels.at(static_cast<std::size_t>(found.level))},
          {"stage", json_unless_empty(found.stage ? job.status.stages[*found.stage].name : "")},
          {"stage_index", json_or_null(found.stage)},
          {"text", found.text},
          {"stuck", found.stuck}};
}

json::object checkpoints_json(const checkpoint_status& checkpoints) {
  const std::vector<std::string>& awaited = checkpoints.waiting_for;
  return {{"completed", checkpoints.completed},
          {"restored_from", json_or_null(checkpoints.restored_from)},
          {"latest", json_or_null(checkpoints.latest)},
          {"latest_seconds", to_seconds(checkpoints.latest_duration)},
          {"latest_bytes", checkpoints.latest_bytes},
          {"in_flight_rows", checkpoints.in_flight_rows},
          {"pending_seconds", to_seconds(checkpoints.pending_for)},
          {"waiting_for", json::array(awaited.begin(), awaited.end())}};
}

} // namespace

std::string status_json(const job_view& job) {
  const job_status& status = job.status;
  json::array stages;
  for (std::size_t index = 0; index < status.stages.size(); ++index)
    stages.push_back(stage_json(job, index));
  json::array workers;
  for (const worker_status& worker : workers_of(status)) {
    workers.push_back(json::object{{"node", worker.node},
                                   {"address", worker.address},
                                   {"connected", worker.connected},
                                   {"state", state_of(worker)},
                                   {"rows", worker.rows}});
  }
  json::array diagnoses;
  for (const diagnosis& each : job.diagnoses) diagnoses.push_back(diagnosis_json(job, each));
  return json_text(json::object{{"job", job.facts->name},
                                {"phase", job.phase()},
                                {"phase_seconds", to_seconds(job.phase_for)},
                                {"elapsed_seconds", to_seconds(status.elapsed)},
                                {"shows_data", job.shows_data},
                                {"diagnosis", diagnoses.front()},
                                {"diagnoses", diagnoses},
                                {"stages", stages},
                                {"checkpoints", checkpoints_json(status.checkpoints)},
                                {"recoveries", status.recoveries},
                                {"last_failure", json_unless_empty(status.last_failure)},
                                {"workers", workers}}) +
         '\n';
}

std::string views_json(const job_view& job) {
  json::array all;
  for (const view_facts& each : job.facts->views) {
    all.push_back(json::object{{"name", each.name},
                               {"sql", json_unless_empty(each.sql)},
                               {"plan", json_unless_empty(each.plan)},
                               {"stage_index", json_or_null(each.sink)}});
  }
  return json_text(all) + '\n';
}

} // namespace weir
