#include <weir/actors/plan/rejected_rows.hpp>

#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::string_view rejected_prefix = "sink.";
constexpr std::string_view rejected_suffix = "/bad";

std::string shortened_row(const std::string& json) {
  const std::string_view start = first_characters(json, 300);
  return std::string{start} + (start.size() < json.size() ? "..." : "");
}

} // namespace

schema rejected_columns() { return {{"reason", column_type::text}, {"row", column_type::text}}; }

std::string rejected_source_name(const std::string& sink) {
  return fmt::format("{}{}{}", rejected_prefix, sink, rejected_suffix);
}

std::optional<std::string> sink_of_rejected_source(std::string_view stage_name) {
  if (!stage_name.starts_with(rejected_prefix) || !stage_name.ends_with(rejected_suffix))
    return std::nullopt;
  stage_name.remove_prefix(rejected_prefix.size());
  stage_name.remove_suffix(rejected_suffix.size());
  return std::string{stage_name};
}

std::optional<std::size_t> rejected_source_of(const plan& job, std::size_t sink) {
  const auto found = job.find_stream(rejected_source_name(job.stages()[sink].name));
  return found ? std::optional{found->stage} : std::nullopt;
}

rejection_writer::rejection_writer(const plan& job, std::size_t sink)
    : sink_{job.stages()[sink].name},
      skips_{std::get<sink_spec>(job.stages()[sink].spec).skip_bad_rows.value_or(false)},
      encoder_{job.stream(job.stages()[sink].inputs[0].from).columns} {}

void rejection_writer::add(const record& row, const std::string& reason, batch_builder& to) const {
  to.row().text(repaired_utf8(reason)).text(json_of(row));
  to.finish_row(start_of_time);
}

std::string rejection_writer::warning(const record& row, const std::string& reason) const {
  return fmt::format("'{0}': the row {1} is rejected: {2}. Such rows are skipped, and go to "
                     "'{0}.bad'",
                     sink_, shortened_row(json_of(row)), reason);
}

error rejection_writer::failure(const record& row, const std::string& reason, bool durable) const {
  return {errc::bad_input,
          fmt::format("the row {} is rejected: {}. {}, or set on_error = \"skip\" on the sink to "
                      "send such rows to '{}.bad'; then run again",
                      shortened_row(json_of(row)), reason,
                      durable ? "A checkpoint holds it, so have the destination take it"
                              : "Correct it, filter it out, have the destination take it",
                      sink_)};
}

std::string rejection_writer::json_of(const record& row) const {
  byte_buffer text;
  encoder_.encode(row.row(), text);
  return std::string{text.view()};
}

} // namespace weir
