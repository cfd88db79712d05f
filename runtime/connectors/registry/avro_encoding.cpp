#include <weir/runtime/connectors/registry/avro_encoding.hpp>

#include <weir/runtime/connectors/registry/schema_registry.hpp>
#include <weir/serialization/avro/avro_columns.hpp>
#include <weir/serialization/avro/avro_encoder.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// Writes the values of a topic, or its keys. It asks the registry when it first needs to.
class subject_writer {
public:
  subject_writer(schema_registry& registry, bool registers, bool is_key, schema columns)
      : registry_{&registry}, registers_{registers}, is_key_{is_key}, columns_{std::move(columns)} {
  }

  void verify() {
    if (registers_) return registry_->check_compatible(own_schema(), is_key_);
    adopt_schema();
  }

  std::string_view write(row_view row) {
    if (!encoder_ && registers_) register_schema();
    if (!encoder_) adopt_schema();
    message_.clear();
    avro_frame::append_header(id_, message_);
    encoder_.value().encode(row, message_);
    return message_.view();
  }

private:
  [[nodiscard]] std::string own_schema() const {
    return avro_schema_for(is_key_ ? "Key" : "Value", columns_);
  }

  void register_schema() {
    const std::string text = own_schema();
    id_ = registry_->id_of(text, is_key_);
    encoder_.emplace(std::make_shared<avro_schema>(text), columns_);
  }

  /// Values take the newest version. Keys take the oldest that fits: the id is among a key's
  /// bytes, which must stay the same for partitioning, compaction and the replay of a commit.
  void adopt_schema() {
    std::vector<registered_schema> versions = registry_->versions(is_key_);
    if (!is_key_ && !versions.empty()) versions.erase(versions.begin(), versions.end() - 1);
    std::string misfit = "it has no Avro schema";
    for (const registered_schema& each : versions) {
      try {
        encoder_.emplace(each.schema, columns_);
        id_ = each.id;
        return;
      } catch (const error& cause) {
        misfit = cause.what();
      }
    }
    throw error{
        errc::invalid_job,
        fmt::format("cannot write with the subject '{}': {}. Register a schema that fits the "
                    "sink's columns, or let it do so by registry.register = true",
                    registry_->subject(is_key_), misfit)};
  }

  schema_registry* registry_;
  bool registers_;
  bool is_key_;
  schema columns_;
  std::uint32_t id_ = 0;
  std::optional<avro_encoder> encoder_;
  byte_buffer message_;
};

class avro_record_encoder final : public kafka_encoder {
public:
  avro_record_encoder(const kafka_options& options, const change_layout& layout)
      : registry_{options}, key_columns_{layout.key}, is_changelog_{layout.changes.has_value()},
        values_{registry_, options.registry.registers, false, layout.columns} {
    if (layout.key.empty() || options.registry.text_keys) {
      text_keys_ = make_json_record_encoder(layout);
      return;
    }
    schema parts;
    for (const std::size_t index : layout.key) parts.push_back(layout.columns[index]);
    keys_.emplace(registry_, options.registry.registers, true, std::move(parts));
  }

  void verify() override {
    values_.verify();
    if (keys_) keys_->verify();
  }

  std::optional<std::string_view> key(row_view row) override {
    if (!keys_) return text_keys_->key(row);
    if (!is_changelog_ && key_columns_.size() == 1 && row[key_columns_.front()].is_null())
      return std::nullopt;
    parts_.clear();
    write_key(row, key_columns_, row_writer{parts_});
    return keys_->write(row_view{parts_.view()});
  }

  std::string_view value(row_view row) override { return values_.write(row); }

private:
  schema_registry registry_;
  key_columns key_columns_;
  bool is_changelog_;
  subject_writer values_;
  std::optional<subject_writer> keys_;
  std::unique_ptr<kafka_encoder> text_keys_;
  byte_buffer parts_;
};

} // namespace

kafka_encoding avro_encoding(const kafka_options& options) {
  [[maybe_unused]] const schema_registry checked{options};
  return [options](const change_layout& layout) {
    return std::make_unique<avro_record_encoder>(options, layout);
  };
}

} // namespace weir
