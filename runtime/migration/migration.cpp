#include <weir/runtime/migration/migration.hpp>

#include <weir/runtime/migration/steps.hpp>

namespace weir {

std::shared_ptr<const checkpoint> in_current_format(std::shared_ptr<const checkpoint> stored,
                                                    const job_setup& setup, const job_record& job) {
  if (!stored || stored->format == format_version) return stored;
  migration::draft draft{*stored, setup, job};
  for (const migration::step step : migration::steps_from_format_1()) step(draft);
  draft.state.format = format_version;
  return std::make_shared<const checkpoint>(std::move(draft.state));
}

stage_state sink_in_current_format(stage_state sink, std::uint32_t format) {
  if (format != format_version) migration::name_connector_fields_of(sink);
  return sink;
}

} // namespace weir
