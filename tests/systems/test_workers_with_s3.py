"""Workers keep their own blocks in a real MinIO, and little passes the coordinator.

Arguments after the weir command pick cases by name. WEIR_TRAFFIC_ROWS sets the size of the input
of those that count bytes.
"""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from broker import kafka_broker
from kafka_jobs import Run
from minio_store import minio
from servers import postgres, sql

WEIR = sys.argv[1]
ROWS = int(os.environ.get("WEIR_TRAFFIC_ROWS", 200_000))
JOIN = """
op.touches = { type = "interval_join", left = "sales", right = "clicks", on = "user", lower = "-30m", upper = "0s" }
"""
# Every row stays in the join until a checkpoint has it, as in a job that keeps up with live input.
TIMES = 'time = "at", time_unit = "ms", max_delay = "1000h"'
COLUMNS = {"clicks": ["click", "user", "at", "page"], "sales": ["sale", "user", "at"]}
TOUCHES = 'from = "touches", columns = ["sale", "click", "page"]'


class Site:
    """A folder, and the processes that are started there. Each counts its connections' bytes."""

    def __init__(self, folder: Path, counter: Path) -> None:
        self.folder, self._counter = folder, counter
        self.mirror = f"s3://weir/{folder.name}"
        self.runs: list[Run] = []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = f"127.0.0.1:{probe.getsockname()[1]}"

    def weir(self, *words: str) -> Run:
        name = self.folder / str(len(self.runs))
        preload = ["env", f"LD_PRELOAD={self._counter}", f"BYTE_COUNTS={name}.bytes"]
        self.runs.append(Run([*preload, WEIR, *words], name.with_suffix(".log")))
        return self.runs[-1]

    def coordinator(self, file: str, *flags: str) -> Run:
        return self.weir("run", file, "--listen", self._address, "--workers", "2", "--parallelism", "4", *flags)

    def worker(self, *flags: str) -> Run:
        return self.weir("worker", "--join", self._address, *flags)

    def connections(self, run: Run) -> dict[frozenset[int], int]:
        """Bytes in both directions, by the two ports."""
        lines = (self.folder / f"{self.runs.index(run)}.bytes").read_text().splitlines()
        found: Counter[frozenset[int]] = Counter()
        for own, other, count in (map(int, line.split()) for line in lines):
            found[frozenset((own, other))] += count
        return dict(found)

    def share(self, label: str, job: str, mirrored: bool) -> float:
        """Runs a job on two workers. Of all bytes on the network, each counted once, the coordinator's."""
        setting = f'checkpoint.mirror = "{self.mirror}"\n' if mirrored else ""
        (self.folder / f"{label}.toml").write_text(setting + job)
        runs = [self.coordinator(f"{label}.toml", "--once"), self.worker(), self.worker()]
        everything: dict[frozenset[int], int] = {}
        for run in runs:
            run.succeeds()
            everything |= self.connections(run)
        own, total = sum(self.connections(runs[0]).values()), sum(everything.values())
        print(f"figure: {label}: {own / 1e6:.2f} of {total / 1e6:.1f} MB through the coordinator, {own / total:.2%}")
        return own / total

    def lines(self, output: str) -> list[str]:
        return sorted(line for part in self.folder.glob(f"{output}/part-*") for line in part.read_text().split()[1:])


def write_shop(folder: Path) -> list[str]:
    """Four files each of clicks and sales. Returns what the join makes of them."""
    chance = random.Random(1)
    latest: dict[int, list[tuple[int, int, str]]] = {}
    touches = []
    with ExitStack() as held:
        clicks, sales = (
            [held.enter_context((folder / f"{name}-{index}.csv").open("w")) for index in range(4)]
            for name in ("clicks", "sales")
        )
        for index in range(4):
            clicks[index].write("click,user,at,page\n")
            sales[index].write("sale,user,at\n")
        for number in range(ROWS):
            user, at = chance.randrange(30_000), 1_700_000_000_000 + number * 50
            recent = latest[user] = [each for each in latest.get(user, []) if each[1] >= at - 1_800_000]
            if chance.random() < 0.8:
                recent.append((number, at, f"/p/{chance.getrandbits(96):x}"))
                clicks[number % 4].write(f"{number},{user},{at},{recent[-1][2]}\n")
            else:
                sales[number % 4].write(f"{number},{user},{at}\n")
                touches += [f"{number},{click},{page}" for click, _, page in recent]
    return sorted(touches)


def shared_files_bypass_the_coordinator(site: Site) -> None:
    expected = write_shop(site.folder)
    shares = []
    for label, mirrored in ("files", False), ("files-s3", True):
        job = "".join(
            f'source.{name} = {{ path = "{name}-*.csv", shared = true, follow = true, {TIMES} }}\n'
            for name in ("clicks", "sales")
        )
        job += JOIN + f'sink.out = {{ {TOUCHES}, path = "{label}", format = "csv", shared = true }}'
        shares.append(site.share(label, job, mirrored))
        assert site.lines(label) == expected
    assert shares[1] < 0.05 < shares[0]


def kafka_bypasses_the_coordinator(site: Site) -> None:
    expected = write_shop(site.folder)
    with kafka_broker() as broker:

        def at(topic: str) -> str:
            return f'kafka = {{ brokers = "{broker.address}", topic = "{topic}" }}'

        topics = {name: broker.new_topic(name, 4) for name in ("clicks", "sales")}
        (site.folder / "load.toml").write_text(
            "".join(
                f'source.{name}.path = "{name}-*.csv"\nsink.{name} = {{ from = "{name}", {at(topic)} }}\n'
                for name, topic in topics.items()
            )
        )
        site.weir("run", "load.toml").succeeds()
        shares = []
        for label, mirrored in ("kafka", False), ("kafka-s3", True):
            output = broker.new_topic("touches", 4)
            # Without columns, the coordinator would fetch the start of each partition to find them.
            job = "".join(
                f"source.{name} = {{ {at(topic)}, columns = {COLUMNS[name]}, {TIMES} }}\n" for name, topic in topics.items()
            )
            shares.append(site.share(label, job + JOIN + f"sink.out = {{ {TOUCHES}, {at(output)} }}", mirrored))
            assert sorted(f"{row['sale']},{row['click']},{row['page']}" for row in broker.rows(output)) == expected
        # The committer on a worker must know that the earlier records are meant to be there.
        for run in [site.coordinator("kafka-s3.toml", "--once", "--fresh"), site.worker(), site.worker()]:
            run.succeeds()
        assert len(broker.rows(output)) == 2 * len(expected)
    assert shares[1] < 0.05 < shares[0]


def postgres_runs_on_workers_through_their_loss(site: Site) -> None:
    with postgres("wal_level=logical", "fsync=off") as server:
        url = server + "/postgres"
        sql(url, "CREATE TABLE users (id int PRIMARY KEY, city int); CREATE TABLE orders (id int PRIMARY KEY, who int)")
        sql(url, "CREATE TABLE placed (id int CHECK (id % 5000 <> 7), city int)")
        sql(url, "ALTER TABLE placed ADD PRIMARY KEY (id); INSERT INTO users SELECT n, n % 7 FROM generate_series(0, 99) n")
        (site.folder / "job.sql").write_text(f"""
            SET checkpoint.mirror = '{site.mirror}';
            SET checkpoint.every = '200ms';
            CREATE TABLE users () WITH (postgres.url = '{url}', postgres.table = 'users');
            CREATE TABLE orders () WITH (postgres.url = '{url}', postgres.table = 'orders');
            CREATE MATERIALIZED VIEW placed
              WITH (postgres.url = '{url}', postgres.table = 'placed', key = 'id', on_error = 'skip') AS
            SELECT o.id, u.city FROM orders o JOIN users u ON o.who = u.id;""")
        wanted = "SELECT o.id, city FROM orders o JOIN users u ON who = u.id WHERE o.id % 5000 <> 7 ORDER BY 1"
        leader, workers = site.coordinator("job.sql"), [site.worker(), site.worker()]
        for step in range(4):
            sql(url, f"INSERT INTO orders SELECT n, n % 100 FROM generate_series({step}0000, {step}9999) n")
            if step in (1, 2):
                workers.pop(0).kill()
                workers.append(site.worker())
            if step == 3:
                leader.kill()
                shutil.rmtree(site.folder / "job.state")
                leader = site.coordinator("job.sql")
            rows = sql(url, wanted)
            leader.until(lambda: sql(url, "SELECT * FROM placed ORDER BY 1") == rows, f"the rows of step {step}")
        leader.stop()
        # It has only looked at the tables.
        port = int(server.rpartition(":")[2])
        assert 0 < sum(count for ports, count in site.connections(leader).items() if port in ports) < 100_000


def a_folder_without_blocks_says_so_and_can_be_made_whole(site: Site) -> None:
    setting = f"SET checkpoint.mirror = '{site.mirror}';"
    query = """
        CREATE TABLE seen (n bigint) WITH (path = 'seen.csv', follow = true);
        CREATE MATERIALIZED VIEW firsts WITH (path = 'out') AS SELECT DISTINCT n FROM seen;"""
    (site.folder / "job.sql").write_text(setting + query)
    (site.folder / "bare.sql").write_text(query)
    (site.folder / "other.sql").write_text(setting.replace("';", "-other';") + query)
    (site.folder / "seen.csv").write_text("n\n")

    def step(count: int, *alone: str, outputs: tuple[str, ...] = ("out",)) -> None:
        """Repeats all rows, adds new ones, and runs on workers, or else in one process with these words."""
        with (site.folder / "seen.csv").open("a") as seen:
            seen.writelines(f"{n}\n" for n in range(count))
        if alone:
            runs = [site.weir("run", *alone, "--once")]
        else:
            runs = [site.coordinator("job.sql", "--once"), site.worker(), site.worker()]
        for run in runs:
            run.succeeds()
        for output in outputs:
            assert site.lines(output) == sorted(f"+,{n}" for n in range(count))

    step(10_000)
    assert "only in the mirror" in site.weir("inspect", "job.state").succeeds()
    assert "Every checksum" in site.weir("inspect", "job.state", "--job", "job.sql").succeeds()
    assert "kept" in site.weir("check", "job.sql").succeeds()
    site.weir("backup", "job.state", "copy").fails("only the manifest", "--job")
    for file in "bare.sql", "other.sql":
        for command in "check", "run":
            site.weir(command, file, "--state-dir", "job.state").fails("only the manifest", site.mirror)

    shutil.rmtree(site.folder / "job.state")
    step(20_000)
    step(30_000, "job.sql")
    assert "Every checksum" in site.weir("inspect", "job.state").succeeds()
    step(40_000)

    query += "CREATE MATERIALIZED VIEW again WITH (path = 'again') AS SELECT DISTINCT n + 0 AS n FROM seen;"
    (site.folder / "job.sql").write_text(setting + query)
    (site.folder / "bare.sql").write_text(query)
    step(50_000, outputs=("out", "again"))
    site.weir("backup", "job.state", "copy", "--job", "job.sql").succeeds()
    step(60_000, "bare.sql", "--state-dir", "copy", outputs=("out", "again"))


def a_worker_that_sees_another_store_is_refused(site: Site) -> None:
    (site.folder / "in.csv").write_text("n\n1\n")
    (site.folder / "job.toml").write_text("""
        checkpoint.mirror = "s3://weir/${PLACE}"
        source.in = { path = "in.csv", shared = true }
        sink.out = { from = "in", path = "out", format = "csv", shared = true }""")
    os.environ["PLACE"] = site.folder.name
    leader = site.coordinator("job.toml")
    site.worker()
    os.environ["PLACE"] += "-other"
    site.worker().fails("is not the coordinator's mirror")
    leader.succeeds()
    assert site.lines("out") == ["1"]


@contextmanager
def gated_table() -> Iterator[tuple[str, str]]:
    """A database whose table `seen` takes no row until `gate` is emptied, and the keys of a sink to it."""
    with postgres("fsync=off") as server:
        url = server + "/postgres"
        sql(url, "CREATE TABLE seen (n bigint); CREATE TABLE gate (); INSERT INTO gate DEFAULT VALUES")
        sql(
            url,
            """CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN NEW; END $$;
               CREATE TRIGGER hold BEFORE INSERT ON seen FOR EACH ROW EXECUTE FUNCTION hold()""",
        )
        yield url, f'from = "in", postgres = {{ url = "{url}", table = "seen" }}'


def is_at_gate(url: str) -> bool:
    return bool(sql(url, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))


def a_stop_outlasts_the_loss_of_the_committer(site: Site) -> None:
    with gated_table() as (url, sink):
        (site.folder / "in.csv").write_text("n\n1\n2\n")
        (site.folder / "job.toml").write_text(f"""
            checkpoint = {{ mirror = "{site.mirror}", every = "1h" }}
            source.in.path = "in.csv"
            sink.out = {{ {sink} }}""")
        leader, workers = site.coordinator("job.toml"), [site.worker(), site.worker()]
        leader.until(lambda: is_at_gate(url), "the commit")
        site.worker("--spare")
        leader.until(lambda: leader.said().count("has joined") == 3, "the spare")
        leader.process.terminate()
        for worker in workers:
            worker.kill()
        sql(url, "DELETE FROM gate")
        leader.succeeds()
        assert sql(url, "SELECT sum(n) FROM seen") == ["3"]


def a_stop_publishes_a_backlog_though_a_worker_is_lost(site: Site) -> None:
    with gated_table() as (url, sink):
        (site.folder / "in.csv").write_text("n\n1\n2\n")
        (site.folder / "job.toml").write_text(f"""
            source.in = {{ path = "in.csv", follow = true }}
            sink.out = {{ {sink} }}
            sink.copy = {{ from = "in", path = "out", format = "csv" }}""")
        leader, doomed, _ = site.coordinator("job.toml"), site.worker(), site.worker()
        leader.until(lambda: is_at_gate(url), "the commit")
        with (site.folder / "in.csv").open("a") as rows:
            rows.write("3\n4\n")
        leader.until(lambda: len(site.lines("out")) == 4, "a checkpoint behind it")
        leader.process.terminate()
        leader.until(lambda: "Stopping" in leader.said(), "the stop")
        doomed.kill()
        leader.until(lambda: "rolling back" in leader.said(), "the rollback")
        sql(url, "DELETE FROM gate")
        leader.succeeds()
        assert sql(url, "SELECT sum(n) FROM seen") == ["10"]


def a_stop_ends_though_no_attempt_can_run(site: Site) -> None:
    with gated_table() as (url, sink), socket.socket() as deaf:
        sql(url, "DELETE FROM gate")
        deaf.bind(("127.0.0.1", 0))
        (site.folder / "in.csv").write_text("n\n1\n2\n")
        (site.folder / "job.toml").write_text(f"""
            checkpoint = {{ mirror = "{site.mirror}", every = "3s" }}
            source.in = {{ path = "in.csv", shared = true, follow = true, label = "reads" }}
            sink.out = {{ {sink}, label = "writes" }}""")
        leader, _, writer = site.coordinator("job.toml"), site.worker("--label", "reads"), site.worker("--label", "writes")
        leader.until(lambda: sql(url, "SELECT count(*) FROM seen") == ["2"], "the rows")
        writer.kill()
        site.worker("--label", "writes", "--listen", "127.0.0.1:0", "--advertise", f"127.0.0.1:{deaf.getsockname()[1]}")
        leader.until(lambda: "cannot reach" in leader.said(), "the trouble")
        assert "only by the next run" in leader.stop()


def a_quick_spare_takes_no_share_at_a_takeover(site: Site) -> None:
    (site.folder / "job.sql").write_text(f"""
        SET checkpoint.mirror = '{site.mirror}';
        CREATE TABLE seen (n bigint) WITH (path = 'seen.csv', follow = true);
        CREATE MATERIALIZED VIEW firsts WITH (path = 'out') AS SELECT DISTINCT n FROM seen;""")
    (site.folder / "seen.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1000)))
    leader, slow, _, spare = site.coordinator("job.sql"), site.worker(), site.worker(), site.worker("--spare")
    leader.until(lambda: len(site.lines("out")) == 1000, "the first rows")
    slow.process.send_signal(signal.SIGSTOP)
    leader.kill()
    standby = site.coordinator("job.sql", "--standby", "--state-dir", "empty")
    standby.until(lambda: standby.said().count("has joined") == 2, "the quick workers")
    slow.process.send_signal(signal.SIGCONT)
    with (site.folder / "seen.csv").open("a") as seen:
        print(1000, file=seen)
    standby.until(lambda: len(site.lines("out")) == 1001, "the later row")
    assert "instances" not in spare.said()


def a_worker_that_cannot_reach_the_store_is_left_out(site: Site) -> None:
    (site.folder / "in.csv").write_text("n\n1\n2\n")
    (site.folder / "job.toml").write_text(f"""
        checkpoint.mirror = "{site.mirror}"
        source.in = {{ path = "in.csv", shared = true }}
        sink.out = {{ from = "in", path = "out", format = "csv", shared = true }}""")
    leader = site.coordinator("job.toml")
    site.worker()
    with socket.socket() as deaf, mock.patch.dict(os.environ):
        deaf.bind(("127.0.0.1", 0))
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        site.worker()
        assert leader.succeeds().count("rolling back") == 2
    assert site.lines("out") == ["1", "2"]


def a_standby_goes_on_without_a_worker_that_died_with_the_leader(site: Site) -> None:
    (site.folder / "job.sql").write_text(f"""
        SET checkpoint.mirror = '{site.mirror}';
        CREATE TABLE seen (n bigint) WITH (path = 'seen.csv', follow = true);
        CREATE MATERIALIZED VIEW firsts WITH (path = 'out') AS SELECT DISTINCT n FROM seen;""")
    (site.folder / "seen.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1000)))
    leader, doomed = site.coordinator("job.sql"), site.worker()
    site.worker()
    leader.until(lambda: len(site.lines("out")) == 1000, "the first rows")
    leader.kill()
    doomed.kill()
    with (site.folder / "seen.csv").open("a") as seen:
        seen.writelines(f"{n}\n" for n in range(2000))
    standby = site.coordinator("job.sql", "--standby", "--state-dir", "empty")
    standby.until(lambda: len(site.lines("out")) >= 2000, "the later rows")
    standby.stop()
    assert site.lines("out") == sorted(f"+,{n}" for n in range(2000))


def main() -> None:
    cases = [
        shared_files_bypass_the_coordinator,
        kafka_bypasses_the_coordinator,
        postgres_runs_on_workers_through_their_loss,
        a_folder_without_blocks_says_so_and_can_be_made_whole,
        a_worker_that_sees_another_store_is_refused,
        a_stop_outlasts_the_loss_of_the_committer,
        a_stop_publishes_a_backlog_though_a_worker_is_lost,
        a_stop_ends_though_no_attempt_can_run,
        a_worker_that_cannot_reach_the_store_is_left_out,
        a_standby_goes_on_without_a_worker_that_died_with_the_leader,
        a_quick_spare_takes_no_share_at_a_takeover,
    ]
    with minio() as environment, tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        os.environ.clear()
        os.environ.update(environment)
        counter = Path(scratch, "count_bytes.so")
        source = Path(__file__).with_name("count_bytes.cpp")
        subprocess.run(["c++", "-shared", "-fPIC", "-o", counter, source, "-ldl"], check=True)
        for case in cases:
            if not any(word in case.__name__ for word in sys.argv[2:] or [""]):
                continue
            site = Site(Path(tempfile.mkdtemp(dir=scratch)), counter)
            began = time.monotonic()
            try:
                case(site)
            except BaseException:
                print(*(run.said()[-2000:] for run in site.runs[-4:]), sep="\n---\n")
                raise
            finally:
                for run in site.runs:
                    run.kill()
            print(f"passed {time.monotonic() - began:3.0f} s {case.__name__}")


main()
