#include <weir/serialization/avro/avro_encoder.hpp>

#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/avro/avro_writer.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir {
namespace {

/// For each field, the column that fills it.
std::vector<std::optional<std::size_t>> columns_of_fields(const avro_type& record,
                                                          const schema& columns) {
  // A name counts before the same in another case, and that before an alias.
  std::map<std::string, std::size_t> exact;
  std::map<std::string, std::size_t> loose;
  for (std::size_t place = 0; const avro_field& field : record.fields) {
    exact.emplace(field.name, place);
    loose.emplace(ascii_lowered(field.name), place++);
  }
  for (std::size_t place = 0; place < record.fields.size(); ++place) {
    for (const std::string& alias : record.fields[place].aliases)
      loose.emplace(ascii_lowered(alias), place);
  }
  std::vector<std::optional<std::size_t>> fills(record.fields.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const std::string name = avro_name(columns[index].name);
    const auto& places = exact.contains(name) ? exact : loose;
    const auto found = places.find(exact.contains(name) ? name : ascii_lowered(name));
    if (found == places.end() || fills[found->second]) {
      throw error{errc::invalid_job,
                  fmt::format("it has no field for the column '{}'", columns[index].name)};
    }
    fills[found->second] = index;
  }
  return fills;
}

} // namespace

avro_encoder::avro_encoder(std::shared_ptr<const avro_schema> target, const schema& columns)
    : target_{std::move(target)}, columns_{columns}, cells_(columns.size()) {
  const avro_type& root = target_->root();
  if (!root.has_columns()) {
    if (columns.size() != 1)
      throw error{errc::invalid_job, "it is no record, so it takes one column"};
    parts_.push_back({&root, 0});
    return;
  }
  const auto fills = columns_of_fields(root, columns);
  parts_.reserve(fills.size());
  for (const avro_field& field : root.fields) {
    const std::optional<std::size_t> column = fills[parts_.size()];
    byte_buffer fallback;
    if (!column && !avro_writer{fallback}.write_absent(field)) {
      throw error{errc::invalid_job,
                  fmt::format("its field '{}' has neither a column nor a default", field.name)};
    }
    parts_.push_back({field.type, column, std::string{fallback.view()}});
  }
}

void avro_encoder::encode(row_view row, byte_buffer& to) {
  cell_reader reader = row.cells();
  for (cell& each : cells_) each = reader.next();
  avro_writer writer{to};
  for (const part& each : parts_) {
    if (!each.column) {
      to.append(each.fallback);
    } else if (!writer.write(*each.type, cells_[*each.column])) {
      throw error{errc::bad_input, fmt::format("column '{}' does not fit the Avro schema: {}",
                                               columns_[*each.column].name, writer.reason())};
    }
  }
}

} // namespace weir
