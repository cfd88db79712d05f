// The input is a schema, a zero byte and a datum. What reads as a row must be well formed, and if
// it can be written with the schema of its columns, must read back as the same.

#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/avro/avro_decoder.hpp>
#include <weir/serialization/avro/avro_encoder.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir::fuzz {
namespace {

std::string row_of(const std::shared_ptr<const avro_schema>& writer, const row_format& rows,
                   std::string_view datum, bool has_envelope) {
  avro_decoder decoder{rows,
                       {},
                       has_envelope,
                       [&](std::uint32_t, bool) {
                         return avro_lineage{writer, {writer}};
                       },
                       [](const std::string&) {}};
  batch_builder into;
  decoder.decode(std::string(avro_frame::header_size, '\0').append(datum), std::nullopt, 0,
                 std::nullopt, into);
  const batch made = into.take();
  for (const record& each : made.records) WEIR_ASSERT(is_valid_row(each.row().bytes()));
  return made.records.empty() ? "" : std::string{made.records.front().row().bytes()};
}

void check_avro(std::string_view text, std::string_view datum) {
  const auto writer = std::make_shared<const avro_schema>(text);
  if (const avro_type* after = avro_type_at(writer->root(), "after")) {
    row_format log{.columns = avro_columns(*after), .key = {0}, .is_log = true};
    log.deleted = log.columns.size();
    log.columns.push_back({"__deleted"});
    row_of(writer, log, datum, true);
    return;
  }
  const row_format rows{.columns = avro_columns(writer->root()), .inferred = true};
  const std::string row = row_of(writer, rows, datum, false);
  byte_buffer written;
  const auto own = std::make_shared<const avro_schema>(avro_schema_for("Row", rows.columns));
  avro_encoder{own, rows.columns}.encode(row_view{row}, written);
  row_format renamed = rows;
  for (column& each : renamed.columns) each.name = avro_name(each.name);
  WEIR_ASSERT(row_of(own, renamed, written.view(), false) == row);
  avro_encoder{writer, rows.columns}.encode(row_view{row}, written);
}

} // namespace
} // namespace weir::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view input{data, size};
  const std::size_t zero = input.find('\0');
  if (zero == std::string_view::npos) return 0;
  try {
    weir::fuzz::check_avro(input.substr(0, zero), input.substr(zero + 1));
  } catch (const weir::error& failure) {
    if (failure.code() == weir::errc::internal) throw;
  }
  return 0;
}
