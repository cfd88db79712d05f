#include <weir/tests/command/command_fixture.hpp>

#include <weir/runtime/command/command.hpp>

#include <sstream>

namespace weir {

BOOST_FIXTURE_TEST_SUITE(usage, command_fixture)

BOOST_AUTO_TEST_CASE(a_wrong_command_line_exits_2_and_says_what_was_meant) {
  static_cast<void>(write_inputs(1, 5));
  write_job();
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "a command is needed"},
      {{"rnu", "job.toml"}, "did you mean 'run'?"},
      {{"job.toml"}, "a command comes first"},
      {{"run"}, "JOB is required"},
      {{"run", "missing.toml"}, "missing.toml: No such file"},
      {{"run", "job.toml", "other.toml"}, "unexpected argument 'other.toml'"},
      {{"run", "job.toml", "--paralelism", "2"}, "did you mean '--parallelism'?"},
      {{"run", "job.toml", "--parallelism", "0"}, "from 1 to 1024, not '0'"},
      {{"run", "job.toml", "--parallelism"}, "--parallelism"},
      {{"run", "job.toml", "--report", "no/such/report.json"}, "no/such/report.json"},
      {{"graph", "job.toml", "--format", "png"}, "mermaid or dot"},
      {{"inspect", "nowhere"}, "nowhere is not a folder"},
  };
  for (const auto& [words, expected] : cases) {
    const result refused = run(words);
    BOOST_TEST(refused.status == 2, refused.errors);
    BOOST_TEST(mentions(refused.errors, expected));
    BOOST_TEST(refused.output.empty());
  }
  BOOST_TEST(!std::filesystem::exists(folder / "job.state"));
}

BOOST_AUTO_TEST_CASE(help_manual_and_completion_know_every_command_and_flag) {
  BOOST_TEST(run({"--version"}).output == "weir " + version() + '\n');
  const std::string overview = run({"--help"}).output;
  std::string manual = run({"manual"}).output;
  std::erase(manual, '\\');
  folder.write("weir.bash", run({"completion"}).output);
  const auto completed = [&](const std::string& words) {
    return shell("source weir.bash; COMP_WORDS=(weir " + words +
                 "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weir; echo ${COMPREPLY[*]}")
        .output;
  };

  BOOST_TEST(completed("in") == "inspect init\n");
  BOOST_TEST(completed("graph --format d") == "dot\n");
  for (const command& each : all_commands(false)) {
    BOOST_TEST(mentions(overview, each.name));
    BOOST_TEST(mentions(manual, ".SS weir " + each.name));
    const result help = run({each.name, "--help"});
    BOOST_TEST(help.status == 0);
    const std::string flags = completed(each.name + " --");
    for (const parameter& taken : each.parameters) {
      BOOST_TEST(mentions(help.output, taken.name));
      BOOST_TEST(mentions(manual, taken.name));
      if (taken.is_flag()) BOOST_TEST(mentions(flags, taken.name));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_job_that_never_ends_says_when_a_row_is_late) {
  folder.write("s.csv", "id,t\na,100\nlate,40\n");
  folder.write("job.toml", "sink.out = { from = 's', path = 'out' }\n[source.s]\npath = 's.csv'\n"
                           "time = 't'\ntime_unit = 's'\nmax_delay = '5s'\nfollow = true\n");
  BOOST_TEST(mentions(run({"run", "job.toml", "--once"}).errors, "s.csv:3: the row is late"));
}

BOOST_AUTO_TEST_CASE(the_cell_that_makes_a_column_of_numbers_text_is_named) {
  folder.write("a.csv", "amount,name\n10,a\nN/A,b\n9,7\n100,c\n");
  const result answer = run({"sql", "SELECT max(amount) FROM \"a.csv\""});
  BOOST_TEST(mentions(answer.errors, "'amount' is text"));
  BOOST_TEST(mentions(answer.errors, "a.csv:3"));
  BOOST_TEST(!mentions(answer.errors, "'name'"));
}

BOOST_AUTO_TEST_CASE(a_run_accounts_for_every_row_in_its_summary_and_report) {
  folder.write("s.csv", "id,t\na,100\nlate,40\nbad,soon\nb,101\n");
  folder.write("job.toml", "sink.out = { from = 's', path = 'out' }\n[source.s]\npath = 's.csv'\n"
                           "time = 't'\ntime_unit = 's'\nmax_delay = '5s'\non_error = 'skip'\n");
  const result first = run({"run", "job.toml", "--report", "report.json"});
  BOOST_TEST(first.status == 0);
  BOOST_TEST(first.output.empty());
  BOOST_TEST(mentions(first.errors, "4  read: 1 late, 1 bad"));
  BOOST_TEST(mentions(first.errors, "2  written"));
  BOOST_TEST(mentions(first.errors, "\"1m\" would have kept all of them"));
  BOOST_TEST(json_at(folder.read("report.json"), "/checkpoints/restored_from") == "null");

  const result again = run({"run", "job.toml", "--report", "report.json"});
  BOOST_TEST(again.status == 0);
  BOOST_TEST(mentions(again.errors, "already finished"));
  BOOST_TEST(json_at(folder.read("report.json"), "/sources/s") == R"({"read":4,"late":1,"bad":1})");
  BOOST_TEST(json_at(folder.read("report.json"), "/sinks/out/written") == "2");

  folder.append("s.csv", "c,102\n");
  const result changed = run({"run", "job.toml"});
  BOOST_TEST(changed.status == 2);
  BOOST_TEST(mentions(changed.errors, "--fresh"));
  BOOST_TEST(run({"run", "job.toml", "--fresh"}).status == 0);
  BOOST_TEST((committed() == row_lines{"a,100", "b,101", "c,102"}));
}

BOOST_AUTO_TEST_CASE(the_first_job_of_the_manual_runs) {
  const std::string page = folder.read(WEIR_DOCS "/job-file.md");
  const std::size_t begin = page.find('\n', page.find("```toml"));
  folder.write("job.toml", page.substr(begin, page.find("```", begin) - begin));
  folder.write("clicks/1.csv", "user_id,ts\nann,0\nann,3000000\n");
  folder.write("sales.jsonl", R"({"user_id": "ann", "at": "1970-01-01T01:00:00Z"})");
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST((committed("out/touches") == row_lines{"ann,1970-01-01T01:00:00Z,3000000"}));
}

BOOST_AUTO_TEST_CASE(a_failure_exits_1_and_is_reported_as_json_too) {
  static_cast<void>(write_inputs(1, 5));
  folder.append("r.csv", "k1,\"quoted\",yesterday\n");
  write_job();
  const result failed = run({"run", "job.toml", "--report", "report.json", "--log-format", "json"});
  BOOST_TEST(failed.status == 1);
  BOOST_TEST(json_at(folder.read("report.json"), "/phase") == "\"failed\"");
  BOOST_TEST(mentions(json_at(folder.read("report.json"), "/error"), "r.csv:7"));

  std::istringstream lines{failed.errors};
  std::string level;
  for (std::string line; std::getline(lines, line);) level = json_at(line, "/level");
  BOOST_TEST(level == "\"error\"");
  BOOST_TEST(mentions(failed.errors, "yesterday"));
}

BOOST_AUTO_TEST_CASE(check_says_what_a_change_does_to_state_and_reset_state_accepts_it) {
  static_cast<void>(interrupted_join());
  const result same = run({"check", "job.toml"});
  BOOST_TEST(same.status == 0);
  BOOST_TEST(mentions(same.output, "k, id, t, id_right, t_right"));
  BOOST_TEST(mentions(same.output, "billing  kept"));
  BOOST_TEST(mentions(run({"inspect", "job.state"}).output, "lower=-5s"));

  write_job("", "-50s");
  const result changed = run({"check", "job.toml"});
  BOOST_TEST(changed.status == 2);
  BOOST_TEST(mentions(changed.output, "REFUSED  its lower was '-5s' and is now '-50s'"));
  BOOST_TEST(mentions(changed.errors, "--reset-state billing"));
  BOOST_TEST(run({"run", "job.toml"}).status == 2);
  BOOST_TEST(mentions(run({"check", "--reset-state", "billing", "job.toml"}).output, "dropped"));
  BOOST_TEST(run({"run", "job.toml", "--reset-state", "billing"}).status == 0);
}

BOOST_AUTO_TEST_CASE(the_value_of_a_variable_is_neither_printed_nor_stored) {
  environment = {{"IN", "hush-hush"}, {"FILE", "hush-too.csv"}, {"OUT", "hush-out"}};
  folder.write("hush-hush/a.csv", "t\n1\nnever\n");
  folder.write("hush-too.csv", "t\n1\n");
  const auto write = [&](const std::string& on_error) {
    folder.write("job.toml", "source.f = { path = '${FILE}' }\n"
                             "sink.f = { from = 'f', path = '${OUT}/f.csv' }\n"
                             "sink.bad = { from = 's.bad', path = '${OUT}/bad' }\n[source.s]\n"
                             "path = '${IN}/*.csv'\ntime = 't'\ntime_unit = 's'\n" +
                                 on_error);
  };
  write("");
  const result failed = run({"run", "job.toml", "--report", "report.json"});
  BOOST_TEST(mentions(failed.errors, "a.csv:3"));
  write("on_error = 'skip'");
  folder.write("said", failed.errors + run({"run", "job.toml"}).errors);
  BOOST_TEST(committed("hush-out/bad").size() == 1U);
  BOOST_TEST(mentions(run({"run", "job.toml"}).errors, "already finished"));
  BOOST_TEST(shell("grep -rl hush said report.json job.state hush-out").output == "");
}

BOOST_AUTO_TEST_CASE(graph_draws_every_stream_and_keeps_names_as_text) {
  folder.write("s.csv", "k,t\n");
  folder.write("job.toml", R"(source.s = { path = "s.csv", time = "t" }
op.'a"<b>' = { type = "interval_join", left = "s", right = "s", on = "${KEY}", lower = "0s", upper = "0s" }
sink.late = { from = "s.late", path = "late" })");
  environment["KEY"] = "k";
  const std::string mermaid = run({"graph", "job.toml"}).output;
  BOOST_TEST(mentions(mermaid, R"(s1["a#34;#60;b#62;<br/>interval_join"])"));
  BOOST_TEST(mentions(mermaid, R"(s0 -->|"by #36;#123;KEY#125;"| s1)"));
  const std::string dot = run({"graph", "job.toml", "--format", "dot"}).output;
  BOOST_TEST(mentions(dot, R"(s1 [label="a\"<b>\ninterval_join"];)"));
  BOOST_TEST(mentions(dot, R"(s0 -> s2 [label="s.late"];)"));
}

BOOST_AUTO_TEST_CASE(init_writes_a_job_that_runs_and_loses_no_row) {
  folder.write("clicks/1.csv",
               "id,user,ts\n1700000000,a,1700000090000\n1700000001,b,1700000000000\n");
  folder.write("my sales.jsonl", R"({"user": "a", "paid": "2024-05-01T10:00:00Z"})");
  folder.write("visits.csv", "user,date\na,03/04/2024\n");
  const result made = run({"init", "clicks/*.csv", "my sales.jsonl", "visits.csv"});
  BOOST_TEST(made.status == 0, made.errors);
  for (const char* part :
       {"[source.clicks]", "\ntime = \"ts\"", "\ntime_unit = \"ms\"", "\nmax_delay = \"90s\"",
        "[source.my_sales]", "\ntime = \"paid\"", "# time = \"date\"", "# on = \"user\""}) {
    BOOST_TEST(mentions(made.output, part));
  }
  folder.write("job.toml", made.output);
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST(committed("out/clicks").size() == 2U);
}

BOOST_AUTO_TEST_CASE(init_knows_change_events_and_refuses_a_file_without_rows) {
  folder.write("users.jsonl", R"({"payload": {"op": "r", "after": {"name": "ann", "id": 7}}})");
  folder.write("job.toml", run({"init", "users.jsonl"}).output);
  BOOST_TEST(mentions(folder.read("job.toml"), "\nkey = \"id\""));
  BOOST_TEST(run({"run", "job.toml"}).status == 0);
  BOOST_TEST((committed("out/users") == row_lines{"ann,7,false"}));

  folder.write("array.json", R"([{"id": 7}])");
  BOOST_TEST(mentions(run({"init", "array.json"}).output, R"(columns = ["id"])"));
  folder.write("array.json", "[]");
  BOOST_TEST(mentions(run({"init", "array.json"}).errors, "has no row to go by"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
