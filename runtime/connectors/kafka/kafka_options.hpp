#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weir {

enum class kafka_start : std::uint8_t { earliest, latest };

enum class kafka_format : std::uint8_t { json, debezium, avro, debezium_avro };

/// The schema registry of a topic in Avro.
struct registry_options {
  /// Such as `https://one:8081,https://two:8081`.
  std::string url = {};

  /// For basic authentication, or else a bearer token.
  std::string user = {};
  std::string password = {};
  std::string token = {};

  /// PEM files: the authorities to trust in place of the system's, and this client's identity.
  std::string ca_file = {};
  std::string cert_file = {};
  std::string key_file = {};

  /// By default `TOPIC-value` and `TOPIC-key`.
  std::string subject = {};
  std::string key_subject = {};

  /// Sink: registers the schema of its columns. If not, it writes with the subject's own.
  bool registers = true;

  /// Sink: keys are written as by a JSON sink.
  bool text_keys = false;
};

struct kafka_options {
  /// Such as `one:9092,two:9092`.
  std::string brokers = {};
  std::string topic = {};

  /// Go to librdkafka as they are.
  std::map<std::string, std::string> properties = {};

  /// How long a broker may be silent before the reason is shown and the request is repeated.
  duration timeout = std::chrono::seconds{10};

  /// Source: where a job without state starts.
  std::variant<kafka_start, timestamp> start = kafka_start::earliest;

  /// Source: ends where the topic ended when the job first started.
  bool until_end = false;

  /// Source: event time is the record's timestamp.
  bool record_time = false;

  /// Source: how often it looks for new partitions.
  duration discover_every = std::chrono::seconds{5};

  kafka_format format = kafka_format::json;

  /// Source: more spellings of null.
  std::vector<std::string> nulls = {};

  /// Sink: the columns that make a record's key.
  std::vector<std::string> key = {};

  /// Of the two Avro formats.
  registry_options registry = {};

  [[nodiscard]] bool is_avro() const {
    return format == kafka_format::avro || format == kafka_format::debezium_avro;
  }
  [[nodiscard]] bool is_debezium() const {
    return format == kafka_format::debezium || format == kafka_format::debezium_avro;
  }
};

/// A record as it was read. Its bytes are valid only during the call that gets it.
struct kafka_record {
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::optional<timestamp> time = {};
  std::optional<std::string_view> key = {};

  /// Nothing in a tombstone.
  std::optional<std::string_view> value = {};

  /// The event time that weir's sink has noted on a tombstone, or beside a timestamp that could not
  /// hold it. Looked for only on tombstones, and with `record_time`.
  std::optional<timestamp> event_time = {};
};

} // namespace weir
