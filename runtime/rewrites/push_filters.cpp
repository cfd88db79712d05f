// Conditions move towards the sources, so that operators hold fewer rows and joins find their keys.
//
//   filter(l.a > 1 and l.k = r.k, join(l, r))  =>  join(l.k = r.k, filter(a > 1, l), r)
//   filter(r.a > 1, left join(l, r))           =>  join(l, filter(a > 1, r))
//   filter(n <= 3, over(row_number as n, t))   =>  top_n(3, t)
//
// Conditions that stay together keep their order, so one can still guard the next from an error.

#include <weir/runtime/rewrites/passes.hpp>

#include <map>

namespace weir::logical {
namespace {

using condition_list = std::vector<expression>;

/// Removes the conditions that `moves` accepts, and returns them. One that names an outer row stays
/// where it was written, since that is where its subquery is best joined. So do those that it may
/// guard from an error.
template <class Test>
condition_list take_if(condition_list& from, Test moves) {
  const bool has_guard = std::ranges::any_of(from, is_correlated);
  condition_list taken;
  condition_list kept;
  for (expression& each : from) {
    const bool stays = has_guard && (is_correlated(each) || can_fail(each));
    (!stays && moves(each) ? taken : kept).push_back(std::move(each));
  }
  from = std::move(kept);
  return taken;
}

/// Those on the columns in `[begin, end)`, which then count from 0.
condition_list take_range(condition_list& from, std::size_t begin, std::size_t end) {
  condition_list taken =
      take_if(from, [&](const expression& each) { return reads_only(each, begin, end); });
  for (expression& each : taken)
    each = renumber(each, [&](std::size_t index) { return index - begin; });
  return taken;
}

condition_list take_on(condition_list& from, const key_columns& columns) {
  return take_if(from, [&](const expression& each) {
    return !contains(each, [&](const expression& part) {
      return part.is_column() && !has(columns, part.index);
    });
  });
}

condition_list conjuncts_of(const condition_list& first, const condition_list& second = {}) {
  condition_list all;
  for (const expression& each : concatenated(first, second)) split_conjuncts(each, all);
  return all;
}

/// The highest value of the column at `place` that a condition lets through, and whether it lets
/// all lower ranks through.
struct rank_limit {
  std::uint64_t highest = 0;
  bool says_no_more = false;
};

std::optional<rank_limit> limit_in(const expression& condition, std::size_t place) {
  if (condition.arguments.size() != 2) return std::nullopt;
  const bool mirrored = condition.arguments[0].is_constant();
  const expression& rank = condition.arguments[mirrored ? 1 : 0];
  const expression& bound = condition.arguments[mirrored ? 0 : 1];
  if (!rank.is_column() || rank.index != place || !bound.is_constant() ||
      bound.value().kind != cell_kind::integer || bound.value().integer() < 1)
    return std::nullopt;
  const auto value = static_cast<std::uint64_t>(bound.value().integer());
  if (condition.calls("=")) return rank_limit{value, value == 1};
  if (condition.calls(mirrored ? ">=" : "<=")) return rank_limit{value, true};
  if (condition.calls(mirrored ? ">" : "<")) return rank_limit{value - 1, true};
  return std::nullopt;
}

/// The rows that a filter on a rank leaves of `over`, or nothing if it is no such filter.
std::optional<relation> as_top_n(const over& op, const relation& input, condition_list& above) {
  static const std::map<std::string, top_n::ranking> rankings{
      {"row_number", top_n::ranking::row_number},
      {"rank", top_n::ranking::rank},
      {"dense_rank", top_n::ranking::dense_rank}};
  if (op.calls.size() != 1 || !rankings.contains(op.calls[0].call.function)) return std::nullopt;
  for (auto condition = above.begin(); condition != above.end(); ++condition) {
    const auto limit = limit_in(*condition, input.width());
    if (!limit) continue;
    if (limit->says_no_more) above.erase(condition);
    top_n best{.partition = op.partition,
               .order = op.order,
               .limit = limit->highest,
               .places = rankings.at(op.calls[0].call.function)};
    if (limit->highest == 1) return extended(make(best, {input}), {integer_constant(1)});
    best.place_column = op.calls[0].call.result.name;
    return make(best, {input});
  }
  return std::nullopt;
}

/// An outer join need not make rows that a filter above it drops, nor a mark join.
join_kind narrowed(join_kind how, std::size_t left_width, std::size_t width,
                   const condition_list& above) {
  if (how == join_kind::mark) {
    const expression mark = column_ref(left_width, column_type::boolean);
    return has(above, mark)                  ? join_kind::semi
           : has(above, call("not", {mark})) ? join_kind::anti
                                             : how;
  }
  if (!yields_right(how)) return how;
  const auto rejects = [&](std::size_t begin, std::size_t end) {
    return std::ranges::any_of(
        above, [&](const expression& each) { return rejects_nulls(each, begin, end); });
  };
  const bool left = pads_right(how) && !rejects(left_width, width);
  const bool right = pads_left(how) && !rejects(0, left_width);
  return left && right ? join_kind::full
         : left        ? join_kind::left
         : right       ? join_kind::right
                       : join_kind::inner;
}

class filter_pusher {
public:
  filter_pusher(const relation& query, bool orders_joins)
      : shared_{shared_in(query)}, orders_joins_{orders_joins} {}

  /// The rows for which the conditions hold.
  relation push(const relation& rows, condition_list above = {}) {
    if (!is_rewritable(rows)) return filtered(rows, std::move(above));
    if (!shared_.contains(rows)) return enter(rows, std::move(above));
    if (!done_.contains(rows)) done_.emplace(rows, enter(rows, {}));
    return filtered(done_.at(rows), std::move(above));
  }

private:
  relation enter(const relation& rows, condition_list above) {
    const relation result = below(rows, above);
    return filtered(result, std::move(above));
  }

  /// Leaves in `above` what it cannot take.
  relation below(const relation& rows, condition_list& above) {
    const auto everything = [](const expression& /*condition*/) { return true; };
    if (const auto* op = rows.as<filter>()) {
      above = conjuncts_of(op->conditions, above);
      return push(rows.input(), take_if(above, everything));
    }
    if (const auto* op = rows.as<project>()) {
      condition_list moved = take_if(above, [&](const expression& each) {
        const auto result = inlined(each, op->results);
        return result && !is_correlated(*result);
      });
      for (expression& each : moved) each = substitute(each, op->results);
      return with_inputs(rows, {push(rows.input(), conjuncts_of(moved))});
    }
    if (const auto* op = rows.as<join>()) return below_join(rows, op->how, op->conditions, above);
    if (const auto* op = rows.as<dependent_join>())
      return below_join(rows, op->how, op->conditions, above);
    if (const auto* op = rows.as<over>()) {
      const relation input = push(rows.input(), take_on(above, op->partition));
      const auto best = as_top_n(*op, input, above);
      return best ? *best : with_inputs(rows, {input});
    }

    condition_list moved;
    if (rows.as<union_all>() != nullptr) moved = take_if(above, everything);
    if (rows.as<unnest>() != nullptr) moved = take_range(above, 0, rows.input().width());
    if (const auto* op = rows.as<top_n>()) moved = take_on(above, op->partition);
    if (const auto* op = rows.as<assign_windows>()) {
      moved = std::holds_alternative<session_windows>(op->windows)
                  ? take_on(above, op->key)
                  : take_range(above, 0, rows.input().width());
    }
    if (const auto* op = rows.as<aggregate>(); op != nullptr && !op->key.empty()) {
      moved = take_range(above, 0, op->key.size());
      for (expression& each : moved)
        each = renumber(each, [&](std::size_t index) { return op->key[index]; });
    }
    std::vector<relation> inputs = rows.from->inputs;
    for (relation& each : inputs) each = push(each, moved);
    return with_inputs(rows, std::move(inputs));
  }

  relation below_join(const relation& rows, join_kind written, const condition_list& conditions,
                      condition_list& above) {
    const std::size_t middle = rows.input(0).width();
    const std::size_t end = middle + rows.input(1).width();
    const bool dependent = rows.as<dependent_join>() != nullptr;
    const join_kind how = narrowed(written, middle, end, above);
    condition_list own = conjuncts_of(conditions);
    if (how == join_kind::inner) own = conjuncts_of(own, take_range(above, 0, end));
    if (how == join_kind::inner && !dependent && orders_joins_) return inner_joins(rows, own);

    condition_list left =
        how == join_kind::inner || how == join_kind::semi || how == join_kind::right
            ? take_range(own, 0, middle)
            : condition_list{};
    condition_list right =
        !pads_left(how) && !dependent ? take_range(own, middle, end) : condition_list{};
    if (!pads_left(how)) left = concatenated(left, take_range(above, 0, middle));
    if (how == join_kind::right) right = take_range(above, middle, end);

    std::vector<relation> inputs{push(rows.input(0), std::move(left)),
                                 push(rows.input(1), std::move(right))};
    relation result = dependent
                          ? make(dependent_join{how, std::move(own)}, std::move(inputs))
                          : make(join{.how = how, .conditions = std::move(own)}, std::move(inputs));
    if (written != join_kind::mark || how == written) return result;
    const expression mark = column_ref(middle, column_type::boolean);
    std::erase(above, how == join_kind::semi ? mark : call("not", {mark}));
    return extended(result, {boolean_constant(how == join_kind::semi)});
  }

  /// Adds the tables and conditions of a tree of inner joins, whose columns start at `begin`.
  void gather(const relation& rows, std::size_t begin, std::vector<relation>& tables,
              condition_list& conditions) const {
    const auto* joining = rewritable_as<join>(rows);
    const auto* filtering = rewritable_as<filter>(rows);
    if (shared_.contains(rows) ||
        (filtering == nullptr && (joining == nullptr || joining->how != join_kind::inner)))
      return tables.push_back(rows);
    gather(rows.input(0), begin, tables, conditions);
    if (joining != nullptr)
      gather(rows.input(1), begin + rows.input(0).width(), tables, conditions);
    for (const expression& each :
         joining != nullptr ? joining->conditions : filtering->conditions) {
      conditions.push_back(renumber(each, [&](std::size_t index) { return begin + index; }));
    }
  }

  relation inner_joins(const relation& rows, const condition_list& own) {
    std::vector<relation> tables;
    condition_list conditions;
    gather(rows.input(0), 0, tables, conditions);
    gather(rows.input(1), rows.input(0).width(), tables, conditions);
    conditions = conjuncts_of(conditions, own);
    std::size_t begin = 0;
    for (relation& table : tables) {
      table = push(table, take_range(conditions, begin, begin + table.width()));
      begin += table.width();
    }
    return order_joins(tables, conditions);
  }

  std::set<relation> shared_;
  std::map<relation, relation> done_;
  bool orders_joins_;
};

} // namespace

relation push_filters(const relation& query) { return filter_pusher{query, false}.push(query); }

relation push_filters_and_order_joins(const relation& query) {
  return filter_pusher{query, true}.push(query);
}

} // namespace weir::logical
