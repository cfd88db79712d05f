// Δ(L ⋈ R) = ΔL ⋈ R + L ⋈ ΔR, one change at a time, with the counts of a pair multiplied.
//
// Both tables are stored by join key, so a change meets just its partners, and each result is added
// and taken back by the one instance that owns its key. What is taken back is built from the stored
// rows, so it equals what was added. Without conditions, a row is matched while the other side has
// a row with its key. With them, each row for which that matters counts its matches.

#include <weir/actors/operators/joins/table_join.hpp>

#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/joined_table.hpp>
#include <weir/actors/operators/joins/pair_conditions.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/serialization/base/error.hpp>

#include <numeric>

namespace weir {
namespace {

struct table_join_rules {
  join_layout layout;
  join_kind how;
  std::array<stream_info, 2> inputs;
  std::vector<expression> conditions;

  [[nodiscard]] bool emits_pairs() const { return how <= join_kind::full; }

  /// Whether the result depends on a row of `side` having a match.
  [[nodiscard]] bool watches(std::size_t side) const {
    return layout.is_outer(side) || (side == left_side && !emits_pairs());
  }

  /// Whether a row of `side` is a result by itself.
  [[nodiscard]] bool shows(std::size_t side, bool matched) const {
    return watches(side) && (how == join_kind::mark || matched == (how == join_kind::semi));
  }

  [[nodiscard]] bool inputs_append() const {
    return !inputs[left_side].changelog && !inputs[right_side].changelog;
  }

  [[nodiscard]] bool appends() const { return inputs_append() && how == join_kind::semi; }
};

std::int64_t pairs_of(std::int64_t copies, std::int64_t partners) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(copies, partners, &product))
    throw error{errc::bad_input, "a join has more than 2^63 copies of one row"};
  return product;
}

class table_join final : public stream_operator {
public:
  table_join(operator_context& context, table_join_rules rules)
      : context_{context}, rules_{std::move(rules)}, appends_{rules_.appends()},
        join_keys_{keyed_records{rules_.layout.key(left_side)},
                   keyed_records{rules_.layout.key(right_side)}} {
    if (!rules_.conditions.empty()) {
      conditions_.emplace(rules_.inputs[left_side].columns, rules_.inputs[right_side].columns,
                          rules_.conditions);
    }
    for (const std::size_t side : {left_side, right_side}) {
      tables_[side].emplace(
          context, side == left_side ? "left" : "right",
          joined_table::layout{
              .primary_key = rules_.inputs[side].changelog.value_or(changelog_info{}).key,
              .only_counts = side == right_side && !rules_.emits_pairs() && !conditions_,
              .counts_matches = conditions_ && rules_.watches(side)});
    }
  }

  step restore(restored_state& from) override {
    for (const std::size_t input : {left_side, right_side})
      table(input).restore(context_, from, input);
    co_await pause();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    const std::span<const keyed_record> changes = join_keys_[input].of(rows.records);
    if (conditions_) {
      co_await join_by_conditions(input, changes);
    } else {
      co_await join_by_key(input, changes);
    }
    co_await pause();
  }

  /// Rows are stored for the changes that are yet to come: on the other side, to meet them, and on
  /// their own, to be taken back or to tell whether a partner has had a match before.
  step on_frontier(std::span<const frontier> inputs) override {
    for (const std::size_t side : {left_side, right_side}) {
      if (inputs[1 - side].watermark != end_of_time) continue;
      const bool needs_own = rules_.inputs[side].changelog || rules_.watches(1 - side);
      if (!needs_own || inputs[side].watermark == end_of_time) tables_[side].reset();
    }
    return {};
  }

  void save(snapshot& to) override {
    for (auto& each : tables_) {
      if (each) each->rows().save(to);
    }
  }

  [[nodiscard]] std::size_t state_rows() const override {
    std::size_t rows = 0;
    for (const auto& each : tables_) rows += each ? each->size() : 0;
    return rows;
  }

private:
  using copies = joined_table::copies;
  using effect = joined_table::effect;

  /// A pair that waits for its verdict or, with no partners, the end of a change's pairs.
  struct candidate {
    const keyed_record* change = nullptr;
    effect done;
    std::int64_t partners = 0;
  };

  joined_table& table(std::size_t input) { return tables_[input].value(); }

  [[nodiscard]] bool must_pause() const { return owed_ > 0 || context_.full(); }

  step pause() {
    for (; owed_ > 0; --owed_) {
      if (context_.full()) co_await context_.room();
      context_.out().row().cells(row_view{owed_row_});
      context_.out().finish_row(time_);
    }
    if (context_.full() || (conditions_ && context_.full(1))) co_await context_.room();
    for (auto& each : tables_) {
      if (each) co_await compact_all(context_, each->rows());
    }
  }

  effect apply(std::size_t input, std::span<const keyed_record> changes, std::size_t index) {
    std::optional<joined_table>& own = tables_[input];
    if (own) prefetch_ahead(own->rows(), changes, index);
    prefetch_ahead(table(1 - input).rows(), changes, index);
    const keyed_record& change = changes[index];
    const bool joins_nothing = has_null(change.key.hash());
    if (joins_nothing && !rules_.shows(input, false)) return {};
    if (own && (!joins_nothing || rules_.inputs[input].changelog)) return own->apply(change);
    return {.added = {change.row.row(), change.row.count}};
  }

  step join_by_key(std::size_t input, std::span<const keyed_record> changes) {
    joined_table& other = table(1 - input);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      const effect done = apply(input, changes, index);
      if (done.removed.count == 0 && done.added.count == 0) continue;
      const state_key& key = changes[index].key;
      time_ = changes[index].row.time;

      // Where no pairs are emitted, only a key's first or last right row changes other results.
      const bool flips = input == right_side && (done.was_first || done.was_last);
      const bool meets = !has_null(key.hash()) && (rules_.emits_pairs() || flips);
      if (meets) other.seek(key);
      while (const std::optional<copies> partner = meets ? other.next() : std::nullopt) {
        meet(input, done, *partner);
        if (must_pause()) co_await pause();
      }
      if (rules_.watches(input))
        emit_alone(input, done, !has_null(key.hash()) && other.has_rows(key));
      if (must_pause()) co_await pause();
    }
  }

  /// Only one side changes in a batch, so the pairs of many changes can be judged together.
  step join_by_conditions(std::size_t input, std::span<const keyed_record> changes) {
    joined_table& other = table(1 - input);
    pair_conditions& conditions = conditions_.value();
    for (std::size_t index = 0; index < changes.size(); ++index) {
      const keyed_record& change = changes[index];
      const effect done = apply(input, changes, index);
      const std::int64_t more = done.added.count - done.removed.count;
      if (more == 0) continue;
      const bool meets = !has_null(change.key.hash());
      if (meets) other.seek(change.key);
      while (const std::optional<copies> partner = meets ? other.next() : std::nullopt) {
        const row_view own = change.row.row();
        conditions.add(input == left_side ? own : partner->row,
                       input == left_side ? partner->row : own, change.row.time,
                       pairs_of(more, partner->count));
        candidates_.push_back({&change, done, partner->count});
        if (conditions.full()) co_await judge(input);
      }
      if (rules_.watches(input)) candidates_.push_back({&change, done});
    }
    co_await judge(input);
  }

  step judge(std::size_t input) {
    const std::span<const pair_conditions::verdict> verdicts =
        conditions_.value().judge(context_.out(1), rules_.inputs_append());
    std::size_t next = 0;
    for (candidate& each : candidates_) {
      const state_key& key = each.change->key;
      time_ = each.change->row.time;
      if (each.partners == 0) {
        if (auto& own = tables_[input]) own->set_matches(key, each.change->row.row(), matches_);
        emit_alone(input, each.done, std::exchange(matches_, 0) > 0);
      } else if (const pair_conditions::verdict& pair = verdicts[next++]; pair.matches) {
        const copies partner{input == left_side ? pair.right : pair.left, each.partners};
        if (rules_.watches(input)) matches_ += partner.count;
        if (rules_.watches(1 - input)) {
          const std::int64_t more = each.done.added.count - each.done.removed.count;
          const std::int64_t before = table(1 - input).add_matches(key, partner.row, more);
          each.done.was_first = before == 0;
          each.done.was_last = before + more == 0;
        }
        meet(input, each.done, partner);
      }
      if (must_pause()) co_await pause();
    }
    candidates_.clear();
    co_await pause();
  }

  /// Takes back what a change has undone for one partner, and then adds what it has made.
  void meet(std::size_t input, const effect& done, const copies& partner) {
    const bool flips = done.was_first || done.was_last;
    if (flips) emit_row(1 - input, partner.row, done.was_last, -partner.count);
    if (rules_.emits_pairs()) {
      emit_pair(input, done.removed.row, partner.row, pairs_of(-done.removed.count, partner.count));
      emit_pair(input, done.added.row, partner.row, pairs_of(done.added.count, partner.count));
    }
    if (flips) emit_row(1 - input, partner.row, done.was_first, partner.count);
  }

  void emit_alone(std::size_t input, const effect& done, bool matched) {
    emit_row(input, done.removed.row, matched, -done.removed.count);
    emit_row(input, done.added.row, matched, done.added.count);
  }

  void emit_row(std::size_t side, row_view row, bool matched, std::int64_t count) {
    if (count == 0 || !rules_.shows(side, matched)) return;
    if (rules_.emits_pairs()) return emit_pair(side, row, std::nullopt, count);
    context_.out().row().cells(row);
    if (rules_.how == join_kind::mark) context_.out().row().json(matched ? "true" : "false");
    finish(count);
  }

  void emit_pair(std::size_t side, std::optional<row_view> own, std::optional<row_view> partner,
                 std::int64_t count) {
    if (count == 0) return;
    rules_.layout.write(side == left_side ? own : partner, side == left_side ? partner : own,
                        context_.out().row());
    finish(count);
  }

  /// Events have no counts, so `pause` repeats one as often as is owed.
  void finish(std::int64_t count) {
    if (appends_ && count > 1) {
      owed_row_.assign(context_.out().open_row().bytes());
      owed_ = std::exchange(count, 1) - 1;
    }
    context_.out().finish_row(time_, made_rank, count);
  }

  operator_context& context_;
  table_join_rules rules_;
  bool appends_;
  std::array<keyed_records, 2> join_keys_;
  std::array<std::optional<joined_table>, 2> tables_;

  std::optional<pair_conditions> conditions_;
  std::vector<candidate> candidates_;

  /// Of the change at hand.
  timestamp time_;
  std::int64_t matches_ = 0;

  std::string owed_row_;
  std::int64_t owed_ = 0;
};

stage table_join_stage(const plan& job, const std::string& name, const join_inputs& inputs,
                       const std::vector<expression>& conditions) {
  const table_join_rules rules{join_layout{job, name, inputs},
                               inputs.how,
                               {job.stream(inputs.left), job.stream(inputs.right)},
                               conditions};
  stage join = rules.layout.outline();
  join.type = "table_join";
  if (!rules.appends()) join.outputs.front().changelog = changelog_info{};
  add_conditions(job, conditions, join);

  auto& spec = std::get<operator_spec>(join.spec);
  spec.changelog_inputs = {left_side, right_side};
  // A quiet table has a watermark that stands still, and must not stop the other's changes.
  spec.align = inputs.align.value_or(alignment{.enabled = false});
  spec.make = [rules](operator_context& context) {
    return std::make_unique<table_join>(context, rules);
  };
  return join;
}

} // namespace

stream_id add_join(plan& job, const std::string& name, const join_inputs& inputs,
                   const std::vector<expression>& conditions) {
  if (inputs.how == join_kind::inner && !job.stream(inputs.left).changelog &&
      !job.stream(inputs.right).changelog)
    return add_event_join(job, name, inputs, -unbounded, unbounded, conditions);
  join_inputs counted = inputs;
  counted.left = as_retractions(job, inputs.left);
  counted.right = as_retractions(job, inputs.right);
  stage join = table_join_stage(job, name, counted, conditions);
  join.type = "join";
  return job.add(std::move(join));
}

stream_id add_table_join(plan& job, const std::string& name, const join_inputs& inputs) {
  const stage given = table_join_stage(job, name, inputs, {});
  join_inputs staged = inputs;
  settings views;
  for (const std::size_t side : {left_side, right_side}) {
    stream_id& from = side == left_side ? staged.left : staged.right;
    const stream_info& rows = job.stream(from);
    if (rows.changes() == change_mode::upserts) {
      from = add_join_key_stage(job, given, side);
      continue;
    }
    // A view's rows are found by their content, so stored ones cannot gain or lose a column.
    key_columns all(rows.columns.size());
    std::iota(all.begin(), all.end(), 0);
    views[side == left_side ? "left view" : "right view"] = describe_key(rows.columns, all);
  }
  stage join = table_join_stage(job, name, staged, {});
  join.settings.merge(views);
  return job.add(std::move(join));
}

} // namespace weir
