#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <weir/runtime/connectors/kafka/kafka_mirror.hpp>
#include <weir/runtime/connectors/kafka/kafka_sink.hpp>
#include <weir/runtime/connectors/kafka/kafka_source.hpp>
#include <weir/runtime/connectors/registry/avro_decoding.hpp>
#include <weir/runtime/connectors/registry/avro_encoding.hpp>
#include <weir/runtime/frontends/job_file/kafka/read_registry.hpp>
#include <weir/serialization/json/json_decoder.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// To TOML, `sasl.username = "x"` without quotes around the name is a table within a table.
void read_properties(job_table& table, const std::string& prefix,
                     std::map<std::string, std::string>& into) {
  for (const std::string& key : table.keys()) {
    const job_value& value = *table.value(key);
    if (value.what == job_value::kind::list)
      table.place(key).fail(fmt::format("'{}' must be text, a number, true or false", key));
    if (value.what == job_value::kind::table) {
      job_table inner = table.table(key).value();
      read_properties(inner, prefix + key + '.', into);
    } else {
      into[prefix + key] = table.text_of(value);
    }
  }
}

kafka_options read_connection(job_table& kafka) {
  kafka.require("brokers");
  kafka.require("topic");
  kafka_options options{.brokers = kafka.text("brokers").value_or(""),
                        .topic = kafka.text("topic").value_or("")};
  options.timeout = kafka.span("timeout").value_or(options.timeout);
  if (auto properties = kafka.table("properties"))
    read_properties(*properties, "", options.properties);
  return options;
}

std::variant<kafka_start, timestamp> read_start(job_table& kafka) {
  const job_value* value = kafka.value("start");
  std::string text = value == nullptr ? "earliest" : kafka.text_of(*value);
  if (text == "earliest") return kafka_start::earliest;
  if (text == "latest") return kafka_start::latest;
  const std::size_t size = text.size();
  text.append(text_padding, ' ');
  if (timestamp time; time_parser{{}}.parse({text.data(), size}, time)) return time;
  kafka.place("start").fail(
      R"('start' must be "earliest", "latest" or a time such as "2024-05-01T00:00:00Z")");
}

std::vector<std::string> sample_or_explain(const kafka_topic& topic, const job_place& place) {
  try {
    return sample_values(topic);
  } catch (const missing_topic& cause) {
    place.fail(fmt::format("{}. With its fields listed under `columns`, the job starts and waits "
                           "for the topic",
                           cause.what()));
  } catch (const error& cause) {
    throw error{cause.code(), fmt::format("{}: {}", place.text, cause.what())};
  }
}

source_input read_topic_source(job_table& table) {
  job_table kafka = table.table("kafka").value();
  kafka_options options = read_connection(kafka);
  options.start = read_start(kafka);
  options.until_end = kafka.choice("until", {"end"}).has_value();
  options.record_time = kafka.flag("record_time").value_or(false);
  options.discover_every = kafka.span("discover_every").value_or(options.discover_every);
  options.format = static_cast<kafka_format>(
      table.choice("format", {"json", "debezium", "avro", "debezium-avro"}).value_or(0));
  options.registry = read_registry(table, options, false);
  options.nulls = table.texts("null");
  kafka.finish();
  table.finish();
  if (options.record_time && table.has("time"))
    table.place("time").fail("keep either 'time' or the topic's 'record_time'");

  const auto topic = kafka.place().blame([&] { return open_kafka_topic(options); });
  // Taken only when asked for. A worker never asks, and so can join while the broker is down.
  const auto sample = std::make_shared<std::optional<std::vector<std::string>>>();
  if (table.has("columns")) sample->emplace();
  const bool debezium = options.is_debezium();
  const auto columns = [topic, sample, debezium, wait = table.on_outage(),
                        place = kafka.place()](std::span<const std::string> named) {
    if (!*sample) *sample = through_outages(wait, [&] { return sample_or_explain(*topic, place); });
    json_sampler sampler{debezium ? json_dialect::debezium : json_dialect::plain, named};
    for (const std::string& value : sample->value()) sampler.add(value);
    return sampler.columns();
  };
  source_input input{.columns = columns,
                     .open_ended = !options.is_avro(),
                     // A tombstone in a topic with a key is a deletion.
                     .change_events = debezium || table.has("key"),
                     .is_log = debezium,
                     .brings_time = debezium || options.record_time,
                     .connector = [topic](row_format rows) {
                       const auto decoding =
                           topic->options().is_avro() ? avro_decoding : json_decoding;
                       return make_kafka_source(topic, decoding(topic->options(), std::move(rows)));
                     }};
  if (options.is_avro()) {
    input.catalog = [options, key = names_of(table.names("key")), wait = table.on_outage(),
                     place = table.place("registry")] {
      return place.blame(
          [&] { return through_outages(wait, [&] { return registry_catalog(options, key); }); });
    };
  }
  return input;
}

sink_output read_topic_sink(job_table& table) {
  job_table kafka = table.table("kafka").value();
  kafka_options options = read_connection(kafka);
  options.key = names_of(kafka.names("key"));
  if (table.choice("format", {"json", "avro"}) == 1U) options.format = kafka_format::avro;
  options.registry = read_registry(table, options, true);
  kafka.finish();
  table.finish();
  const kafka_encoding encoding = table.place("registry").blame([&] {
    return options.is_avro() ? avro_encoding(options) : make_json_record_encoder;
  });
  return {
      kafka.place().blame([&] { return make_kafka_sink(open_kafka_topic(options), encoding); })};
}

std::shared_ptr<const checkpoint_mirror> read_topic_mirror(job_table& table) {
  job_table kafka = table.table("kafka").value();
  const kafka_options options = read_connection(kafka);
  kafka.finish();
  return kafka.place().blame([&] { return make_kafka_mirror(options); });
}

} // namespace

void add_kafka_readers(optional_readers& to) {
  to.kafka_source = read_topic_source;
  to.kafka_sink = read_topic_sink;
  to.kafka_mirror = read_topic_mirror;
}

} // namespace weir
