#include <weir/actors/operators/error_rows.hpp>

#include <fmt/core.h>

namespace weir {

schema error_columns() {
  return {
      {"reason", column_type::text}, {"formula", column_type::text}, {"row", column_type::text}};
}

stream_info error_stream(const std::string& name, bool retracts) {
  return {.name = name + "/errors",
          .columns = error_columns(),
          .changelog = retracts ? std::optional{changelog_info{}} : std::nullopt};
}

std::optional<stream_id> errors_of(const plan& job, std::size_t stage) {
  const std::vector<stream_info>& outputs = job.stages().at(stage).outputs;
  if (outputs.size() != 2 || !outputs[1].name.ends_with("/errors")) return std::nullopt;
  return stream_id{stage, 1};
}

std::string error_text(row_view failure) {
  return fmt::format("{}, in {}, for the row ({})", failure[0].bytes, failure[1].bytes,
                     failure[2].bytes);
}

} // namespace weir
