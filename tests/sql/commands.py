"""The ways into SQL, through the real command, which is $WEIR."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def weir(self, *words: str, status: int = 0) -> str:
        """Standard output, or the messages of a failure."""
        variables = os.environ | {"TMPDIR": str(self.folder)}
        command = [os.environ["WEIR"], *words]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout


class Commands(InFolder):
    def test_inferred_types_lose_nothing_and_the_query_leaves_no_files(self) -> None:
        rows = "".join(f"{n},{n},1.50,2024-01-31,TRUE,+49\n" for n in range(3000))
        self.write("a.csv", f"Zip,userId,price,day,ok,phone\n{rows}007,-1,2,2024-02-01,false,+1\n")
        query = """SELECT min(zip), min(userId) - 1 AS id, sum(price), max(day) + 1 AS day,
                          bool_and(ok) AS ok, min(phone) AS phone FROM "a.csv" WHERE zip LIKE '0%'"""
        self.assertEqual(
            self.weir("sql", query), "min,id,sum,day,ok,phone\n0,-2,3.50,2024-02-02,false,+1\n"
        )
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.csv"])

    def test_a_column_in_scientific_notation_is_a_number_unless_it_may_be_codes(self) -> None:
        self.write("a.csv", "x,code\n1.2345E+03,12E3\n-3E+00,7E1\n")
        query = 'SELECT sum(x), min(code) FROM "a.csv"'
        self.assertEqual(self.weir("sql", query), "sum,min\n1231.5,12E3\n")

    def test_an_exponent_does_not_round_the_long_numbers_beside_it(self) -> None:
        self.write("a.csv", "v\n9007199254740993\n9007199254740992\n1e-7\n0.1\n")
        self.assertEqual(self.weir("sql", 'SELECT count(DISTINCT v) FROM "a.csv"'), "count\n4\n")

    def test_a_column_that_one_value_makes_text_is_warned_of_where_it_is_named(self) -> None:
        self.write("a.csv", "id,Delay\n1,9\n2,10\n3,11\n4,NA\n")
        for column, warns in ("delay", True), ("id", False):
            command = [os.environ["WEIR"], "sql", f'SELECT max({column}) FROM "a.csv"']
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True)
            self.assertEqual("because of 'NA' at a.csv:5" in done.stderr, warns, done.stderr)

    def test_json_keeps_its_strings_and_a_field_that_comes_late(self) -> None:
        rows = '{"code": "12", "n": 1, "more": {"a": 2}}\n' * 3000
        self.write("a.jsonl", rows + '{"code": "9", "n": 2.5, "rare": 4}\n')
        query = """SELECT max(code), sum(n), min(more ->> 'a'), sum(rare) AS rare FROM "a.jsonl\""""
        self.assertEqual(self.weir("sql", query), "max,sum,min,rare\n9,3002.5,2,4\n")

    def test_decimal_commas_are_numbers_only_where_the_file_may_have_them(self) -> None:
        self.write("a.csv", "k;x\na;1,5\nb;2\n")
        self.write("b.csv", 'k,x\na,"1,5"\n')
        query = """SELECT sum(a.x), max(b.x) FROM "a.csv" a, "b.csv" b"""
        self.assertEqual(self.weir("sql", query), 'sum,max\n3.5,"1,5"\n')

    def test_a_path_may_be_longer_than_a_name(self) -> None:
        name = "x" * 100 + ".csv"
        self.write(name, "a\n1\n")
        self.assertEqual(self.weir("sql", f'TABLE "{name}"'), "a\n1\n")

    def test_a_table_lines_numbers_up(self) -> None:
        query = "VALUES ('Zoë', 5), ('Al', 100) ORDER BY 2"
        lines = ["column1  column2", "-------  -------", "Zoë            5", "Al           100"]
        self.assertEqual(
            self.weir("sql", "--format", "table", query).splitlines(), [*lines, "(2 rows)"]
        )

    def test_inferred_columns_are_stored_with_the_state(self) -> None:
        self.write("1.csv", "code\nx\n")
        self.write(
            "job.sql",
            """CREATE TABLE codes () WITH (path = '?.csv', follow = true);
               CREATE MATERIALIZED VIEW v WITH (path = 'out.csv') AS SELECT max(code) FROM codes""",
        )
        self.weir("run", "job.sql", "--once")
        (self.folder / "1.csv").unlink()
        self.write("2.csv", "code\n5\n")
        self.assertIn("text", self.weir("explain", "job.sql"))
        self.weir("run", "job.sql", "--once", "--fresh")
        self.assertNotIn("text", self.weir("explain", "job.sql"))

    def test_the_zone_is_that_of_times_without_an_offset(self) -> None:
        self.write("a.csv", "at\n2024-07-01 00:30\n")
        script = """SET timezone = 'Europe/Paris';
                    CREATE TABLE a (at timestamptz) WITH (path = 'a.csv');
                    SELECT at, at::date AS day FROM a"""
        self.assertEqual(self.weir("sql", script), "at,day\n2024-06-30T22:30:00Z,2024-07-01\n")

    def test_a_view_that_skips_errors_offers_them_and_spares_its_readers(self) -> None:
        self.write("a.csv", "n\n0\n2\n")
        self.write(
            "job.sql",
            """CREATE MATERIALIZED VIEW v WITH (path = 'v.csv', on_error = 'skip')
                 AS SELECT 4 / n AS x FROM "a.csv";
               CREATE MATERIALIZED VIEW w WITH (path = 'w.csv') AS SELECT x + 1 AS y FROM v;
               CREATE MATERIALIZED VIEW e WITH (path = 'e.csv') AS SELECT reason FROM v.bad""",
        )
        self.weir("run", "job.sql")
        written = [(self.folder / f"{name}.csv").read_text() for name in "vwe"]
        self.assertEqual(written, ["x\n2\n", "y\n3\n", "reason\ndivision by zero\n"])

    def test_queries_in_a_job_file_keep_event_time(self) -> None:
        self.write("a.csv", "User,n,at\nann,1,10\nann,2,20\nann,4,70\n")
        self.write(
            "job.toml",
            """source.a = { path = "a.csv", time = "at", time_unit = "s", types = { n = "int" } }
               op.twice = { type = "sql", query = 'SELECT "user", 2 * n AS n, at FROM a' }
               op.sums = { type = "sql", query = "SELECT date_trunc('minute', at) AS m, sum(n) FROM twice GROUP BY 1" }
               sink.out = { from = "sums", path = "out.csv" }""",
        )
        self.weir("run", "job.toml")
        self.assertEqual(
            sorted((self.folder / "out.csv").read_text().splitlines()),
            ["1970-01-01T00:00:00Z,6", "1970-01-01T00:01:00Z,8", "m,sum"],
        )

    def test_what_init_writes_runs(self) -> None:
        text = "order,Zip,it's,at\n1,007,1.50,2024-01-01T00:00:00Z\n"
        self.write("user.csv", text)
        self.write("job.sql", self.weir("init", "--format", "sql", "user.csv"))
        self.weir("run", "job.sql")
        self.assertEqual([part.read_text() for part in self.folder.glob("out/user/part-*")], [text])

    def test_an_endless_table_has_no_final_rows(self) -> None:
        self.write("a.csv", "n\n1\n")
        script = "CREATE TABLE a (n int) WITH (path = 'a.csv', follow = true); TABLE a"
        self.assertIn("weir run", self.weir("sql", script, status=2))


if __name__ == "__main__":
    unittest.main()
