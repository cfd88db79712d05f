#include <weir/runtime/execution/resume.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/operators/process/declared_states.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/actors/tasks/rank_range.hpp>
#include <weir/actors/tasks/sink_state.hpp>
#include <weir/actors/tasks/source_state.hpp>
#include <weir/runtime/execution/backfill.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

using effect = state_change::effect;

std::string setting_of(const settings& from, const std::string& key) {
  const auto found = from.find(key);
  return found == from.end() ? "" : found->second;
}

std::optional<std::string> changed_setting(const settings& stored, const settings& current) {
  settings all = stored;
  all.insert(current.begin(), current.end());
  const auto shown = [](const settings& from, const std::string& key) {
    const auto found = from.find(key);
    return found == from.end() ? "unset" : "'" + found->second + "'";
  };
  for (const auto& entry : all) {
    if (is_note(entry.first)) continue;
    const std::string before = setting_of(stored, entry.first);
    const std::string after = setting_of(current, entry.first);
    if (is_digest(before) || is_digest(after)) {
      if (digest_of(before) == digest_of(after)) continue;
      return fmt::format("its {} has changed", entry.first);
    }
    const std::string was = shown(stored, entry.first);
    const std::string is = shown(current, entry.first);
    if (was != is) return fmt::format("its {} was {} and is now {}", entry.first, was, is);
  }
  return std::nullopt;
}

state_change compare(const plan& job, const stage& current, const stage_state& stored) {
  if (stored.type != current.type || stored.inputs.size() != current.inputs.size()) {
    return {current.name, effect::refused,
            fmt::format("its type was {} and is now {}", stored.type, current.type)};
  }
  if (const auto difference = changed_setting(stored.settings, current.settings)) {
    return {current.name, effect::refused, *difference};
  }
  if (const auto difference = changed_state(stored.settings, current.settings))
    return {current.name, effect::refused, *difference};
  state_change change{current.name, effect::kept};
  for (std::size_t input = 0; input < current.inputs.size(); ++input) {
    const stream_info& now = job.stream(current.inputs[input].from);
    auto reason = retyped_column(stored.inputs[input], now.columns);
    if (!reason) reason = renamed_column(stored.inputs[input], now.columns);
    if (reason) {
      return {current.name, effect::refused,
              fmt::format("in its input '{}', column {}", now.name, *reason)};
    }
    if (upgrade_between(stored.inputs[input], now.columns)) {
      change = {
          current.name, effect::upgraded,
          fmt::format("the columns of '{}' have changed; stored rows have no value in new ones",
                      now.name)};
    }
  }
  return change;
}

/// A view counts as stateful whatever its steps, because its output stands for all of its input.
bool has_verdict(const stage& which) {
  return which.inputs.empty() || is_stateful_operator(which) || which.type == "view";
}

std::string ways_out_of(const std::string& stage_name) {
  return fmt::format("Undo the change, drop its state with --reset-state {}, or start again with "
                     "--fresh",
                     operator_of(stage_name));
}

std::string ways_to_change(const stage& which) {
  if (which.inputs.empty()) return ways_out_of(which.name);
  const std::string name = operator_of(which.name);
  const std::string rebuild =
      "compute it again in place of its earlier output with --rebuild " + name;
  if (which.type == "view") return "Undo the change, or " + rebuild;
  return fmt::format("Undo the change, {}, or have it see only later rows with --reset-state {}",
                     rebuild, name);
}

void check_rebuild_names(const plan& job, const run_options& asked) {
  std::vector<std::string> known;
  for (const stage& each : job.stages()) {
    if (!each.inputs.empty() && each.type != "sink" && each.name == operator_of(each.name))
      known.push_back(each.name);
  }
  for (const std::string& name : asked.rebuild) {
    if (std::ranges::count(asked.reset_state, name) > 0)
      throw error{errc::invalid_job, fmt::format("'{}' cannot be both rebuilt and reset", name)};
    if (std::ranges::count(known, name) > 0) continue;
    throw error{errc::invalid_job,
                fmt::format("cannot rebuild '{}': no view or operator has that name{}", name,
                            suggest(name, known))};
  }
}

void check_reset_names(const plan& job, const checkpoint* stored,
                       const std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const stage& each : job.stages()) {
    if (has_verdict(each)) known.push_back(operator_of(each.name));
  }
  for (std::size_t index = 0; stored != nullptr && index < stored->stages.size(); ++index) {
    if (stored->stages[index].stateful) known.push_back(operator_of(stored->stages[index].name));
    if (stored->stages[index].type == "sink") known.push_back("sink." + stored->stages[index].name);
  }
  for (const std::string& name : names) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    throw error{errc::invalid_job,
                fmt::format("cannot reset '{}': no operator with state has that name{}", name,
                            suggest(name, known))};
  }
}

/// A stateless operator may change freely, but rows that were waiting for it must still pass it.
void check_takes_rows_in_flight(const plan& job, std::vector<stage>::const_iterator current,
                                const stage_state& stored) {
  if (current != job.stages().end() && compare(job, *current, stored).what != effect::refused)
    return;
  throw error{errc::incompatible_state,
              fmt::format("the last checkpoint is unaligned and holds rows on their way to '{}', "
                          "which is gone or has changed; run the job as it was and stop it "
                          "cleanly before you change it, or start again with --fresh",
                          operator_of(stored.name))};
}

/// After a crash, rows of the last checkpoint may have yet to reach a sink that the job has lost.
void note_dropped_sinks(const plan& job, const checkpoint& stored, bool published,
                        const std::vector<std::string>& reset_state,
                        std::vector<state_change>& changes) {
  for (const stage_state& was : stored.stages) {
    const auto takes_it = [&](const stage& each) { return stored_state_of(&stored, each) == &was; };
    if (was.type != "sink" || std::ranges::any_of(job.stages(), takes_it)) continue;
    const sink_transaction last = summary_of(was);
    if (rows_in_flight(was) == 0 && (published || (last.rows == 0 && last.prepared.empty())))
      continue;
    // A stream may have the same name, and must be able to keep its state.
    const std::string name = "sink." + was.name;
    if (std::ranges::count(reset_state, name) + std::ranges::count(reset_state, was.name) > 0) {
      changes.push_back({name, effect::reset, "its unpublished rows are dropped, as asked"});
    } else {
      changes.push_back({name, effect::refused,
                         "the job no longer has this sink, whose last rows may not have been "
                         "published; it can go after a run that stops cleanly",
                         ways_out_of(name)});
    }
  }
}

bool is_view_in(const checkpoint& stored, const std::string& name) {
  return std::ranges::any_of(stored.stages, [&](const stage_state& each) {
    return each.type == "view" && each.name == name;
  });
}

/// Whether a view has been added, removed or changed.
bool views_differ(const plan& job, const checkpoint& stored) {
  std::ptrdiff_t unmatched = std::ranges::count(stored.stages, "view", &stage_state::type);
  for (const stage& each : job.stages()) {
    if (each.type != "view") continue;
    const stage_state* was = stored_state_of(&stored, each);
    if (was == nullptr || was->type != "view" || changed_setting(was->settings, each.settings))
      return true;
    --unmatched;
  }
  return unmatched != 0;
}

/// What becomes of stored state that no stage of the job has a claim to; nothing if it just goes.
std::optional<state_change> verdict_on_orphan(const plan& job, const checkpoint& stored,
                                              const stage_state& was, const run_options& asked) {
  const std::string name = operator_of(was.name);
  if (is_implied(was.name, was.type) || std::ranges::count(asked.rebuild, name) > 0)
    return std::nullopt;
  if (std::ranges::count(asked.reset_state, name) > 0)
    return state_change{was.name, effect::reset, "its state is dropped, as asked"};
  if (was.type == "view")
    return state_change{name, effect::reset, "the job no longer has this view"};
  if (is_view_in(stored, name)) return std::nullopt;
  // A table is a source only as long as a view reads it.
  const stage_state* whole = stored.find(name);
  if (whole != nullptr && whole->inputs.empty() && views_differ(job, stored))
    return state_change{was.name, effect::reset, "no view reads it any more"};
  return state_change{
      was.name, effect::refused,
      fmt::format("the job no longer has this {}; if it was renamed, give it its old name",
                  was.type),
      ways_out_of(name)};
}

state_change verdict_on(const plan& job, const stage& current, const stage_state& was) {
  state_change change = compare(job, current, was);
  if (change.what == effect::refused) change.remedy = ways_to_change(current);
  // The inputs of a view's own stage are those of its query's last steps.
  if (change.what == effect::upgraded && current.type == "view")
    return {current.name, effect::kept};
  return change;
}

/// Sorts the stored stages into those that are kept and the rest.
resume_point match_stages(const plan& job, const checkpoint& stored, const run_options& asked) {
  resume_point point{.fates = stage_fates(job, stored, asked)};
  auto kept = std::make_shared<checkpoint>(checkpoint{stored.id, stored.taken_at, stored.finished});
  for (const stage_state& was : stored.stages) {
    const auto current = std::ranges::find_if(
        job.stages(), [&](const stage& each) { return stored_state_of(&stored, each) == &was; });
    const bool is_gone = current == job.stages().end();
    const stage_fate fate =
        is_gone ? stage_fate::resumed
                : point.fates[static_cast<std::size_t>(current - job.stages().begin())];
    if (starts_over(fate)) continue;
    if (!was.stateful && was.type != "sink" && rows_in_flight(was) > 0)
      check_takes_rows_in_flight(job, current, was);

    std::optional<state_change> verdict;
    if (was.stateful || was.type == "view") {
      verdict = is_gone ? verdict_on_orphan(job, stored, was, asked)
                : fate == stage_fate::reset
                    ? state_change{was.name, effect::reset, "its state is dropped, as asked"}
                    : verdict_on(job, *current, was);
    }
    const bool is_refused = verdict && verdict->what == effect::refused;
    if (verdict && (is_refused || !is_implied(was.name, was.type)))
      point.changes.push_back(std::move(*verdict));
    // A view is kept as well, so that a checkpoint that a backfill makes of this one still has it.
    const bool resumes = !is_gone && fate == stage_fate::resumed && !is_refused &&
                         (was.stateful || was.type == "view");
    if (resumes || (!was.stateful && (was.type == "sink" || rows_in_flight(was) > 0)))
      kept->stages.push_back(was);
  }
  place_new_sources(job, stored, *kept);
  point.from = std::move(kept);
  return point;
}

/// The verdict on a stage that takes no stored state.
state_change verdict_on_new(const plan& job, std::size_t index, const checkpoint* stored,
                            std::span<const stage_fate> fates) {
  const stage& added = job.stages()[index];
  if (stored == nullptr || added.inputs.empty() || fates[index] == stage_fate::reset)
    return {added.name, effect::added, "it starts without state"};
  if (fates[index] == stage_fate::rebuilt)
    return {added.name, effect::backfilled, "it is computed again, as asked"};
  const bool changes_rows =
      added.name == operator_of(added.name) && !added.outputs.empty() && added.outputs[0].changelog;
  if ((added.type == "filter" || changes_rows) && feeds_kept_state(job, index, *stored, fates)) {
    return {added.name, effect::refused,
            fmt::format("it is a new {} on a changelog, and the rows that its readers already hold "
                        "have not passed it",
                        added.type),
            ways_to_change(added)};
  }
  if (fates[index] == stage_fate::backfilled)
    return {added.name, effect::backfilled, "it is new, and first reads all that the job has read"};
  return {added.name, effect::added, "it starts without state"};
}

sink_transaction summary_of_stage(const checkpoint* stored, const stage& sink) {
  const stage_state* was = stored_state_of(stored, sink);
  return was == nullptr ? sink_transaction{} : summary_of(*was);
}

/// Lists the sinks whose output goes, and refuses a rebuild where that cannot be taken back.
void note_replaced_output(const job_setup& setup, const job_record& job, const checkpoint& stored,
                          resume_point& point) {
  for (std::size_t index = 0; index < setup.job.stages().size(); ++index) {
    const stage& each = setup.job.stages()[index];
    const auto* sink = std::get_if<sink_spec>(&each.spec);
    if (sink == nullptr) continue;
    const stage_state* was = stored_state_of(&stored, each);
    const bool is_under_way = was != nullptr && was->settings.contains(replaces_output_note);
    if (point.fates[index] != stage_fate::rebuilt && !is_under_way) continue;
    const sink_transaction last = summary_of_stage(&stored, each);
    const std::string name = "sink." + each.name;
    if (!sink->connector->confined()) {
      if (last.first_row + last.rows == 0) continue;
      point.changes.push_back({name, effect::refused,
                               "the rows that it has written are not in files that weir can remove",
                               "Give the view or sink a new name and an empty destination"});
    } else if (is_under_way || sink->connector->accounts_for_output(
                                   context_before_start(setup, index, job), last)) {
      point.replaced.push_back(index);
      point.changes.push_back({name, effect::backfilled, "its earlier output is removed"});
    }
  }
}

bool is_redefined(const stage& current, const stage_state& stored) {
  const std::string was = setting_of(stored.settings, definition_note);
  return !was.empty() && was != setting_of(current.settings, definition_note);
}

bool is_same_job(const plan& job, const checkpoint& stored) {
  return job.stages().size() == stored.stages.size() &&
         std::all_of(job.stages().begin(), job.stages().end(), [&](const stage& each) {
           const stage_state* was = stored_state_of(&stored, each);
           return was != nullptr && compare(job, each, *was).what == effect::kept &&
                  !is_redefined(each, *was);
         });
}

/// A finished job may have its views changed, and anything rebuilt, if the rest is as it was.
bool may_reopen(const plan& job, const checkpoint& stored, const resume_point& point,
                const run_options& asked) {
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    const stage& each = job.stages()[index];
    const stage_state* was = stored_state_of(&stored, each);
    if (was != nullptr && !starts_over(point.fates[index]) && each.type != "view" &&
        each.type != "sink" && is_redefined(each, *was)) {
      return false;
    }
  }
  return !asked.rebuild.empty() || views_differ(job, stored);
}

/// Its input has ended, but a destination has yet to take rows, and may take a change to do so.
bool awaits_destination(const plan& job, const job_record& record, const checkpoint& stored) {
  return record.published != stored.id && std::ranges::any_of(job.stages(), [&](const stage& each) {
           const auto* sink = std::get_if<sink_spec>(&each.spec);
           return sink != nullptr && !sink->connector->has_writers() &&
                  summary_of_stage(&stored, each).rows > 0;
         });
}

/// Returns whether any source has input that the checkpoint has not seen.
bool verify_connectors(const job_setup& setup, const job_record& job, const checkpoint* stored,
                       const resume_point& point) {
  const std::shared_ptr<const checkpoint>& from = point.from;
  bool more_input = false;
  for (std::size_t index = 0; index < setup.job.stages().size(); ++index) {
    const stage& each = setup.job.stages()[index];
    if (const auto* source = std::get_if<source_spec>(&each.spec)) {
      if (const auto* table = as_transactional(*source->connector))
        table->check(context_before_start(setup, index, job));
    }
    if (const auto* sink = std::get_if<sink_spec>(&each.spec)) {
      if (std::ranges::count(point.replaced, index) > 0) continue;
      sink_transaction restored = transaction_of(from, setup.job, index);
      restored.published = restored.id == job.published;
      if (sink->connector->has_writers() &&
          summary_of_stage(from.get(), each).rows > restored.rows) {
        throw rows_for_another_destination(each.name);
      }
      sink->connector->verify(context_before_start(setup, index, job), restored);
    } else if (each.inputs.empty() && stored_state_of(from.get(), each) != nullptr) {
      const source_connector& source = *std::get<source_spec>(each.spec).connector;
      const auto positions = restore_source(from.get(), setup.job, index).positions();
      const bool has_more =
          source.verify(context_before_start(setup, index, job), positions) || source.endless();
      more_input = more_input || (has_more && stored_state_of(stored, each) != nullptr);
    }
  }
  return more_input;
}

} // namespace

resume_point match_state(const job_setup& setup, const job_record& job,
                         const std::shared_ptr<const checkpoint>& stored,
                         const run_options& asked) {
  check_reset_names(setup.job, stored.get(), asked.reset_state);
  check_rebuild_names(setup.job, asked);
  resume_point point = stored ? match_stages(setup.job, *stored, asked) : resume_point{};
  if (stored) {
    note_dropped_sinks(setup.job, *stored, stored->id == job.published, asked.reset_state,
                       point.changes);
  }
  for (std::size_t index = 0; index < setup.job.stages().size(); ++index) {
    const stage& each = setup.job.stages()[index];
    if (!has_verdict(each) || is_implied(each.name, each.type)) continue;
    const stage_state* was = stored_state_of(stored.get(), each);
    if (was == nullptr || (!was->stateful && was->type != "view") ||
        starts_over(point.fates[index]))
      point.changes.push_back(verdict_on_new(setup.job, index, stored.get(), point.fates));
  }
  return point;
}

resume_point find_resume_point(const job_setup& setup, const job_record& job,
                               const std::shared_ptr<const checkpoint>& stored,
                               const run_options& asked) {
  resume_point point = match_state(setup, job, stored, asked);
  if (stored) note_replaced_output(setup, job, *stored, point);
  const bool may_change =
      stored && stored->finished &&
      (may_reopen(setup.job, *stored, point, asked) || awaits_destination(setup.job, job, *stored));
  // The output of a view that is refused need not fit its new query.
  if (std::ranges::count(point.changes, effect::refused, &state_change::what) > 0 &&
      (!stored->finished || may_change)) {
    return point;
  }
  const bool more_input = verify_connectors(setup, job, stored.get(), point);
  if (stored && stored->finished) {
    const bool is_same = asked.rebuild.empty() && is_same_job(setup.job, *stored);
    if (more_input || !asked.reset_state.empty() || (!is_same && !may_change)) {
      throw error{
          errc::incompatible_state,
          fmt::format(
              "this job has already finished, and {} has changed since; run it with --fresh "
              "to discard its state and output and start again{}",
              more_input ? "its input" : "its definition",
              more_input ? "" : ", or with --rebuild for each new or changed operator")};
    }
    point.finished = is_same && job.published == stored->id;
  }
  for (state_change& refusal : backfill_obstacles(setup, job, point)) {
    std::erase_if(point.changes, [&](const state_change& each) {
      return each.what == effect::backfilled && operator_of(each.name) == refusal.name;
    });
    point.changes.push_back(std::move(refusal));
  }
  return point;
}

void throw_if_refused(const std::vector<state_change>& changes) {
  for (const state_change& each : changes) {
    if (each.what != effect::refused) continue;
    throw error{errc::incompatible_state,
                fmt::format("cannot resume '{}': {}. {}", operator_of(each.name), each.reason,
                            each.remedy)};
  }
}

connector_context context_before_start(const job_setup& setup, std::size_t stage,
                                       const job_record& job) {
  connector_context context = setup.context_of(stage, job.id, job.attempt);
  context.now = []() -> timestamp { return std::chrono::system_clock::now(); };
  return context;
}

} // namespace weir
