#include <weir/actors/operators/stateless/retime.hpp>

#include <weir/serialization/rows/values.hpp>

namespace weir {
namespace {

class retime_operator final : public stream_operator {
public:
  retime_operator(operator_context& context, const retime_options& options)
      : context_{context}, options_{options} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    batch moved = rows;
    for (record& each : moved.records) {
      const std::optional<timestamp> time = event_time_of(each.row()[options_.column]);
      each.time = time ? shifted(*time, options_.shift) : shifted(each.time, options_.least);
    }
    context_.forward(moved, 0);
    return {};
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return shifted(inputs[0].watermark, options_.least);
  }

private:
  operator_context& context_;
  retime_options options_;
};

} // namespace

stream_id add_retime(plan& job, const std::string& name, stream_id from,
                     const retime_options& options) {
  stream_info result = job.stream(from);
  result.name = name;
  const auto make = [options](operator_context& context) {
    return std::make_unique<retime_operator>(context, options);
  };
  return job.add({.name = name,
                  .type = "retime",
                  .inputs = {{.from = from}},
                  .outputs = {std::move(result)},
                  .spec = operator_spec{.make = make}});
}

} // namespace weir
