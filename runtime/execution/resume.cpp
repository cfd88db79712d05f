#include <weir/runtime/execution/resume.hpp>

#include <weir/actors/channels/in_flight.hpp>
#include <weir/actors/operators/process/declared_states.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/actors/tasks/rank_range.hpp>
#include <weir/actors/tasks/sink_host.hpp>
#include <weir/actors/tasks/source_state.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

using effect = state_change::effect;

/// The name that the user gave to the operator of which a stage is a part.
std::string operator_of(const std::string& stage_name) {
  return stage_name.substr(0, stage_name.find('/'));
}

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

void check_reset_names(const plan& job, const checkpoint* stored,
                       const std::vector<std::string>& names) {
  std::vector<std::string> known;
  for (const stage& each : job.stages()) {
    if (each.inputs.empty() || is_stateful_operator(each)) known.push_back(operator_of(each.name));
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
                         "published; it can go after a run that stops cleanly"});
    }
  }
}

/// Sorts the stored stages into those that are kept and the rest.
resume_point match_stages(const plan& job, const checkpoint& stored,
                          const std::vector<std::string>& reset_state) {
  resume_point point;
  auto kept = std::make_shared<checkpoint>(checkpoint{stored.id, stored.taken_at, stored.finished});
  for (const stage_state& was : stored.stages) {
    const auto current =
        std::find_if(job.stages().begin(), job.stages().end(),
                     [&](const stage& each) { return stored_state_of(&stored, each) == &was; });
    if (!was.stateful) {
      if (was.type != "sink" && rows_in_flight(was) == 0) continue;
      if (was.type != "sink") check_takes_rows_in_flight(job, current, was);
      kept->stages.push_back(was);
    } else if (std::find(reset_state.begin(), reset_state.end(), operator_of(was.name)) !=
               reset_state.end()) {
      point.changes.push_back({was.name, effect::reset, "its state is dropped, as asked"});
    } else if (current == job.stages().end()) {
      point.changes.push_back(
          {was.name, effect::refused,
           fmt::format("the job no longer has this {}; if it was renamed, give it its old name",
                       was.type)});
    } else {
      point.changes.push_back(compare(job, *current, was));
      if (point.changes.back().what != effect::refused) kept->stages.push_back(was);
    }
  }
  place_new_sources(job, stored, *kept);
  point.from = std::move(kept);
  return point;
}

/// Whether a new stage filters a changelog for a stored one, which holds rows that it would stop.
bool filters_stored_rows(const plan& job, const stage& added, const checkpoint& stored,
                         const std::vector<std::string>& reset_state) {
  const auto is_reset = [&](const stage& each) {
    return std::ranges::count(reset_state, operator_of(each.name)) > 0;
  };
  if (added.type != "filter" || is_reset(added)) return false;
  std::vector<char> is_behind;
  for (const stage& each : job.stages()) {
    const bool reads_it = std::ranges::any_of(
        each.inputs, [&](const edge& input) { return is_behind[input.from.stage] != 0; });
    if (reads_it && stored_state_of(&stored, each) != nullptr && !is_reset(each)) return true;
    is_behind.push_back(reads_it || &each == &added ? 1 : 0);
  }
  return false;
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

/// Returns whether any source has input that the checkpoint has not seen.
bool verify_connectors(const job_setup& setup, const job_record& job,
                       const std::shared_ptr<const checkpoint>& from) {
  bool more_input = false;
  for (std::size_t index = 0; index < setup.job.stages().size(); ++index) {
    const stage& each = setup.job.stages()[index];
    if (const auto* sink = std::get_if<sink_spec>(&each.spec)) {
      sink_transaction restored = transaction_of(from, setup.job, index);
      restored.published = restored.id == job.published;
      sink->connector->verify(context_before_start(setup, index, job), restored);
    } else if (each.inputs.empty() && stored_state_of(from.get(), each) != nullptr) {
      const source_connector& source = *std::get<source_spec>(each.spec).connector;
      const auto positions = restore_source(from.get(), setup.job, index).positions();
      more_input = source.verify(context_before_start(setup, index, job), positions) ||
                   source.endless() || more_input;
    }
  }
  return more_input;
}

} // namespace

resume_point match_state(const job_setup& setup, const job_record& job,
                         const std::shared_ptr<const checkpoint>& stored,
                         const std::vector<std::string>& reset_state) {
  check_reset_names(setup.job, stored.get(), reset_state);
  resume_point point = stored ? match_stages(setup.job, *stored, reset_state) : resume_point{};
  if (stored) {
    note_dropped_sinks(setup.job, *stored, stored->id == job.published, reset_state, point.changes);
  }
  for (const stage& each : setup.job.stages()) {
    const stage_state* was = stored_state_of(stored.get(), each);
    if ((each.inputs.empty() || is_stateful_operator(each)) && (was == nullptr || !was->stateful)) {
      const bool is_refused = stored && filters_stored_rows(setup.job, each, *stored, reset_state);
      point.changes.push_back({each.name, is_refused ? effect::refused : effect::added,
                               is_refused ? "it is a new filter on a changelog, and the rows that "
                                            "its readers already hold have not passed it"
                                          : "it starts without state"});
    }
  }
  return point;
}

resume_point find_resume_point(const job_setup& setup, const job_record& job,
                               const std::shared_ptr<const checkpoint>& stored,
                               const std::vector<std::string>& reset_state) {
  resume_point point = match_state(setup, job, stored, reset_state);
  const bool more_input = verify_connectors(setup, job, point.from);
  if (!stored || !stored->finished) return point;
  if (more_input || !reset_state.empty() || !is_same_job(setup.job, *stored)) {
    throw error{
        errc::incompatible_state,
        fmt::format(
            "this job has already finished, and {} has changed since; run it with --fresh to "
            "discard its state and output and start again",
            more_input ? "its input" : "its definition")};
  }
  point.finished = job.published == stored->id;
  return point;
}

void throw_if_refused(const std::vector<state_change>& changes) {
  for (const state_change& each : changes) {
    if (each.what != effect::refused) continue;
    throw error{
        errc::incompatible_state,
        fmt::format(
            "cannot resume '{0}': {1}. Undo the change, drop its state with --reset-state {0}, "
            "or start again with --fresh",
            operator_of(each.name), each.reason)};
  }
}

connector_context context_before_start(const job_setup& setup, std::size_t stage,
                                       const job_record& job) {
  connector_context context = setup.context_of(stage, job.id, job.attempt);
  context.now = []() -> timestamp { return std::chrono::system_clock::now(); };
  return context;
}

} // namespace weir
