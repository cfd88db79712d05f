#include <weir/runtime/frontends/job_file/job_file.hpp>

#include <weir/runtime/execution/execution.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

#include <random>
#include <set>
#include <sstream>

namespace weir {
namespace {

using namespace std::chrono_literals;

const std::string source_s = "source.s = { path = 's.csv', time = 't', time_unit = 's' }\n";

std::string sink_of(const std::string& stream, const std::string& more = "") {
  return "sink.out = { from = '" + stream + "', path = 'out.csv'" + more + " }\n";
}

std::string join_of(const std::string& left, const std::string& right) {
  return "op.j = { type = 'interval_join', left = '" + left + "', right = '" + right +
         "', on = 'id', lower = '0s', upper = '1s' }\n";
}

struct job_folder {
  job_folder() { folder.write("s.csv", "id,amount,t\na,5,1\n"); }

  job_definition load(const std::string& toml) {
    return load_job(
        {toml, folder / "job.toml"}, real_file_system(), [this](const std::string& name) {
          return variables.contains(name) ? std::optional{variables[name]} : std::nullopt;
        });
  }

  /// The message, without the folder.
  std::string refusal(const std::string& toml) {
    try {
      load(toml);
    } catch (const error& failure) {
      BOOST_TEST((failure.code() == errc::invalid_job));
      return std::string{failure.what()}.substr(folder.path().string().size() + 1);
    }
    return "accepted";
  }

  std::string columns(const std::string& toml, const std::string& stream) {
    const plan job = load(toml).graph;
    std::string names;
    for (const column& each : job.stream(job.find_stream(stream).value()).columns) {
      names += (names.empty() ? "" : ",") + each.name;
    }
    return names;
  }

  /// The ids of the rows that pass, in order.
  std::string filtered(const std::string& where) {
    job_definition job = load(source_s + "op.f = { type = 'filter', from = 's', where = " + where +
                              " }\n" + sink_of("f", ", columns = 'id'"));
    job.options.fresh = true;
    execution{job.graph, job.options}.wait();
    std::istringstream lines{folder.read("out.csv")};
    std::multiset<std::string> ids;
    for (std::string line; std::getline(lines, line);) ids.insert(line);
    ids.erase("id");
    std::string joined;
    for (const std::string& id : ids) joined += id;
    return joined;
  }

  scratch_folder folder;
  std::map<std::string, std::string> variables;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(job_files, job_folder)

BOOST_AUTO_TEST_CASE(settings_have_defaults_and_paths_start_at_the_job_file) {
  const run_options plain = load(source_s + sink_of("s")).options;
  BOOST_TEST(plain.state_dir == folder / "job.state");
  BOOST_TEST((plain.checkpoint_every == 1s));

  const run_options set =
      load("parallelism = 3\nmemory = '1.5GiB'\n"
           "checkpoint = { dir = 'kept', every = '50ms', mode = 'unaligned' }\n" +
           source_s + sink_of("s"))
          .options;
  BOOST_TEST(set.parallelism == 3U);
  BOOST_TEST(set.memory == std::size_t{3} << 29U);
  BOOST_TEST(set.state_dir == folder / "kept");
  BOOST_TEST((set.checkpoint_every == 50ms && set.checkpoints == checkpoint_mode::unaligned));
}

BOOST_AUTO_TEST_CASE(every_mistake_is_named_with_its_line_and_the_nearest_name) {
  const auto op = [](const std::string& keys) {
    return source_s + "op.x = { " + keys + " }\n" + sink_of("x");
  };
  const auto source = [](const std::string& keys) {
    return "\nsource.s = { " + keys + " }\n" + sink_of("s");
  };
  const std::string join = "type = 'interval_join', left = 's', right = 's', ";
  const std::string bounded = join + "lower = '0s', upper = '1s', ";
  const std::string filter = "type = 'filter', from = 's', where = ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {source_s + "paralelism = 2", "unknown key 'paralelism'; did you mean 'parallelism'?"},
      {source_s + "memory = '2 gigs'", "'memory' must be a size"},
      {source_s + "parallelism = 0", "from 1 to 1024"},
      {source_s + "checkpoint.every = '0s'", "must be above zero"},
      {source_s + "checkpoint.every = 5", "must be a duration in quotes"},
      {source_s + "sink = 'out'", "must be named tables"},
      {source_s + "x = ", "not valid TOML"},
      {source("path = 's.csv', max_dealy = '1s'"), "'max_dealy'; did you mean 'max_delay'?"},
      {source("paht = 's.csv'"), "'paht'; did you mean 'path'?"},
      {source("time = 't'"), "it needs 'path'"},
      {source("path = 'none/*.csv'"), "none/*.csv"},
      {source("path = 's.csv', time = 'tt'"), "no column 'tt'; did you mean 't'?"},
      {source("path = 's.csv', time = 't', max_delay = '-1s'"), "cannot be negative"},
      {source("path = 's.csv', time = 't', max_delay = '5 sec'"), "max_delay: "},
      {source("path = 's.csv', time = 't', timezone = 'Mars/Base'"), "Mars/Base"},
      {source("path = 's.csv', on_error = 'skipp'"), "did you mean 'skip'?"},
      {source("path = 's.csv', rate = 0"), "above zero"},
      {source("path = 's.csv', deleted = 'amount'"), "'deleted' needs 'key'"},
      {source("path = '${NOWHERE}/s.csv'"), "NOWHERE is not set"},
      {op("type = 'fliter'"), "unknown type 'fliter'; did you mean 'filter'?"},
      {op("typ = 'filter'"), "'typ'; did you mean 'type'?"},
      {op(join + "on = 'id', lowr = '0s', upper = '1s'"), "'lowr'; did you mean 'lower'?"},
      {op(join + "on = 'id', upper = '1s'"), "'lower' is missing"},
      {op(bounded + "on = 'idd'"), "no column 'idd'; did you mean 'id'?"},
      {op(bounded + "on = 'id', left_on = 'id'"), "either 'on', or both"},
      {op(bounded + "on = []"), "empty list"},
      {op("type = 'union', from = ['s', 's.lat']"), "stream 's.lat'; did you mean 's.late'?"},
      {op("type = 'union', from = ['s', 'x']"), "cycle, but x reads x"},
      {op(filter + "['amount', '>', 1]"), "a list of conditions"},
      {op(filter + "[['amount', '=', 1]]"), "unknown comparison '='"},
      {op(filter + "[['amount', 'in', 1]]"), "takes a list"},
      {op(filter + "[['amount', '>', nan]]"), "finite number"},
      {op(filter + "[['amout', 'is_null']]"), "did you mean 'amount'?"},
      {source_s + "op.s = { type = 'union', from = 's' }", "a source has this name too"},
      {source_s + "op.'a.b' = { type = 'union', from = 's' }", "cannot be empty, or contain"},
      {source_s + sink_of("s", ", columns = ['id', 'amont']"), "did you mean 'amount'?"},
      {sink_of("s") + "sink.b = { from = 's', path = './out.csv' }\n" + source_s, "same place"},
  };
  for (const auto& [toml, expected] : cases) {
    const std::string message = refusal(toml);
    BOOST_TEST(message.starts_with("job.toml:2: "), message);
    BOOST_TEST(message.find(expected) != std::string::npos, message << " lacks " << expected);
  }
}

BOOST_AUTO_TEST_CASE(operators_come_in_any_order_but_never_in_a_cycle) {
  const std::string later = "op.a = { type = 'union', from = ['z', 's'] }\n";
  const std::string rest = source_s + sink_of("a");
  BOOST_TEST(columns(later + "op.z = { type = 'union', from = 's' }\n" + rest, "a") ==
             "id,amount,t");
  BOOST_TEST(refusal(later + "op.z = { type = 'union', from = 'a' }\n" + rest) ==
             "job.toml:1: op.a: operators cannot form a cycle, but a reads z reads a");
}

BOOST_AUTO_TEST_CASE(a_column_is_spelled_as_the_job_spells_it_however_far_downstream) {
  folder.write("l.csv", " ID ,NOTE,Other,T\na,x,y,1\n");
  folder.write("r.csv", "Id,Note,t\na,x,1\n");
  const std::string job = "source.l = { path = 'l.csv', time = 't', time_unit = 's' }\n"
                          "source.r = { path = 'r.csv', time = 't', time_unit = 's' }\n" +
                          join_of("l", "r") + "op.u = { type = 'union', from = 'j' }\n" +
                          sink_of("u", ", columns = ['note_right']");
  BOOST_TEST(columns(job, "j") == "id,note,Other,t,note_right,t_right");
}

BOOST_AUTO_TEST_CASE(a_union_matches_headers_in_another_letter_case) {
  folder.write("r.csv", "note,AMOUNT,Id,T\nx,5,a,1\n");
  const std::string job = source_s +
                          "source.r = { path = 'r.csv', time = 't', time_unit = 's' }\n" +
                          "op.u = { type = 'union', from = ['s', 'r'] }\n" + sink_of("u");
  BOOST_TEST(columns(job, "u") == "id,amount,t,note");
}

BOOST_AUTO_TEST_CASE(a_key_finds_the_header_of_a_table_below_a_title_as_wide) {
  folder.write("r.csv", "Exported,yesterday\n\nID,city\na,Oslo\n");
  const std::string job =
      source_s + "source.r.path = 'r.csv'\n" +
      "op.j = { type = 'temporal_join', left = 's', right = 'r', on = 'id' }\n" + sink_of("j");
  BOOST_TEST(columns(job, "j") == "id,amount,t,city");
}

BOOST_AUTO_TEST_CASE(two_sources_cannot_share_standard_input) {
  BOOST_TEST(refusal("source.a.path = '-'\nsource.b.path = '-'\n" + sink_of("a"))
                 .starts_with("job.toml:2: source.b: source 'a' reads standard input too"));
}

BOOST_AUTO_TEST_CASE(a_nested_field_is_read_by_the_sources_that_have_it) {
  folder.write("n.jsonl", R"({"id": "a", "t": 1, "user": {"city": "Oslo"}})");
  const std::string sources =
      source_s + "source.n = { path = 'n.jsonl', time = 't', time_unit = 's' }\n";
  const std::string job = sources + join_of("s", "n") + sink_of("j", ", columns = 'user.city'");
  BOOST_TEST(columns(job, "s") == "id,amount,t");
  BOOST_TEST(columns(job, "n") == "id,t,user,user.city");
  BOOST_TEST(refusal(sources + sink_of("n", ", columns = 'user.town'")).find("no column") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_field_that_first_appears_late_is_read_but_a_misspelt_one_is_refused) {
  std::string rows;
  for (int row = 0; row < 1500; ++row) rows += "{\"amount\": 1}\n";
  folder.write("n.jsonl", rows + "{\"amount\": 1, \"coupon\": \"x\"}\n");
  const std::string source = "source.n = { path = 'n.jsonl' }\n";
  BOOST_TEST(columns(source + sink_of("n", ", columns = 'coupon'"), "n") == "amount,coupon");
  BOOST_TEST(refusal(source + sink_of("n", ", columns = 'amonut'")).ends_with("'amount'?"));

  // What a followed file will hold cannot be looked up.
  const std::string followed = "source.n = { path = 'n.jsonl', follow = true, max_delay = '0s', "
                               "time = 'amount', time_unit = 's' }\n";
  BOOST_TEST(load(followed + sink_of("n", ", columns = 'price'")).warnings.size() == 1U);
  BOOST_TEST(refusal(followed + sink_of("n", ", columns = 'amont'")).ends_with("'amount'?"));
}

BOOST_AUTO_TEST_CASE(chosen_columns_gain_what_the_job_names_unless_another_input_keeps_it) {
  const std::string narrow = "source.n = { path = 's.csv', time = 't', time_unit = 's', "
                             "columns = ['id'] }\n";
  const std::string amount = ", columns = 'amount'";
  BOOST_TEST(columns(narrow + sink_of("n", amount), "n") == "id,t,amount");
  BOOST_TEST(columns(narrow + source_s + join_of("n", "s") + sink_of("j", amount), "n") == "id,t");
}

BOOST_AUTO_TEST_CASE(a_key_makes_a_changelog_which_an_interval_join_refuses) {
  folder.write("c.jsonl", R"({"t": 1, "id": "a"})");
  const std::string source = "source.c = { path = 'c.jsonl', time = 't', time_unit = 's', key = "
                             "'id', deleted = 'gone' }\n";
  const plan job = load(source + sink_of("c")).graph;
  const changelog_info changes = job.stream({}).changelog.value();
  BOOST_TEST(changes.key == key_columns{1});
  BOOST_TEST(changes.deleted.value() == 2U);
  BOOST_TEST(refusal(source + join_of("c", "c") + sink_of("j"))
                 .starts_with("job.toml:2: op.j: 'c' is a changelog"));
}

BOOST_AUTO_TEST_CASE(debezium_events_become_a_changelog_with_a_column_for_deletions) {
  folder.write("d.jsonl", R"({"op": "c", "after": {"id": 1, "x": "a"}, "source": {"ts_ms": 5}}
{"op": "d", "before": {"id": 1}, "source": {"ts_ms": 6}})");
  const std::string source = "source.d = { path = 'd.jsonl', format = 'debezium'";
  const job_definition job = load(source + ", key = 'id', max_delay = '0s' }\n" + sink_of("d"));
  BOOST_TEST(job.warnings.empty());
  execution{job.graph, job.options}.wait();
  BOOST_TEST(folder.read("out.csv") == "id,x,__deleted\n1,a,false\n1,,true\n");
  BOOST_TEST(refusal(source + " }\n" + sink_of("d")).find("need 'key'") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(variables_are_expanded_and_their_values_stay_out_of_messages) {
  variables = {{"DIR", "s3cr3t/"}, {"DELAY", "5 s3cr3t"}};
  const std::string job = "source.s = { path = '${DIR}/in.csv' }\n" + sink_of("s");
  const std::string missing = refusal(job);
  BOOST_TEST(missing.find("${DIR}") != std::string::npos, missing);
  BOOST_TEST(missing.find("s3cr3t") == std::string::npos, missing);
  BOOST_TEST(refusal("checkpoint.every = '${DELAY}'").find("s3cr3t") == std::string::npos);

  folder.write("s3cr3t/in.csv", "${a}\n1\n");
  BOOST_TEST(load(job).variables.conceal("cannot open /x/s3cr3t/b") == "cannot open /x/${DIR}b");
  BOOST_TEST(columns("source.s = { path = '${DIR}/in.csv', columns = '$${a}' }\n" + sink_of("s"),
                     "s") == "${a}");
}

BOOST_AUTO_TEST_CASE(a_filter_compares_numbers_exactly_and_text_as_text_and_never_null) {
  folder.write("s.csv", "id,x,t\na,9,1\nb,10.0,1\nc,,1\nd,9007199254740993,1\ne,0.10,1\n");
  BOOST_TEST(filtered("[['x', '>', 9]]") == "bd");
  BOOST_TEST(filtered("[['x', '>', '9']]") == "d");
  BOOST_TEST(filtered("[['x', '!=', 9007199254740992], ['x', '>=', 10]]") == "bd");
  BOOST_TEST(filtered("[['x', '<=', 0.1]]") == "e");
  BOOST_TEST(filtered("[['x', 'in', [1e1, '9', '0.1']]]") == "ab");
  BOOST_TEST(filtered("[['x', 'is_null']]") == "c");
  BOOST_TEST(filtered("[['x', 'not_null'], ['id', '<', 'e']]") == "abd");

  BOOST_CHECK_EXCEPTION(filtered("[['id', '>', 1]]"), error, [](const error& failure) {
    return std::string{failure.what()}.find("s.csv:2: column 'id': 'a' is not a number") !=
           std::string::npos;
  });
}

BOOST_AUTO_TEST_CASE(a_damaged_job_file_is_loaded_or_refused_and_nothing_worse) {
  const std::string whole = source_s + join_of("s", "s") +
                            "op.f = { type = 'filter', from = 'j', where = [['t', 'in', [1]]] }\n" +
                            sink_of("f", ", columns = ['id', 't_right']");
  std::mt19937 random{3};
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = whole;
    damaged.replace(random() % whole.size(), random() % 6,
                    whole.substr(random() % whole.size(), random() % 6));
    refused += refusal(damaged).starts_with("job.toml:") ? 1 : 0;
  }
  BOOST_TEST(refused > 400);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
