// Each arriving row searches the other side for its partners and is then stored, so a pair is found
// exactly once, by whichever row comes second. A row is freed when the other side's watermark has
// passed the last time that it could match; an outer join emits it then if it never did.
// A semi, anti or mark join treats its left rows likewise, and decides on each at its first match.

#include <weir/actors/operators/joins/interval_join.hpp>

#include <weir/actors/operators/joins/pair_conditions.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/row_log/row_log.hpp>

#include <algorithm>

namespace weir {
namespace {

class interval_join final : public stream_operator {
public:
  interval_join(operator_context& context, join_layout layout, join_kind how, duration lower,
                duration upper, std::optional<pair_conditions> conditions)
      : context_{context}, layout_{std::move(layout)}, only_tests_{how >= join_kind::semi},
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
      own.rows.index_appended();
    }
  }

  step on_batch(std::size_t input, const batch& rows) override {
    row_log& others = sides_[1 - input].rows;
    prepare_queries(sides_[input], rows);
    others.begin_search(queries_);
    while (others.continue_search(queries_, hits_)) {
      if (conditions_) drop_misses(input, rows);
      if (conditions_ && context_.full(1)) co_await context_.room();
      for (std::size_t next = 0; next < hits_.size();) {
        next = emit_pairs(input, rows, next);
        if (context_.full()) co_await context_.room();
      }
    }
    store(input, rows);
  }

  step on_frontier(std::span<const frontier> inputs) override {
    for (const std::size_t input : {left_side, right_side}) {
      side& own = sides_[input];
      own.horizon = shifted(inputs[1 - input].watermark, -own.latest_partner);
      while (own.rows.take_unmatched(own.horizon, hits_)) {
        for (const row_log::hit& each : hits_) {
          emit_unmatched(input, each.row, each.time);
          if (context_.full()) co_await context_.room();
        }
      }
      own.rows.expire(own.horizon);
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
    if (__builtin_sub_overflow(latest.count(), earliest.count(), &span)) span = INT64_MAX;
    return {name, outer, earliest, latest,
            row_log{context_.blocks(),
                    {.search_span = duration{span},
                     .tracks_unmatched = outer,
                     .chunk_rows = context_.limits().block_rows,
                     .chunk_bytes = context_.limits().block_bytes}}};
  }

  void prepare_queries(const side& own, const batch& rows) {
    queries_.resize(rows.records.size());
    auto query = queries_.begin();
    for (const record& each : rows.records) {
      *query++ = {each.hash, shifted(each.time, own.earliest_partner),
                  shifted(each.time, own.latest_partner)};
    }
    matched_.assign(rows.records.size(), 0);
  }

  /// Leaves the hits that fulfil the conditions.
  void drop_misses(std::size_t input, const batch& rows) {
    pair_conditions& conditions = conditions_.value();
    std::erase_if(hits_, [&](const row_log::hit& found) {
      const record& arrived = rows.records[found.query];
      const row_view left = input == left_side ? arrived.row() : found.row;
      const row_view right = input == left_side ? found.row : arrived.row();
      if (!same_key(left, layout_.key(left_side), right, layout_.key(right_side))) return true;
      conditions.add(left, right, std::max(arrived.time, found.time), 1);
      return false;
    });
    std::size_t kept = 0;
    const auto verdicts = conditions.judge(context_.out(1), true);
    for (std::size_t index = 0; index < verdicts.size(); ++index) {
      if (verdicts[index].matches) hits_[kept++] = hits_[index];
    }
    hits_.resize(kept);
  }

  /// Goes through the hits from `next` until the output is full, and returns where it stopped.
  std::size_t emit_pairs(std::size_t input, const batch& rows, std::size_t next) {
    side& other = sides_[1 - input];
    batch_builder& out = context_.out();
    for (; next < hits_.size() && !context_.full(); ++next) {
      const row_log::hit& found = hits_[next];
      const record& arrived = rows.records[found.query];
      const row_view left = input == left_side ? arrived.row() : found.row;
      const row_view right = input == left_side ? found.row : arrived.row();
      if (!same_key(left, layout_.key(left_side), right, layout_.key(right_side))) continue;
      const bool was_unmatched = std::exchange(matched_[found.query], 1) == 0;
      const bool was_owed = other.outer && other.rows.mark_matched(found.number);
      if (!only_tests_) {
        layout_.write(left, right, out.row());
        out.finish_row(std::max(arrived.time, found.time));
      } else if ((input == left_side ? was_unmatched : was_owed) &&
                 layout_.write_verdict(left, true, out.row())) {
        out.finish_row(input == left_side ? arrived.time : found.time);
      }
    }
    return next;
  }

  void store(std::size_t input, const batch& rows) {
    side& own = sides_[input];
    const std::span<const record> all{rows.records};
    const auto can_match = [horizon = own.horizon](const record& each) {
      return each.time >= horizon && !has_null(each.hash);
    };
    for (std::size_t begin = 0; begin < all.size();) {
      std::size_t end = begin;
      while (end < all.size() && can_match(all[end])) ++end;
      own.rows.append(all.subspan(begin, end - begin), std::span{matched_}.subspan(begin));
      if (end < all.size() && own.outer && matched_[end] == 0)
        emit_unmatched(input, all[end].row(), all[end].time);
      begin = end + 1;
    }
    own.rows.index_appended();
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
  std::optional<pair_conditions> conditions_;
  std::array<side, 2> sides_;

  std::vector<row_log::query> queries_;
  std::vector<row_log::hit> hits_;
  std::vector<char> matched_;
};

} // namespace

stream_id add_interval_join(plan& job, const std::string& name, const join_inputs& inputs,
                            duration lower, duration upper,
                            const std::vector<expression>& conditions) {
  WEIR_ASSERT(lower <= upper);
  // Bounds get negated, and the least duration has no negative.
  lower = std::max(lower, -duration::max());
  upper = std::max(upper, lower);
  const join_layout layout{job, name, inputs};
  stage join = layout.outline();
  join.type = "interval_join";
  join.settings["lower"] = format_duration(lower);
  join.settings["upper"] = format_duration(upper);
  join.inputs[left_side].needed_lead = std::max(-lower, duration{0});
  join.inputs[right_side].needed_lead = std::max(upper, duration{0});
  add_conditions(job, conditions, join);
  std::get<operator_spec>(join.spec).make =
      [=, how = inputs.how,
       judge = conditions_maker(job, join, conditions)](operator_context& context) {
        return std::make_unique<interval_join>(context, layout, how, lower, upper, judge());
      };
  return job.add(std::move(join));
}

} // namespace weir
