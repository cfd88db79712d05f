"""What a view promises beyond its final rows, through the real command."""

import json
import os
import random
import subprocess
import unittest
from collections import Counter
from datetime import datetime, timedelta

from commands import InFolder

Change = dict[str, object]


def at(second: float) -> str:
    return (datetime(2024, 1, 1) + timedelta(seconds=second)).isoformat() + "Z"


class Promises(InFolder):
    def view(self, tables: str, query: str) -> None:
        self.write("job.sql", f"{tables}; CREATE MATERIALIZED VIEW v WITH (path = 'v', format = 'jsonl') AS {query};")

    def commits(self) -> list[list[Change]]:
        parts = sorted((self.folder / "v").glob("part-*"))
        return [[json.loads(line) for line in part.read_text().splitlines()] for part in parts]

    def test_a_view_publishes_nothing_while_an_error_stands(self) -> None:
        stock = f"id,n,ts\n1,2,{at(1)}\n"
        table = "CREATE TABLE stock (id int PRIMARY KEY, n int) WITH (path = 'stock.csv', time = 'ts', max_delay = '1s'"
        self.view(table + ", follow = true)", "SELECT id, 12 / n AS each FROM stock")
        for more in ["", f"2,0,{at(2)}\n", f"1,3,{at(3)}\n"]:
            stock += more
            self.write("stock.csv", stock)
            self.weir("run", "job.sql", "--once")
            self.assertEqual(self.commits(), [[{"_op": "+", "id": 1, "each": 6}]])

        self.write("stock.csv", stock + f"2,12,{at(4)}\n")
        self.weir("run", "job.sql", "--once", "--parallelism", "3")
        last = [tuple(change.values()) for change in self.commits()[-1]]
        self.assertEqual([last[0], sorted(last[1:])], [("-", 1, 6), [("+", 1, 4), ("+", 2, 1)]])

        self.write("stock.csv", stock)
        self.view(table + ")", "SELECT id, 12 / n AS each FROM stock")
        self.assertRegex(self.weir("run", "job.sql", "--fresh", status=1), r"view 'v': division by zero.*12 / n")
        self.assertEqual(self.commits(), [])

    @unittest.skipIf(os.environ.get("WEIR_SANITIZED") == "1", "a sanitizer takes memory of its own")
    def test_memory_bounds_a_job_with_many_sources(self) -> None:
        self.write("a.csv", "t,v\n" + "".join(f"{n},{'x' * 66}\n" for n in range(40000)))
        names = [f"s{n}" for n in range(48)]
        source = '{ path = "a.csv", time = "t", time_unit = "ms", max_delay = "1s" }'
        self.write(
            "job.toml",
            "".join(f"source.{name} = {source}\n" for name in names)
            + f"""memory = "128MiB"
                  op.u = {{ type = "union", from = {json.dumps(names)} }}
                  op.w = {{ type = "window", from = "u", size = "1s", aggregates = {{ n = "count" }} }}
                  sink.out = {{ from = "w", path = "out.csv" }}""",
        )
        command = [os.environ["WEIR"], "run", "job.toml", "--parallelism", "4"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss, 200 << 10)

    def test_only_a_static_view_can_be_the_table_of_a_temporal_join(self) -> None:
        self.write("e.csv", f"k,ts\na,{at(1)}\na,{at(2)}\n")

        def job(time: str, table: str) -> None:
            self.write(
                "job.toml",
                f"""source.e = {{ path = "e.csv", time = "ts" }}
                    source.r = {{ path = "e.csv"{time} }}
                    op.counts = {{ type = "aggregate", from = "r", by = "k", aggregates = {{ n = "count" }} }}
                    op.keyed = {{ type = "table", from = "counts", key = "k" }}
                    op.j = {{ type = "temporal_join", left = "e", right = "{table}", on = "k" }}
                    sink.out = {{ from = "j", path = "out.csv", columns = ["k", "n"] }}""",
            )

        for table in ["counts", "keyed"]:
            job(', time = "ts"', table)
            self.assertIn("stream_table_join", self.weir("check", "job.toml", status=2))
            job("", table)
            self.weir("run", "job.toml", "--fresh")
            self.assertEqual((self.folder / "out.csv").read_text(), "k,n\na,2\na,2\n")

    def test_money_that_moves_never_shows_in_the_total(self) -> None:
        rng = random.Random(1)
        self.write("moves.csv", "payer,payee\n" + "".join(f"{rng.randrange(9)},{rng.randrange(9)}\n" for _ in range(2000)))
        self.view(
            "SET checkpoint.every = '10ms'; CREATE TABLE moves (payer int, payee int) WITH (path = 'moves.csv', rate = 2000)",
            """SELECT coalesce(sum(coalesce(got, 0) - coalesce(paid, 0)), 0) AS total,
                      coalesce(sum(got), 0) - (SELECT count(*) FROM moves) AS uncounted, coalesce(sum(got), 0) AS moved
               FROM (SELECT payee AS id, count(*) AS got FROM moves GROUP BY 1) a
               FULL JOIN (SELECT payer AS id, count(*) AS paid FROM moves GROUP BY 1) b USING (id)""",
        )
        self.weir("run", "job.sql", "--parallelism", "3")
        changes = [change for commit in self.commits() for change in commit]
        self.assertEqual({(change["total"], change["uncounted"]) for change in changes}, {(0, 0)})
        self.assertEqual(changes[-1]["moved"], 2000)

    def test_time_in_a_query_makes_it_append_and_frees_its_state(self) -> None:
        self.write("e.csv", "k,ts\n")
        table = "CREATE TABLE e (k int, ts timestamptz) WITH (path = 'e.csv', time = 'ts', max_delay = '1s')"
        near = "b.k = a.k AND b.ts > a.ts AND b.ts - a.ts < interval '1 min'"
        for query, operator in [
            (f"SELECT a.k FROM e a, e b WHERE {near}", "interval_join inner"),
            (f"SELECT k FROM e a WHERE NOT EXISTS (SELECT FROM e b WHERE {near})", "interval_join anti"),
            (f"SELECT k FROM e a WHERE k = 1 OR EXISTS (SELECT FROM e b WHERE {near})", "interval_join mark"),
            ("SELECT (SELECT k FROM e b WHERE b.ts < a.ts ORDER BY b.ts DESC LIMIT 1) FROM e a", "temporal_join left"),
            ("SELECT count(*) FROM e GROUP BY date_trunc('month', ts, 'Asia/Kolkata')", "1 months in Asia/Kolkata"),
            ("SELECT rank() OVER (PARTITION BY date_trunc('hour', ts) ORDER BY k) FROM e", "once for each window"),
            ("SELECT DISTINCT ON (k) k, ts FROM e ORDER BY k, ts", "in event-time order"),
        ]:
            with self.subTest(query):
                self.view(table, query)
                plan = self.weir("explain", "job.sql")
                self.assertIn(operator, plan)
                self.assertEqual({line.split(maxsplit=1)[1] for line in plan.splitlines() if line.startswith("  changes")}, {"only appends"})

    def test_twenty_tables_in_any_order_meet_by_their_keys(self) -> None:
        self.write("t.csv", "a,b\n" + "".join(f"{n},{(n + 1) % 50}\n" for n in range(50)))
        order = random.Random(2).sample(range(20), 20)
        links = " AND ".join(f"t{n}.b = t{n + 1}.a" for n in order if n < 19)
        self.view("CREATE TABLE t (a int, b int) WITH (path = 't.csv')",
                  f"SELECT t0.a, t19.b FROM {', '.join(f't t{n}' for n in order)} WHERE {links}")
        self.assertEqual(self.weir("explain", "job.sql").count(" join on "), 19)
        self.weir("run", "job.sql")
        rows = Counter((change["a"], change["b"]) for commit in self.commits() for change in commit)
        self.assertEqual(rows, Counter((n, (n + 20) % 50) for n in range(50)))


if __name__ == "__main__":
    unittest.main()
