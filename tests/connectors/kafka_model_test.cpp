// The production source and sink, on a model of a broker.

#include <weir/runtime/connectors/kafka/kafka_sink.hpp>
#include <weir/runtime/connectors/kafka/kafka_source.hpp>
#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/command/command_fixture.hpp>
#include <weir/tests/connectors/fake_broker.hpp>
#include <weir/tests/connectors/transactions.hpp>
#include <weir/tests/support/signed_rows.hpp>
#include <weir/tests/support/simulate.hpp>

#include <fmt/core.h>

namespace weir::test {
BOOST_AUTO_TEST_SUITE(kafka_model)

using namespace std::chrono_literals;
using fate = fake_broker::fate;

const stream_info ids{.name = "in", .columns = {{"id"}}};

std::shared_ptr<const source_connector> source_on(const std::shared_ptr<fake_broker>& topic) {
  return make_kafka_source(topic, json_decoding(topic->settings, {.columns = ids.columns}));
}

std::vector<std::string> values_in(const fake_broker& topic) {
  std::vector<std::string> values;
  for (const fake_broker::entry& each : topic.stamped()) values.push_back(each.value.value_or(""));
  return values;
}

/// Copies a topic with aborted records to one that fails, grows and has other producers.
simulation::subject copying_job(std::uint64_t number, std::vector<std::string>* expected) {
  simulation::random_source random{number};
  const auto input = std::make_shared<fake_broker>(random.between(1, 3));
  input->settings.until_end = true;
  for (int index = 0; index < 40; ++index) {
    const std::string value = fmt::format(R"({{"id":{}}})", index);
    const fate outcome = random.one_in(4) ? fate::aborted : fate::committed;
    input->append(random.below(input->logs.size()), value, outcome);
    if (expected != nullptr && outcome == fate::committed) expected->push_back(value);
  }
  const auto output = std::make_shared<fake_broker>(random.between(1, 3), number);
  output->failure_odds = 40;
  output->crowded = true;
  output->allows_groups = !random.one_in(3);
  if (random.one_in(2)) output->records_in_time = 1;
  if (random.one_in(2)) output->settings.key = {"id"};

  simulation::subject made;
  add_sink(made.job, "out", add_source(made.job, ids, {.connector = source_on(input)}),
           {.connector = make_kafka_sink(output)});
  made.destinations["out"] = [output](memory_file_system& /*disk*/) { return values_in(*output); };
  return made;
}

BOOST_AUTO_TEST_CASE(each_committed_record_is_copied_once_whatever_fails) {
  const auto make = [](std::uint64_t number) {
    simulation::simulation_options options{.patience = 10min};
    std::ignore = copying_job(number, &options.expected["out"]);
    return simulation::simulator{[number] { return copying_job(number, nullptr); }, options};
  };
  check_seeds(make, 600);
}

BOOST_AUTO_TEST_CASE(a_job_that_has_lost_its_state_does_not_write_its_records_again) {
  const auto topic = std::make_shared<fake_broker>(2);
  const auto sink = make_kafka_sink(topic);
  committer_of(sink, ids, 1)->recover(transaction(0, {{"a"}}));

  connector_context anew = context_of_attempt(1);
  anew.job_id.clear();
  const auto check = [&] { sink->verify(anew, no_checkpoint()); };
  BOOST_TEST(mentions(failure_of(errc::incompatible_state, check), "a state that is gone"));
  anew.job_id = "another";
  const auto start = [&] { sink->open_committer(anew)->recover(no_checkpoint()); };
  BOOST_TEST(mentions(failure_of(errc::incompatible_state, start), "a state that is gone"));
  anew.fresh = true;
  BOOST_CHECK_NO_THROW(start());
  anew.fresh = false;
  anew.name = "renamed";
  BOOST_CHECK_NO_THROW(start());
}

BOOST_AUTO_TEST_CASE(recovery_waits_for_a_foreign_transaction_that_hides_its_records) {
  const auto topic = std::make_shared<fake_broker>(1);
  const auto foreign = topic->append(0, "foreign", fate::open);
  const auto first = committer_of(make_kafka_sink(topic), ids, 1);
  first->recover(no_checkpoint());
  first->commit(transaction(0, {{"a"}}));

  topic->allows_groups = false;
  const auto later = committer_of(make_kafka_sink(topic), ids, 2);
  const auto recover = [&] { later->recover(transaction(0, {{"a"}})); };
  BOOST_TEST(mentions(failure_of(errc::unavailable, recover), "open transaction"));
  *foreign = fate::aborted;
  recover();
  BOOST_TEST(topic->stamped().size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_overtaken_change_never_reaches_the_sink) {
  using simulation::text_row;
  const auto make = [] {
    const auto topic = std::make_shared<fake_broker>(1);
    topic->settings.key = {"id"};
    simulation::input_partition changes;
    for (int key = 0; key < 10; ++key)
      changes.entries.emplace_back(text_row(timestamp{9s}, {std::to_string(key), "new"}));
    for (int key = 0; key < 10; ++key)
      changes.entries.emplace_back(text_row(timestamp{8s}, {std::to_string(key), "old"}));
    simulation::subject made;
    const stream_id table = add_source(
        made.job,
        {.name = "in", .columns = {{"id"}, {"v"}}, .changelog = changelog_info{.key = {0}}},
        {.connector = simulation::memory_source({changes}), .time = {.max_delay = 5s}});
    add_sink(made.job, "out", table, {.connector = make_kafka_sink(topic)});
    made.destinations["out"] = [topic](memory_file_system& /*disk*/) { return values_in(*topic); };
    return made;
  };
  simulation::simulation_options options;
  for (int key = 0; key < 10; ++key)
    options.expected["out"].push_back(fmt::format(R"({{"id":"{}","v":"new"}})", key));
  check_seeds(simulation::simulator{make, options}, 100);
}

BOOST_AUTO_TEST_CASE(a_row_that_overtakes_the_one_it_replaces_is_not_deleted_with_it) {
  const auto make = [] {
    const auto topic = std::make_shared<fake_broker>(1);
    topic->settings.key = {"id"};
    simulation::input_partition changes;
    for (const auto& [op, value] :
         {std::pair{"+", "old"}, {"+", "brief"}, {"+", "new"}, {"-", "brief"}, {"-", "old"}}) {
      for (int key = 0; key < 6; ++key)
        changes.entries.emplace_back(simulation::text_row({}, {op, std::to_string(key), value}));
    }
    simulation::subject made;
    const stream_id from = add_source(made.job, {.name = "in", .columns = {{"_op"}, {"id"}, {"v"}}},
                                      {.connector = simulation::memory_source({changes})});
    add_sink(made.job, "out", test::add_signed_rows(made.job, from),
             {.connector = make_kafka_sink(topic)});
    made.destinations["out"] = [topic](memory_file_system& /*disk*/) { return values_in(*topic); };
    made.invariant = [topic](const simulation::outputs& /*published*/, bool ended) -> std::string {
      std::map<std::string, std::string> table;
      for (const auto& each : topic->stamped()) table[each.key.value()] = each.value.value_or("");
      const auto is_new = [](const auto& entry) { return entry.second.ends_with(R"("new"})"); };
      return !ended || std::ranges::count_if(table, is_new) == 6 ? "" : "a key has lost its row";
    };
    return made;
  };
  check_seeds(simulation::simulator{make, {.unrepeatable = {"out"}}}, 300);
}

std::string read_all(partition_reader& from) {
  read_result result;
  while (from.read(result, 100) == read_status::more) {
  }
  std::string seen;
  for (const batch rows = result.rows.take(); const record& each : rows.records)
    seen += each.row()[0].bytes;
  return seen;
}

BOOST_AUTO_TEST_CASE(a_source_starts_where_it_is_told_but_reads_all_of_a_new_partition) {
  const auto topic = std::make_shared<fake_broker>(1);
  topic->append(0, R"({"id":"a"})", fate::committed, timestamp{1s});
  topic->append(0, R"({"id":"b"})", fate::committed, timestamp{3s});
  topic->settings.discover_every = 0s;
  topic->settings.start = timestamp{2s};
  const auto by_time = source_on(topic)->open(context_of_attempt(1), {});
  BOOST_TEST(read_all(*by_time->open(by_time->partitions().at(0), std::nullopt)) == "b");

  topic->settings.start = kafka_start::latest;
  const auto latest = source_on(topic)->open(context_of_attempt(1), {});
  BOOST_TEST(read_all(*latest->open(latest->partitions().at(0), std::nullopt)) == "");
  topic->logs.emplace_back();
  topic->append(1, R"({"id":"c"})");
  const auto added = latest->open(latest->partitions().at(1), std::nullopt);
  BOOST_TEST(read_all(*added) == "c");
  added->committed(added->position());
  BOOST_TEST(topic->group_offsets.at(1).offset == 2);
}

BOOST_AUTO_TEST_CASE(a_restart_before_the_first_checkpoint_starts_at_the_same_latest_offset) {
  const auto topic = std::make_shared<fake_broker>(1);
  topic->settings.start = kafka_start::latest;
  topic->append(0, R"({"id":"a"})");
  const auto read_in = [&](std::uint32_t attempt) {
    const auto reader = source_on(topic)->open(context_of_attempt(attempt), {});
    return read_all(*reader->open(reader->partitions().at(0), std::nullopt));
  };
  BOOST_TEST(read_in(1) == "");
  topic->append(0, R"({"id":"b"})");
  BOOST_TEST(read_in(2) == "b");
}

BOOST_AUTO_TEST_CASE(offsets_that_expire_are_counted_and_not_skipped) {
  const auto topic = std::make_shared<fake_broker>(1);
  for (int count = 0; count < 5; ++count) topic->append(0, R"({"id":1})");
  const auto source = source_on(topic)->open(context_of_attempt(1), {});
  const partition only = source->partitions().at(0);
  const auto reader = source->open(only, std::nullopt);
  topic->logs[0].first = 6;
  const std::string finding = "6 offsets, from 0 to 5, expired";
  BOOST_TEST(mentions(failure_of(errc::bad_input, [&] { read_all(*reader); }), finding));
  BOOST_TEST(mentions(failure_of(errc::bad_input, [&] { source->open(only, reader->position()); }),
                      finding));
}

BOOST_AUTO_TEST_CASE(a_position_fits_only_the_records_that_were_read) {
  const auto topic_with = [](const std::string& ids_in_order, const char* cluster) {
    auto topic = std::make_shared<fake_broker>(1);
    topic->cluster = cluster;
    for (const char id : ids_in_order) topic->append(0, fmt::format(R"({{"id":"{}"}})", id));
    return topic;
  };
  const auto reader_at = [](const std::shared_ptr<fake_broker>& topic,
                            const std::optional<std::string>& position) {
    const auto source = source_on(topic)->open(context_of_attempt(1), {});
    return source->open(source->partitions().at(0), position);
  };
  const auto first = reader_at(topic_with("ab", "one"), std::nullopt);
  BOOST_TEST(read_all(*first) == "ab");
  const auto rest_of = [&](const std::shared_ptr<fake_broker>& topic) {
    std::string rest;
    const auto read = [&] { rest = read_all(*reader_at(topic, first->position())); };
    const std::string refusal = failure_of(errc::incompatible_state, read);
    return rest + refusal;
  };
  BOOST_TEST(rest_of(topic_with("abc", "one")) == "c");
  BOOST_TEST(rest_of(topic_with("abc", "a copy that keeps offsets")) == "c");
  BOOST_TEST(mentions(rest_of(topic_with("xyz", "one")), "made anew"));
  BOOST_TEST(mentions(rest_of(topic_with("xyz", "two")), "another cluster"));

  for (const std::string cluster : {"one", "two"}) {
    const auto expired = topic_with("abc", cluster.c_str());
    expired->logs[0].first = 4;
    const auto compacted = topic_with("abc", cluster.c_str());
    compacted->logs[0].entries[2] = {};
    BOOST_TEST(mentions(rest_of(compacted), "lacks the record"));
    compacted->rules.cleanup_policy = "compact";
    for (const auto& topic : {expired, compacted})
      BOOST_TEST(rest_of(topic).starts_with(cluster == "one" ? "c" : "model[0]: its cluster has"));
  }
}

BOOST_AUTO_TEST_CASE(a_tombstone_names_its_row_in_any_spelling_or_is_bad) {
  const row_format rows{.columns = {{"id"}, {"gone"}}, .key = {0}, .deleted = 1};
  const kafka_decoder decode = json_decoding({}, rows)(context_of_attempt(1));
  const auto deleted_by = [&](std::optional<std::string_view> key, bool is_ours = false) {
    kafka_record tombstone{.key = key};
    if (is_ours) tombstone.event_time = start_of_time;
    batch_builder made;
    const std::string problem = decode(tombstone, made);
    return problem.empty() ? std::string{made.take().records.at(0).row()[0].bytes} : problem;
  };
  for (const char* key : {"u1", R"("u1")", R"("u\u0031")", R"( {"id": "u1"})", "Struct{id=u1}",
                          R"({"schema":{"type":"string"},"payload":"u1"})",
                          R"({"schema":null,"payload":{"id":"u1"}})"})
    BOOST_TEST(deleted_by(key) == "u1");
  for (const char* key : {R"("u1")", "Struct{id=u1}", R"({"a":1})"})
    BOOST_TEST(deleted_by(key, true) == key);
  BOOST_TEST(mentions(deleted_by(R"({"user":"u1"})"), "has no field 'id'"));
  BOOST_TEST(mentions(deleted_by("Struct{user=u1}"), "other fields"));
  BOOST_TEST(mentions(deleted_by(std::string_view{"\0\0\0\7", 4}), "binary"));
  BOOST_TEST(mentions(deleted_by(std::nullopt), "without a key"));
}

BOOST_AUTO_TEST_CASE(a_commit_is_not_repeated_although_its_records_have_expired) {
  const auto topic = std::make_shared<fake_broker>(1);
  committer_of(make_kafka_sink(topic), ids, 1)->recover(transaction(0, {{"a"}}));
  topic->logs[0].first = std::ssize(topic->logs[0].entries);
  committer_of(make_kafka_sink(topic), ids, 2)->recover(transaction(0, {{"a"}}));
  BOOST_TEST(topic->stamped().size() == 1U);
}

BOOST_AUTO_TEST_CASE(all_rows_that_a_topic_would_reject_are_named_at_once) {
  const auto topic = std::make_shared<fake_broker>(1);
  topic->rules = {.cleanup_policy = "compact", .most_batch_bytes = 1000};
  topic->settings.key = {"id"};
  const auto committer = committer_of(make_kafka_sink(topic), ids, 1);
  std::vector<std::uint64_t> places;
  try {
    committer->recover(transaction(0, {{"a"}, {""}, {"b"}, {std::string(500, 'x')}}));
  } catch (const rows_rejected& refusal) {
    for (const rejection& each : refusal.rows()) places.push_back(each.place);
  }
  BOOST_TEST(places == (std::vector<std::uint64_t>{1, 3}));
  BOOST_TEST(topic->stamped().empty());
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
