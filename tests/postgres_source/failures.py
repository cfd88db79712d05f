"""Crashes, outages, lost slots and servers that are not set up."""

import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from fixture import WithServer, wait_until

RELOAD = ", postgres.on_lost_slot = 'reload'"
TOTALS = "SELECT count(*), sum(n) FROM t"


class Failures(WithServer):
    def begin(self, rows: int = 10, options: str = "") -> None:
        self.sql(f"CREATE TABLE t (id int PRIMARY KEY, n int, filler text DEFAULT repeat('x', 1500)); INSERT INTO t SELECT generate_series(1, {rows}), 1")
        self.define(self.table("t", options=options), v=TOTALS)

    def sessions(self, condition: str, action: str = "pid") -> list[str]:
        mine = "datname = current_database() AND pid <> pg_backend_pid()"
        return self.sql(f"SELECT {action} FROM pg_stat_activity WHERE {mine} AND {condition}")

    def assert_refused_until_reloaded(self, reason: str, command: str = "check") -> None:
        self.assertRegex(self.weir(command, succeeds=False), reason + ".*on_lost_slot")
        self.define(self.table("t", options=RELOAD), v=TOTALS)
        self.assertIn("again", self.catch_up())
        self.sql("UPDATE t SET n = n + 1")
        self.assertNotIn("again", self.catch_up())
        self.define(self.table("t"), v=TOTALS)

    def test_a_snapshot_or_transaction_that_breaks_off_is_not_seen(self) -> None:
        # More than the queues and sockets hold, so the server is still sending while they drain.
        self.begin(16000, ", rate = 10")
        copying = "query LIKE 'COPY%' AND state = 'active'"
        with self.running():
            wait_until(lambda: self.sessions(copying + " AND wait_event = 'ClientWrite'"))
        wait_until(lambda: not self.sessions(copying))

        self.define(self.table("t", options=", rate = 4000"), v=TOTALS)
        with self.running() as process:
            wait_until(lambda: self.sessions(copying))
            process.send_signal(signal.SIGSTOP)
            self.sql("DELETE FROM t WHERE id = 1")
            self.sessions(copying, "pg_terminate_backend(pid)")
            process.send_signal(signal.SIGCONT)
            self.wait_for_answers()
        answers = [self.answer("v")]

        wait_until(lambda: self.slots("active") == ["f"])
        self.define(self.table("t"), v=TOTALS)
        with self.running() as process:
            wait_until(lambda: self.sql("SELECT 1 FROM pg_stat_replication WHERE write_lsn IS NOT NULL"))
            process.send_signal(signal.SIGSTOP)
            self.sql("UPDATE t SET id = -id, n = 2")
            wait_until(lambda: self.sessions("wait_event = 'WalSenderWriteData'", "pg_terminate_backend(pid)"))
            process.send_signal(signal.SIGCONT)
            self.wait_for_answers()
        self.assertEqual(self.commits("v"), [*answers, self.answer("v")])

    def test_the_slot_follows_checkpoints_also_while_the_tables_are_quiet(self) -> None:
        self.begin()
        with self.running():
            self.wait_for_answers()
            self.sql("CREATE TABLE other AS SELECT generate_series(1, 1000)")
            end = self.sql("SELECT pg_current_wal_lsn()")[0]
            self.wait_for(lambda: self.slots(f"confirmed_flush_lsn >= '{end}'") == ["t"])

        job = self.folder / self.job
        job.write_text(job.read_text().replace("50ms", "1h"))
        self.sql("UPDATE t SET n = 5")
        end = self.sql("SELECT pg_current_wal_lsn()")[0]
        with self.running() as process:
            self.wait_for(lambda: self.sql(f"SELECT 1 FROM pg_stat_replication WHERE write_lsn >= '{end}'"))
            self.sql("UPDATE t SET n = 6")
            end = self.sql("SELECT pg_current_wal_lsn()")[0]
            self.wait_for(lambda: self.sql(f"SELECT 1 FROM pg_stat_replication WHERE write_lsn >= '{end}'"))
            self.assertEqual(self.slots(f"confirmed_flush_lsn >= '{end}'"), ["f"])
            process.terminate()
            self.assertEqual(process.wait(), 0)
        self.assertEqual(self.shown("v"), self.answer("v"))
        wait_until(lambda: self.slots(f"confirmed_flush_lsn >= '{end}'") == ["t"])

    def test_a_server_that_is_down_is_waited_for(self) -> None:
        self.begin()
        self.define(self.table("t", "id int PRIMARY KEY, n int"), v=TOTALS)
        self.server.stop()
        with self.running():
            self.wait_for(lambda: "retrying" in self.said())
            self.server.start()
            self.wait_for_answers()
            self.assertEqual(len(self.commits("v")), 1)
            for how in signal.SIGINT, signal.SIGQUIT:
                self.sql("UPDATE t SET n = n + 1")
                self.server.stop(how)
                self.server.start()
                self.sql("UPDATE t SET n = n + 1")
                self.wait_for_answers()

    def test_a_lost_slot_is_refused_or_made_good(self) -> None:
        self.begin()
        self.catch_up()
        wait_until(lambda: self.slots("active") == ["f"])
        self.slots("pg_drop_replication_slot(slot_name)")
        self.sql("DELETE FROM t WHERE id = 1")
        self.assert_refused_until_reloaded("is lost")

        wait_until(lambda: self.slots("active") == ["f"])
        self.sql("DELETE FROM t WHERE id = 2")
        self.slots("pg_replication_slot_advance(slot_name, pg_current_wal_lsn())")
        self.assert_refused_until_reloaded("past the checkpoint")

        self.sql(f"DROP PUBLICATION {self.slots()[0]}; DELETE FROM t WHERE id = 3")
        self.assert_refused_until_reloaded("publication")

        self.server.stop()
        self.server.start("max_slot_wal_keep_size=0")
        for key in 4, 5:
            self.sql(f"DELETE FROM t WHERE id = {key}; SELECT pg_switch_wal()")
        self.sql("CHECKPOINT")
        self.server.stop()
        self.server.start()
        self.assert_refused_until_reloaded("is lost")

    def test_a_later_run_takes_the_slot_from_one_that_still_lives(self) -> None:
        self.begin()
        with self.running() as earlier:
            self.wait_for_answers()
            earlier.send_signal(signal.SIGSTOP)
            frozen = set(self.sessions("application_name = 'weir'"))
            self.assertEqual(len(frozen), 2)
            log = self.folder / "log"
            self.folder = shutil.copytree(self.folder, Path(self.enterContext(TemporaryDirectory())) / "copy")
            with self.running():
                self.sql("UPDATE t SET n = 2")
                self.wait_for_answers()
                self.assertFalse(frozen.intersection(self.sessions("true")))
                earlier.send_signal(signal.SIGCONT)
                self.assertNotEqual(earlier.wait(120), 0)
                self.assertIn("another run has taken over", log.read_text())
                self.sql("UPDATE t SET n = 3")
                self.wait_for_answers()

    def test_a_run_that_wakes_while_its_successor_is_down_leaves_it_the_slot(self) -> None:
        self.begin(options=RELOAD)
        self.catch_up()
        own = self.folder
        stale = shutil.copytree(own, Path(self.enterContext(TemporaryDirectory())) / "copy")
        self.sql("UPDATE t SET n = 2")
        self.catch_up()
        self.sql("UPDATE t SET n = 3")
        wait_until(lambda: self.slots("active") == ["f"])

        # A run that is overtaken completes no checkpoint.
        self.folder = stale
        (stale / self.job).write_text((own / self.job).read_text().replace("50ms", "1h"))
        with self.running():
            self.wait_for(lambda: self.sql("SELECT 1 FROM pg_stat_replication WHERE write_lsn IS NOT NULL"))
            self.assertIn("again", self.said())
        self.folder = own
        self.assertNotIn("again", self.catch_up())

    def test_a_restored_server_is_noticed_even_with_its_slot(self) -> None:
        self.begin()
        self.catch_up()
        data, backup = self.server.folder / "data", self.server.folder / "backup"
        self.server.stop()
        subprocess.run(["cp", "-a", data, backup], check=True)
        self.server.start()
        self.sql("DELETE FROM t WHERE id = 1")
        self.catch_up()
        self.server.stop()
        shutil.rmtree(data)
        backup.rename(data)
        self.server.start()
        self.sql("CREATE TABLE other AS SELECT generate_series(1, 20000)")
        self.assert_refused_until_reloaded("restored", "run")

    def test_fresh_and_drop_slot_leave_nothing_behind(self) -> None:
        self.begin()
        self.assertIn("no replication slot", self.weir("drop-slot"))
        self.catch_up()
        first = self.slots()
        self.catch_up("--fresh")
        self.assertEqual(len(self.slots()), 1)
        self.assertNotEqual(self.slots(), first)
        with self.running():
            self.wait_for(lambda: self.slots("active") == ["t"])
            self.weir("drop-slot", succeeds=False)
        wait_until(lambda: self.slots("active") == ["f"])
        shutil.rmtree(self.folder / "v")
        self.assertIn("nobody reads the replication slot", self.weir("check", "--state-dir=elsewhere"))
        self.assertIn(self.slots()[0], self.weir("drop-slot"))
        self.assertEqual(self.slots() + self.sql("TABLE pg_publication"), [])

    def test_check_says_all_that_must_be_set(self) -> None:
        self.begin()
        self.sql("CREATE ROLE reader LOGIN PASSWORD 'secret'; ALTER TABLE t REPLICA IDENTITY NOTHING, ENABLE ROW LEVEL SECURITY")
        url = self.server.url(self.database, "reader:secret")
        self.define(self.table("t", options=", key = 'id'").replace(self.url, url), v=TOTALS)
        self.server.stop()
        self.server.start("wal_level=replica")
        said = self.weir("check", succeeds=False)
        self.server.stop()
        self.server.start()
        for advice in "wal_level = logical", "reader REPLICATION", "GRANT SELECT", "IDENTITY FULL", "BYPASSRLS", "postgres.publication":
            self.assertIn(advice, said)
        self.assertNotIn("secret", said)

        self.sql("""ALTER ROLE reader REPLICATION BYPASSRLS; GRANT SELECT ON t TO reader;
                    ALTER TABLE t REPLICA IDENTITY DEFAULT; CREATE PUBLICATION "Ours" WITH (publish = 'insert')""")
        self.define(self.table("t", options=", postgres.publication = 'Ours'").replace(self.url, url), v=TOTALS)
        advised = [line for line in self.weir("check", succeeds=False).splitlines() if line.startswith("  ALTER")]
        self.sql(";".join(advised))
        self.catch_up()
        self.sql("DELETE FROM t WHERE id = 1")
        self.catch_up()

    def test_a_deferrable_key_is_refused(self) -> None:
        self.sql("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, n int); ALTER TABLE t REPLICA IDENTITY FULL")
        self.define(self.table("t", "id int PRIMARY KEY, n int"), v=TOTALS)
        self.assertIn("NOT DEFERRABLE", self.weir("check", succeeds=False))

    def test_any_key_that_rests_on_a_deferrable_constraint_is_refused(self) -> None:
        self.sql("CREATE TABLE t (a int PRIMARY KEY DEFERRABLE, b int NOT NULL UNIQUE DEFERRABLE, n int NOT NULL)")
        self.sql("ALTER TABLE t REPLICA IDENTITY FULL")
        for key in ["b", "a, n"]:
            with self.subTest(key):
                self.define(self.table("t", f"a int, b int, n int, PRIMARY KEY ({key})"), v=TOTALS)
                self.assertIn("NOT DEFERRABLE", self.weir("check", succeeds=False))

    def test_two_urls_of_one_database_are_refused(self) -> None:
        self.begin()
        self.sql("CREATE TABLE u (id int PRIMARY KEY)")
        other = self.table("u").replace(self.url, self.url + "?connect_timeout=9")
        self.define(self.table("t") + other, v="SELECT id FROM t JOIN u USING (id)")
        self.assertIn("the same url", self.weir("check", succeeds=False))


if __name__ == "__main__":
    unittest.main()
