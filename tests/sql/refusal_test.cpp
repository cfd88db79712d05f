#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/memory_file_system.hpp>
#include <weir/tests/support/mentions.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

namespace weir {
namespace {

using test::mentions;

/// After two lines that declare tables.
std::string refusal_of_script(const std::string& script) {
  memory_file_system files;
  files.put("t.csv", "id,n,s,ts\n1,2,a,2024-01-01T00:00:00Z\n");
  optional_readers readers;
  add_sql_readers(readers);
  const std::string tables =
      "CREATE TABLE t (id int, n int, s text, ts timestamptz) WITH (path = 't.csv', time = 'ts');\n"
      "CREATE TABLE k (id int PRIMARY KEY, s text) WITH (path = 't.csv');\n";
  try {
    load_job({tables + script, "job.sql"}, files, environment_variable, readers);
  } catch (const error& failure) {
    BOOST_TEST((failure.code() == errc::invalid_job), failure.what());
    return failure.what();
  }
  return "accepted";
}

std::string refusal_of_query(const std::string& query) {
  return refusal_of_script("CREATE MATERIALIZED VIEW v WITH (path = 'out.csv') AS\n" + query);
}

/// In `marked`, a backquote stands before the place that the refusal must name.
void check_refusal(std::string (*refusal_of)(const std::string&), int line, std::string marked,
                   std::string_view reason) {
  const std::size_t place = marked.find('`');
  const std::string message = refusal_of(marked.erase(place, 1));
  BOOST_TEST_CONTEXT(marked) {
    BOOST_TEST(mentions(message, fmt::format("job.sql:{}:{}:", line, place + 1)));
    BOOST_TEST(mentions(message, reason));
    BOOST_TEST(mentions(message, fmt::format("\n  {}\n  {:{}}^", marked, "", place)));
  }
}

void refuses(const std::string& query, std::string_view reason) {
  check_refusal(refusal_of_query, 4, query, reason);
}

void refuses_statement(const std::string& script, std::string_view reason) {
  check_refusal(refusal_of_script, 3, script, reason);
}

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (int done = 0; done < times; ++done) text += part;
  return text;
}

} // namespace

BOOST_AUTO_TEST_SUITE(refusals)

BOOST_AUTO_TEST_CASE(an_unknown_name_gets_the_nearest_one) {
  refuses("SELECT `amont FROM (SELECT n AS amount FROM t) x", "did you mean 'amount'?");
  refuses("SELECT `ordrs.id FROM t orders", "did you mean 'orders'?");
  refuses("WITH recent AS (TABLE t) SELECT id FROM `recnt", "did you mean 'recent'?");
  refuses("SELECT `lenght(s) FROM t", "did you mean 'length'?");
  refuses("SELECT n::`bigin FROM t", "did you mean 'bigint'?");
  refuses("SELECT rank() OVER `latst FROM t WINDOW latest AS ()", "did you mean 'latest'?");
  refuses("SELECT `foo FROM (SELECT 1 AS \"Foo\") x", "does not exist");
}

BOOST_AUTO_TEST_CASE(names_follow_the_rules_of_scope) {
  refuses("SELECT `id FROM t, k", "ambiguous");
  refuses("SELECT 1 FROM t, (SELECT `t.n) x", "missing FROM-clause entry");
  refuses("SELECT 1 FROM t, k JOIN k l ON l.id = `t.id", "missing FROM-clause entry");
  refuses("SELECT 1 FROM t RIGHT JOIN LATERAL (SELECT `t.n) x ON true", "INNER or LEFT");
  refuses("SELECT 1 FROM t, k, LATERAL (SELECT `id) x", "ambiguous");
  refuses("SELECT 1 FROM t, k JOIN LATERAL (SELECT `id) x ON true", "ambiguous");
  refuses("SELECT 1 FROM t, `t", "specified more than once");
  refuses("SELECT 1 FROM t JOIN `k USING (n)", "does not exist in right table");
  refuses("SELECT `t.id, k.id FROM t, k", "specified more than once");
  refuses("SELECT id AS x, n AS x FROM t ORDER BY `x", "ambiguous");
}

BOOST_AUTO_TEST_CASE(aggregates_and_windows_stay_in_their_places) {
  refuses("SELECT `s, count(*) FROM t GROUP BY n", "GROUP BY");
  refuses("SELECT `s FROM k GROUP BY ROLLUP (id)", "GROUP BY");
  refuses("SELECT (SELECT `t.id) FROM t GROUP BY n", "outer query");
  refuses("SELECT `id, (SELECT max(n)) FROM t", "GROUP BY");
  refuses("SELECT id FROM t WHERE `count(*) > 1", "not allowed in WHERE");
  refuses("SELECT id FROM t WHERE n = (SELECT `max(t.n))", "not allowed in WHERE");
  refuses("SELECT sum(`count(*)) FROM t", "not allowed");
  refuses("SELECT `count(*) FROM t GROUP BY 1", "not allowed in GROUP BY");
  refuses("SELECT sum(`rank() OVER ()) OVER () FROM t", "not allowed");
  refuses("SELECT id FROM t WHERE `unnest(ARRAY[true])", "not allowed in WHERE");
  refuses("SELECT `abs(DISTINCT n) FROM t", "not an aggregate");
  refuses("SELECT DISTINCT n FROM t ORDER BY `id", "must appear in select list");
  refuses("SELECT DISTINCT ON (`n) id FROM t ORDER BY id", "must match");
  refuses("SELECT n FROM t GROUP BY `2", "not in select list");
  refuses("SELECT sum(n) OVER (ROWS `-1 PRECEDING) FROM t", "negative");
}

BOOST_AUTO_TEST_CASE(types_must_fit) {
  refuses("SELECT id FROM t WHERE s `> n", "text");
  refuses("SELECT id FROM t WHERE `n", "must be type boolean");
  refuses("SELECT n FROM t UNION SELECT `s FROM t", "UNION");
  refuses("SELECT `(SELECT id, n FROM t)", "only one column");
  refuses("SELECT * FROM tumble(t, `n, interval '1 s')", "must be a timestamp");
  refuses("SELECT * FROM versions(`t)", "PRIMARY KEY");
}

BOOST_AUTO_TEST_CASE(what_is_not_supported_is_never_ignored) {
  refuses("SELECT `now()", "more than the input");
  refuses("SELECT `current_date", "more than the input");
  refuses("SELECT `user FROM t", "\"user\"");
  refuses("`WITH RECURSIVE r AS (SELECT 1) TABLE r", "WITH RECURSIVE");
  refuses("SELECT 1 FROM t `ASOF JOIN k ON true", "LATERAL");
  refuses("SELECT 1 FROM t `ANTI JOIN k ON true", "NOT EXISTS");
  refuses("SELECT s `COLLATE \"de_DE\" FROM t", "COLLATE");
  refuses("SELECT id FROM t LIMIT `(SELECT 1)", "constant");
  refuses("SELECT lag(id, `n) OVER () FROM t", "constant");
  refuses("SELECT * FROM tumble(t, ts, `'1 month')", "date_trunc");
  refuses_statement("CREATE TABLE x (a int `DEFAULT 1) WITH (path = 't.csv')", "default");
  refuses_statement("/* why not */ `DROP TABLE t", "not supported");
  refuses_statement("SELECT `1", "CREATE MATERIALIZED VIEW");
}

BOOST_AUTO_TEST_CASE(options_are_held_to_the_rules_of_job_files) {
  refuses_statement("CREATE TABLE x (id int) WITH (path = 't.csv', `max_dealy = '1s')",
                    "'max_delay'");
  refuses_statement("CREATE TABLE x (`absent int) WITH (path = 't.csv')", "no column 'absent'");
  refuses_statement("CREATE TABLE `t (id int) WITH (path = 't.csv')", "already exists");
  refuses_statement("`SET checkpoint.evry = '1s'", "'every'");
  refuses_statement("`SET timezone = 'Mars/Olympus'", "time zone");
}

BOOST_AUTO_TEST_CASE(a_place_counts_characters) {
  BOOST_TEST(mentions(refusal_of_query("SELECT 'äöü', nope"), "job.sql:4:15:"));
  BOOST_TEST(mentions(refusal_of_query("SELECT 'äöü', * FORM t"), "job.sql:4:17: syntax error"));
  BOOST_TEST(mentions(refusal_of_query("SELECT '\xE4'"), "job.sql:4:9: this is not UTF-8"));
  BOOST_TEST(mentions(refusal_of_query(std::string{"SELECT 1\0 FROM t", 16}), "job.sql:4:9:"));
}

BOOST_AUTO_TEST_CASE(depth_has_a_limit_and_lists_hardly_any) {
  for (const std::string& query : {
           "SELECT 1" + repeated(" + 1", 20'000),
           "SELECT 1" + repeated(" + 1", 300),
           "SELECT " + repeated("(", 20'000) + "1" + repeated(")", 20'000),
           "SELECT " + repeated("(", 40) + "1" + repeated(repeated(" + 1", 500) + ")", 40),
           "SELECT 1, 2" + repeated(" UNION SELECT 1, 2", 10'000),
           "SELECT 1" + repeated(" BETWEEN 1 AND 2 ISNULL", 10'000),
           "SELECT 1" + repeated(" + t.and", 10'000),
           "SELECT 1" + repeated(" + CASE WHEN a OR b THEN 1 END", 10'000),
           "SELECT 1 FROM t" + repeated(" JOIN t ON a AND b", 10'000),
       }) {
    BOOST_TEST(mentions(refusal_of_query(query), "256 levels"));
  }
  BOOST_TEST(mentions(refusal_of_query("SELECT 1 IN (1" + repeated(",1", 60'000) + ")"), "tokens"));
  BOOST_TEST(refusal_of_query("SELECT id FROM t WHERE n IN (1" + repeated(", 2", 3'000) + ")") ==
             "accepted");
  BOOST_TEST(refusal_of_query("SELECT n" + repeated(" + 1", 200) + " AS x FROM t") == "accepted");
}

BOOST_AUTO_TEST_CASE(a_short_query_cannot_make_a_huge_plan) {
  const std::string doubling = "SELECT " + repeated("(", 40) + "(n > 0)" +
                               repeated(" BETWEEN false AND true)", 40) + " FROM t";
  BOOST_TEST(mentions(refusal_of_query(doubling), "too large"));
  BOOST_TEST(
      mentions(refusal_of_query("SELECT 1 FROM t GROUP BY CUBE (n" + repeated(", n", 40) + ")"),
               "grouping sets"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
