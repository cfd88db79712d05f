#include <weir/runtime/monitor/http/metrics.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/stage_totals.hpp>
#include <weir/serialization/text/strings.hpp>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <limits>

namespace weir {
namespace {

using metric_labels = std::vector<prometheus::ClientMetric::Label>;

/// The job already counts, so each scrape builds its families anew and no registry is kept.
class metric_set {
public:
  template <class Number>
  void counter(const char* name, const char* help, const metric_labels& labels, Number value) {
    add(name, help, prometheus::MetricType::Counter, labels).counter.value =
        static_cast<double>(value);
  }

  template <class Number>
  void gauge(const char* name, const char* help, const metric_labels& labels, Number value) {
    add(name, help, prometheus::MetricType::Gauge, labels).gauge.value = static_cast<double>(value);
  }

  prometheus::ClientMetric& add(const char* name, const char* help, prometheus::MetricType type,
                                const metric_labels& labels) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      family = families_.insert(family, {.name = name, .help = help, .type = type});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = labels;
    // One label that is not UTF-8 would make Prometheus reject the whole scrape.
    for (auto& label : metric.label) label.value = repaired_utf8(label.value);
    return metric;
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer{}.Serialize(families_);
  }

private:
  std::vector<prometheus::MetricFamily> families_;
};

metric_labels with_label(metric_labels labels, const char* name, std::string_view value) {
  labels.push_back({name, std::string{value}});
  return labels;
}

void measure_delays(const delay_histogram& delays, prometheus::ClientMetric::Histogram& into) {
  // Prometheus needs the same bounds in every scrape.
  constexpr std::array bounds{0.0,
                              0.001,
                              0.01,
                              0.1,
                              1.0,
                              10.0,
                              60.0,
                              600.0,
                              3600.0,
                              86400.0,
                              std::numeric_limits<double>::infinity()};
  for (const double bound : bounds) into.bucket.push_back({.upper_bound = bound});
  for (const delay_histogram::bucket& found : delays.buckets()) {
    const double seconds = to_seconds(found.limit);
    into.sample_count += found.rows;
    into.sample_sum += seconds * static_cast<double>(found.rows);
    for (auto& bucket : into.bucket) {
      if (seconds <= bucket.upper_bound) bucket.cumulative_count += found.rows;
    }
  }
}

void measure_source(const stage_totals& source, const metric_labels& labels, metric_set& set) {
  set.counter("weir_source_rows_read_total", "Rows read in the job's life, late and bad ones too",
              labels, source.counter("read"));
  set.counter("weir_source_rows_late_total", "Late rows in the job's life", labels,
              source.counter("late"));
  set.counter("weir_source_rows_bad_total", "Bad rows skipped in the job's life", labels,
              source.counter("bad"));
  measure_delays(source.delays,
                 set.add("weir_source_delay_seconds",
                         "How far rows trailed the newest earlier row of their partition",
                         prometheus::MetricType::Histogram, labels)
                     .histogram);
}

void add_stage_metrics(const stage_status& stage, const stage_load& load, metric_set& set) {
  const stage_totals total = total_of(stage);
  const metric_labels labels{{"stage", stage.name}, {"type", stage.type}};
  duration busy{0};
  duration blocked{0};
  for (const instance_status& instance : stage.instances) {
    busy += instance.busy;
    blocked += instance.blocked;
  }
  set.gauge("weir_stage_instances", "Parallel instances", labels, stage.instances.size());
  set.counter("weir_stage_rows_in_total", "Rows received in this run", labels, total.rows_in);
  set.counter("weir_stage_rows_out_total", "Rows emitted in this run", labels, total.rows_out);
  set.counter("weir_stage_busy_seconds_total", "Time that its instances spent working", labels,
              to_seconds(busy));
  set.counter("weir_stage_blocked_seconds_total",
              "Time that its instances spent under backpressure", labels, to_seconds(blocked));
  set.gauge("weir_stage_hot_key_share", "The share of its input that one key has, if that is large",
            labels, load.hot_key_share);
  set.gauge("weir_stage_state_rows", "Unexpired rows or keys held", labels, total.state_rows);
  set.gauge("weir_stage_state_bytes", "Size of the state", labels, total.state_bytes);
  if (total.watermark != start_of_time && total.watermark != end_of_time) {
    set.gauge("weir_stage_watermark_timestamp_seconds", "The watermark, since 1970", labels,
              to_seconds(total.watermark.time_since_epoch()));
  }

  if (total.is_source()) {
    measure_source(total, labels, set);
  } else if (total.is_sink()) {
    set.counter("weir_sink_rows_written_total", "Rows committed in the job's life", labels,
                total.written);
    set.counter("weir_sink_rows_bad_total", "Rows that the destination rejected in the job's life",
                labels, total.rejected);
    set.counter("weir_sink_commit_seconds_total", "Time that its commits took in this run", labels,
                to_seconds(stage.commit_time));
    set.gauge("weir_sink_rows_pending", "Rows of durable checkpoints that wait for their commit",
              labels, static_cast<double>(total.pending));
  } else {
    for (const auto& [name, count] : total.counters) {
      set.counter("weir_operator_events_total", "An operator's own counts",
                  with_label(labels, "event", name), count);
    }
  }
}

} // namespace

std::string metrics_text(const job_view& job) {
  const job_status& status = job.status;
  const checkpoint_status& checkpoints = status.checkpoints;
  metric_set set;
  set.gauge("weir_job_info", "Always 1; the labels name the job, its phase and its diagnosis",
            {{"name", job.facts->name},
             {"phase", std::string{job.phase()}},
             {"cause", job.diagnoses.front().cause}},
            1);
  set.gauge("weir_job_stuck", "1 while results are held up", {}, job.is_stuck());
  for (const diagnosis& each : job.diagnoses) {
    set.gauge("weir_job_diagnosis", "1 for each cause that is diagnosed now",
              {{"cause", each.cause},
               {"stage", each.stage ? status.stages[*each.stage].name : ""},
               {"type", each.stage ? status.stages[*each.stage].type : ""}},
              1);
  }
  set.gauge("weir_job_uptime_seconds", "Time since this run started", {},
            to_seconds(status.elapsed));
  set.counter("weir_recoveries_total", "Rollbacks in this run", {}, status.recoveries);
  set.counter("weir_checkpoints_total", "Checkpoints completed in this run", {},
              checkpoints.completed);
  set.gauge("weir_checkpoint_duration_seconds", "How long the latest checkpoint took", {},
            to_seconds(checkpoints.latest_duration));
  set.gauge("weir_checkpoint_size_bytes", "What the latest checkpoint wrote", {},
            checkpoints.latest_bytes);
  set.gauge("weir_checkpoint_pending_seconds", "The age of the checkpoint under way", {},
            to_seconds(checkpoints.pending_for));
  set.gauge("weir_workers_connected", "Nodes that run the job", {},
            std::ranges::count_if(workers_of(status), &worker_status::connected));
  for (std::size_t index = 0; index < status.stages.size(); ++index)
    add_stage_metrics(status.stages[index], job.loads[index], set);
  return set.text();
}

} // namespace weir
