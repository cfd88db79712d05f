"""Small random tables: two streams, two tables that change, and a static one."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

Row = tuple[object, ...]

START = datetime(2024, 2, 29, 23, 55)
SPAN = 600
MAX_DELAY = 30

# Few distinct values, so that rows meet, tie and repeat.
VALUES: dict[str, list[object]] = {
    "int": [0, 1, 1, 2, 2, 3, 4, -1, None],
    "numeric": ["0.50", "1.00", "2.00", "2.25", "-3.10", None],
    "text": ["a", "a", "b", "ab", "B", None],
}


@dataclass
class Table:
    name: str
    kind: str  # stream, changing or static
    rows: list[Row]  # In order of arrival. Those of a changing table end with whether they delete.

    @property
    def columns(self) -> list[tuple[str, str]]:
        plain = [("id", "int"), ("k", "int"), ("n", "numeric"), ("t", "text")]
        return plain if self.kind == "static" else [*plain, ("ts", "timestamptz")]

    @property
    def header(self) -> str:
        return ",".join([name for name, _ in self.columns] + ["deleted"] * (self.kind == "changing")) + "\n"

    def declared(self, key: str = "") -> str:
        return ", ".join(f"{name} {kind.replace('numeric', 'numeric(8,2)')}{key * (name == 'id')}" for name, kind in self.columns)

    def for_weir(self, options: str) -> str:
        changes = self.kind == "changing"
        more = "" if self.kind == "static" else f", time = 'ts', max_delay = '{MAX_DELAY}s'{options}"
        more += ", deleted = 'deleted'" * changes
        return f"CREATE TABLE {self.name} ({self.declared(' PRIMARY KEY' * changes)}) WITH (path = '{self.name}/*.csv'{more});\n"

    def for_postgres(self, count: int) -> str:
        """Statements that make it what its first `count` rows say."""
        rows = self.rows[:count]
        if self.kind == "changing":
            newest = {row[0]: row for row in sorted(rows, key=lambda row: str(row[4]))}
            rows = [row[:-1] for row in newest.values() if not row[-1]]
        script = f"DROP TABLE IF EXISTS {self.name}; CREATE TABLE {self.name} ({self.declared()});\n"
        return script + f"COPY {self.name} FROM STDIN (FORMAT csv);\n{as_csv(rows)}\\.\n"


def as_csv(rows: list[Row]) -> str:
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


def random_tables(rng: random.Random) -> list[Table]:
    def cells() -> Row:
        return tuple(rng.choice(VALUES[kind]) for kind in ("int", "numeric", "text"))

    def time(second: int) -> str:
        return (START + timedelta(seconds=second)).isoformat() + "Z"

    def arrived(seconds: list[int]) -> list[int]:
        return sorted(seconds, key=lambda second: second + rng.random() * MAX_DELAY)

    def stream(name: str) -> Table:
        seconds = [rng.randrange(0, SPAN, rng.choice([10, 30])) for _ in range(rng.randrange(6, 18))]
        return Table(name, "stream", [(rng.randrange(8), *cells(), time(second)) for second in arrived(seconds)])

    def changing(name: str) -> Table:
        seconds = rng.sample(range(0, SPAN, 5), rng.randrange(10, 40))
        return Table(name, "changing", [(rng.randrange(8), *cells(), time(second), rng.random() < 0.25) for second in arrived(seconds)])

    fixed = Table("f", "static", [(rng.randrange(8), *cells()) for _ in range(rng.randrange(1, 6))])
    return [stream("s1"), stream("s2"), changing("c1"), changing("c2"), fixed]
