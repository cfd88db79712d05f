// The real command on librdkafka's mock cluster, with kcat at both ends. What needs a real broker
// is in tests/systems.

#include <weir/runtime/frontends/cpp/kafka/kafka.hpp>
#include <weir/schemas/manifest.capnp.h>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/tests/command/command_fixture.hpp>
#include <weir/tests/connectors/servers.hpp>
#include <weir/weir.hpp>

#include <capnp/serialize.h>
#include <fmt/core.h>

#include <sstream>

#include <map>

namespace weir::test {

struct kafka_fixture : command_fixture {
  static row_lines lines_of(const std::string& text) {
    row_lines lines;
    std::istringstream all{text};
    for (std::string line; std::getline(all, line);) lines.insert(line);
    return lines;
  }

  /// The key `kafka` of a source or sink.
  [[nodiscard]] std::string at(const std::string& topic, const std::string& more = "") const {
    return fmt::format("kafka = {{ brokers = '{}', topic = '{}'{} }}\n", cluster.brokers(), topic,
                       more);
  }

  [[nodiscard]] row_lines records(const std::string& topic, const std::string& form) const {
    return lines_of(cluster.kcat(topic, {"-C", "-e", "-Z", "-f", form + "\\n"}));
  }

  void run_to_end(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", "job.toml"});
    const result ended = run(flags);
    BOOST_TEST_REQUIRE(ended.status == 0, ended.errors);
  }

  kafka_cluster cluster;
};

BOOST_FIXTURE_TEST_SUITE(kafka_topics, kafka_fixture)

std::string numbered(int first, int count) {
  std::string lines;
  for (int id = first; id < first + count; ++id)
    lines += fmt::format("k{0}|{{\"id\":\"k{0}\"}}\n", id);
  return lines;
}

BOOST_AUTO_TEST_CASE(a_copy_has_each_record_where_the_java_client_would_put_it) {
  const std::string in = cluster.make_topic("in", 3);
  const std::string out = cluster.make_topic("out", 3);
  cluster.kcat(in, {"-P", "-K|", "-X", "partitioner=murmur2_random"}, numbered(0, 500));
  folder.write("job.toml", "[source.in]\n" +
                               at(in, ", until = 'end', properties.group.id = 'lag'") +
                               "[sink.out]\nfrom = 'in'\n" + at(out, ", key = 'id'"));
  run_to_end({"--parallelism", "2"});
  BOOST_TEST(records(out, "%p %k %s").size() == 500U);
  BOOST_TEST(records(out, "%p %k %s") == records(in, "%p %k %s"));
  BOOST_TEST(cluster.group_offsets("lag", in, 3) == 500);

  cluster.kcat(in, {"-P", "-K|"}, numbered(500, 1));
  BOOST_TEST(mentions(run({"run", "job.toml"}).errors, "its input has changed"));
}

BOOST_AUTO_TEST_CASE(a_new_operator_reads_a_topic_from_its_start_and_each_record_once) {
  const std::string in = cluster.make_topic("in", 2);
  const std::string before =
      "[source.in]\nmax_delay = '1h'\n" + at(in) + "[sink.copy]\nfrom = 'in'\npath = 'copy'\n";
  cluster.kcat(in, {"-P", "-K|"}, numbered(0, 50));
  folder.write("job.toml", before);
  run_to_end({"--once"});
  cluster.kcat(in, {"-P", "-K|"}, numbered(50, 20));
  folder.write("job.toml", before + "[op.all]\ntype = 'aggregate'\nfrom = 'in'\n"
                                    "aggregates = { n = 'count' }\n"
                                    "[sink.out]\nfrom = 'all'\npath = 'out'\n");
  run_to_end({"--once", "--parallelism", "3"});
  BOOST_TEST(committed("copy").size() == 70U);
  // Which counts lie between depends on when checkpoints fall.
  std::map<std::string, int> copies;
  for (const std::string& change : committed())
    copies[change.substr(2)] += change[0] == '+' ? 1 : -1;
  std::erase_if(copies, [](const auto& each) { return each.second == 0; });
  BOOST_TEST((copies == std::map<std::string, int>{{"70", 1}}));
}

BOOST_AUTO_TEST_CASE(debezium_changes_become_records_and_tombstones_which_are_read_back) {
  const std::string in = cluster.make_topic("changes", 1);
  const std::string out = cluster.make_topic("table", 1);
  folder.write("job.toml", "[source.in]\nformat = 'debezium'\nkey = 'id'\nmax_delay = '1s'\n" +
                               at(in) + "[sink.out]\nfrom = 'in'\ncolumns = ['id', 'v']\n" +
                               at(out, ", key = 'id'"));
  cluster.kcat(in, {"-P", "-K|"}, R"(1|{"op":"r","after":{"id":1,"v":"a"}}
2|{"schema":{},"payload":{"op":"c","after":{"id":2,"v":"b"},"source":{"ts_ms":5000}}}
)");
  run_to_end({"--once"});
  cluster.kcat(in, {"-P", "-K|", "-Z"}, R"(1|{"op":"d","before":{"id":1},"source":{"ts_ms":5100}}
1|
2|{"op":"u","after":{"id":2,"v":"later"},"source":{"ts_ms":4900}}
)");
  run_to_end({"--once", "--parallelism", "3"});
  BOOST_TEST(records(out, "%k %s") == (row_lines{R"(1 {"id":1,"v":"a"})", R"(2 {"id":2,"v":"b"})",
                                                 "1 NULL", R"(2 {"id":2,"v":"later"})"}));

  folder.write("back.toml", "[source.in]\nkey = 'id'\n" + at(out, ", until = 'end'") +
                                "[sink.out]\nfrom = 'in'\npath = 'out'\nformat = 'csv'\n");
  BOOST_TEST(run({"run", "back.toml"}).status == 0);
  BOOST_TEST(committed() == (row_lines{"1,a,", "2,b,", "1,,true", "2,later,"}));
}

BOOST_AUTO_TEST_CASE(a_table_without_times_needs_no_max_delay) {
  const std::string in = cluster.make_topic("in", 1);
  cluster.kcat(in, {"-P", "-K|", "-Z"}, numbered(0, 2) + "k0|\n");
  folder.write("job.toml", "[source.in]\nkey = 'id'\n" + at(in) +
                               "[sink.out]\nfrom = 'in'\npath = 'out'\nformat = 'csv'\n");
  run_to_end({"--once"});
  BOOST_TEST(committed() == (row_lines{"k0,", "k1,", "k0,true"}));
}

BOOST_AUTO_TEST_CASE(a_worker_joins_while_the_broker_is_down_and_reads_once_it_is_back) {
  const std::string in = cluster.make_topic("in", 2);
  cluster.kcat(in, {"-P", "-K|"}, numbered(0, 2));
  folder.write("job.toml", "[source.in]\n" + at(in, ", until = 'end'") +
                               "[sink.out]\nfrom = 'in'\npath = 'out'\nformat = 'csv'\n");
  const reserved_port door;
  const auto job = start({"run", "job.toml", "--listen", door.address()});
  wait_until([&] { return mentions(job->errors(), "Listening") || !job->running(); },
             "the coordinator");
  rd_kafka_mock_broker_set_down(cluster.mock(), 1);
  const auto helper = start({"worker", "--join", door.address()});
  wait_until([&] { return mentions(helper->errors(), "joined") || !helper->running(); },
             "a worker");
  rd_kafka_mock_broker_set_up(cluster.mock(), 1);
  BOOST_TEST_REQUIRE(helper->wait() == 0, helper->errors());
  BOOST_TEST(job->wait() == 0, job->errors());
  BOOST_TEST(committed() == (row_lines{"k0", "k1"}));
}

BOOST_AUTO_TEST_CASE(a_backlog_of_many_full_queues_is_read_without_pauses) {
  // At a second for each queue, this would outlast the wait for the process.
  const std::string in = cluster.make_topic("in", 1);
  cluster.kcat(in, {"-P", "-K|", "-X", "batch.num.messages=1"}, numbered(0, 100));
  folder.write("job.toml", "[source.in]\ncolumns = ['id']\nrate = 1000\n" +
                               at(in, ", until = 'end', properties.queued.min.messages = 1") +
                               "[sink.out]\nfrom = 'in'\npath = 'out'\nformat = 'csv'\n");
  run_to_end();
  BOOST_TEST(committed().size() == 100U);
}

BOOST_AUTO_TEST_CASE(a_job_waits_for_its_mirror_however_often_that_fails) {
  constexpr std::int16_t end_transaction_request = 26;
  const std::string mirror = cluster.make_topic("mirror", 1);
  const row_lines expected = write_inputs(3, 100);
  write_job();
  folder.write("job.toml", "checkpoint.mirror." + at(mirror) + folder.read("job.toml"));
  // The claim passes, so that the job has begun.
  rd_kafka_mock_push_request_errors(cluster.mock(), end_transaction_request, 1,
                                    RD_KAFKA_RESP_ERR_NO_ERROR);
  for (int failure = 0; failure < 5; ++failure) {
    rd_kafka_mock_push_request_errors(cluster.mock(), end_transaction_request, 1,
                                      RD_KAFKA_RESP_ERR_UNKNOWN);
  }
  run_to_end({"--report", "report.json"});
  BOOST_TEST(std::stoi(json_at(folder.read("report.json"), "/recoveries")) >= 5);
  BOOST_TEST(committed() == expected);
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused_and_secrets_are_not_shown) {
  const auto refusal = [&](const std::string& more) {
    folder.write("job.toml", "[source.in]\ncolumns = ['id']\n" + at("in", more) +
                                 "[sink.out]\nfrom = 'in'\npath = 'out'\n");
    const result refused = run({"run", "job.toml"});
    BOOST_TEST(refused.status == 2);
    BOOST_TEST(!mentions(refused.errors, "sesame"));
    return refused.errors;
  };
  BOOST_TEST(mentions(refusal(", untill = 'end'"), "until"));
  BOOST_TEST(mentions(refusal(", start = 'soon'"), "earliest"));
  BOOST_TEST(mentions(refusal(", properties = { 'sasl.pasword' = 'sesame' }"), "sasl.pasword"));
  BOOST_TEST(mentions(refusal(", properties = { 'security.protocol' = 'sesame' }"), "protocol"));
  BOOST_TEST(mentions(refusal(", record_time = true"), "max_delay"));
  BOOST_TEST(
      mentions(refusal(", properties = { 'auto.offset.reset' = 'latest' }"), "leave it out"));
}

BOOST_AUTO_TEST_CASE(a_program_decodes_capn_proto_and_skips_what_is_not) {
  const std::string in = cluster.make_topic("in", 1);
  const std::string out = cluster.make_topic("out", 1);
  folder.write("good", encode_job_record({.id = "seven"}));
  folder.write("bad", "no message at all");
  cluster.kcat(in, {"-P", folder / "good", folder / "bad"});

  const auto decode = [](const kafka_record& record) {
    const std::string_view bytes = record.value.value();
    capnp::FlatArrayMessageReader message{
        {reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word)}};
    return std::string{message.getRoot<wire::JobRecord>().getId().cStr()};
  };
  graph job{"decoding"};
  const kafka_options from{.brokers = cluster.brokers(), .topic = in, .until_end = true};
  auto names = job.table<std::string>("in", decoded_kafka<std::string>{from, decode},
                                      {.skip_bad_rows = true});
  names.sink("out", kafka{{.brokers = cluster.brokers(), .topic = out}});
  std::vector<std::int64_t> bad_offsets;
  names.bad().sink("bad",
                   on_result{[&](const bad_record& bad) { bad_offsets.push_back(bad.line); }});
  running_job{job, {.state_dir = folder / "state", .parallelism = 1}}.wait();
  BOOST_TEST(records(out, "%s") == (row_lines{R"({"value":"seven"})"}));
  BOOST_TEST(bad_offsets == std::vector<std::int64_t>{1});
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::test
