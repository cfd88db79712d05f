#include <weir/actors/operators/windows/distinct_values.hpp>

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/actors/operators/keyed_state.hpp>

namespace weir {

distinct_values::distinct_values(operator_context& context, std::vector<std::size_t> columns,
                                 bool overlaps, session_finder session_of)
    : slice_rows_{context.limits().batch_rows}, columns_{std::move(columns)}, overlaps_{overlaps},
      session_of_{std::move(session_of)}, waiting_{context.blocks(), "distinct.waiting",
                                                   keyed_options_for(context)},
      sets_{context.blocks(), "distinct.sets", keyed_options_for(context)},
      expiries_{context.blocks(), "distinct.expiries", keyed_options_for(context)} {}

void distinct_values::add_waiting(const state_key& key, aggregation::row_list rows) {
  for (const record* each : rows) {
    payload_.clear();
    row_writer cells{payload_};
    cells.text(key.bytes());
    write_key(each->row(), columns_, cells);
    waiting_.push(each->time, each->rank, key.hash(), payload_.view());
  }
}

bool distinct_values::admit_some_before(timestamp end) {
  for (std::size_t done = 1; const auto values = waiting_.pop_before(end); ++done) {
    admit(*values);
    if (done == slice_rows_ || overdue()) return true;
  }
  return false;
}

void distinct_values::admit(const record& values) {
  cell_reader cells = values.row().cells();
  const state_key key{values.hash, cells.next().bytes};
  const timestamp session = session_of_ ? session_of_(key, values.time) : timestamp{};
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const cell value = cells.next();
    if (value.is_null()) continue;
    const state_key set = set_of(key, session, column);
    if (!sets_.put(set, value.bytes, bytes_of(std::span{&values.time, 1})) || !overlaps_) continue;
    payload_.clear();
    row_writer{payload_}.text(set.bytes()).text(value.bytes);
    expiries_.push(values.time, values.rank, values.hash, payload_.view());
  }
}

bool distinct_values::expire_some_before(timestamp start) {
  for (std::size_t done = 1; const auto timer = expiries_.pop_before(start); ++done) {
    expire(*timer, start);
    if (done == slice_rows_ || overdue()) return true;
  }
  return false;
}

void distinct_values::expire(const record& timer, timestamp start) {
  cell_reader cells = timer.row().cells();
  const state_key set{timer.hash, cells.next().bytes};
  const std::string_view value = cells.next().bytes;
  const std::optional<std::string_view> stored = sets_.get(set, value);
  // State of format 1 also has timers for sets that are forgotten whole.
  if (!stored) return;
  const auto newest = load<timestamp>(stored->data());
  if (newest < start) {
    sets_.erase(set, value);
  } else {
    expiries_.push(newest, timer.rank, timer.hash, timer.row().bytes());
  }
}

std::span<const std::uint64_t> distinct_values::counts(const state_key& key, timestamp session) {
  counts_.clear();
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    counts_.push_back(sets_.count(set_of(key, session, column)));
  }
  return counts_;
}

bool distinct_values::forget_some_of(const state_key& key, timestamp session) {
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (sets_.erase_some(set_of(key, session, column))) return true;
  }
  return false;
}

void distinct_values::save(snapshot& to) {
  if (!wanted()) return;
  waiting_.save(to);
  sets_.save(to);
  expiries_.save(to);
}

void distinct_values::restore(const keyed_restore& from) {
  waiting_.restore(from);
  sets_.restore(from);
  expiries_.restore(from);
}

state_key distinct_values::set_of(const state_key& key, timestamp session, std::size_t column) {
  set_.clear();
  set_.append(key.bytes());
  append_value(set_, session);
  append_value(set_, static_cast<std::uint32_t>(column));
  return {key.hash(), set_.view()};
}

} // namespace weir
