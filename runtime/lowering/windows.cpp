#include <weir/runtime/lowering/lowering.hpp>

#include <weir/runtime/logical/time_formats.hpp>

namespace weir {
namespace {

using record_converter = decltype(logical::window::record_layout::convert);

/// Gives the built-in aggregates' results the kinds of cell that a C++ type has.
class converted_aggregation final : public aggregation {
public:
  converted_aggregation(std::unique_ptr<aggregation> numbers, record_converter convert)
      : numbers_{std::move(numbers)}, convert_{convert} {}

  void write_result(std::string_view accumulator, std::span<const std::uint64_t> distinct,
                    byte_buffer& to) override {
    result_.clear();
    numbers_->write_result(accumulator, distinct, result_);
    convert_(row_view{result_.view()}, to);
  }

  [[nodiscard]] std::vector<std::size_t> distinct_columns() const override {
    return numbers_->distinct_columns();
  }

  [[nodiscard]] bool counts_rows() const override { return numbers_->counts_rows(); }

private:
  void write_added(std::string_view accumulator, row_list rows, byte_buffer& to) override {
    to.append(numbers_->add(accumulator, rows));
  }

  void write_merged(std::string_view one, std::string_view other, byte_buffer& to) override {
    to.append(numbers_->merge(one, other));
  }

  void write_counted(std::string_view accumulator, row_view spelled, std::int64_t rows,
                     byte_buffer& to) override {
    to.append(numbers_->add_count(accumulator, spelled, rows));
  }

  std::unique_ptr<aggregation> numbers_;
  record_converter convert_;
  byte_buffer result_;
};

aggregation_spec aggregation_of(const logical::window& op, const lowering_site& at) {
  if (op.own) return *op.own;
  std::vector<aggregate_formula> formulas = op.formulas;
  for (aggregate_formula& each : formulas) {
    if (!each.column.empty()) each.times = time_formats_of(at.node.inputs[0], each.column);
  }
  if (!op.typed) return built_in_aggregates(at.job, at.name, at.inputs[0], op.by, formulas);
  const auto numbers = built_in_aggregates(at.job, at.name, at.inputs[0], {}, formulas);
  return {op.typed->value, numbers.description, [make = numbers.make, convert = op.typed->convert] {
            return std::make_unique<converted_aggregation>(make(), convert);
          }};
}

} // namespace

stream_id lower(const logical::window& op, const lowering_site& at) {
  window_request request{.from = at.inputs[0],
                         .by = op.by,
                         .windows = op.windows,
                         .aggregate = aggregation_of(op, at),
                         .fires = op.fires};
  if (op.typed) request.typed_key = op.typed->key;
  return add_window(at.job, at.name, request);
}

} // namespace weir
