#include <weir/actors/operators/stateless/unnest.hpp>

#include <weir/actors/expressions/set_reader.hpp>
#include <weir/actors/operators/stateless/calc.hpp>
#include <weir/serialization/base/error.hpp>

#include <algorithm>

namespace weir {
namespace {

struct unnest_layout {
  schema input;
  std::vector<set_call> sets;
  bool ordinality = false;
  bool keeps_empty = false;
  bool may_fail = false;
};

class unnest_operator final : public stream_operator {
public:
  unnest_operator(operator_context& context, unnest_layout layout)
      : context_{context}, layout_{std::move(layout)},
        readers_(layout_.sets.begin(), layout_.sets.end()), formulas_{layout_.input,
                                                                      {},
                                                                      formulas_of(readers_)} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    constexpr std::size_t slice_rows = 64;
    for (std::span<const record> rest{rows.records}; !rest.empty();) {
      const auto slice = rest.first(std::min(slice_rows, rest.size()));
      rest = rest.subspan(slice.size());
      formulas_.project(slice, computed_);
      const batch sets = computed_.take();
      std::span<const row_error> failures = formulas_.errors();
      auto next_sets = sets.records.begin();
      for (std::size_t index = 0; index < slice.size(); ++index) {
        if (!failures.empty() && failures.front().row == index) {
          fail(failures.front(), slice[index]);
          failures = failures.subspan(1);
          continue;
        }
        cell_reader cells = (next_sets++)->row().cells();
        for (set_reader& reader : readers_) reader.open(cells.next());
        for (std::int64_t place = 1; emit(slice[index], place); ++place) {
          if (context_.full()) co_await context_.room();
        }
      }
      if (layout_.may_fail && context_.full(1)) co_await context_.room();
    }
  }

private:
  static std::vector<expression> formulas_of(const std::vector<set_reader>& readers) {
    std::vector<expression> formulas;
    formulas.reserve(readers.size());
    for (const set_reader& reader : readers) formulas.push_back(reader.formula());
    return formulas;
  }

  void fail(const row_error& failure, const record& row) {
    if (!layout_.may_fail) throw error{errc::bad_input, failure.reason + ", in " + failure.formula};
    report_failure(failure, row, context_);
  }

  /// Says whether there was a row at that place.
  bool emit(const record& row, std::int64_t place) {
    const bool is_empty = std::all_of(readers_.begin(), readers_.end(),
                                      [](const set_reader& reader) { return reader.done(); });
    if (is_empty && (place > 1 || !layout_.keeps_empty)) return false;
    batch_builder& out = context_.out();
    out.row().cells(row.row());
    for (set_reader& reader : readers_) {
      try {
        reader.write_next(out.bytes());
      } catch (const error& raised) {
        if (raised.code() != errc::bad_input) throw;
        out.discard_row();
        fail({.reason = raised.what(), .formula = to_string(reader.formula(), layout_.input)}, row);
        return false;
      }
    }
    if (layout_.ordinality && is_empty) out.row().null();
    if (layout_.ordinality && !is_empty) out.row().integer(place);
    out.finish_row(row.time, row.rank, row.count);
    return true;
  }

  operator_context& context_;
  unnest_layout layout_;
  std::vector<set_reader> readers_;
  evaluator formulas_;
  batch_builder computed_;
};

} // namespace

stream_id add_unnest(plan& job, const std::string& name, stream_id from, std::vector<set_call> sets,
                     bool ordinality, bool keeps_empty, stream_info result) {
  const bool may_fail = std::any_of(sets.begin(), sets.end(),
                                    [](const set_call& set) { return can_fail(set.formula); });
  auto make = [layout = unnest_layout{job.stream(from).columns, std::move(sets), ordinality,
                                      keeps_empty, may_fail}](operator_context& context) {
    return std::make_unique<unnest_operator>(context, layout);
  };
  return job.add(computing_stage(job, name, "unnest", from, std::move(result), may_fail,
                                 {.make = std::move(make)}));
}

} // namespace weir
