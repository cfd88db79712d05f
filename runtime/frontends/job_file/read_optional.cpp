#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/state/stores/folder/folder_mirror.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

template <class Result>
Result read_if_built(Result (*read)(job_table&), job_table& table, const char* key,
                     const char* option) {
  if (read != nullptr) return read(table);
  table.place(key).fail(fmt::format("this weir was built without {}; use one that was configured "
                                    "with -D{}=ON",
                                    key, option));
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
    place.require("kafka");
    place.finish();
    return read_if_built(around.readers.kafka_mirror, place, "kafka", "WEIR_WITH_KAFKA");
  }
  const std::string folder = table.text("mirror").value();
  if (folder.empty()) table.place("mirror").fail("'mirror' is empty");
  return make_folder_mirror(around.folder / folder, real_file_system());
}

} // namespace weir
