"""Whatever is done to the tables, a view of them is what PostgreSQL answers."""

import json
import os
import random
import socket
import subprocess
import unittest

from fixture import WEIR, WithServer

# Too random to compress, so it is stored out of line, and the log leaves it out while it is unchanged.
LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


class Changes(WithServer):
    def test_values_do_not_depend_on_the_servers_settings(self) -> None:
        values = r"""true, -7, 9007199254740993, 0.1, 0.30000000000000004, 12.50, E'a\tb\\N\n"é', '', 'x', '\x00ff',
            '2024-04-03', '2024-04-03 01:02:03.5', '2024-04-03 01:02:03+02', '-1 day 2 hours', '{"a": [1, null]}',
            '{1,NULL}', '{"a b",c}', 'calm', 5, gen_random_uuid()"""
        self.sql(f"""
            CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
            CREATE TABLE t (id int PRIMARY KEY, a bool, b int2, c int8, d real, e float8, f numeric(6, 2), g text,
              h varchar(3), i char(4), j bytea, k date, l timestamp, m timestamptz, n interval, o jsonb, p int[],
              q text[], r mood, s positive, u uuid, twice int GENERATED ALWAYS AS (id * 2) STORED);
            INSERT INTO t VALUES (1, {values}); INSERT INTO t VALUES (2)""")
        odd = "TimeZone = 'Asia/Kolkata'", "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard"
        odd_url = self.server.url(self.database, "odd")
        self.sql("DO $$ BEGIN CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'odd'; END $$")
        for setting in *odd, "extra_float_digits = -3", "bytea_output = escape":
            self.sql(f"ALTER ROLE odd SET {setting}")
        texts = ", ".join(f"{name}::text" for name in "abcdefghijklmnopqru")
        table = self.table("t").replace(self.url, odd_url.replace("odd@", "odd:odd@"))
        self.define(table, v=f"SELECT id, {texts}, s + 1 AS s, c - 1 AS less, p[1] AS first FROM t")
        self.catch_up()
        self.sql(f"INSERT INTO t VALUES (3, {values}); INSERT INTO t VALUES (4)")
        self.catch_up()

    def test_random_changes_with_large_values_and_every_identity(self) -> None:
        names = "plain", "whole", "indexed"
        for name in names:
            self.sql(f"CREATE TABLE {name} (id int PRIMARY KEY, code serial UNIQUE, n int, body text)")
        self.sql("ALTER TABLE whole REPLICA IDENTITY FULL; ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_code_key")
        self.define("".join(map(self.table, names)), **{f"of_{name}": f"SELECT id, code, n, md5(body) FROM {name}" for name in names})
        chance = random.Random(1)
        for _ in range(4):
            script = []
            for _ in range(150):
                name, key, other = chance.choice(names), chance.randrange(12), chance.randrange(12)
                statements = {
                    f"INSERT INTO {name} (id, n, body) VALUES ({key}, 0, {other} || {LARGE}) ON CONFLICT DO NOTHING": 12,
                    f"UPDATE {name} SET n = n + 1 WHERE id <= {key}": 6,
                    f"UPDATE {name} SET id = {other}, code = DEFAULT WHERE id = {key} AND {other} NOT IN (SELECT id FROM {name})": 8,
                    f"DELETE FROM {name} WHERE id = {key}": 3,
                    f"TRUNCATE {name}": 0.3,
                }
                statement = chance.choices(list(statements), list(statements.values()))[0]
                script.append(f"BEGIN; {statement}; {chance.choice(['COMMIT'] * 5 + ['ROLLBACK'])}")
            self.sql(";".join(script))
            self.catch_up(f"--parallelism={chance.randint(1, 3)}")
        self.assertEqual(len(self.slots()), 1)

    def test_no_commit_shows_part_of_a_transaction_or_snapshot(self) -> None:
        for name in "ab":
            self.sql(f"CREATE TABLE {name} (id int PRIMARY KEY, n int); INSERT INTO {name} SELECT generate_series(1, 5000), 1")
        self.define(
            self.table("a") + self.table("b", options=", rate = 20000"),
            v="SELECT (SELECT sum(n) FROM a) AS a, (SELECT sum(n) FROM b) AS b",
        )
        with self.running():
            for _ in range(3):
                self.wait_for_answers()
                self.sql("UPDATE a SET n = n + 1; UPDATE b SET n = n - 1")
            self.wait_for_answers()
        totals = [sum(json.loads(row).values()) for rows in self.commits("v") for row in rows]
        self.assertEqual(totals, [10000] * 4)

    def test_columns_come_and_change_while_the_job_runs(self) -> None:
        self.sql("CREATE TABLE t (unread int, id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 1, 1), (0, 2, 2)")
        self.define(self.table("t", "id int, n bigint"), v="SELECT id, n FROM t")
        with self.running():
            self.wait_for_answers()
            self.sql("ALTER TABLE t ADD note text DEFAULT 'old', DROP unread; INSERT INTO t VALUES (3, 3, 'new')")
            self.wait_for_answers()
            self.assertNotIn("again", self.said())
            self.sql("ALTER TABLE t ALTER n TYPE bigint USING n * 100; DELETE FROM t WHERE id = 1")
            self.wait_for_answers()
        self.define(self.table("t", "id int, n bigint, note text"), v="SELECT id, n FROM t", w="SELECT id, note FROM t")
        self.catch_up()
        self.sql("ALTER TABLE t DROP note")
        self.assertIn("has no column 'note'", self.weir("check", succeeds=False))

    def test_a_job_keeps_the_columns_that_it_began_with(self) -> None:
        self.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
        self.define(self.table("t"), v="SELECT * FROM t")
        self.catch_up()
        self.sql("ALTER TABLE t ADD n int; INSERT INTO t VALUES (2, 2)")
        self.queries["v"] = "SELECT id FROM t"
        self.catch_up()

    def test_a_view_and_a_table_join_a_job(self) -> None:
        for name in "ab":
            self.sql(f"CREATE TABLE {name} (id int PRIMARY KEY, n int); INSERT INTO {name} SELECT n, n FROM generate_series(1, 50) n")
        tables, first = self.table("a") + self.table("b"), "SELECT sum(n) FROM a"
        self.define(tables, v=first)
        self.catch_up()
        self.sql("DELETE FROM a WHERE id < 5")
        self.catch_up()
        self.sql("UPDATE a SET n = n + 1; UPDATE b SET n = n + 2")
        self.define(tables, v=first, w="SELECT a.id, b.id AS other FROM a JOIN b USING (n)", x="SELECT max(n) FROM a")
        self.catch_up()
        self.sql("UPDATE b SET n = n - 1; DELETE FROM a WHERE id > 40")
        self.catch_up()
        self.assertEqual(len(self.slots()), 1)
        self.define(tables, v=first)
        self.catch_up()
        self.assertEqual(self.sql("SELECT tablename FROM pg_publication_tables"), ["a"])

    def test_partitions_come_and_go(self) -> None:
        self.sql("""
            CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
            CREATE TABLE middle (n int, id int NOT NULL); ALTER TABLE t ATTACH PARTITION middle FOR VALUES FROM (10) TO (20);
            CREATE TABLE high (id int NOT NULL, n int); INSERT INTO high VALUES (25, 1);
            INSERT INTO t VALUES (1, 2), (2, 3), (11, 4)""")
        self.define(self.table("t"), v="SELECT * FROM t")
        with self.running():
            self.wait_for_answers()
            for change in [
                "UPDATE t SET id = 12 WHERE id = 1",
                "TRUNCATE low",
                "ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (20) TO (30); INSERT INTO t VALUES (26, 1)",
                "DROP TABLE middle",
                "TRUNCATE t; INSERT INTO t VALUES (3, 3)",
                "DROP TABLE t; CREATE TABLE t (n int, id int PRIMARY KEY); INSERT INTO t VALUES (7, 8)",
            ]:
                self.sql(change)
                self.wait_for_answers()

    def test_changes_that_the_log_has_missed_are_noticed_although_their_cause_is_undone(self) -> None:
        self.sql("""
            CREATE TABLE t (id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF t DEFAULT; INSERT INTO t SELECT n, 1, 2 FROM generate_series(1, 5) n;
            CREATE PUBLICATION whole FOR ALL TABLES""")
        for options, changes in [
            ("", ["ALTER TABLE t DETACH PARTITION low", "DELETE FROM low WHERE id = 1", "ALTER TABLE t ATTACH PARTITION low DEFAULT"]),
            ("", ["ALTER TABLE t RENAME a TO c", "ALTER TABLE t RENAME b TO a", "ALTER TABLE t RENAME c TO b"]),
            (
                ", postgres.publication = 'whole'",
                [
                    "ALTER PUBLICATION whole SET (publish = 'insert')",
                    "DELETE FROM t WHERE id = 2",
                    "ALTER PUBLICATION whole SET (publish = 'insert, update, delete, truncate')",
                ],
            ),
        ]:
            with self.subTest(changes[0]):
                self.define(self.table("t", options=options), v="SELECT * FROM t")
                self.catch_up("--fresh")
                for change in changes:
                    self.sql(change)
                self.catch_up()

    def test_a_transaction_that_attaches_rows_is_not_seen_without_them(self) -> None:
        self.sql("""
            CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 100);
            CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); INSERT INTO t VALUES (1, 0);
            CREATE TABLE high (id int NOT NULL, n int); INSERT INTO high VALUES (11, 10)""")
        self.define(self.table("a") + self.table("t"), v="SELECT (SELECT sum(n) FROM a) AS a, (SELECT sum(n) FROM t) AS t")
        with self.running():
            self.wait_for_answers()
            self.sql("UPDATE a SET n = n - 10; ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)")
            self.wait_for_answers()
        self.assertEqual([sum(json.loads(row).values()) for rows in self.commits("v") for row in rows], [100, 100])

    def test_a_table_without_a_key_loses_only_the_row_that_has_left_the_view(self) -> None:
        self.sql(f"""
            CREATE TABLE t (id int PRIMARY KEY, code text, x float8); CREATE TABLE copy (code char(3), x float8);
            ALTER DATABASE {self.database} SET extra_float_digits = 0""")
        sink = f"postgres.url = '{self.url}', postgres.table = 'copy', on_error = 'skip'"
        view = f"CREATE MATERIALIZED VIEW v WITH ({sink}) AS SELECT code, x FROM t;"
        (self.folder / self.job).write_text(self.table("t") + view)
        for change in [
            "INSERT INTO t VALUES (1, 'abc', 1), (2, 'a', 0.3)",
            "INSERT INTO t VALUES (3, 'abcdef', 1), (4, 'a', 0.30000000000000004)",
            "DELETE FROM t WHERE id > 2",
        ]:
            self.sql(change)
            self.weir("run", "--once")
        self.assertEqual(self.sql("SET extra_float_digits = 3; SELECT code::text, x FROM copy ORDER BY x"), ["a,0.3", "abc,1"])

    def test_a_bad_row_is_named_and_a_correction_heals_it(self) -> None:
        self.sql("CREATE TABLE t (id int PRIMARY KEY, n text); INSERT INTO t VALUES (1, '1'), (2, '2')")
        views = {"v": "SELECT * FROM t", "bad": 'SELECT text FROM "t.bad"'}
        self.define(self.table("t", "id int, n int"), **views)
        self.weir("run", "--once")
        self.sql("UPDATE t SET n = 'many' WHERE id = 2")
        self.assertRegex(self.weir("run", "--once", succeeds=False), "column 'n'.*many")
        self.define(self.table("t", "id int, n int", ", on_error = 'skip'"), **views)
        self.queries = {"v": "SELECT id, n::int FROM t WHERE n <> 'many'"}
        self.catch_up()
        self.assertEqual(list(self.shown("bad")), ['{"text": "id=2, n=many"}'])
        self.sql("UPDATE t SET n = '3' WHERE id = 2")
        self.catch_up()

    def test_a_job_file_records_each_change(self) -> None:
        self.sql("""CREATE SCHEMA shop; CREATE TABLE shop."Log" (id int, n numeric); INSERT INTO shop."Log" VALUES (1, 1.5);
                    ALTER TABLE shop."Log" REPLICA IDENTITY FULL""")
        self.job = "job.toml"
        source = f'source.t.postgres = {{ url = "{self.url}", table = "shop.Log" }}\n'
        sink = 'sink.out = { from = "t", path = "out.csv" }\n'
        (self.folder / self.job).write_text(source + sink)
        self.assertIn("no primary key", self.weir("check", succeeds=False))
        (self.folder / self.job).write_text(source + 'source.t.key = "id"\n' + sink)
        self.weir("run", "--once")
        self.sql('UPDATE shop."Log" SET id = 2; ALTER TABLE shop."Log" ADD later int')
        self.weir("run", "--once")
        lines = (self.folder / "out.csv").read_text().splitlines()
        self.assertEqual(lines, ["id,n,__deleted", "1,1.5,false", "1,,true", "2,1.5,false"])
        self.weir("chaos", "--seeds=2")
        self.assertEqual(len(self.slots()), 1)

    def test_a_program_reads_a_table_as_records(self) -> None:
        for name in "t", "copy":
            self.sql(f"CREATE TABLE {name} (id int PRIMARY KEY, page text, at timestamptz, share float8)")
        for change in [
            "INSERT INTO t VALUES (1, 'a', now(), 0.1), (2, NULL, now(), 0.2), (3, '', now(), 0.3)",
            "UPDATE t SET id = 4 WHERE id = 1; UPDATE t SET share = 2 WHERE id = 3",
        ]:
            self.sql(change)
            command = [os.environ["COPY_TABLE"], "run", "--once"]
            subprocess.run(command, cwd=self.folder, env=os.environ | {"DATABASE_URL": self.url}, check=True)
            self.assertEqual(self.sql("TABLE copy ORDER BY id"), self.sql("SELECT * FROM t WHERE share < 1 ORDER BY id"))

    def test_a_worker_needs_no_server(self) -> None:
        self.sql("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT n, n % 7 FROM generate_series(1, 99) n")
        self.define(self.table("t"), v="SELECT n, count(*) FROM t GROUP BY n")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        for _ in range(2):
            self.sql("UPDATE t SET id = -id, n = n + 1 WHERE id % 3 = 0")
            without_login = os.environ | {"PGPASSWORD": "wrong"}
            with subprocess.Popen([WEIR, "worker", "--join", address], cwd=self.folder, env=without_login) as worker:
                try:
                    self.catch_up("--listen", address, "--workers", "1")
                finally:
                    worker.kill()


if __name__ == "__main__":
    unittest.main()
