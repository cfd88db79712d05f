#include <weir/actors/operators/groups/partial_aggregate.hpp>

#include <weir/actors/operators/aggregates/key_spelling.hpp>

#include <algorithm>

namespace weir {
namespace {

class partial_writer {
public:
  partial_writer(const group_layout& layout, const std::vector<aggregate_call>& calls)
      : layout_{layout}, spelling_{layout.input, layout.key, layout.retracts},
        sets_{layout.retracts} {
    for (const aggregate_call& each : calls) {
      if (needs_distinct(each)) {
        sets_.enlist(each, layout.input);
      } else {
        calls_.emplace_back(each, make_accumulator(each, layout.input));
      }
    }
  }

  /// What comes and what leaves are kept apart, in that order: an accumulator forgets what it
  /// knows of values, such as their scale, when its counts reach zero.
  void combine(record_list rows, batch_builder& out) {
    if (!layout_.retracts) return write(rows, out);
    for (const bool comes : {true, false}) {
      chosen_.clear();
      for (const record* row : rows) {
        if ((row->count > 0) == comes) chosen_.push_back(row);
      }
      if (!chosen_.empty()) write(chosen_, out);
    }
  }

private:
  void write(record_list rows, batch_builder& out) {
    std::int64_t count = 0;
    timestamp newest = start_of_time;
    for (const record* row : rows) {
      count += row->count;
      newest = std::max(newest, row->time);
    }
    inputs_.start(rows);
    accumulator_reader nothing{{}};
    part_.clear();
    spelling_.add(nothing, rows, part_);
    for (const auto& [call, running] : calls_) running->add(nothing, inputs_.of(call), part_);
    whole_.clear();
    row_writer{whole_}.integer(count).text(part_.view());

    for (std::size_t set = 0; set < sets_.all().size(); ++set) {
      values_.clear();
      sets_.find(set, inputs_, {0, rows.size()}, values_);
      part_.clear();
      for (const auto& [input, passes] : values_) {
        row_writer{part_}.add(input.value).add(input.second).integer(input.count);
        row_writer{part_}.integer(static_cast<std::int64_t>(passes));
      }
      row_writer{whole_}.text(part_.view());
    }

    cell_reader cells = rows.front()->row().cells();
    for (std::size_t column = 0; column < layout_.input.size(); ++column) {
      const cell value = cells.next();
      out.row().add(std::ranges::count(layout_.key, column) > 0 ? value : cell{});
    }
    out.row().text(whole_.view());
    out.finish_row(newest, partial_aggregate::rank);
  }

  group_layout layout_;
  key_spelling spelling_;
  value_sets sets_;
  std::vector<std::pair<aggregate_call, std::unique_ptr<accumulator>>> calls_;

  input_reader inputs_;
  std::vector<const record*> chosen_;
  std::vector<set_value> values_;
  byte_buffer part_;
  byte_buffer whole_;
};

} // namespace

void partial_aggregate::append_values(std::size_t set, std::vector<set_value>& into) const {
  for (cell_reader cells{cells_[2 + set].bytes}; !cells.done();) {
    into.push_back({{cells.next(), cells.next(), cells.next().integer()},
                    static_cast<std::uint64_t>(cells.next().integer())});
  }
}

combining partial_aggregates(const group_layout& layout, const std::vector<aggregate_call>& calls) {
  const auto make = [layout, calls]() -> group_combiner {
    return [writer = std::make_shared<partial_writer>(layout, calls)](
               record_list rows, batch_builder& out) { writer->combine(rows, out); };
  };
  return {.make = make, .extra = column{"_partial"}};
}

} // namespace weir
