#include <weir/tests/support/join_model.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/stream_table_join.hpp>
#include <weir/actors/operators/joins/table_join.hpp>
#include <weir/actors/operators/joins/temporal_join.hpp>
#include <weir/actors/operators/joins/window_join.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace weir::test {
namespace {

using model_rows = std::vector<window_model_row>;

std::vector<std::string> cells_at(const window_model_row& row, const key_columns& columns) {
  std::vector<std::string> cells;
  for (const std::size_t index : columns) cells.push_back(row.cells[index]);
  return cells;
}

bool deletes(const window_model_row& row, const stream_info& stream) {
  if (!stream.changelog || !stream.changelog->deleted) return false;
  if (*stream.changelog->deleted >= row.cells.size()) return false;
  const std::string& flag = row.cells[*stream.changelog->deleted];
  return flag == "true" || flag == "1";
}

model_rows oldest_first(model_rows rows) {
  std::ranges::stable_sort(rows, {}, &window_model_row::time);
  return rows;
}

class nested_loops {
public:
  nested_loops(const join_model& join, const stream_info& left, const stream_info& right)
      : join_{join} {
    for (const std::size_t side : {left_side, right_side}) {
      const stream_info& stream = side == left_side ? left : right;
      widths_[side] = stream.columns.size();
      for (const std::string& name : join.on) {
        keys_[side].push_back(find_column(stream.columns, name).value());
      }
    }
  }

  [[nodiscard]] model_rows pairs(const model_rows& lefts, const model_rows& rights) const {
    model_rows found;
    std::set<const window_model_row*> matched;
    for (const window_model_row& left : lefts) {
      const std::size_t before = found.size();
      for (const window_model_row& right : rights) {
        const bool near = right.time >= shifted(left.time, join_.lower) &&
                          right.time <= shifted(left.time, join_.upper);
        if (!share_key(left, right) || (join_.type == join_type::interval && !near)) continue;
        found.push_back({std::max(left.time, right.time), merge(&left, &right)});
        matched.insert(&right);
      }
      if (found.size() == before && is_outer(join_kind::left))
        found.push_back({left.time, merge(&left, nullptr)});
    }
    for (const window_model_row& right : rights) {
      if (matched.contains(&right) || !is_outer(join_kind::right)) continue;
      found.push_back({right.time, merge(nullptr, &right)});
    }
    return found;
  }

  [[nodiscard]] model_rows windows(const model_rows& lefts, const model_rows& rights) const {
    const duration size = join_.windows.size;
    const duration slide = join_.windows.slide.value_or(size);
    std::map<timestamp, std::array<model_rows, 2>> by_start;
    for (const std::size_t side : {left_side, right_side}) {
      for (const window_model_row& row : side == left_side ? lefts : rights) {
        timestamp start{floor_div(to_nanos(row.time), slide.count()) * slide};
        for (; start + size > row.time; start -= slide) by_start[start][side].push_back(row);
      }
    }
    model_rows found;
    for (const auto& [start, sides] : by_start) {
      for (window_model_row& row : pairs(sides[left_side], sides[right_side])) {
        row.time = start + size - duration{1};
        for (const timestamp bound : {start, start + size}) {
          row.cells.push_back(std::to_string(bound.time_since_epoch() / std::chrono::seconds{1}));
        }
        found.push_back(std::move(row));
      }
    }
    return found;
  }

  [[nodiscard]] model_rows look_up(const model_rows& lefts, const model_rows& rights_oldest_first,
                                   const stream_info& table) const {
    model_rows found;
    for (const window_model_row& left : lefts) {
      model_input then{table, rights_oldest_first};
      if (join_.type == join_type::temporal)
        std::erase_if(then.rows, [&](const window_model_row& row) { return row.time > left.time; });
      const model_rows rights = final_rows(then);
      const window_model_row* newest = nullptr;
      for (const window_model_row& right : rights) {
        const bool too_old = join_.type == join_type::temporal && join_.max_age &&
                             right.time < shifted(left.time, -*join_.max_age);
        if (share_key(left, right) && !too_old) newest = &right;
      }
      if (newest != nullptr || is_outer(join_kind::left)) {
        found.push_back({left.time, merge(&left, newest)});
      }
    }
    return found;
  }

private:
  [[nodiscard]] bool is_outer(join_kind side) const {
    return join_.how == side || join_.how == join_kind::full;
  }

  [[nodiscard]] bool share_key(const window_model_row& left, const window_model_row& right) const {
    const std::vector<std::string> key = cells_at(left, keys_[left_side]);
    return std::ranges::count(key, "") == 0 && key == cells_at(right, keys_[right_side]);
  }

  std::vector<std::string> merge(const window_model_row* left,
                                 const window_model_row* right) const {
    std::vector<std::string> cells(widths_[left_side]);
    if (left != nullptr) cells = left->cells;
    for (std::size_t part = 0; left == nullptr && part < join_.on.size(); ++part) {
      cells[keys_[left_side][part]] = right->cells[keys_[right_side][part]];
    }
    for (std::size_t index = 0; index < widths_[right_side]; ++index) {
      if (std::ranges::count(keys_[right_side], index) > 0) continue;
      cells.push_back(right == nullptr ? "" : right->cells[index]);
    }
    return cells;
  }

  const join_model& join_;
  std::array<key_columns, 2> keys_;
  std::array<std::size_t, 2> widths_{};
};

} // namespace

std::vector<window_model_row> final_rows(const model_input& table) {
  model_rows rows;
  const key_columns key = table.stream.changelog ? table.stream.changelog->key : key_columns{};
  for (const window_model_row& change : oldest_first(table.rows)) {
    std::erase_if(rows, [&](const window_model_row& held) {
      return !key.empty() && cells_at(held, key) == cells_at(change, key);
    });
    if (!deletes(change, table.stream)) rows.push_back(change);
  }
  return rows;
}

stream_id join_model::add_to(plan& job, const std::string& name, stream_id left,
                             stream_id right) const {
  const join_inputs inputs{left, right, on, on, how};
  switch (type) {
  case join_type::interval: return add_interval_join(job, name, inputs, lower, upper);
  case join_type::window: return add_window_join(job, name, inputs, windows);
  case join_type::temporal: return add_temporal_join(job, name, inputs, {.max_age = max_age});
  case join_type::stream_table: return add_stream_table_join(job, name, inputs, broadcast);
  case join_type::table: break;
  }
  return add_table_join(job, name, inputs);
}

std::vector<window_model_row> join_model::results(const model_input& left,
                                                  const model_input& right) const {
  const nested_loops loops{*this, left.stream, right.stream};
  switch (type) {
  case join_type::interval: return loops.pairs(left.rows, right.rows);
  case join_type::window: return loops.windows(left.rows, right.rows);
  case join_type::temporal: return loops.look_up(left.rows, oldest_first(right.rows), right.stream);
  case join_type::stream_table:
    return loops.look_up(left.rows, oldest_first(right.rows), right.stream);
  case join_type::table: break;
  }
  return loops.pairs(final_rows(left), final_rows(right));
}

join_model random_join_model(std::mt19937_64& random, join_type type, std::vector<std::string> on) {
  const auto seconds_below = [&](std::uint64_t bound) {
    return std::chrono::seconds{static_cast<std::int64_t>(random() % bound)};
  };
  const std::chrono::seconds one{1};
  const bool looks_up = type == join_type::temporal || type == join_type::stream_table;
  join_model join{type, static_cast<join_kind>(random() % (looks_up ? 2 : 4)), std::move(on)};
  join.lower = seconds_below(30) - 20 * one;
  join.upper = join.lower + seconds_below(20);
  join.windows.size = one + seconds_below(12);
  if (random() % 3 != 0) join.windows.slide = one + seconds_below(8);
  if (random() % 2 == 0) join.max_age = seconds_below(12);
  join.broadcast = random() % 2 == 0;
  return join;
}

} // namespace weir::test
