#include <weir/runtime/execution/backfill.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/operators/changes/log_stage.hpp>
#include <weir/actors/tasks/operator_host.hpp>
#include <weir/actors/tasks/result_backlog.hpp>
#include <weir/actors/tasks/sink_state.hpp>
#include <weir/runtime/execution/replay_source.hpp>
#include <weir/runtime/execution/side_job.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace weir {
namespace {

/// Stands in for a sink, and saves all its rows as rows in flight.
class row_keeper final : public stream_operator {
public:
  explicit row_keeper(operator_context& context) : context_{context} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const tuning& limits = context_.limits();
    for (const record& each : rows.records) {
      unsealed_.add(each);
      if (unsealed_.rows() >= limits.block_rows || unsealed_.byte_size() >= limits.block_bytes)
        seal();
    }
    return {};
  }

  void save(snapshot& to) override {
    seal();
    flight_record kept;
    for (const auto& [rows, count] : sealed_) kept.add(0, *rows, count);
    to.parts.push_back(std::move(kept).finish());
  }

private:
  void seal() {
    if (unsealed_.empty()) return;
    const batch rows = unsealed_.take();
    sealed_.emplace_back(context_.blocks().seal(encode_batch(rows.records)), rows.records.size());
  }

  operator_context& context_;
  batch_builder unsealed_;
  std::vector<std::pair<held_block, std::size_t>> sealed_;
};

/// The part of a job that a backfill runs.
class backfill_scope {
public:
  backfill_scope(const plan& job, const resume_point& point)
      : job_{job}, point_{point}, needed_(job.stages().size()) {
    for (std::size_t index = point.fates.size(); index-- > 0;) {
      if (starts_over(point.fates[index])) needed_[index] = 1;
      if (needed_[index] == 0) continue;
      members_.insert(members_.begin(), index);
      for (const edge& input : job.stages()[index].inputs) needed_[input.from.stage] = 1;
    }
  }

  /// Places in the whole job, ascending.
  [[nodiscard]] const std::vector<std::size_t>& members() const { return members_; }

  /// What the job resumes this stage from, or null. The backfill runs a scratch copy of such a one.
  [[nodiscard]] const stage_state* kept(std::size_t index) const {
    return stored_state_of(point_.from.get(), job_.stages()[index]);
  }

  [[nodiscard]] source_state past_of(std::size_t source) const {
    return restore_source(point_.from.get(), job_, source);
  }

  /// What is read again of that: nothing, if its stored table stands in for it.
  [[nodiscard]] source_state replayed_past_of(std::size_t source) const {
    source_state past = past_of(source);
    if (replays_table(source + 1)) past.read = 0;
    return past;
  }

  /// Whether it keeps the table of a log that cannot be read again. That table is all that a view
  /// depends on, but a temporal join needs the earlier versions too.
  [[nodiscard]] bool replays_table(std::size_t index) const {
    const std::vector<stage>& stages = job_.stages();
    if (index == stages.size() || stages[index].type != "log" || needed_[index] == 0 ||
        kept(index) == nullptr ||
        is_rereadable(*std::get<source_spec>(stages[index - 1].spec).connector)) {
      return false;
    }
    const std::vector<char> reached = stages_behind(job_, index);
    return std::ranges::none_of(members_, [&](std::size_t each) {
      return reached[each] != 0 && stages[each].type == "temporal_join";
    });
  }

  /// A new source that only the backfill's stages read is read by it, beside the past of the
  /// others, rather than have all of that wait in state.
  [[nodiscard]] bool begins_here(std::size_t source) const {
    const auto& spec = std::get<source_spec>(job_.stages()[source].spec);
    if (!past_of(source).partitions.empty() || !is_rereadable(*spec.connector)) return false;
    const std::vector<char> reached = stages_behind(job_, source);
    for (std::size_t index = source + 1; index < reached.size(); ++index) {
      if (reached[index] != 0 && (needed_[index] == 0 || kept(index) != nullptr)) return false;
    }
    return true;
  }

  /// The names of the new and rebuilt operators behind a stage.
  [[nodiscard]] std::vector<std::string> operators_behind(std::size_t stage) const {
    const std::vector<char> reached = stages_behind(job_, stage);
    std::vector<std::string> names;
    for (const std::size_t index : members_) {
      const weir::stage& each = job_.stages()[index];
      if (reached[index] != 0 && starts_over(point_.fates[index]) && each.type != "sink" &&
          each.name == operator_of(each.name) &&
          (point_.fates[index] == stage_fate::rebuilt || each.type == "view" ||
           is_stateful_operator(each))) {
        names.push_back(each.name);
      }
    }
    return names;
  }

  /// A stateful operator behind `source` whose scratch copy must end as the stored one is, or null.
  [[nodiscard]] const stage* shared_behind(std::size_t source) const {
    const std::vector<char> reached = stages_behind(job_, source);
    for (const std::size_t index : members_) {
      if (index != source && reached[index] != 0 && kept(index) != nullptr && kept(index)->stateful)
        return &job_.stages()[index];
    }
    return nullptr;
  }

  [[nodiscard]] plan make_plan() const {
    plan part;
    std::vector<std::size_t> places(job_.stages().size());
    for (const std::size_t index : members_) {
      stage copy = job_.stages()[index];
      const bool is_sink = std::holds_alternative<sink_spec>(copy.spec);
      copy.label.clear();
      for (edge& input : copy.inputs) input.from.stage = places[input.from.stage];
      if (auto* source = std::get_if<source_spec>(&copy.spec)) {
        source->rate.reset();
        if (!begins_here(index)) *source = replay_of(*source, replayed_past_of(index));
      }
      if (replays_table(index)) replay_stored_table(copy);
      places[index] = part.add(is_sink ? keeper_for(copy) : std::move(copy)).stage;
      // Only now, since it may take late and bad rows, which no other stateful stage can.
      if (is_sink) std::get<operator_spec>(part.at(places[index]).spec).stateful = true;
    }
    return part;
  }

  /// Has the ranks of the sources, so that rows tie as they did the first time, and the tables
  /// that are replayed.
  [[nodiscard]] checkpoint make_start() const {
    checkpoint start{.id = point_.from->id};
    for (const std::size_t index : members_) {
      const stage& each = job_.stages()[index];
      if (replays_table(index)) start.stages.push_back(*kept(index));
      if (!each.inputs.empty()) continue;
      start.stages.push_back({.name = each.name, .type = each.type, .stateful = true});
      start.stages.back().snapshots.emplace_back().parts.push_back(past_of(index).ranks.save());
    }
    return start;
  }

private:
  static stage keeper_for(const stage& sink) {
    const auto make = [](operator_context& context) {
      return std::make_unique<row_keeper>(context);
    };
    return {.name = sink.name + "/backfill",
            .type = "backfill",
            .inputs = {{.from = sink.inputs[0].from, .route = routing::global, .aligned = false}},
            .spec = operator_spec{.make = make, .align = {.enabled = false}},
            .parallelism = 1};
  }

  const plan& job_;
  const resume_point& point_;
  std::vector<char> needed_;
  std::vector<std::size_t> members_;
};

void refuse_operators(const std::vector<std::string>& names, const std::string& reason,
                      std::vector<state_change>& into) {
  for (const std::string& name : names) {
    into.push_back({name, state_change::effect::refused, reason,
                    fmt::format("Undo the change, have it see only later rows with --reset-state "
                                "{}, or start again with --fresh",
                                name)});
  }
}

/// The past that was replayed must be the one that the job's other stages have seen.
void require_same_past(const plan& job, const backfill_scope& scope, const plan& part,
                       const checkpoint& reached) {
  std::vector<state_change> refusals;
  for (std::size_t place = 0; place < scope.members().size(); ++place) {
    const std::size_t index = scope.members()[place];
    const stage& each = job.stages()[index];
    const auto refuse = [&](const std::string& reason) {
      refuse_operators(scope.operators_behind(index), reason, refusals);
    };
    if (each.inputs.empty()) {
      if (scope.begins_here(index) || scope.replays_table(index + 1)) continue;
      const source_state was = scope.past_of(index);
      const source_state now = restore_source(&reached, part, place);
      const stage* shared = scope.shared_behind(index);
      if (now.read < was.read) {
        refuse(fmt::format("it must read '{}' from the start, but only {} of the {} rows that the "
                           "job has read are still there",
                           each.name, now.read, was.read));
      } else if (shared != nullptr && (now.late != was.late || now.bad != was.bad)) {
        refuse(fmt::format("it builds on '{}', which has not had the same rows: of '{}', {} were "
                           "late or bad then, and {} are now",
                           shared->name, each.name, was.late + was.bad, now.late + now.bad));
      }
    } else if (const stage_state* kept = scope.kept(index); kept != nullptr && kept->stateful &&
                                                            !each.outputs.empty() &&
                                                            !each.outputs[0].changelog) {
      for (std::size_t input = 0; input < each.inputs.size(); ++input) {
        if (least_watermark(*kept, input) == least_watermark(reached.stages[place], input))
          continue;
        refuse(fmt::format("it builds on '{}', whose watermark does not follow from the rows that "
                           "the job has read",
                           each.name));
      }
    }
  }
  throw_if_refused(refusals);
}

/// The first instance gets all the rows, and a commit has that one's first.
stage_state backfilled_sink(const stage& sink, stage_state kept_rows, std::size_t instances) {
  stage_state made{.name = sink.name,
                   .type = sink.type,
                   .settings = sink.settings,
                   .inputs = std::move(kept_rows.inputs),
                   .snapshots = std::vector<snapshot>(instances)};
  made.snapshots[0].parts.push_back(*kept_rows.snapshots.at(0).find(in_flight_part));
  return made;
}

checkpoint run_backfill(const job_setup& setup, checkpoint_store& store, const resume_point& point,
                        const backfill_scope& scope, const run_options& options) {
  auto side = std::make_shared<job_setup>(setup);
  side->job = scope.make_plan();
  side->once = true;
  checkpoint reached = run_side_job(side, store, scope.make_start(), options);
  require_same_past(setup.job, scope, side->job, reached);

  checkpoint merged = *point.from;
  merged.finished = false;
  const layout tasks{setup.job, options.parallelism};
  for (std::size_t place = 0; place < scope.members().size(); ++place) {
    const std::size_t index = scope.members()[place];
    const stage& each = setup.job.stages()[index];
    stage_state& made = reached.stages[place];
    if (each.inputs.empty()) {
      if (!scope.begins_here(index)) continue;
      std::erase_if(merged.stages, [&](const stage_state& ranks_only) {
        return ranks_only.name == scope.kept(index)->name && ranks_only.type != "sink";
      });
      merged.stages.push_back(std::move(made));
    } else if (each.type == "sink") {
      merged.stages.push_back(backfilled_sink(each, std::move(made), tasks.instances(index)));
      if (std::ranges::count(point.replaced, index) > 0)
        merged.stages.back().settings[replaces_output_note] = "true";
    } else if (scope.kept(index) == nullptr && point.fates[index] != stage_fate::reset) {
      merged.stages.push_back(std::move(made));
    }
  }
  return merged;
}

} // namespace

std::vector<state_change> backfill_obstacles(const job_setup& setup, const job_record& job,
                                             const resume_point& point) {
  const backfill_scope scope{setup.job, point};
  std::vector<state_change> refusals;
  for (const std::size_t index : scope.members()) {
    const stage& each = setup.job.stages()[index];
    if (const auto* source = std::get_if<source_spec>(&each.spec)) {
      const auto obstacle =
          obstacle_to_replay(*source->connector, context_before_start(setup, index, job),
                             scope.replayed_past_of(index));
      if (!obstacle) continue;
      refuse_operators(
          scope.operators_behind(index),
          fmt::format("it must read '{}' from the start, but {}", each.name, *obstacle), refusals);
    } else if (const stage_state* kept = scope.kept(index);
               kept != nullptr &&
               (kept->snapshots.at(0).find(in_flight_part) != nullptr || has_backlog(*kept))) {
      for (const std::string& name : scope.operators_behind(index)) {
        refusals.push_back(
            {name, state_change::effect::refused,
             fmt::format("the last checkpoint {}, so '{}' is not where its sources are",
                         has_backlog(*kept) ? "holds unsent results" : "is unaligned", each.name),
             "Run the job as it was and stop it cleanly before you change it"});
      }
    }
  }
  return refusals;
}

std::shared_ptr<const checkpoint> backfill(const job_setup& setup, checkpoint_store& store,
                                           const resume_point& point, const run_options& options) {
  std::shared_ptr<const checkpoint> from = point.from;
  if (const backfill_scope scope{setup.job, point}; !scope.members().empty()) {
    std::set<std::string> names;
    for (const std::size_t index : scope.members()) {
      if (!setup.job.stages()[index].inputs.empty()) continue;
      for (std::string& name : scope.operators_behind(index)) names.insert(std::move(name));
    }
    setup.inform(fmt::format("computing '{}' from the start", fmt::join(names, "', '")));
    store.save(run_backfill(setup, store, point, scope, options));
    from = store.latest();
  }
  if (point.replaced.empty()) return from;

  // Until the notes are gone, every run starts by doing this again.
  for (const std::size_t index : point.replaced) {
    const sink_connector& sink = *std::get<sink_spec>(setup.job.stages()[index].spec).connector;
    connector_context context = context_before_start(setup, index, store.job());
    // A mirror takes no write from a run that has lost it.
    context.confirm_ownership = [&] { store.set_job(store.job()); };
    sink.discard(context);
    sink.verify(context, transaction_of(from, setup.job, index));
  }
  checkpoint cleared = *from;
  for (stage_state& each : cleared.stages) each.settings.erase(replaces_output_note);
  store.save(cleared);
  return store.latest();
}

} // namespace weir
