#include <weir/actors/operators/groups/distinct_inputs.hpp>

#include <weir/actors/operators/groups/partial_aggregate.hpp>
#include <weir/actors/operators/keyed_state.hpp>

namespace weir {
namespace {

/// As `write_key` does for a column.
void write_key_cell(cell part, byte_buffer& to) {
  if (part.kind == cell_kind::json) part.kind = cell_kind::text;
  row_writer{to}.add(detail::may_have_variants(part) ? detail::canonical_cell(part) : part);
}

} // namespace

distinct_inputs::distinct_inputs(operator_context& context, const group_layout& layout)
    : context_{&context}, width_{layout.input.size()}, retracts_{layout.retracts},
      expires_{layout.when == result_timing::by_instant}, sets_{layout.retracts},
      values_{context.blocks(), "distinct", keyed_options_for(context)},
      expiries_{context.blocks(), "distinct.expiries", keyed_options_for(context)} {}

value_sets::place distinct_inputs::enlist(const aggregate_call& call, const schema& input) {
  const value_sets::place place = sets_.enlist(call, input);
  calls_.resize(sets_.all().size());
  calls_[place.set].emplace_back();
  return place;
}

void distinct_inputs::take(group_list groups, input_reader& inputs) {
  replaced_.clear();
  for (std::size_t set = 0; set < calls_.size(); ++set) {
    const std::span<call_inputs> calls = calls_[set];
    const bool spelled = sets_.all()[set].spelled;
    find_values(set, groups, inputs);
    name_values(set, groups);
    for (call_inputs& each : calls) {
      each.inputs.clear();
      each.starts.assign(1, 0);
    }
    for (std::size_t group = 0, next = 0; group < groups.size(); ++group) {
      for (; next < group_ends_[group]; ++next) {
        prefetch_ahead(values_, std::span<const value_key>{keys_}, next);
        if (found_[next].input.count == 0) continue;
        const state_key& key = keys_[next].key;
        const std::string_view stored = values_.get(key).value_or("");
        if (stored.empty() && expires_)
          expiries_.push(groups[group].rows.front()->time, key.order(), key.hash(), key.bytes());
        if (spelled) {
          count_spelling(calls.front(), next, stored);
        } else if (retracts_) {
          count(calls, next, stored);
        } else {
          mark(calls, next, stored);
        }
      }
      for (call_inputs& each : calls) each.starts.push_back(each.inputs.size());
    }
  }
}

void distinct_inputs::find_values(std::size_t set, group_list groups, input_reader& inputs) {
  found_.clear();
  group_ends_.clear();
  row_range rows;
  for (const row_groups::group& group : groups) {
    rows.start = rows.end;
    for (const record* row : group.rows) {
      if (const auto partial = partial_aggregate::in(*row, width_)) {
        if (rows.start < rows.end) sets_.find(set, inputs, rows, found_);
        partial->append_values(set, found_);
        rows.start = rows.end + 1;
      }
      ++rows.end;
    }
    if (rows.start < rows.end) sets_.find(set, inputs, rows, found_);
    group_ends_.push_back(found_.size());
  }
}

void distinct_inputs::name_values(std::size_t set, group_list groups) {
  key_bytes_.clear();
  key_ends_.clear();
  for (std::size_t group = 0, next = 0; group < groups.size(); ++group) {
    for (; next < group_ends_[group]; ++next) {
      const call_input& input = found_[next].input;
      key_bytes_.append(groups[group].key.bytes());
      row_writer{key_bytes_}.integer(static_cast<std::int64_t>(set));
      write_key_cell(input.value, key_bytes_);
      if (!input.second.is_null()) write_key_cell(input.second, key_bytes_);
      key_ends_.push_back(key_bytes_.size());
    }
  }
  keys_.clear();
  for (std::size_t group = 0, next = 0, start = 0; group < groups.size(); ++group) {
    for (; next < group_ends_[group]; start = key_ends_[next++]) {
      keys_.push_back(
          {{groups[group].key.hash(), {key_bytes_.data() + start, key_ends_[next] - start}}});
    }
  }
}

void distinct_inputs::mark(std::span<call_inputs> calls, std::size_t value,
                           std::string_view stored) {
  const auto& [input, passes] = found_[value];
  const auto before = static_cast<std::uint64_t>(cell{cell_kind::integer, stored}.integer());
  const std::uint64_t all = before | passes;
  const std::uint64_t fresh = passes & ~before;
  if (fresh == 0) return;
  for (std::uint64_t left = fresh; left != 0; left &= left - 1) {
    calls[static_cast<std::size_t>(std::countr_zero(left))].inputs.push_back(
        {input.value, input.second, 1});
  }
  values_.put(keys_[value].key, bytes_of(std::span{&all, 1}).substr(0, (calls.size() + 7) / 8));
}

void distinct_inputs::count(std::span<call_inputs> calls, std::size_t value,
                            std::string_view stored) {
  const auto& [input, passes] = found_[value];
  entry_.assign(stored);
  entry_.resize(calls.size() * sizeof(std::int64_t));
  for (std::size_t bit = 0; bit < calls.size(); ++bit) {
    if ((passes >> bit & 1) == 0) continue;
    char* place = &entry_[bit * sizeof(std::int64_t)];
    const auto before = load<std::int64_t>(place);
    store(place, before + input.count);
    const int change = (before + input.count > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
    if (change != 0) calls[bit].inputs.push_back({input.value, input.second, change});
  }
  if (entry_.find_first_not_of('\0') == std::string::npos) {
    values_.erase(keys_[value].key);
  } else {
    values_.put(keys_[value].key, entry_);
  }
}

void distinct_inputs::count_spelling(call_inputs& call, std::size_t value,
                                     std::string_view stored) {
  const call_input& input = found_[value].input;
  const auto pass_on = [&](cell spelling, std::int64_t change) {
    if (spelling.is_null()) return;
    spelling.bytes = spelling == input.value
                         ? input.value.bytes
                         : std::string_view{replaced_.emplace_back(spelling.bytes)};
    call.inputs.push_back({.value = spelling, .count = change});
  };
  spellings_.assign(stored);
  spellings_.add(input.value, input.count);
  if (const cell before = row_view{stored}[0]; before != spellings_.least()) {
    pass_on(before, -1);
    pass_on(spellings_.least(), 1);
  }
  if (spellings_.empty()) {
    values_.erase(keys_[value].key);
  } else {
    values_.put(keys_[value].key, spellings_.bytes());
  }
}

input_list distinct_inputs::of(value_sets::place call, std::size_t group) const {
  const call_inputs& listed = calls_[call.set][call.bit];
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
