#include <weir/actors/operators/stateless/calc.hpp>

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/operators/error_rows.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <algorithm>

namespace weir {
namespace {

class calc_operator final : public stream_operator {
public:
  calc_operator(operator_context& context, evaluator formulas, bool may_fail)
      : context_{context}, formulas_{std::move(formulas)}, may_fail_{may_fail} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    // Results can be much larger than their rows, so the output is looked at between slices.
    constexpr std::size_t slice_rows = 256;
    for (std::span<const record> rest{rows.records}; !rest.empty();) {
      const auto slice = rest.first(std::min(slice_rows, rest.size()));
      rest = rest.subspan(slice.size());
      formulas_.project(slice, context_.out());
      for (const row_error& failure : formulas_.errors()) {
        // Only a value that outgrows the limit on size fails where `can_fail` says that none can.
        if (!may_fail_) throw error{errc::bad_input, failure.reason + ", in " + failure.formula};
        report_failure(failure, slice[failure.row], context_);
      }
      if (context_.full() || (may_fail_ && context_.full(1))) co_await context_.room();
    }
  }

private:
  operator_context& context_;
  evaluator formulas_;
  bool may_fail_;
};

/// For a step that only renames its input's columns.
class renaming_operator final : public stream_operator {
public:
  explicit renaming_operator(operator_context& context) : context_{context} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    context_.forward(rows, 0);
    return {};
  }

private:
  operator_context& context_;
};

bool are_all_columns(const std::vector<expression>& results, const schema& input) {
  std::size_t next = 0;
  return results.size() == input.size() && std::ranges::all_of(results, [&](const auto& each) {
           return each.is_column() && each.index == next++;
         });
}

} // namespace

void report_failure(const row_error& failure, const record& row, operator_context& context) {
  batch_builder& out = context.out(1);
  out.row().text(failure.reason).text(failure.formula).text(to_string(row.row()));
  out.finish_row(row.time, row.rank, row.count);
}

stage computing_stage(const plan& job, const std::string& name, const std::string& type,
                      stream_id from, stream_info result, bool may_fail, operator_spec spec) {
  spec.changelog_inputs = {0};
  stage made{.name = name, .type = type, .inputs = {{.from = from}}, .spec = std::move(spec)};
  made.outputs.push_back(std::move(result));
  if (may_fail) made.outputs.push_back(error_stream(name, job.stream(from).changelog.has_value()));
  return made;
}

stream_id add_calc(plan& job, const std::string& name, stream_id from,
                   std::vector<expression> conditions, std::vector<expression> results,
                   stream_info result) {
  if (conditions.empty() && are_all_columns(results, job.stream(from).columns)) {
    const auto make = [](operator_context& context) {
      return std::make_unique<renaming_operator>(context);
    };
    return job.add(
        computing_stage(job, name, "calc", from, std::move(result), false, {.make = make}));
  }
  const auto fails = [](const expression& formula) { return can_fail(formula); };
  const bool may_fail = std::any_of(conditions.begin(), conditions.end(), fails) ||
                        std::any_of(results.begin(), results.end(), fails);
  auto make = [input = job.stream(from).columns, conditions = std::move(conditions),
               results = std::move(results), may_fail](operator_context& context) {
    return std::make_unique<calc_operator>(context, evaluator{input, conditions, results},
                                           may_fail);
  };
  return job.add(computing_stage(job, name, "calc", from, std::move(result), may_fail,
                                 {.make = std::move(make)}));
}

} // namespace weir
