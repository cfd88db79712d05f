#include <weir/actors/operators/views/view_stage.hpp>

#include <weir/actors/operators/error_rows.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

class view_operator final : public stream_operator {
public:
  /// The inputs from `first_errors` on have errors.
  view_operator(operator_context& context, std::size_t first_errors,
                std::optional<std::string> remedy)
      : context_{context}, first_errors_{first_errors}, remedy_{std::move(remedy)} {}

  step on_batch(std::size_t input, const batch& rows) override {
    if (input < first_errors_) {
      context_.forward(rows, 0);
      co_return;
    }
    for (const record& each : rows.records) {
      for (std::int64_t copy = 0; copy < each.count; ++copy) {
        if (remedy_) throw error{errc::bad_input, error_text(each.row()) + *remedy_};
        ++skipped_;
        context_.out(1).row().cells(each.row());
        context_.out(1).finish_row(each.time);
        if (context_.full(1)) co_await context_.room();
      }
    }
  }

  void count(counters& into) const override {
    if (!remedy_) into["bad"] += skipped_;
  }

private:
  operator_context& context_;
  std::size_t first_errors_;
  /// Set if an error ends the job.
  std::optional<std::string> remedy_;
  std::uint64_t skipped_ = 0;
};

} // namespace

stream_id add_view(plan& job, const std::string& name, stream_id rows,
                   const std::vector<stream_id>& errors, bool skips) {
  stream_info result = job.stream(rows);
  result.name = name;
  // A view writes an empty text in one way, whether or not its table said NOT NULL.
  for (column& each : result.columns) each.required = false;
  stream_info bad{.name = name + ".bad", .columns = error_columns(), .ignores_watermarks = true};
  std::vector<edge> inputs{{.from = rows, .route = routing::forward}};
  for (const stream_id each : errors)
    inputs.push_back({.from = each, .route = routing::forward, .aligned = false});
  const auto remedy =
      skips ? std::nullopt
            : std::optional{
                  "; mend the query, or set on_error = 'skip' on the view to send such rows to " +
                  bad.name};
  const auto make = [remedy](operator_context& context) {
    return std::make_unique<view_operator>(context, 1, remedy);
  };
  return job.add({.name = name,
                  .type = "view",
                  .inputs = std::move(inputs),
                  .outputs = {std::move(result), std::move(bad)},
                  .spec = operator_spec{.make = make}});
}

void add_error_check(plan& job, const std::string& name, stream_id errors) {
  const auto make = [](operator_context& context) {
    return std::make_unique<view_operator>(context, 0, "; filter such rows out before it");
  };
  job.add({.name = name + "/check",
           .type = "check",
           .inputs = {{.from = errors, .route = routing::global}},
           .spec = operator_spec{.make = make},
           .parallelism = 1});
}

} // namespace weir
