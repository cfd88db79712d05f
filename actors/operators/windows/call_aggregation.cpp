#include <weir/actors/operators/windows/call_aggregation.hpp>

namespace weir {

bool is_mergeable(const aggregate_call& call) {
  return has_accumulator(call, false) &&
         (!needs_distinct(call) || (call.function == "count" && !call.filter));
}

call_aggregation::call_aggregation(schema input, const key_columns& key,
                                   std::vector<aggregate_call> calls)
    : input_{std::move(input)}, key_{input_, key, false}, calls_{std::move(calls)} {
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

void call_aggregation::write_merged(std::string_view one, std::string_view other, byte_buffer& to) {
  accumulator_reader first{one};
  accumulator_reader second{other};
  key_.merge(first, second, to);
  for (const auto& each : accumulators_) {
    if (each) each->merge(first, second, to);
  }
}

} // namespace weir
