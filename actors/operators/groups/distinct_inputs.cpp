#include <weir/actors/operators/groups/distinct_inputs.hpp>

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/serialization/rows/order.hpp>

#include <algorithm>

namespace weir {

distinct_inputs::distinct_inputs(operator_context& context, const group_layout& layout)
    : context_{&context}, retracts_{layout.retracts},
      expires_{layout.when == result_timing::by_instant}, values_{context.blocks(), "distinct",
                                                                  keyed_options_for(context)},
      expiries_{context.blocks(), "distinct.expiries", keyed_options_for(context)} {}

std::size_t distinct_inputs::enlist(const aggregate_call& call, const schema& input) {
  const bool spelled = call.function != "count" && call.arguments.size() == 1 &&
                       has_equal_variants(input.at(call.arguments[0]).type);
  auto set = std::ranges::find_if(sets_, [&](const value_set& each) {
    return !spelled && !each.spelled && each.columns == call.arguments && each.calls.size() < 64;
  });
  if (set == sets_.end()) set = sets_.insert(set, {call.arguments, spelled});
  set->calls.push_back(calls_.size());
  calls_.push_back({call});
  return calls_.size() - 1;
}

void distinct_inputs::take(group_list groups) {
  replaced_.clear();
  for (listed_call& each : calls_) {
    each.inputs.clear();
    each.starts.clear();
  }
  for (std::uint32_t number = 0; number < sets_.size(); ++number) {
    const value_set& set = sets_[number];
    find_candidates(number, groups);
    std::size_t next = 0;
    for (std::size_t group = 0; group <= groups.size(); ++group) {
      for (const std::size_t call : set.calls)
        calls_[call].starts.push_back(calls_[call].inputs.size());
      for (; next < candidates_.size() && candidates_[next].group == group; ++next) {
        prefetch_ahead(values_, std::span<const candidate>{candidates_}, next);
        const candidate& row = candidates_[next];
        const std::optional<std::string_view> stored = values_.get(row.key);
        if (!stored && expires_)
          expiries_.push(row.row->time, row.key.order(), row.key.hash(), row.key.bytes());
        if (set.spelled) {
          count_spelling(set, row, stored.value_or(""));
        } else {
          count(set, row, stored.value_or(""));
        }
      }
    }
  }
}

void distinct_inputs::find_candidates(std::uint32_t set, group_list groups) {
  const auto& [columns, spelled, calls] = sets_[set];
  const aggregate_call& first = calls_[calls.front()].call;
  const state_key unset{0, {}};
  candidates_.clear();
  keys_.clear();
  key_ends_.clear();
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const record* row : groups[group].rows) {
      std::uint64_t passes = 0;
      for (std::size_t bit = 0; bit < calls.size(); ++bit)
        passes |= std::uint64_t{passes_filter(calls_[calls[bit]].call, row->row())} << bit;
      if (passes == 0 || is_strict_null(first, input_of(first, *row))) continue;
      keys_.append(groups[group].key.bytes());
      row_writer{keys_}.integer(set);
      write_key(row->row(), columns, row_writer{keys_});
      key_ends_.push_back(keys_.size());
      candidates_.push_back({unset, row, passes, group});
    }
  }
  for (std::size_t index = 0, start = 0; index < candidates_.size(); start = key_ends_[index++]) {
    candidate& each = candidates_[index];
    each.key = {groups[each.group].key.hash(),
                keys_.view().substr(start, key_ends_[index] - start)};
  }
}

void distinct_inputs::count(const value_set& set, const candidate& row, std::string_view stored) {
  entry_.assign(stored);
  entry_.resize(set.calls.size() * (retracts_ ? sizeof(std::int64_t) : 1));
  for (std::size_t bit = 0; bit < set.calls.size(); ++bit) {
    if ((row.passes >> bit & 1) == 0) continue;
    int change = 0;
    if (retracts_) {
      char* place = &entry_[bit * sizeof(std::int64_t)];
      const auto before = load<std::int64_t>(place);
      store(place, before + row.row->count);
      change = (before + row.row->count > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
    } else {
      change = std::exchange(entry_[bit], 1) == 0 ? 1 : 0;
    }
    if (change == 0) continue;
    listed_call& listed = calls_[set.calls[bit]];
    listed.inputs.emplace_back(input_of(listed.call, *row.row)).count = change;
  }
  if (entry_ == stored) return;
  if (entry_.find_first_not_of('\0') == std::string::npos) {
    values_.erase(row.key);
  } else {
    values_.put(row.key, entry_);
  }
}

void distinct_inputs::count_spelling(const value_set& set, const candidate& row,
                                     std::string_view stored) {
  listed_call& listed = calls_[set.calls.front()];
  const cell value = input_of(listed.call, *row.row).value;
  const auto pass_on = [&](cell spelling, std::int64_t change) {
    if (spelling.is_null()) return;
    spelling.bytes =
        spelling == value ? value.bytes : std::string_view{replaced_.emplace_back(spelling.bytes)};
    listed.inputs.push_back({.value = spelling, .count = change});
  };
  spellings_.assign(stored);
  spellings_.add(value, row.row->count);
  if (const cell before = row_view{stored}[0]; before != spellings_.least()) {
    pass_on(before, -1);
    pass_on(spellings_.least(), 1);
  }
  if (spellings_.empty()) {
    values_.erase(row.key);
  } else {
    values_.put(row.key, spellings_.bytes());
  }
}

input_list distinct_inputs::of(std::size_t call, std::size_t group) const {
  const listed_call& listed = calls_[call];
  return input_list{listed.inputs}.first(listed.starts[group + 1]).subspan(listed.starts[group]);
}

bool distinct_inputs::expire_through(timestamp instant) {
  for (std::size_t done = 0; done < context_->limits().batch_rows; ++done) {
    const std::optional<record> due = expiries_.pop_through(instant);
    if (!due) return false;
    values_.erase({due->hash, due->row().bytes()});
  }
  return true;
}

void distinct_inputs::save(snapshot& to) {
  if (calls_.empty()) return;
  values_.save(to);
  expiries_.save(to);
}

void distinct_inputs::restore(const keyed_restore& from) {
  values_.restore(from);
  expiries_.restore(from);
}

} // namespace weir
