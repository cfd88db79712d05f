#include <weir/runtime/diagnosis/operator_bench.hpp>
#include <weir/runtime/diagnosis/probes.hpp>

#include <algorithm>

namespace weir::diagnostics {
namespace {

constexpr const char* clock_remedy =
    "take times from the rows, and use event-time timers, not system_clock, now(), ticks or "
    "processing-time timers. If the clock is meant to matter, list the sink as unrepeatable.";

class operator_probe {
public:
  explicit operator_probe(const probe_order& order)
      : order_{order}, job_{order.make().job}, stage_{order.suspect.stage} {}

  std::optional<finding> run() && {
    // Comes first in any case: no other experiment means anything if this one differs.
    experiments_.push_back(run_again(on_bench({})));
    if (order_.seen == symptom::repetition) experiments_.back().repeats = 32;
    if (order_.seen == symptom::seed) {
      vary_recovery();
      vary_arrival();
      vary_instances();
      vary_event_times();
    } else {
      vary_date();
    }
    add(cause::impure_code, "if wall-clock time passes between its input rows", "at once", "slowly",
        {}, {.length = std::chrono::seconds{10}})
        .remedy = clock_remedy;
    return first_difference(job_, stage_, order_.rows, experiments_);
  }

private:
  [[nodiscard]] trial on_bench(const bench_script& script) const {
    return [&order = order_, script](const arrivals& rows) {
      const plan fresh = order.make().job;
      return outcome_of([&] { return run_on_bench(fresh, order.suspect, rows, script); });
    };
  }

  experiment& add(cause kind, std::string condition, std::string control_label,
                  std::string varied_label, const bench_script& control,
                  const bench_script& varied) {
    return experiments_.emplace_back(experiment{kind, std::move(condition),
                                                std::move(control_label), std::move(varied_label),
                                                on_bench(control), on_bench(varied)});
  }

  void vary_date() {
    const auto on_day = [](timestamp date) { return "on " + day_of(date); };
    for (const timestamp date : {other_dates[1], other_dates[0] + std::chrono::years{19}}) {
      add(cause::impure_code, "on another date, so it reads the wall clock", on_day(other_dates[0]),
          on_day(date), {}, {.date = date})
          .remedy = clock_remedy;
    }
  }

  /// The control takes the same checkpoints, since a checkpoint alone may regroup rows.
  void vary_recovery() {
    const bench_script control{.between = interruption::checkpoint};
    add(cause::state_outside_checkpoint, "if it is restored from a checkpoint after each input row",
        "undisturbed", "restored", control, {.between = interruption::restore});
    add(cause::state_outside_checkpoint,
        "if each input row is rolled back once and comes again, so something outlives the rollback",
        "undisturbed", "rolled back", control, {.between = interruption::rollback});
  }

  void vary_arrival() {
    std::ranges::move(other_orders(job_, stage_, on_bench({}), order_.rows, order_.calm),
                      std::back_inserter(experiments_));
    add(cause::arrival_order, "if watermarks arrive later, and with them its timers",
        "early watermarks", "late watermarks", {}, {.late_watermarks = true})
        .remedy = "how far the watermark has come when a record is handled depends on timing. Keep "
                  "watermark() out of the results, and with ordered = false also whether a timer "
                  "has fired yet.";
    const auto regroup = [this](const char* label, const bench_script& varied) {
      add(cause::arrival_order, "if the same rows are grouped differently on arrival",
          "in one batch", label, {.large_batches = true}, varied)
          .remedy = "batches and checkpoints divide the rows anywhere. An aggregator's merge() of "
                    "two parts must give what add() gives for all their rows; sum integers, not "
                    "doubles.";
    };
    regroup("one by one", {});
    regroup("in parts", {.between = interruption::checkpoint});
  }

  void vary_instances() {
    std::size_t instances = 1;
    for (const arrival& each : order_.rows)
      instances = std::max(instances, each.to_all ? 2 : each.receiver + 1);
    if (instances == 1 || job_.stages()[stage_].parallelism) return;
    add(cause::parallelism, "if several instances share the input rows", "1 instance",
        std::to_string(instances) + " instances", {}, {.instances = instances});
  }

  void vary_event_times() {
    const auto places = places_in(job_, stage_, order_.rows, order_.calm);
    if (!places) return;
    std::unordered_map<const char*, timestamp> time_of;
    for (std::size_t index = 0; index < places->size(); ++index)
      time_of[order_.rows[index].row.data] = order_.calm[(*places)[index]].row.time;
    experiment& added =
        add(cause::impure_code,
            "with the event times that the same rows had in the run without faults. Those differ "
            "from run to run, as they do when they are taken from the wall clock",
            "failing run's times", "fault-free times", {}, {});
    added.remedy =
        "a spout's tuples, and the results of processing-time timers, have no event time "
        "of their own. Read the rows from a source with event_time(), or list the sink "
        "as unrepeatable.";
    added.rearrange = [time_of = std::move(time_of)](arrivals some) {
      for (arrival& each : some) each.row.time = time_of.at(each.row.data);
      return some;
    };
  }

  const probe_order& order_;
  plan job_;
  std::size_t stage_;
  std::vector<experiment> experiments_;
};

} // namespace

std::optional<finding> probe_operator(const probe_order& order) {
  return operator_probe{order}.run();
}

std::optional<finding> probe(const probe_order& order) {
  const plan job = order.make().job;
  const stage& suspect = job.stages()[order.suspect.stage];
  // Spares each trial the redirection, and has it build the job on the same date.
  const pretended_date throughout{std::chrono::system_clock::now()};
  if (std::holds_alternative<source_spec>(suspect.spec)) return probe_source(order);
  if (std::holds_alternative<sink_spec>(suspect.spec)) return probe_sink(order);
  // How far it combines rows is meant to vary, and so is what a bolt makes of a tuple's replay.
  if (suspect.type == "partial" || gets_tuples_at_least_once(job, order.suspect.stage))
    return std::nullopt;
  return probe_operator(order);
}

} // namespace weir::diagnostics
