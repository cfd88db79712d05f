#include <weir/runtime/diagnosis/experiment.hpp>

#include <weir/runtime/diagnosis/fewest.hpp>

#include <fmt/core.h>

#include <deque>
#include <set>

namespace weir::diagnostics {
namespace {

using outcome_pair = std::pair<outcome, outcome>;

bool takes_changes(const plan& job, std::size_t stage) {
  return std::ranges::any_of(job.stages()[stage].inputs, [&](const edge& input) {
    return job.stream(input.from).changelog.has_value();
  });
}

std::optional<outcome_pair> difference_in(const experiment& which, const arrivals& rows) {
  const outcome control = which.control(rows);
  if (control.is_void) return std::nullopt;
  for (std::size_t count = 0; count < which.repeats; ++count) {
    if (outcome again = which.varied(rows); again != control) return {{control, std::move(again)}};
  }
  if (which.repeats > 0) return std::nullopt;
  outcome varied = which.varied(which.rearrange ? which.rearrange(rows) : rows);
  // The difference is only due to what was varied if the control still comes out the same.
  if (varied.is_void || varied == control || which.control(rows) != control) return std::nullopt;
  return {{control, std::move(varied)}};
}

exhibit show_outcome(const std::string& label, const outcome& one, const outcome& other) {
  if (!one.thrown.empty()) return {label, {"throws: " + one.thrown}};
  return show_rows(label, one.rows, other.rows);
}

/// Whether each row that differs has the characters of one on the other side.
bool is_reshuffled(const row_counts& one, const row_counts& other) {
  const auto letters_of = [](const row_counts& rows) {
    std::multiset<std::pair<std::string, std::int64_t>> all;
    for (const auto& [row, count] : rows) {
      std::string letters = simulation::readable(row_view{row});
      std::ranges::sort(letters);
      all.emplace(std::move(letters), count);
    }
    return all;
  };
  return one != other && letters_of(one) == letters_of(other);
}

bool has_surplus(const row_counts& one, const row_counts& other) {
  return std::ranges::any_of(one, [&](const auto& entry) {
    const auto twin = other.find(entry.first);
    return twin == other.end() || twin->second < entry.second;
  });
}

finding report_difference(const plan& job, std::size_t stage, arrivals rows,
                          const experiment& which, outcome_pair seen) {
  std::size_t work = 0;
  const auto still_differs = [&](const arrivals& fewer) {
    work += (fewer.size() + 64) * std::max<std::size_t>(which.repeats / 4, 1);
    std::optional<outcome_pair> again = difference_in(which, fewer);
    // Without the rows that it relies on, a stage may well throw for another reason.
    if (!again || again->first.thrown.empty() != seen.first.thrown.empty() ||
        again->second.thrown.empty() != seen.second.thrown.empty())
      return false;
    seen = std::move(*again);
    return true;
  };
  // Part of a changelog is no changelog.
  if (!takes_changes(job, stage))
    rows = fewest(std::move(rows), still_differs, [&] { return work < 400'000; });

  const auto& [control, varied] = seen;
  const bool is_sink = job.stages()[stage].outputs.empty();
  finding found{.kind = which.kind,
                .stage = job.stages()[stage].name,
                .remedy = which.remedy,
                .is_erratic = which.repeats > 0,
                .thrown = varied.thrown};
  if (found.kind == cause::sink_not_idempotent && varied.thrown.empty() &&
      !has_surplus(varied.rows, control.rows))
    found.kind = cause::sink_loses_rows;
  const char* effect = is_sink ? "publishes other rows" : "gives other rows";
  if (control.thrown.empty() != varied.thrown.empty())
    effect = control.thrown.empty() ? "throws" : "throws, but not";
  found.sentences.push_back(fmt::format("Run alone, it {} {}.", effect, which.condition));
  if (found.kind == cause::state_outside_checkpoint && is_reshuffled(control.rows, varied.rows)) {
    found.sentences.emplace_back("The rows have the same content in another order, as when an "
                                 "unordered_map or unordered_set is walked.");
  }
  if (auto keys = show_keys(job, stage, rows)) found.exhibits.push_back(std::move(*keys));
  found.exhibits.push_back(show_input("input", job, stage, rows));
  found.exhibits.push_back(show_outcome(which.control_label, control, varied));
  if (which.rearrange && which.kind == cause::arrival_order)
    found.exhibits.push_back(show_input("reordered", job, stage, which.rearrange(rows)));
  found.exhibits.push_back(show_outcome(which.varied_label, varied, control));
  return found;
}

} // namespace

outcome outcome_of(const std::function<row_counts()>& work) {
  try {
    return {.rows = work()};
  } catch (const error& failure) {
    return {.thrown = failure.what(), .is_void = failure.code() == errc::internal};
  } catch (const std::exception& failure) {
    return {.thrown = *failure.what() == '\0' ? "an exception" : failure.what()};
  } catch (...) {
    return {.thrown = "something that is not a std::exception"};
  }
}

experiment run_again(const trial& plain) {
  return {.kind = cause::impure_code,
          .condition = "from one time to the next, with nothing changed and the date held still",
          .control_label = "one time",
          .varied_label = "another time",
          .control = plain,
          .varied = plain,
          .remedy = "compute results from the rows and keyed state alone. Look for a static or "
                    "global, a captured object that outlives the run, a random number, an address, "
                    "or steady_clock.",
          .repeats = 4};
}

std::optional<std::vector<std::size_t>> places_in(const plan& job, std::size_t stage,
                                                  const arrivals& rows, const arrivals& calm) {
  const auto identity_of = [&](const arrival& each) {
    const stream_info& stream = job.stream(job.stages()[stage].inputs[each.input].from);
    return std::tuple{each.input, each.row.count, payload_of(stream, each.row.row())};
  };
  std::map<std::tuple<std::uint32_t, std::int64_t, row_view>, std::deque<std::size_t>> unmatched;
  for (std::size_t place = 0; place < calm.size(); ++place)
    unmatched[identity_of(calm[place])].push_back(place);
  std::vector<std::size_t> places;
  for (const arrival& each : rows) {
    std::deque<std::size_t>& candidates = unmatched[identity_of(each)];
    if (candidates.empty()) return std::nullopt;
    places.push_back(candidates.front());
    candidates.pop_front();
  }
  return places;
}

std::vector<experiment> other_orders(const plan& job, std::size_t stage, const trial& plain,
                                     const arrivals& rows, const arrivals& calm) {
  std::vector<experiment> all;
  const auto add = [&](std::string condition, std::function<arrivals(arrivals)> rearrange) {
    all.push_back({.kind = cause::arrival_order,
                   .condition = std::move(condition),
                   .control_label = "output",
                   .varied_label = "output",
                   .control = plain,
                   .varied = plain,
                   .rearrange = std::move(rearrange)});
  };
  const std::string reordered = "if the same rows come in another order in which they can arrive";
  if (const auto places = places_in(job, stage, rows, calm)) {
    // No two arrivals share their bytes.
    std::unordered_map<const char*, std::size_t> place_of;
    for (std::size_t index = 0; index < rows.size(); ++index)
      place_of[rows[index].row.data] = (*places)[index];
    add(reordered, [place_of = std::move(place_of)](arrivals some) {
      std::ranges::sort(some, {}, [&](const arrival& each) { return place_of.at(each.row.data); });
      return some;
    });
  }
  // Only a channel keeps its order, so any of them may be the first to deliver all that it has.
  for (const std::int64_t sign : {1, -1}) {
    add(reordered, [sign](arrivals some) {
      std::ranges::stable_sort(some, {}, [sign](const arrival& each) {
        return std::tuple{each.attempt, sign * each.input, sign * each.sender};
      });
      return some;
    });
  }
  bool ends_alike = takes_changes(job, stage);
  for (std::size_t input = 0; ends_alike && input < job.stages()[stage].inputs.size(); ++input)
    ends_alike = net_rows(job, stage, input, rows) == net_rows(job, stage, input, calm);
  if (ends_alike) {
    add("if its input comes to the same final rows by other changes",
        [&calm](const arrivals& /*some*/) { return calm; });
    all.back().remedy = "only the final rows of a view are repeatable, not the changes on the way. "
                        "Use those, or list the sink as unrepeatable.";
  }
  return all;
}

std::optional<finding> first_difference(const plan& job, std::size_t stage, const arrivals& rows,
                                        const std::vector<experiment>& experiments) {
  for (const experiment& each : experiments) {
    if (std::optional<outcome_pair> seen = difference_in(each, rows))
      return report_difference(job, stage, rows, each, std::move(*seen));
  }
  return std::nullopt;
}

} // namespace weir::diagnostics
