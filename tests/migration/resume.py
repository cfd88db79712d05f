"""Resumes the jobs that version 1.0 left half-way in stored/format-1, and compares all their rows.

usage: PYTHONPATH=examples/pipeline WEIR=COMMAND KILL_LIBRARY=FILE python3 resume.py [-k PATTERN]
"""

import csv
import itertools
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

import jobs
import servers

ARCHIVES = Path(__file__).resolve().parent / "stored/format-1"


class Resume(unittest.TestCase):
    def unpack(self, name: str) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.job = jobs.STORED[name]
        with tarfile.open(ARCHIVES / f"{name}.tar.xz") as archive:
            archive.extractall(self.folder)
        for file, text in self.job.inputs.items():
            (self.folder / file).write_text(text + (self.job.additions or {}).get(file, ""))
        (self.folder / "job.toml").write_text(self.job.text(jobs.EXTRAS.get(name, "")))

    def weir(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([os.environ["WEIR"], *words], cwd=self.folder, env=os.environ | variables, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)

    def succeed(self, *words: str) -> str:
        result = self.weir(*words)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def files(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file() and path.name != "lock.mdb"}

    def rows(self, pattern: str) -> list[jobs.Row]:
        return [row for path in self.folder.glob(pattern) for row in csv.DictReader(path.read_text().splitlines())]

    def finish(self, parallelism: int, *flags: str) -> None:
        self.succeed("run", "job.toml", "--once", "--parallelism", str(parallelism), *flags)
        for name, expected in self.job.expected().items():
            found = jobs.tally(self.rows(f"out/{name}/part-*"), self.job.sinks[name])
            self.assertTrue(expected)
            wrong = {row: found[row] - expected[row] for row in found.keys() | expected if found[row] != expected[row]}
            self.assertFalse(wrong, f"too many or too few of these rows in '{name}'")

    def resume(self, name: str, parallelisms: tuple[int, ...] = (2, 3)) -> None:
        for parallelism in parallelisms:
            self.unpack(name)
            before = self.files()
            checked = self.succeed("check", "job.toml")
            self.assertNotIn("starts empty", checked)
            self.assertTrue(self.files() == before, "the check altered a file")
            self.finish(parallelism)
            self.assertIn("in format 2", self.succeed("inspect", "job.state"))

    def test_operators_on_events_with_unpublished_rows(self) -> None:
        self.resume("events")
        self.assertEqual(jobs.tally(self.rows("out/single.csv"), ["sale"]), self.job.expected()["firsts"])

    def test_spilled_state(self) -> None:
        self.resume("spilled", (2,))
        self.unpack("spilled")
        (self.folder / "job.toml").write_text(self.job.text('memory = "256KiB"'))
        self.finish(1)

    def test_events_in_flight(self) -> None:
        self.resume("events_in_flight", (3,))

    def test_tables(self) -> None:
        self.resume("tables")

    def test_tables_in_flight(self) -> None:
        self.resume("tables_in_flight", (3,))

    def test_tables_in_flight_before_the_end_of_input(self) -> None:
        self.resume("long_tables_in_flight", (2,))

    def test_lookups(self) -> None:
        self.resume("lookups")

    def test_mirror(self) -> None:
        self.resume("mirror", (2,))
        shutil.rmtree(self.folder / "job.state")
        self.finish(2)

    def test_backup(self) -> None:
        self.unpack("tables")
        self.succeed("backup", "job.state", "copy")
        self.assertIn("in format 1", self.succeed("inspect", "copy"))
        self.finish(2, "--state-dir", "copy")

    @unittest.skipUnless(os.environ.get("WITH_POSTGRES", "1") == "1", "built without PostgreSQL")
    def test_rows_that_wait_for_postgres(self) -> None:
        with servers.postgres() as server:
            url = os.environ["DATABASE_URL"] = server + "/postgres"
            servers.sql(url, jobs.table_definitions())
            self.resume("postgres", (3,))
            _, users, cities = jobs.changes(200)
            right = self.job.results() | {"users": jobs.table_of(users, "user"), "cities": jobs.table_of(cities, "city")}
            for table, (_, columns, _) in jobs.POSTGRES_TABLES.items():
                found = [dict(zip(columns, line.split(","))) for line in servers.sql(url, f"TABLE {table}")]
                self.assertEqual(jobs.tally(found, columns), jobs.tally(right[table], columns), table)

    def test_a_refusal_alters_nothing(self) -> None:
        self.unpack("events")
        job = self.folder / "job.toml"
        job.write_text(job.read_text().replace('within = "25s"', 'within = "26s"'))
        before = self.files()
        refused = self.weir("run", "job.toml")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("cannot resume 'firsts'", refused.stdout)
        self.assertTrue(self.files() == before)

    def test_a_newer_format_is_refused(self) -> None:
        self.unpack("events")
        (self.folder / "job.state/format").write_text("weir state, format 3\n")
        for command in "check", "run":
            self.assertIn("use a newer weir", self.weir(command, "job.toml").stdout)

    def test_a_kill_before_any_write(self) -> None:
        """Goes through the writes one by one, until the migration has been over for a few."""
        for name in "lookups", "mirror":
            after_migration = 0
            for write in itertools.count(1):
                self.unpack(name)
                killed = self.weir("run", "job.toml", "--once", "--parallelism", "2", KILL_AT_WRITE=str(write),
                                   LD_PRELOAD=os.environ["KILL_LIBRARY"], ASAN_OPTIONS="verify_asan_link_order=0")
                self.assertEqual(killed.returncode, -signal.SIGKILL, killed.stdout)
                after_migration += "in format 2" in self.weir("inspect", "job.state").stdout
                self.finish(2)
                if after_migration == 3:
                    self.assertGreater(write, after_migration)
                    break


if __name__ == "__main__":
    unittest.main()
