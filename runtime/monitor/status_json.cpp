#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/job_view.hpp>
#include <weir/runtime/monitor/json_text.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>
#include <weir/serialization/text/time_text.hpp>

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

json::object stage_json(const stage_status& stage, const stage_facts& facts,
                        const stage_load& load) {
  const stage_totals total = total_of(stage);
  json::object made{{"name", stage.name},
                    {"type", stage.type},
                    {"step", json_unless_empty(facts.step)},
                    {"inputs", json::array(stage.inputs.begin(), stage.inputs.end())},
                    {"stateful", facts.stateful},
                    {"rows_in", total.rows_in},
                    {"rows_out", total.rows_out},
                    {"rows_in_per_second", finite_or_null(load.rows_in)},
                    {"rows_out_per_second", finite_or_null(load.rows_out)},
                    {"busy", finite_or_null(load.busy)},
                    {"blocked", finite_or_null(load.blocked)},
                    {"state_rows", total.state_rows},
                    {"state_bytes", total.state_bytes},
                    {"watermark", watermark_json(total.watermark)},
                    {"trouble", json_unless_empty(total.trouble)},
                    {"counters", json::object(total.counters.begin(), total.counters.end())},
                    {"instances", instances_json(stage)}};
  if (total.is_source()) {
    made["partitions"] = partitions_json(stage);
    made["delays"] = delays_json(total.delays);
  }
  if (total.is_sink()) {
    made["written"] = total.written;
    made["bad"] = total.rejected;
    made["pending"] = total.pending;
  }
  return made;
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
    stages.push_back(stage_json(status.stages[index], job.facts[index], job.loads[index]));
  json::array workers;
  for (const worker_status& worker : workers_of(status)) {
    workers.push_back(json::object{{"node", worker.node},
                                   {"address", worker.address},
                                   {"connected", worker.connected},
                                   {"rows", worker.rows}});
  }
  const json::object diagnosis{{"cause", job.verdict.cause},
                               {"stage", json_unless_empty(job.verdict.stage)},
                               {"text", job.verdict.text},
                               {"stuck", job.verdict.stuck}};
  return json_text(json::object{{"job", job.name},
                                {"phase", name_of(status.phase)},
                                {"elapsed_seconds", to_seconds(status.elapsed)},
                                {"diagnosis", diagnosis},
                                {"stages", stages},
                                {"checkpoints", checkpoints_json(status.checkpoints)},
                                {"recoveries", status.recoveries},
                                {"last_failure", json_unless_empty(status.last_failure)},
                                {"workers", workers}}) +
         '\n';
}

} // namespace weir
