#include <weir/runtime/execution/stage_fates.hpp>

#include <weir/actors/plan/layout.hpp>
#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/plan/stage_settings.hpp>

#include <algorithm>
#include <set>

namespace weir {
namespace {

bool keeps_anything(const checkpoint& stored, const stage& which) {
  const stage_state* was = stored_state_of(&stored, which);
  return was != nullptr && (was->stateful || was->type == "sink");
}

class fate_finder {
public:
  fate_finder(const plan& job, const checkpoint& stored)
      : job_{job}, stages_{job.stages()}, stored_{stored}, fates_(stages_.size()) {}

  std::vector<stage_fate> find(const run_options& asked) && {
    for (const std::string& name : asked.reset_state) mark_parts(name, stage_fate::reset);
    for (const std::string& name : asked.rebuild) mark_parts(name, stage_fate::rebuilt);
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (reads(index, stage_fate::rebuilt)) fates_[index] = stage_fate::rebuilt;
    }
    const std::vector<stage_fate> as_asked = fates_;
    mark_new_operators();
    if (!has_history()) fates_ = as_asked;
    mark_implied();
    return std::move(fates_);
  }

private:
  [[nodiscard]] bool is_part_of(std::size_t index, const std::string& name) const {
    const stage& each = stages_[index];
    return each.type != "sink" && state_id(each.name) == each.name &&
           operator_of(each.name) == name;
  }

  void mark_parts(const std::string& name, stage_fate fate) {
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (is_part_of(index, name)) fates_[index] = fate;
    }
  }

  [[nodiscard]] bool reads(std::size_t index, stage_fate fate) const {
    return std::ranges::any_of(stages_[index].inputs,
                               [&](const edge& input) { return fates_[input.from.stage] == fate; });
  }

  /// Whether it is the main stage of a new operator whose results depend on earlier rows. A bolt's
  /// state is its own affair, as in Storm.
  [[nodiscard]] bool needs_history(std::size_t index) const {
    const stage& each = stages_[index];
    if (each.inputs.empty() || each.name != operator_of(each.name) || each.type == "sink" ||
        each.type == "bolt" || each.type == "relay" || each.type == "acker") {
      return false;
    }
    if (each.type == "view") {
      const stage_state* was = stored_state_of(&stored_, each);
      return was == nullptr || (was->type != "view" && !was->stateful);
    }
    return is_stateful_operator(each) && !keeps_anything(stored_, each);
  }

  /// Such an operator holds rows back and passes them on later. Given the past, it would pass on
  /// again the last of those that its readers got before it stood in their way.
  [[nodiscard]] bool would_repeat_rows(std::size_t index) const {
    const std::string& type = stages_[index].type;
    return (type == "dedup" || type == "process") && feeds_kept_state(job_, index, stored_, fates_);
  }

  void mark_new_operators() {
    // Nothing behind an operator that starts from now on could see the past whole.
    std::vector<char> from_now(stages_.size());
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const bool is_wanted = fates_[index] == stage_fate::resumed && needs_history(index);
      const bool starts_now =
          fates_[index] == stage_fate::reset || (is_wanted && would_repeat_rows(index)) ||
          std::ranges::any_of(stages_[index].inputs,
                              [&](const edge& input) { return from_now[input.from.stage] != 0; });
      from_now[index] = starts_now ? 1 : 0;
      if (!is_wanted || starts_now) continue;
      for (std::size_t part = 0; part <= index; ++part) {
        if (is_part_of(part, stages_[index].name)) mark_if_new(part);
      }
    }
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (from_now[index] == 0 && reads(index, stage_fate::backfilled)) mark_if_new(index);
    }
  }

  void mark_if_new(std::size_t index) {
    if (fates_[index] == stage_fate::resumed && !keeps_anything(stored_, stages_[index]))
      fates_[index] = stage_fate::backfilled;
  }

  /// New operators that read only new sources can simply start with the others.
  [[nodiscard]] bool has_history() const {
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (!starts_over(fates_[index])) continue;
      for (const std::size_t source : job_.sources_of({.stage = index})) {
        if (keeps_anything(stored_, stages_[source])) return true;
      }
    }
    return false;
  }

  void mark_implied() {
    std::vector<std::set<stage_fate>> of_readers(stages_.size());
    for (std::size_t index = stages_.size(); index-- > 0;) {
      const stage& each = stages_[index];
      const std::set<stage_fate>& wanted = of_readers[index];
      if (is_implied(each.name, each.type) && fates_[index] == stage_fate::resumed &&
          !wanted.empty()) {
        if (wanted == std::set{stage_fate::reset}) fates_[index] = stage_fate::reset;
        if (std::ranges::all_of(wanted, starts_over)) fates_[index] = stage_fate::backfilled;
      }
      if (each.type == "check") continue;
      for (const edge& input : each.inputs) of_readers[input.from.stage].insert(fates_[index]);
    }
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      if (stages_[index].type == "check" && reads(index, stage_fate::backfilled))
        fates_[index] = stage_fate::backfilled;
    }
  }

  const plan& job_;
  const std::vector<stage>& stages_;
  const checkpoint& stored_;
  std::vector<stage_fate> fates_;
};

} // namespace

std::vector<stage_fate> stage_fates(const plan& job, const checkpoint& stored,
                                    const run_options& asked) {
  return fate_finder{job, stored}.find(asked);
}

std::string operator_of(const std::string& stage_name) {
  return stage_name.substr(0, stage_name.find('/'));
}

bool is_implied(const std::string& stage_name, const std::string& type) {
  return state_id(stage_name) != stage_name || sink_of_rejected_source(stage_name) ||
         (type == "normalize" && stage_name.ends_with("/rows"));
}

std::vector<char> stages_behind(const plan& job, std::size_t stage) {
  std::vector<char> reached(job.stages().size());
  reached[stage] = 1;
  for (std::size_t index = stage + 1; index < reached.size(); ++index) {
    for (const edge& input : job.stages()[index].inputs) {
      if (reached[input.from.stage] != 0) reached[index] = 1;
    }
  }
  return reached;
}

bool feeds_kept_state(const plan& job, std::size_t stage, const checkpoint& stored,
                      std::span<const stage_fate> fates) {
  const std::vector<char> reached = stages_behind(job, stage);
  for (std::size_t index = stage + 1; index < reached.size(); ++index) {
    if (reached[index] != 0 && fates[index] == stage_fate::resumed &&
        keeps_anything(stored, job.stages()[index])) {
      return true;
    }
  }
  return false;
}

} // namespace weir
