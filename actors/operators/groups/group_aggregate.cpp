// For each group g, the output changes by  -result(rows of g before) + result(rows of g now).
//
// A group is one entry: a header, the row or error that stands for it downstream, the spelling of
// its key, and its accumulators. Calls that need all their inputs keep them beside it. A group is
// freed with its last row, or, `by_instant`, with its result.

#include <weir/actors/operators/groups/group_aggregate.hpp>

#include <weir/actors/operators/aggregates/key_spelling.hpp>
#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/groups/distinct_inputs.hpp>
#include <weir/actors/operators/groups/partial_aggregate.hpp>
#include <weir/actors/operators/groups/sorted_call.hpp>
#include <weir/actors/operators/keyed_state.hpp>

#include <algorithm>

namespace weir {
namespace {

class group_aggregate final : public group_logic {
public:
  group_aggregate(operator_context& context, changed_groups& changed, const group_layout& layout,
                  const std::vector<aggregate_call>& calls)
      : context_{context}, changed_{changed}, layout_{layout},
        spelling_{layout.input, layout.key, layout.retracts}, groups_{context.blocks(), "groups",
                                                                      keyed_options_for(context)},
        members_{context.blocks(), "members", keyed_options_for(context)}, distinct_{context,
                                                                                     layout} {
    calls_.reserve(calls.size());
    for (const aggregate_call& each : calls) calls_.push_back(bind(each));
  }

  step take(group_list groups) override {
    rows_.clear();
    for (const row_groups::group& group : groups) {
      for (const record* row : group.rows) rows_.push_back(row);
    }
    inputs_.start(rows_);
    distinct_.take(groups, inputs_);
    for (std::size_t index = 0, start = 0; index < groups.size(); ++index) {
      prefetch_ahead(groups_, groups, index);
      const std::size_t end = start + groups[index].rows.size();
      take_group(groups[index], index, {std::exchange(start, end), end});
      if (members_.overdue() || groups_.overdue()) co_await compact_all(context_, *this);
    }
  }

  step publish(due_list groups) override {
    for (std::size_t index = 0; index < groups.size(); ++index) {
      prefetch_ahead(groups_, groups, index);
      for (std::size_t call = 0; has_members_ && call < calls_.size(); ++call) {
        while (calls_[call].sorted && calls_[call].sorted->prepare_some(groups[index].key))
          co_await compact_all(context_, members_);
      }
      publish_group(groups[index]);
      if (layout_.is_full(context_)) co_await context_.room();
      for (std::size_t call = 0; !changed_.revises() && call < calls_.size(); ++call) {
        while (calls_[call].sorted && calls_[call].sorted->forget_some(groups[index].key))
          co_await compact_all(context_, members_);
      }
      if (members_.overdue() || groups_.overdue()) co_await compact_all(context_, *this);
    }
    while (!groups.empty() && distinct_.expire_through(groups.back().time))
      co_await compact_all(context_, distinct_);
  }

  [[nodiscard]] bool has_result_of_nothing() const override { return layout_.key.empty(); }

  bool compact() override { return groups_.compact() || members_.compact() || distinct_.compact(); }

  void save(snapshot& to) override {
    groups_.save(to);
    if (has_members_) members_.save(to);
    distinct_.save(to);
  }

  void restore(const keyed_restore& from) override {
    groups_.restore(from);
    members_.restore(from);
    distinct_.restore(from);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return groups_.size() + members_.size() + distinct_.size();
  }

private:
  enum class outcome : std::uint16_t { nothing, row, failure };

  struct header {
    /// On input that only appends, just whether there are any.
    std::int64_t rows = 0;
    std::uint32_t shown_size = 0;
    outcome shown = outcome::nothing;
    std::uint16_t changed = 0;
  };

  using group_value = packed_value<header>;

  struct bound_call {
    aggregate_call call;
    std::unique_ptr<accumulator> running = {};
    std::optional<value_sets::place> distinct = {};
    std::unique_ptr<sorted_call> sorted = {};

    /// It reads the members of an earlier call, as `max` does those of `min`.
    bool borrows = false;
  };

  bound_call bind(const aggregate_call& call) {
    bound_call bound{call};
    if (has_accumulator(call, layout_.retracts)) {
      bound.running = make_accumulator(call, layout_.input);
      if (needs_distinct(call)) bound.distinct = distinct_.enlist(call, layout_.input);
      return bound;
    }
    const auto owner = std::ranges::find_if(calls_, [&call](const bound_call& each) {
      return family_of(call) == call_family::extreme &&
             family_of(each.call) == call_family::extreme && each.call.filter == call.filter &&
             each.call.arguments == call.arguments && is_plain(each.call) == is_plain(call);
    });
    const auto number = static_cast<std::uint32_t>(owner - calls_.begin());
    bound.borrows = owner != calls_.end();
    bound.sorted = make_sorted_call({&members_, number, call, layout_.input});
    has_members_ = true;
    return bound;
  }

  /// The group is the batch's `index`th, and has these of `rows_`.
  void take_group(const row_groups::group& group, std::size_t index, row_range rows) {
    const std::optional<std::string_view> stored = groups_.get(group.key);
    auto [head, rest] = stored ? group_value::read(*stored) : group_value{};
    const std::string_view before = rest.substr(head.shown_size);
    head.rows += add_rows(group.key, index, before, rows);
    // Most rows change no maximum, and no `DISTINCT`.
    if (stored && !layout_.retracts && !has_members_ && value_.view() == before) return;

    if (std::exchange(head.changed, 1) == 0) changed_.note(group);
    const std::size_t kept = sizeof head + head.shown_size;
    char* to = groups_.edit(group.key, kept + value_.size()).data();
    store(to, head);
    copy_short(value_.view(), to + kept);
  }

  /// Leaves the new accumulators in `value_`, and returns how many rows they have gained. Plain
  /// rows and partial aggregates are added in their order, so none leaves before it has come.
  std::int64_t add_rows(const state_key& key, std::size_t group, std::string_view before,
                        row_range rows) {
    std::int64_t gained = 0;
    for (row_range plain{rows.start, rows.start};; plain.start = plain.end) {
      std::optional<partial_aggregate> partial;
      for (; plain.end < rows.end; ++plain.end) {
        partial = partial_aggregate::in(*rows_[plain.end], layout_.input.size());
        if (partial) break;
        gained += rows_[plain.end]->count;
      }
      add_plain(key, plain.start == rows.start ? std::optional{group} : std::nullopt, before,
                plain);
      if (!partial) return gained;
      gained += partial->rows();
      std::swap(value_, result_);
      merge(result_.view(), partial->accumulators());
      if (++plain.end == rows.end) return gained;
      std::swap(value_, result_);
      before = result_.view();
    }
  }

  /// With `group`, it also adds all the batch's new values to the `DISTINCT` calls.
  void add_plain(const state_key& key, std::optional<std::size_t> group, std::string_view before,
                 row_range rows) {
    const record_list listed = record_list{rows_}.first(rows.end).subspan(rows.start);
    accumulator_reader accumulators{before};
    value_.clear();
    spelling_.add(accumulators, listed, value_);
    for (const bound_call& each : calls_) {
      if (each.distinct) {
        each.running->add(accumulators, group ? distinct_.of(*each.distinct, *group) : input_list{},
                          value_);
      } else if (each.running) {
        each.running->add(accumulators, inputs_.of(each.call, rows), value_);
      } else if (!each.borrows) {
        each.sorted->add(key, listed);
      }
    }
  }

  void merge(std::string_view before, std::string_view partial) {
    accumulator_reader accumulators{before};
    accumulator_reader others{partial};
    value_.clear();
    spelling_.merge(accumulators, others, value_);
    for (const bound_call& each : calls_) {
      if (each.distinct) {
        each.running->add(accumulators, {}, value_);
      } else {
        each.running->merge(accumulators, others, value_);
      }
    }
  }

  void publish_group(const due_timers::timer& group) {
    auto [head, rest] = group_value::read(groups_.get(group.key).value());
    const std::string_view shown = rest.substr(0, head.shown_size);
    const std::string_view accumulators = rest.substr(head.shown_size);
    result_.clear();
    const outcome now = head.rows > 0 || has_result_of_nothing() ? compute(group.key, accumulators)
                                                                 : outcome::nothing;
    if (now != head.shown || result_.view() != shown) {
      emit(head.shown, shown, group.time, -1);
      emit(now, result_.view(), group.time, 1);
    }

    if (!changed_.revises() || (now == outcome::nothing && head.rows == 0)) {
      groups_.erase(group.key);
      return;
    }
    head = {head.rows, static_cast<std::uint32_t>(result_.size()), now};
    group_value{head, result_.view()}.write(value_);
    value_.append(accumulators);
    groups_.put(group.key, value_.view());
  }

  /// Into `result_`.
  outcome compute(const state_key& group, std::string_view stored) {
    accumulator_reader accumulators{stored};
    spelling_.write(group.bytes(), accumulators, result_);
    const std::size_t key_size = result_.size();
    try {
      for (const bound_call& each : calls_) {
        blame_call(each.call, layout_.input, [&] {
          if (each.running) return each.running->write_result(accumulators, result_);
          each.sorted->write_result(group, result_);
        });
      }
      if (result_.size() > most_result_bytes)
        throw call_error{"the results are larger than the limit of 256 MiB", "GROUP BY"};
      return outcome::row;
    } catch (const call_error& failure) {
      if (!layout_.reports_errors) throw;
      value_.clear();
      failure.write(row_view{result_.view().substr(0, key_size)}, value_);
      std::swap(value_, result_);
      return outcome::failure;
    }
  }

  void emit(outcome what, std::string_view row, timestamp instant, std::int64_t count) {
    if (what == outcome::nothing) return;
    const std::size_t port = what == outcome::row ? 0 : error_port;
    context_.out(port).bytes().append(row);
    changed_.finish_row(port, instant, count);
  }

  /// Half of what an entry can hold.
  static constexpr std::size_t most_result_bytes = std::size_t{256} << 20;

  operator_context& context_;
  changed_groups& changed_;
  group_layout layout_;
  key_spelling spelling_;

  keyed_store groups_;
  sorted_store members_;
  distinct_inputs distinct_;

  std::vector<bound_call> calls_;
  bool has_members_ = false;

  /// Those of the batch, group by group.
  std::vector<const record*> rows_;
  input_reader inputs_;
  byte_buffer value_;
  byte_buffer result_;
};

} // namespace

stream_id add_aggregate(plan& job, const std::string& name, group_request request,
                        const std::vector<aggregate_call>& calls) {
  request.reports_errors &= can_fail(calls);
  const group_layout layout = layout_of(job, request);
  group_stage made{"aggregate", {{"aggregates", describe_calls(layout.input, calls)}}};
  for (const std::size_t part : layout.key) made.columns.push_back(layout.input.at(part));
  for (const aggregate_call& each : calls) {
    if (family_of(each) == call_family::percentile) fractions_of(each);
    made.columns.push_back(each.result);
  }
  made.make = [layout, calls](operator_context& context) {
    return make_gathering_operator(context, layout, [&](changed_groups& changed) {
      return std::make_unique<group_aggregate>(context, changed, layout, calls);
    });
  };
  const auto merges = [&](const aggregate_call& each) {
    return has_accumulator(each, layout.retracts);
  };
  if (request.when == result_timing::revised && std::ranges::all_of(calls, merges))
    request.from =
        add_combiner(job, name, request.from, layout.key, partial_aggregates(layout, calls));
  return add_group_stage(job, name, request, std::move(made));
}

std::string describe_calls(const schema& input, std::span<const aggregate_call> calls) {
  std::string text;
  for (const aggregate_call& each : calls) {
    text.append(text.empty() ? "" : ", ").append(to_string(each, input));
    for (const std::size_t column : each.arguments) {
      if (!input.at(column).type.is(column_type::any))
        text.append(" of ").append(to_string(input[column].type));
    }
  }
  return text;
}

} // namespace weir
