"""A SQL job with joins and aggregates, the input that it is fed, and what its sinks have committed."""

import random
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from servers import sql

# So many are active at a time. They come and go, or a move to another region would take back ever
# more orders, and a long run would time its backlog rather than its takeovers.
CUSTOMERS = 300
ORDERS_PER_CUSTOMER = 20
ORDERS_PER_TICK = 25
TICK_SECONDS = 0.05

# Order N is placed at second N. Its payment comes up to this many orders later.
LONGEST_WAIT = 200

TABLES = f"""
SET checkpoint.every = '200ms';
SET parallelism = 4;
CREATE TABLE orders (id bigint, customer bigint, cents bigint, ts timestamptz)
  WITH (path = '../in/orders.csv', time = 'ts', time_unit = 's', max_delay = '0s', follow = true, shared = true);
CREATE TABLE payments (order_id bigint, ts timestamptz)
  WITH (path = '../in/payments.csv', time = 'ts', time_unit = 's', max_delay = '0s', follow = true);
CREATE TABLE customers (id bigint PRIMARY KEY, region bigint, ts timestamptz)
  WITH (path = '../in/customers.csv', time = 'ts', time_unit = 's', max_delay = '0s', follow = true, shared = true);

CREATE MATERIALIZED VIEW paid WITH (path = 'paid', format = 'csv', shared = true) AS
  SELECT o.id, customer, cents, p.ts FROM orders o JOIN payments p
  ON order_id = o.id AND p.ts BETWEEN o.ts AND o.ts + interval '{LONGEST_WAIT} seconds';
CREATE MATERIALIZED VIEW regions WITH (path = 'regions', format = 'csv') AS
  SELECT region, count(*) AS orders, sum(cents) AS cents, max(o.id) AS latest
  FROM orders o JOIN customers c ON c.id = customer GROUP BY region;
"""

DATABASE_VIEWS = """
CREATE MATERIALIZED VIEW minutes WITH (postgres.url = '{url}', postgres.table = 'minutes') AS
  SELECT window_start AS minute, customer % 7 AS lot, sum(cents) AS cents
  FROM tumble(orders, ts, interval '1 minute') GROUP BY 1, 2;
CREATE MATERIALIZED VIEW spent WITH (postgres.url = '{url}', postgres.table = 'spent') AS
  SELECT customer, count(*) AS orders, sum(cents) AS cents FROM paid GROUP BY customer;
"""

# `minutes` has no key, so that a row that is written twice shows.
DATABASE_TABLES = """
CREATE TABLE minutes (minute timestamptz, lot bigint, cents numeric);
CREATE TABLE spent (customer bigint PRIMARY KEY, orders bigint, cents numeric);
"""


class Shop:
    """Writes the input. What it writes follows from the seed, and only how much from the time."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder / "in"
        self.folder.mkdir()
        self.orders = 0
        self.paid: list[int] = []
        self._random = random.Random(seed)
        self._due: dict[int, list[int]] = {}
        self._append(orders=["id,customer,cents,ts"], payments=["order_id,ts"], customers=["id,region,ts"])
        self._tick()

    def _append(self, **lines: list[str]) -> None:
        for table, new in lines.items():
            with (self.folder / f"{table}.csv").open("a") as file:
                file.write("".join(line + "\n" for line in new))

    def _tick(self) -> None:
        pick = self._random.randrange
        orders, payments, customers = [], [], []
        for now in range(self.orders, self.orders + ORDERS_PER_TICK):
            oldest = now // ORDERS_PER_CUSTOMER
            orders.append(f"{now},{oldest + pick(CUSTOMERS)},{pick(10_000)},{now}")
            if pick(10):
                self._due.setdefault(now + pick(LONGEST_WAIT), []).append(now)
            for order in self._due.pop(now, []):
                payments.append(f"{order},{now}")
                self.paid.append(order)
            if pick(10) == 0:
                customers.append(f"{oldest + pick(CUSTOMERS)},{pick(12)},{now}")
        self.orders += ORDERS_PER_TICK
        self._append(orders=orders, payments=payments, customers=customers)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Rows keep coming meanwhile. The last ones lie far ahead, and so close every window."""
        closing = threading.Event()

        def sell() -> None:
            while not closing.wait(TICK_SECONDS):
                self._tick()

        with ExitStack() as ending:
            seller = threading.Thread(target=sell)
            seller.start()
            ending.callback(seller.join)
            ending.callback(closing.set)
            yield
        end = self.orders + 10 * LONGEST_WAIT
        self._append(orders=[f"{end},0,0,{end}"], payments=[f"-1,{end}"], customers=[f"-1,0,{end}"])


class Job:
    """The job in a folder of its own beside the input, and with a database of its own if there is a server."""

    def __init__(self, folder: Path, server: str | None, settings: str = "") -> None:
        self.folder = folder
        self.database = server and f"{server}/{folder.name}"
        self._parts: dict[Path, list[str]] = {}
        self._latest = -1
        folder.mkdir()
        if self.database:
            sql(f"{server}/postgres", f"CREATE DATABASE {folder.name}")
            sql(self.database, DATABASE_TABLES)
        views = DATABASE_VIEWS.format(url=self.database) if self.database else ""
        (folder / "job.sql").write_text(settings + TABLES + views)

    def latest_order(self) -> int:
        """The newest that the sink `paid` has committed. Reads each part once, as a consumer would."""
        for part in set(self.folder.glob("*/part-*")) - self._parts.keys():
            rows = self._parts[part] = part.read_text().splitlines()[1:]
            if part.parent.name == "paid":
                self._latest = max([self._latest, *(int(row.split(",")[0]) for row in rows)])
        return self._latest

    def require_parts_unchanged(self) -> None:
        for part, rows in self._parts.items():
            assert part.read_text().splitlines()[1:] == rows, f"{part} was altered after its commit"

    def committed(self) -> dict[str, Counter[str]]:
        """How often each sink has each row, once those that were taken back are subtracted."""
        self.latest_order()
        found: dict[str, Counter[str]] = {"paid": Counter(), "regions": Counter()}
        for part, rows in self._parts.items():
            for row in rows:
                change = row.removeprefix("+,").removeprefix("-,")
                found[part.parent.name][change] += -1 if row.startswith("-,") else 1
        if self.database:
            found |= {table: Counter(sql(self.database, f"TABLE {table}")) for table in ("minutes", "spent")}
        return {sink: Counter({row: n for row, n in rows.items() if n}) for sink, rows in found.items()}
