#include <weir/runtime/frontends/job_file/kafka/read_registry.hpp>

#include <weir/runtime/connectors/registry/schema_registry.hpp>
#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/text/text_parser.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// Collects the fields that a job may name beside the columns.
class further_fields {
public:
  explicit further_fields(catalog_entry& entry) : entry_{&entry} {
    for (const column& each : entry.columns) known_.insert(each.name);
  }

  /// Those of `type`, and of the records within it as `user.id`. A schema may hold itself.
  void add(const avro_type& type, const std::string& prefix = {}) {
    constexpr std::size_t deepest = 4;
    std::vector<std::pair<std::string, const avro_type*>> level{{prefix, &type}};
    for (std::size_t depth = 0; depth < deepest; ++depth) {
      for (const auto& [start, holder] : std::exchange(level, {})) {
        for (const avro_type* record : holder->alternatives()) {
          if (!record->has_columns()) continue;
          for (const avro_field& field : record->fields) {
            if (known_.size() >= most_columns || level.size() >= most_columns) return;
            add_one(start + field.name, *field.type);
            level.emplace_back(start + field.name + '.', field.type);
          }
        }
      }
    }
  }

  void add_one(const std::string& name, const avro_type& type) {
    if (known_.insert(name).second) entry_->further.push_back({name, column_type_of(type)});
  }

private:
  catalog_entry* entry_;
  std::set<std::string> known_;
};

} // namespace

registry_options read_registry(job_table& table, const kafka_options& options, bool is_sink) {
  std::optional<job_table> registry = table.table("registry");
  if (registry && !options.is_avro()) {
    table.place("registry")
        .fail(is_sink ? R"('registry' needs format = "avro")"
                      : R"('registry' needs format = "avro" or "debezium-avro")");
  }
  if (!registry) {
    if (options.is_avro()) table.require("registry");
    return {};
  }
  registry->require("url");
  const auto text = [&](const char* key) { return registry->text(key).value_or(""); };
  const auto path = [&](const char* key) { return registry->path(key).value_or(""); };
  registry_options found{text("url"),      text("user"),    text("password"),
                         text("token"),    path("ca_file"), path("cert_file"),
                         path("key_file"), text("subject"), text("key_subject")};
  if (is_sink) {
    found.registers = registry->flag("register").value_or(true);
    found.text_keys = registry->choice("key_format", {"avro", "text"}) == 1U;
  }
  registry->finish();
  return found;
}

catalog_entry registry_catalog(const kafka_options& options, std::span<const std::string> key) {
  schema_registry registry{options};
  const std::vector<registered_schema> values = registry.versions(false);
  if (values.empty()) {
    throw error{errc::invalid_job,
                fmt::format("the schema registry has no Avro schema under the subject '{}'. Name "
                            "another as registry.subject, or declare the columns with their types",
                            registry.subject(false))};
  }
  const auto row_of = [&](const registered_schema& version) {
    const avro_type& root = version.schema->root();
    return options.is_debezium() ? avro_type_at(root, "after") : &root;
  };
  if (row_of(values.back()) == nullptr) {
    throw error{errc::invalid_job,
                fmt::format(R"(the subject '{}' has no field 'after', so these are not Debezium's )"
                            R"(change events; read unwrapped events with format = "avro")",
                            registry.subject(false))};
  }
  catalog_entry entry{avro_columns(*row_of(values.back()))};
  further_fields further{entry};
  for (std::size_t index = values.size(); index-- > 0;) {
    if (const avro_type* row = row_of(values[index])) further.add(*row);
  }
  if (options.is_debezium()) {
    const avro_type& envelope = values.back().schema->root();
    if (const avro_type* source = avro_type_at(envelope, "source")) further.add(*source, "source.");
    if (const avro_type* time = avro_type_at(envelope, "ts_ms")) further.add_one("ts_ms", *time);
  }
  const auto lacks = [&](const std::string& name) { return !find_column(entry.columns, name); };
  const bool needs_key = options.is_debezium() && key.empty();
  if (!needs_key && (options.is_debezium() || std::ranges::none_of(key, lacks))) return entry;

  const std::vector<registered_schema> keys = registry.versions(true);
  const avro_type* newest = keys.empty() ? nullptr : &keys.back().schema->root();
  if (newest != nullptr && newest->has_columns()) {
    further.add(*newest);
    for (const avro_field& field : newest->fields) entry.key.push_back(field.name);
  } else if (needs_key) {
    throw error{errc::invalid_job,
                fmt::format("change events need 'key', the table's primary key, since the subject "
                            "'{}' does not say it",
                            registry.subject(true))};
  } else if (key.size() == 1) {
    further.add_one(key.front(), newest != nullptr ? *newest : avro_type{avro_kind::string});
  }
  return entry;
}

} // namespace weir
