#include <weir/actors/operators/groups/value_sets.hpp>

#include <weir/state/keyed/state_key.hpp>

#include <algorithm>
#include <bit>

namespace weir {
namespace {

std::uint64_t quick_hash(cell value) {
  return value.bytes.size() <= 8 ? static_cast<std::uint64_t>(value.integer())
                                 : state_key{0, value.bytes}.tag();
}

bool same_cell(cell one, cell other) {
  return one.kind == other.kind && equal_short(one.bytes, other.bytes);
}

} // namespace

value_sets::place value_sets::enlist(const aggregate_call& call, const schema& input) {
  const bool spelled = call.function != "count" && call.arguments.size() == 1 &&
                       has_equal_variants(input.at(call.arguments[0]).type);
  auto found = std::ranges::find_if(sets_, [&](const set& each) {
    return !spelled && !each.spelled && each.calls[0].arguments == call.arguments &&
           each.calls.size() < 64;
  });
  if (found == sets_.end()) found = sets_.insert(found, {spelled});
  found->calls.push_back(call);
  return {static_cast<std::size_t>(found - sets_.begin()), found->calls.size() - 1};
}

void value_sets::find(std::size_t number, input_reader& inputs, row_range rows,
                      std::vector<set_value>& into) {
  const auto& [spelled, calls] = sets_[number];
  const std::size_t count = rows.end - rows.start;
  passes_.assign(count, 0);
  for (std::size_t bit = 0; bit < calls.size(); ++bit) {
    const input_reader::read_cell* filter =
        calls[bit].filter ? inputs.column(*calls[bit].filter) + rows.start : nullptr;
    for (std::size_t row = 0; row < count; ++row)
      passes_[row] |= std::uint64_t{filter == nullptr || filter[row].is_true} << bit;
  }

  const std::vector<std::size_t>& columns = calls[0].arguments;
  const input_reader::read_cell* values = inputs.column(columns[0]) + rows.start;
  const input_reader::read_cell* seconds =
      columns.size() > 1 ? inputs.column(columns[1]) + rows.start : nullptr;
  // Where rows are counted, each call needs its own count, so the filters must agree as well.
  const bool counts_rows = retracts_ || spelled;
  seen_.assign(std::bit_ceil(2 * count), 0);
  const std::size_t mask = seen_.size() - 1;
  for (std::size_t row = 0; row < count; ++row) {
    const cell value = values[row].value();
    const cell second = seconds != nullptr ? seconds[row].value() : cell{};
    const std::uint64_t passes = passes_[row];
    if (passes == 0 || value.is_null() || (seconds != nullptr && second.is_null())) continue;
    const std::int64_t copies = inputs.rows()[rows.start + row]->count;

    constexpr std::uint64_t spread = 0x9e3779b97f4a7c15;
    std::uint64_t hash = quick_hash(value) * spread;
    if (seconds != nullptr) hash = (hash + quick_hash(second)) * spread;
    std::size_t slot = (hash ^ hash >> 29) * spread >> 40 & mask;
    for (; seen_[slot] != 0; slot = (slot + 1) & mask) {
      set_value& known = into[seen_[slot] - 1];
      if (!same_cell(known.input.value, value) || !same_cell(known.input.second, second) ||
          (counts_rows && known.passes != passes))
        continue;
      known.passes |= passes;
      known.input.count += copies;
      break;
    }
    if (seen_[slot] != 0) continue;
    into.push_back({{value, second, copies}, passes});
    seen_[slot] = static_cast<std::uint32_t>(into.size());
  }
}

} // namespace weir
