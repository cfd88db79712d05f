#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/state/stores/folder/folder_mirror.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

[[noreturn]] void refuse_unbuilt(const job_place& place, const char* part, const char* option) {
  place.fail(fmt::format("this weir was built without {}; use one that was configured with -D{}=ON",
                         part, option));
}

template <class Result>
Result read_if_built(Result (*read)(job_table&), job_table& table, const char* key,
                     const char* option) {
  if (read == nullptr) refuse_unbuilt(table.place(key), key, option);
  return read(table);
}

std::shared_ptr<const checkpoint_mirror> read_s3_mirror(job_table& table, const char* key,
                                                        const optional_readers& readers) {
  if (readers.s3_mirror == nullptr) refuse_unbuilt(table.place(key), "S3", "WEIR_WITH_S3");
  return readers.s3_mirror(table, key);
}

} // namespace

source_input read_kafka_source(job_table& table, const job_surroundings& around) {
  return read_if_built(around.readers.kafka_source, table, "kafka", "WEIR_WITH_KAFKA");
}

sink_output read_kafka_sink(job_table& table, const job_surroundings& around) {
  return read_if_built(around.readers.kafka_sink, table, "kafka", "WEIR_WITH_KAFKA");
}

source_input read_postgres_source(job_table& table, const job_surroundings& around) {
  return read_if_built(around.readers.postgres_source, table, "postgres", "WEIR_WITH_POSTGRES");
}

sink_output read_postgres_sink(job_table& table, const job_surroundings& around) {
  return read_if_built(around.readers.postgres_sink, table, "postgres", "WEIR_WITH_POSTGRES");
}

std::shared_ptr<const checkpoint_mirror> read_mirror(job_table& table,
                                                     const job_surroundings& around) {
  const job_value* given = table.value("mirror");
  if (given == nullptr) return nullptr;
  if (given->what == job_value::kind::table) {
    job_table place = table.table("mirror").value();
    const bool is_topic = place.has("kafka");
    const bool is_bucket = place.has("s3");
    place.finish();
    if (is_topic == is_bucket) place.place().fail("give either 'kafka' or 's3'");
    if (is_bucket) return read_s3_mirror(place, "s3", around.readers);
    return read_if_built(around.readers.kafka_mirror, place, "kafka", "WEIR_WITH_KAFKA");
  }
  const std::string folder = table.text("mirror").value();
  if (folder.empty()) table.place("mirror").fail("'mirror' is empty");
  if (folder.starts_with("s3://")) return read_s3_mirror(table, "mirror", around.readers);
  if (folder.find("://") != std::string::npos) {
    table.place("mirror").fail("'mirror' must be a folder or s3://BUCKET/PREFIX; name a store "
                               "other than Amazon's in AWS_ENDPOINT_URL");
  }
  return make_folder_mirror(around.folder / folder, real_file_system());
}

} // namespace weir
