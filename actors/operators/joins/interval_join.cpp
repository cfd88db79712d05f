// Each arriving row searches the other side for its partners and is then stored, so a pair is found
// exactly once, by whichever row comes second. A row is freed when the other side's watermark has
// passed the last time that it could match; an outer join emits it then if it never did.
// A semi, anti or mark join treats its left rows likewise, and decides on each at its first match,
// after which it no longer looks at that row, unless a condition could fail on a further pair.

#include <weir/actors/operators/joins/interval_join.hpp>

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/operators/joins/pair_conditions.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/row_log/row_log.hpp>

#include <algorithm>

namespace weir {
namespace {

/// Rows search together, for their cache misses to overlap. The other side's index adapts to a hot
/// key only between searches, so these also bound the work that is done in vain.
constexpr std::size_t searching_rows = 256;
constexpr std::size_t searching_rows_that_remove = 32;

timestamp bound_at(timestamp time, duration distance) {
  if (distance == unbounded) return end_of_time;
  return distance == -unbounded ? start_of_time : shifted(time, distance);
}

class interval_join final : public stream_operator {
public:
  interval_join(operator_context& context, join_layout layout, join_kind how, duration lower,
                duration upper, std::optional<pair_conditions> conditions, bool may_fail)
      : context_{context}, layout_{std::move(layout)}, only_tests_{how >= join_kind::semi},
        needs_one_match_{only_tests_ && !may_fail},
        conditions_{std::move(conditions)}, sides_{make_side("left", left_side, lower, upper),
                                                   make_side("right", right_side, -upper, -lower)} {
  }

  step restore(restored_state& from) override {
    std::function<bool(key_hash)> keeps;
    if (from.rescaled) keeps = [this](key_hash hash) { return context_.owns(hash); };
    for (const std::size_t input : {left_side, right_side}) {
      side& own = sides_[input];
      projection* upgrade = from.upgrades[input] ? &*from.upgrades[input] : nullptr;
      for (const snapshot* saved : from.snapshots) {
        for (std::size_t chunk = 0; chunk < row_log::saved_chunks(own.name, *saved); ++chunk) {
          own.rows.restore(own.name, *saved, chunk, keeps, upgrade);
          co_await context_.within_budget();
        }
      }
      co_await compact_all(context_, own.rows);
    }
  }

  step on_batch(std::size_t input, const batch& rows) override {
    row_log& others = sides_[1 - input].rows;
    const std::span<const record> all{rows.records};
    const std::size_t slice =
        needs_one_match_ && input == right_side ? searching_rows_that_remove : searching_rows;
    matched_.assign(all.size(), 0);
    for (first_ = 0; first_ < all.size() && others.size() > 0; first_ += slice) {
      const std::span<const record> arrived =
          all.subspan(first_, std::min(slice, all.size() - first_));
      prepare_queries(sides_[input], arrived);
      others.begin_search(queries_);
      while (others.continue_search(queries_, hits_)) {
        drop_other_keys(input, arrived);
        if (conditions_) drop_misses(input, arrived);
        if (conditions_ && context_.full(1)) co_await context_.room();
        for (std::size_t next = 0; next < hits_.size();) {
          next = emit_pairs(input, arrived, next);
          if (context_.full()) co_await context_.room();
        }
        // Results that the host puts off are state too.
        if (context_.blocks().must_wait()) co_await context_.within_budget();
      }
      while (others.compact()) co_await context_.within_budget();
    }
    store(input, rows);
    while (sides_[input].rows.compact()) co_await context_.within_budget();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    for (const std::size_t input : {left_side, right_side}) {
      side& own = sides_[input];
      const timestamp reached = inputs[1 - input].watermark;
      own.horizon = reached == end_of_time ? reached : bound_at(reached, -own.latest_partner);
      while (own.rows.take_unmatched(own.horizon, hits_)) {
        for (const row_hit& each : hits_) {
          emit_unmatched(input, each.row, each.time);
          if (context_.full()) co_await context_.room();
        }
      }
      own.rows.expire(own.horizon);
      while (own.rows.compact()) co_await context_.within_budget();
    }
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    timestamp least = least_of(inputs).watermark;
    for (const side& each : sides_) {
      if (each.outer) least = std::min(least, each.horizon);
    }
    return least;
  }

  void save(snapshot& to) override {
    for (side& each : sides_) each.rows.save(each.name, to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return sides_[left_side].rows.size() + sides_[right_side].rows.size();
  }

  void count(counters& into) const override {
    for (const side& each : sides_) {
      if (each.outer) into["unmatched_" + each.name] += each.unmatched;
    }
  }

private:
  struct side {
    std::string name;
    bool outer;

    /// A row's partners are this far from it.
    duration earliest_partner;
    duration latest_partner;

    row_log rows;

    /// No partner can arrive for a row older than this.
    timestamp horizon = start_of_time;
    std::uint64_t unmatched = 0;
  };

  side make_side(const char* name, std::size_t input, duration earliest, duration latest) {
    const bool outer = layout_.is_outer(input) || (only_tests_ && input == left_side);
    std::int64_t span = 0;
    if (earliest == -unbounded || latest == unbounded ||
        __builtin_sub_overflow(latest.count(), earliest.count(), &span))
      span = INT64_MAX;
    return {name, outer, earliest, latest,
            row_log{context_.blocks(),
                    {.search_span = duration{span},
                     .tracks_unmatched = outer,
                     .finds_only_unmatched = needs_one_match_ && input == left_side,
                     .chunk_rows = context_.limits().block_rows,
                     .chunk_bytes = context_.limits().block_bytes}}};
  }

  void prepare_queries(const side& own, std::span<const record> arrived) {
    queries_.resize(arrived.size());
    const duration earliest = own.earliest_partner;
    const duration latest = own.latest_partner;
    auto query = queries_.begin();
    // A pair has the later of its times, but a verdict has that of its left row.
    const bool makes_pairs = !only_tests_;
    for (const record& each : arrived) {
      *query++ = {each.hash, false, bound_at(each.time, earliest), bound_at(each.time, latest),
                  makes_pairs ? each.time : start_of_time};
    }
  }

  void drop_other_keys(std::size_t input, std::span<const record> arrived) {
    const std::span<const std::size_t> own_key = layout_.key(input);
    const std::span<const std::size_t> other_key = layout_.key(1 - input);
    std::erase_if(hits_, [&](const row_hit& found) {
      return !same_key(arrived[found.query].row(), own_key, found.row, other_key);
    });
  }

  /// Leaves the hits that fulfil the conditions.
  void drop_misses(std::size_t input, std::span<const record> arrived) {
    pair_conditions& conditions = conditions_.value();
    for (const row_hit& found : hits_) {
      const record& own = arrived[found.query];
      conditions.add(input == left_side ? own.row() : found.row,
                     input == left_side ? found.row : own.row(), std::max(own.time, found.time), 1);
    }
    std::size_t kept = 0;
    const auto verdicts = conditions.judge(context_.out(1), true);
    for (std::size_t index = 0; index < verdicts.size(); ++index) {
      if (verdicts[index].matches) hits_[kept++] = hits_[index];
    }
    hits_.resize(kept);
  }

  /// Goes through the hits from `next` until the output is full, and returns where it stopped.
  std::size_t emit_pairs(std::size_t input, std::span<const record> rows, std::size_t next) {
    side& other = sides_[1 - input];
    batch_builder& out = context_.out();
    for (; next < hits_.size() && !context_.full(); ++next) {
      const row_hit& found = hits_[next];
      const record& arrived = rows[found.query];
      const row_view left = input == left_side ? arrived.row() : found.row;
      const row_view right = input == left_side ? found.row : arrived.row();
      const bool was_unmatched = std::exchange(matched_[first_ + found.query], 1) == 0;
      const bool was_owed = other.outer && other.rows.mark_matched(found.number);
      if (!only_tests_) {
        layout_.write(left, right, out.row());
        out.finish_row(std::max(arrived.time, found.time));
        continue;
      }
      queries_[found.query].satisfied = needs_one_match_ && input == left_side;
      if ((input == left_side ? was_unmatched : was_owed) &&
          layout_.write_verdict(left, true, out.row()))
        out.finish_row(input == left_side ? arrived.time : found.time);
    }
    return next;
  }

  void store(std::size_t input, const batch& rows) {
    side& own = sides_[input];
    const std::span<const record> all{rows.records};
    const bool needs_one = needs_one_match_ && input == left_side;
    const auto can_match = [&, horizon = own.horizon](std::size_t index) {
      return all[index].time >= horizon && !has_null(all[index].hash) &&
             !(needs_one && matched_[index] != 0);
    };
    for (std::size_t begin = 0; begin < all.size();) {
      std::size_t end = begin;
      while (end < all.size() && can_match(end)) ++end;
      if (end > begin)
        own.rows.append(all.subspan(begin, end - begin), std::span{matched_}.subspan(begin));
      if (end < all.size() && own.outer && matched_[end] == 0)
        emit_unmatched(input, all[end].row(), all[end].time);
      begin = end + 1;
    }
  }

  void emit_unmatched(std::size_t input, row_view row, timestamp time) {
    std::array<std::optional<row_view>, 2> pair;
    pair[input] = row;
    if (!only_tests_) layout_.write(pair[left_side], pair[right_side], context_.out().row());
    if (!only_tests_ || layout_.write_verdict(row, false, context_.out().row()))
      context_.out().finish_row(time);
    ++sides_[input].unmatched;
  }

  operator_context& context_;
  join_layout layout_;
  bool only_tests_;
  bool needs_one_match_;
  std::optional<pair_conditions> conditions_;
  std::array<side, 2> sides_;

  /// For each row of the batch at hand, of which those from `first_` on are searching.
  std::vector<char> matched_;
  std::size_t first_ = 0;
  std::vector<row_query> queries_;
  std::vector<row_hit> hits_;
};

stage interval_stage(const plan& job, const std::string& name, const join_inputs& inputs,
                     duration lower, duration upper, const std::vector<expression>& conditions) {
  WEIR_ASSERT(lower <= upper);
  // Bounds get negated, and the least duration has no negative.
  lower = std::max(lower, -unbounded);
  upper = std::max(upper, lower);
  const join_layout layout{job, name, inputs};
  stage join = layout.outline();
  join.type = "interval_join";
  join.settings["lower"] = format_duration(lower);
  join.settings["upper"] = format_duration(upper);
  add_conditions(job, conditions, join);
  const bool may_fail =
      std::ranges::any_of(conditions, [](const expression& each) { return can_fail(each); });
  std::get<operator_spec>(join.spec).make = [=, how = inputs.how,
                                             judge = conditions_maker(job, join, conditions)](
                                                operator_context& context) {
    return std::make_unique<interval_join>(context, layout, how, lower, upper, judge(), may_fail);
  };
  return join;
}

} // namespace

stream_id add_interval_join(plan& job, const std::string& name, const join_inputs& inputs,
                            duration lower, duration upper,
                            const std::vector<expression>& conditions) {
  stage join = interval_stage(job, name, inputs, lower, upper, conditions);
  join.inputs[left_side].needed_lead = -std::clamp(lower, -unbounded, duration{0});
  join.inputs[right_side].needed_lead = std::max(upper, duration{0});
  return job.add(std::move(join));
}

stream_id add_event_join(plan& job, const std::string& name, const join_inputs& inputs,
                         duration lower, duration upper,
                         const std::vector<expression>& conditions) {
  stage join = interval_stage(job, name, inputs, lower, upper, conditions);
  join.type = "event_join";
  // No pair waits for a watermark, so a quiet input must not stop the other.
  std::get<operator_spec>(join.spec).align = inputs.align.value_or(alignment{.enabled = false});
  return job.add(std::move(join));
}

} // namespace weir
