"""Keeps view.sql of a live pgbench database in a second PostgreSQL, through kill -9s.

Run it with PYTHONPATH=examples/pipeline, which has the code that starts the servers.
"""

import argparse
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from broker import kafka_broker
from servers import postgres, sql

HERE = Path(__file__).parent
VIEW = (HERE / "view.sql").read_text()
QUERY = VIEW[VIEW.index("SELECT") :].rstrip(";\n") + " ORDER BY bid"
TABLES = ["pgbench_accounts", "pgbench_tellers", "pgbench_branches"]
BRANCHES = 2
PATIENCE_SECONDS = 240

# Each of pgbench's transactions adds one amount to an account, a teller and a branch. A deferred
# trigger notes the three sums as each of weir's transactions commits.
TARGET = """
CREATE TABLE balances (bid int PRIMARY KEY, branch int, tellers bigint, accounts bigint, overdrawn bigint);
CREATE TABLE sums (commit xid8 PRIMARY KEY, rows bigint, branches bigint, tellers bigint, accounts bigint);
CREATE FUNCTION note_sums() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO public.sums SELECT pg_current_xact_id(), count(*), sum(branch), sum(tellers), sum(accounts)
  FROM public.balances ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER note_sums AFTER INSERT OR UPDATE OR DELETE ON balances
  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_sums()"""


@contextmanager
def running(*command: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Ends with kill -9."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
            if process.poll() is not None:
                sys.exit(f"{command[0]} has ended by itself, with status {process.returncode}")
        finally:
            process.kill()


def wait_until(condition: Callable[[], bool], job: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while job.poll() is None and not condition():
        if time.monotonic() > deadline:
            sys.exit("the job has stopped making progress")
        time.sleep(0.1)


def through_debezium(servers: ExitStack, source: str) -> None:
    broker = servers.enter_context(kafka_broker())
    prefix = "pgbench_" + secrets.token_hex(4)
    for table in TABLES:
        broker.create(f"{prefix}.public.{table}", 1)
    sql(source, "CREATE PUBLICATION captured FOR TABLE " + ", ".join(TABLES))
    settings = {
        "publication.name": "captured",
        "table.include.list": ",".join("public." + table for table in TABLES),
        "key.converter.schemas.enable": False,
        "value.converter.schemas.enable": False,
    }
    servers.enter_context(broker.debezium(source, prefix, settings))
    os.environ.update(BROKERS=broker.address, PREFIX=prefix)


def keep_view(weir: str, way: str, kills: int, seed: int) -> bool:
    with ExitStack() as servers:
        source = servers.enter_context(postgres("wal_level=logical", "fsync=off")) + "/postgres"
        target = servers.enter_context(postgres("fsync=off")) + "/postgres"
        os.environ.update(SOURCE_URL=source, TARGET_URL=target)
        subprocess.run(["pgbench", "-i", "-IdtGp", f"-s{BRANCHES}", source], check=True, capture_output=True)
        sql(target, TARGET)
        if way == "debezium":
            through_debezium(servers, source)
        job = Path(servers.enter_context(tempfile.TemporaryDirectory())) / "job.sql"
        job.write_text((HERE / f"{way}.sql").read_text() + VIEW)

        def commits() -> int:
            return int(sql(target, "SELECT count(*) FROM sums")[0])

        chance = random.Random(seed)
        with running("pgbench", "-n", "-c2", "--rate=200", "--time=3600", source):
            for kill in range(1, kills + 1):
                before = commits()
                with running(weir, "run", str(job), f"--parallelism={chance.randint(1, 3)}") as process:
                    # The first kills and some others come during the snapshot or the recovery.
                    if kill > 2 and chance.random() < 0.75:
                        wait_until(lambda: commits() > before, process)
                    time.sleep(chance.uniform(0, 0.4))
                print(f"kill -9 number {kill}: {commits()} commits so far", flush=True)

        with running(weir, "run", str(job)) as process:
            busy = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'"
            wait_until(lambda: sql(source, busy) == ["0"], process)
            expected = sql(source, QUERY)
            wait_until(lambda: sql(target, "TABLE balances ORDER BY bid") == expected, process)
        transactions = sql(source, "SELECT count(*) FROM pgbench_history")[0]
        print(f"after {transactions} transactions the view equals the query on the source: {expected}")
        whole = f"rows = {BRANCHES} AND branches = tellers AND tellers = accounts"
        agreeing = int(sql(target, f"SELECT count(*) FROM sums WHERE {whole}")[0])
        print(f"the sums of accounts, tellers and branches agreed at {agreeing} of {commits()} commits")
        always_agreed = agreeing == commits()
    # Debezium's topics do not say where a transaction ends.
    return always_agreed or way == "debezium"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    parser.add_argument("way", choices=["direct", "debezium"])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    return 0 if keep_view(arguments.weir, arguments.way, arguments.kills, arguments.seed) else 1


if __name__ == "__main__":
    sys.exit(main())
