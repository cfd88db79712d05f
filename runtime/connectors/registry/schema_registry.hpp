#pragma once

#include <weir/runtime/connectors/http/http_client.hpp>
#include <weir/runtime/connectors/kafka/kafka_options.hpp>
#include <weir/serialization/avro/avro_fields.hpp>

#include <map>
#include <set>

namespace weir {

struct registered_schema {
  std::uint32_t id = 0;
  std::shared_ptr<const avro_schema> schema;
};

/// A client of Confluent's REST API, for one thread. A registry that is down or overloaded is an
/// `unavailable` error, and one that refuses is `invalid_job`. No message shows the login.
class schema_registry {
public:
  /// Of a subject's versions, only so many of the newest are looked at.
  static constexpr std::size_t most_versions = 1000;

  /// Checks the options, and does not connect yet.
  explicit schema_registry(const kafka_options& options);

  /// Where the schemas of the topic's values, or of its keys, are.
  [[nodiscard]] const std::string& subject(bool is_key) const {
    return is_key ? key_subject_ : value_subject_;
  }

  /// The subject's Avro schemas as they are now, oldest first; none if there is no such subject.
  std::vector<registered_schema> versions(bool is_key);

  /// Throws `bad_input` if the id is not that of an Avro schema.
  avro_lineage lineage(std::uint32_t id, bool is_key);

  /// Registers the schema, unless the subject has it already.
  std::uint32_t id_of(const std::string& schema, bool is_key);

  /// Throws what `id_of` would for an incompatible schema, and alters nothing.
  void check_compatible(const std::string& schema, bool is_key);

private:
  struct answer;

  answer ask(const std::string& path, const std::string& schema = {});
  answer ask_for_id(std::uint32_t id, bool is_key);
  void turn_to_next_server();
  avro_lineage look_up(std::uint32_t id, bool is_key);
  std::optional<std::uint32_t> find_id(const std::string& schema, bool is_key);
  std::shared_ptr<const avro_schema> parse(const answer& found);
  void collect_references(const answer& of, std::set<std::string>& seen,
                          std::vector<std::string>& texts);
  [[nodiscard]] std::string path_of(bool is_key) const;
  [[noreturn]] void fail_incompatible(bool is_key, const std::string& detail) const;

  /// The first is the one that answered last.
  std::vector<http_client> servers_;
  std::string value_subject_;
  std::string key_subject_;

  /// By path. A version that is no valid Avro schema has none.
  std::map<std::string, registered_schema> versions_;

  /// Why the ids of values or keys were bad, so that a topic full of them costs few requests.
  std::map<std::pair<std::uint32_t, bool>, std::string> refused_;
  std::chrono::steady_clock::time_point refused_until_;
};

} // namespace weir
