"""The jobs whose state is kept in stored/: their inputs, and their right results by naive models.

Every later version must resume them, so what is here may only be added to.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

Row = dict[str, Any]
Results = dict[str, Counter[tuple[str, ...]]]


@dataclass(frozen=True)
class Job:
    inputs: dict[str, str]
    sources: dict[str, str]
    operators: str
    #: For each stream that is written, the columns that are compared.
    sinks: dict[str, list[str]]
    results: Callable[[], dict[str, list[Row]]]
    #: What is appended to the inputs while the job is down.
    additions: dict[str, str] | None = None

    def text(self, settings: str = "", source_keys: str = "", sink_keys: str = "") -> str:
        lines = [settings, self.operators]
        lines += [f"source.{name} = {{ {keys}{source_keys} }}" for name, keys in self.sources.items()]
        lines += [f'sink.{name} = {{ from = "{name}", path = "out/{name}"{sink_keys} }}' for name in self.sinks]
        return "\n".join(lines) + "\n"

    def expected(self) -> Results:
        return {name: tally(rows, self.sinks[name]) for name, rows in self.results().items()}


def cell(value: object) -> str:
    return "" if value is None else str(value)


def tally(rows: Iterable[Row], columns: Sequence[str]) -> Counter[tuple[str, ...]]:
    """Numbers count by their value, and a row whose `_op` is `-` takes one back."""
    def plain(text: str) -> str:
        return f"{Decimal(text).normalize():f}" if text.replace(".", "", 1).isdigit() else text

    counts: Counter[tuple[str, ...]] = Counter()
    for row in rows:
        counts[tuple(plain(cell(row.get(name))) for name in columns)] += -1 if row.get("_op") == "-" else 1
    return Counter({row: count for row, count in counts.items() if count != 0})


def as_csv(rows: Sequence[Row], header: bool = True) -> str:
    lines = [list(rows[0])] * header + [[cell(value) for value in row.values()] for row in rows]
    return "".join(",".join(line) + "\n" for line in lines)


def as_debezium(rows: Sequence[Row]) -> str:
    def event(row: Row) -> Row:
        image = {name: value for name, value in row.items() if name not in ("gone", "at")}
        change = {"op": "d", "before": image} if row["gone"] == "true" else {"op": "u", "after": image}
        return change | {"source": {"ts_ms": row["at"] * 1000}}

    return "".join(json.dumps(event(row)) + "\n" for row in rows)


def table_of(changes: Iterable[Row], key: str) -> list[Row]:
    newest = {row[key]: row for row in sorted(changes, key=lambda row: int(row["at"]))}
    return [row for row in newest.values() if row["gone"] != "true"]


def joined(left: list[Row], right: list[Row], fits: Callable[[Row, Row], bool], how: str) -> list[Row]:
    rows = [other | one for one in left for other in right if fits(one, other)]
    if how != "inner":
        rows += [one for one in left if not any(fits(one, other) for other in right)]
    if how == "full":
        rows += [other for other in right if not any(fits(one, other) for one in left)]
    return rows


def on(column: str) -> Callable[[Row, Row], bool]:
    return lambda one, other: bool(one[column] == other[column])


def as_of(left: list[Row], right: list[Row], column: str, max_age: int = 10**9) -> list[Row]:
    def version(one: Row) -> Row:
        earlier = [other for other in right if other[column] == one[column] and 0 <= one["at"] - other["at"] <= max_age]
        newest: Row = max(reversed(earlier), key=lambda row: int(row["at"]), default={})
        return {} if newest.get("gone") == "true" else newest

    return [version(one) | one for one in left]


def summary(rows: list[Row], start: int, end: int) -> Row:
    amounts = [row["amount"] for row in rows if row["amount"] is not None]
    return {"user": rows[0]["user"], "window_start": start, "window_end": end, "n": len(rows), "priced": len(amounts),
            "different": len(set(amounts)), "total": sum(amounts) if amounts else None,
            "least": min(amounts, default=None), "most": max(amounts, default=None),
            "mean": Decimal(f"{sum(amounts) / len(amounts):.15g}") if amounts else None}


def windows(rows: list[Row], size: int, slide: int) -> list[Row]:
    groups: dict[tuple[int, int], list[Row]] = {}
    for row in rows:
        for start in range(row["at"] // slide * slide, row["at"] - size, -slide):
            groups.setdefault((row["user"], start), []).append(row)
    return [summary(group, start, start + size) for (_, start), group in groups.items()]


def sessions(rows: list[Row], gap: int) -> list[Row]:
    groups: list[list[Row]] = []
    for row in sorted(rows, key=lambda row: (row["user"], row["at"])):
        if not groups or groups[-1][-1]["user"] != row["user"] or row["at"] - groups[-1][-1]["at"] > gap:
            groups.append([])
        groups[-1].append(row)
    return [summary(group, group[0]["at"], group[-1]["at"] + gap) for group in groups]


def deduplicated(rows: list[Row], within: int) -> list[Row]:
    kept: list[Row] = []
    for row in sorted(rows, key=lambda row: int(row["at"])):
        if not any(other["user"] == row["user"] and row["at"] - other["at"] <= within for other in kept):
            kept.append(row)
    return kept


def timed(path: str, delay: int) -> str:
    return f'path = "{path}", time = "at", time_unit = "s", max_delay = "{delay}s"'


def events(count: int, delay: int = 20, padding: int = 0) -> Job:
    """Every operator on events. Two files of sales tie in time, so the order of partitions shows."""
    sales: list[Row] = [
        {"sale": n, "user": n // 2 * 7 % 11 + n % 2 * (n % 3), "at": 1000 + n // 2 * 2 + n // 2 * 5 % 7,
         "amount": None if n % 9 == 0 else Decimal(n * 37 % 20) / 4, "note": "x" * padding} for n in range(count)]
    halves = sales[::2], sales[1::2]
    sales = halves[0] + halves[1]
    clicks: list[Row] = [{"click": n, "user": n * 5 % 14, "at": 1000 + n + n * 3 % 5} for n in range(count)]
    measures = ('aggregates = { n = "count", priced = "count(amount)", different = "count_distinct(amount)", '
                'total = "sum(amount)", least = "min(amount)", most = "max(amount)", mean = "avg(amount)" }')
    both = 'left = "sales", right = "clicks", on = "user"'
    summed = list(summary(sales, 0, 0))

    def results() -> dict[str, list[Row]]:
        def within(rows: list[Row], start: int) -> list[Row]:
            return [row | {"window_start": start} for row in rows if start <= row["at"] < start + 10]

        return {
            "near": joined(sales, clicks, lambda a, b: bool(a["user"] == b["user"] and -8 <= b["at"] - a["at"] <= 4), "full"),
            "shared": [row for start in range(990, 1020 + count, 5)
                       for row in joined(within(sales, start), within(clicks, start), on("user"), "full")],
            "latest": as_of(sales, clicks, "user", 10),
            "tumbling": windows(sales, 60, 60), "sliding": windows(sales, 40, 10), "sessions": sessions(sales, 12),
            "firsts": deduplicated(sales, 25)}

    return Job(
        inputs={"sales-a.csv": as_csv(halves[0]), "sales-b.csv": as_csv(halves[1]), "clicks.csv": as_csv(clicks)},
        sources={"sales": timed("sales-*.csv", delay), "clicks": timed("clicks.csv", delay)},
        operators=f"""
op.near = {{ type = "interval_join", {both}, lower = "-8s", upper = "4s", how = "full" }}
op.shared = {{ type = "window_join", {both}, size = "10s", slide = "5s", how = "full" }}
op.latest = {{ type = "temporal_join", {both}, max_age = "10s", how = "left" }}
op.tumbling = {{ type = "window", from = "sales", by = "user", size = "60s", {measures} }}
op.sliding = {{ type = "window", from = "sales", by = "user", size = "40s", slide = "10s", {measures} }}
op.sessions = {{ type = "window", from = "sales", by = "user", gap = "12s", {measures} }}
op.firsts = {{ type = "dedup", from = "sales", on = "user", within = "25s" }}""",
        sinks={"near": ["sale", "click"], "shared": ["sale", "click", "window_start"], "latest": ["sale", "click"],
               "tumbling": summed, "sliding": summed, "sessions": summed, "firsts": ["sale"]},
        results=results)


def flag(holds: bool) -> str:
    return "true" if holds else "false"


def changes(count: int, padding: int = 0) -> tuple[list[Row], list[Row], list[Row]]:
    """Orders, of which some changes are overtaken; users; and cities. Some keys change only early."""
    def key(n: int, keys: int) -> int:
        return n * 7 % keys if n < count // 5 else n * 7 % (keys * 2 // 3)

    orders = [{"order": key(n, 60), "user": n * 5 % 19, "state": "open" if n % 4 else "closed", "note": "x" * padding,
               "gone": flag(n % 7 == 3), "at": 1000 + n + n % 3 * 21} for n in range(count)]
    users = [{"user": key(n, 18), "city": n * 3 % 10, "name": f"n{n}", "gone": flag(n % 11 == 5), "at": 1000 + n}
             for n in range(count)]
    cities = [{"city": key(n, 9), "zone": f"z{n}", "gone": flag(n % 13 == 6), "at": 1000 + n} for n in range(count)]
    return orders, users, cities


def tables(count: int, padding: int = 0) -> Job:
    """Changelogs, plain, filtered and from Debezium, through table joins and a temporal join."""
    orders, users, cities = changes(count, padding)
    visits: list[Row] = [{"visit": n, "user": n % 19, "at": 1000 + n + n % 4} for n in range(count)]
    keyed = ', key = "{}", deleted = "gone"'

    def results() -> dict[str, list[Row]]:
        placed = joined(table_of(orders, "order"), table_of(users, "user"), on("user"), "full")
        return {
            "placed": placed,
            "zoned": joined(placed, table_of(cities, "city"), lambda a, b: bool(a.get("city") == b["city"]), "left"),
            "waiting": joined([row for row in table_of(orders, "order") if row["state"] == "open"],
                              table_of(users, "user"), on("user"), "inner"),
            "named": as_of(visits, users, "user")}

    return Job(
        inputs={"orders.csv": as_csv(orders), "users.csv": as_csv(users), "cities.jsonl": as_debezium(cities),
                "visits.csv": as_csv(visits)},
        sources={"orders": timed("orders.csv", 50) + keyed.format("order"),
                 "users": timed("users.csv", 5) + keyed.format("user"),
                 "cities": 'path = "cities.jsonl", format = "debezium", key = "city", max_delay = "5s"',
                 "visits": timed("visits.csv", 5)},
        operators="""
op.placed = { type = "table_join", left = "orders", right = "users", on = "user", how = "full" }
op.zoned = { type = "table_join", left = "placed", right = "cities", on = "city", how = "left" }
op.open = { type = "filter", from = "orders", where = [["state", "==", "open"]] }
op.waiting = { type = "table_join", left = "open", right = "users", on = "user" }
op.named = { type = "temporal_join", left = "visits", right = "users", on = "user", how = "left" }""",
        sinks={"placed": ["order", "user", "name"], "zoned": ["order", "name", "zone"], "waiting": ["order", "name"],
               "named": ["visit", "name"]},
        results=results)


def lookups() -> Job:
    """Followed files in two runs of `--once`, each of which loads the tables first. One has no times."""
    _, users, _ = changes(80)
    tiers = [{"user": n * 3 % (17 if n < 40 else 7), "tier": f"t{n}", "gone": flag(n % 9 == 4)} for n in range(80)]
    visits: list[Row] = [{"visit": n, "user": n % 19, "city": n % 10, "at": 1000 + n} for n in range(80)]
    cities: list[Row] = [{"city": n, "zone": f"z{n}"} for n in range(8)]
    files = {"users.csv": users, "tiers.csv": tiers, "visits.csv": visits}

    def results() -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {"direct": [], "indexed": [], "ranked": []}
        for end in 40, 80:
            current = sorted(table_of(users[:end], "user"), key=lambda row: int(row["at"]))
            in_order = table_of([row | {"at": n} for n, row in enumerate(tiers[:end])], "user")
            found["direct"] += joined(visits[end - 40:end], current, on("user"), "left")
            found["indexed"] += joined(visits[end - 40:end], list({row["city"]: row for row in current}.values()),
                                       on("city"), "left")
            found["ranked"] += joined(visits[end - 40:end], in_order, on("user"), "left")
        return found | {"broadcast": joined(visits, cities, on("city"), "inner")}

    return Job(
        inputs={name: as_csv(rows[:40]) for name, rows in files.items()} | {"cities.csv": as_csv(cities)},
        additions={name: as_csv(rows[40:], header=False) for name, rows in files.items()},
        sources={"users": timed("users.csv", 5) + ', key = "user", deleted = "gone", follow = true',
                 "tiers": 'path = "tiers.csv", key = "user", deleted = "gone", follow = true',
                 "cities": 'path = "cities.csv"', "visits": timed("visits.csv", 5) + ", follow = true"},
        operators="""
op.direct = { type = "stream_table_join", left = "visits", right = "users", on = "user", how = "left" }
op.indexed = { type = "stream_table_join", left = "visits", right = "users", on = "city", how = "left" }
op.ranked = { type = "stream_table_join", left = "visits", right = "tiers", on = "user", how = "left" }
op.broadcast = { type = "stream_table_join", left = "visits", right = "cities", on = "city", broadcast = true }""",
        sinks={"direct": ["visit", "name"], "indexed": ["visit", "name"], "ranked": ["visit", "tier"],
               "broadcast": ["visit", "zone"]},
        results=results)


#: By the name of the archive in stored/.
STORED = {"events": events(300), "spilled": events(700, delay=400), "mirror": events(200),
          "events_in_flight": events(400, padding=30_000), "tables": tables(300),
          "tables_in_flight": tables(300, padding=40_000), "lookups": lookups(), "postgres": tables(200),
          "long_tables_in_flight": tables(700, padding=40_000)}

#: Beside the sinks of `postgres`: for each table, its stream, columns and key.
POSTGRES_TABLES = {"users": ("users", ["user", "name"], "user"), "cities": ("cities", ["city", "zone"], "city"),
                   "waiting": ("waiting", ["order", "name"], "order"), "named": ("named", ["visit", "name"], None)}

SINGLE_FILE = 'sink.single = { from = "firsts", path = "out/single.csv", columns = ["sale", "user"] }'
MIRROR = 'checkpoint.mirror = "mirror"'
POSTGRES_SINKS = "\n".join(
    f'sink.{table}_table = {{ from = "{stream}", columns = {json.dumps(columns)}, '
    f'postgres = {{ url = "${{DATABASE_URL}}", table = "{table}"' + (f', key = "{key}"' if key else "") + " } }"
    for table, (stream, columns, key) in POSTGRES_TABLES.items())

#: What a job has besides its own text, both when it is stored and when it is resumed.
EXTRAS = {"events": SINGLE_FILE, "mirror": MIRROR, "postgres": POSTGRES_SINKS}


def table_definitions(constraint: str = "") -> str:
    statements = []
    for table, (_, columns, key) in POSTGRES_TABLES.items():
        parts = [f'"{name}" text' + " PRIMARY KEY" * (name == key) for name in columns] + [constraint] * bool(constraint)
        statements.append(f"CREATE TABLE {table} ({', '.join(parts)});")
    return "\n".join(statements)
