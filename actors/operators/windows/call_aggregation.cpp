#include <weir/actors/operators/windows/call_aggregation.hpp>

#include <algorithm>

namespace weir {

bool is_mergeable(const aggregate_call& call) {
  return has_accumulator(call, false) &&
         (!needs_distinct(call) || (call.function == "count" && !call.filter));
}

call_aggregation::call_aggregation(schema input, const key_columns& key,
                                   std::vector<aggregate_call> calls)
    : input_{std::move(input)}, key_columns_{key}, key_{input_, key, false}, calls_{
                                                                                 std::move(calls)} {
  accumulators_.reserve(calls_.size());
  for (const aggregate_call& each : calls_) {
    WEIR_ASSERT(is_mergeable(each));
    accumulators_.push_back(needs_distinct(each) ? nullptr : make_accumulator(each, input_));
  }
}

void call_aggregation::write_result(std::string_view accumulator,
                                    std::span<const std::uint64_t> distinct, byte_buffer& to) {
  accumulator_reader stored{accumulator};
  key_.skip(stored);
  auto next_distinct = distinct.begin();
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    if (accumulators_[index]) {
      blame_call(calls_[index], input_, [&] { accumulators_[index]->write_result(stored, to); });
    } else {
      write_count(static_cast<std::int64_t>(*next_distinct++), is_plain(calls_[index]), to);
    }
  }
}

std::vector<std::size_t> call_aggregation::distinct_columns() const {
  std::vector<std::size_t> columns;
  for (const aggregate_call& each : calls_) {
    if (needs_distinct(each)) columns.push_back(each.arguments.at(0));
  }
  return columns;
}

bool call_aggregation::counts_rows() const {
  return std::ranges::all_of(
      calls_, [](const aggregate_call& each) { return each.arguments.empty() && !each.filter; });
}

void call_aggregation::write_key(std::string_view key, std::string_view accumulator,
                                 byte_buffer& to) const {
  accumulator_reader stored{accumulator};
  key_.write(key, stored, to);
}

void call_aggregation::write_added(std::string_view accumulator, row_list rows, byte_buffer& to) {
  accumulator_reader stored{accumulator};
  key_.add(stored, rows, to);
  inputs_.start(rows);
  for (std::size_t index = 0; index < calls_.size(); ++index) {
    if (accumulators_[index]) accumulators_[index]->add(stored, inputs_.of(calls_[index]), to);
  }
}

/// One row stands in for all, with the key in its columns and nulls between.
[[gnu::flatten]] void call_aggregation::write_counted(std::string_view accumulator,
                                                      row_view spelled, std::int64_t rows,
                                                      byte_buffer& to) {
  stand_in_.clear();
  const std::size_t width = key_columns_.empty() ? 0 : std::ranges::max(key_columns_) + 1;
  for (std::size_t column = 0; column < width; ++column) {
    const auto part = std::ranges::find(key_columns_, column);
    row_writer{stand_in_}.add(part == key_columns_.end()
                                  ? cell{}
                                  : spelled[static_cast<std::size_t>(part - key_columns_.begin())]);
  }
  const record all{.data = stand_in_.data(),
                   .size = static_cast<std::uint32_t>(stand_in_.size()),
                   .count = rows};
  const record* const only = &all;
  write_added(accumulator, {&only, 1}, to);
}

void call_aggregation::write_merged(std::string_view one, std::string_view other, byte_buffer& to) {
  accumulator_reader first{one};
  accumulator_reader second{other};
  key_.merge(first, second, to);
  for (const auto& each : accumulators_) {
    if (each) each->merge(first, second, to);
  }
}

} // namespace weir
