"""Random queries that have just one right answer."""

import itertools
import random
import re
from dataclasses import dataclass

from tables import Table

Column = tuple[str, str]  # How it is written, and its type.
TIME = "timestamptz"
ORIGIN = "timestamptz '1970-01-01 00:00Z'"


@dataclass
class Query:
    text: str
    types: list[str]


def for_postgres(query: str) -> str:
    """Spells out the window functions of `FROM`, which PostgreSQL lacks."""
    def hop(found: re.Match[str]) -> str:
        table, slide, size = found.groups()
        return (f"(SELECT w.*, s AS window_start, s + {size} AS window_end FROM {table} w, "
                f"generate_series(date_bin({slide}, ts, {ORIGIN}), ts - {size} + interval '1 us', -{slide}) s)")

    def session(found: re.Match[str]) -> str:
        table, gap = found.groups()
        firsts = f"SELECT *, (ts - lag(ts) OVER (PARTITION BY k ORDER BY ts) > {gap})::int AS first FROM {table}"
        numbered = f"SELECT *, coalesce(sum(first) OVER (PARTITION BY k ORDER BY ts), 0) AS number FROM ({firsts}) a"
        return (f"(SELECT id, k, n, t, ts, min(ts) OVER w AS window_start, max(ts) OVER w + {gap} AS window_end "
                f"FROM ({numbered}) b WINDOW w AS (PARTITION BY k, number))")

    query = re.sub(r"tumble\((\w+), ts, ([^)]+)\)", r"hop(\1, ts, \2, \2)", query)
    return re.sub(r"session\((\w+), ts, ([^,]+), k\)", session, re.sub(r"hop\((\w+), ts, ([^,]+), ([^)]+)\)", hop, query))


class Generator:
    """Unless `timed`, it writes nothing that waits for a watermark."""

    def __init__(self, rng: random.Random, tables: list[Table], timed: bool) -> None:
        self.rng = rng
        self.timed = timed
        self.tables = tables + [table for table in tables if table.kind == "stream"] * (5 if timed else 0)
        self.aliases = itertools.count()

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def span(self) -> str:
        return f"interval '{self.rng.choice([30, 60, 60, 90, 180])} s'"

    def column(self, scope: list[Column], kind: str) -> str | None:
        found = [name for name, own in scope if own == kind]
        return self.rng.choice(found) if found else None

    def value(self, scope: list[Column], kind: str, depth: int) -> str:
        """`depth` is the room that is left for subqueries."""
        pick = self.rng.choice
        literal = {"int": pick(["0", "1", "2", "3"]), "numeric": pick(["1.0", "2.25"]), "text": pick(["'a'", "'b'"]) + "::text",
                   TIME: "timestamptz '2024-03-01 00:00Z'"}[kind]
        plain = self.column(scope, kind) or literal
        if self.chance(0.65):
            return plain
        if kind == TIME:
            return pick([f"({plain} + {self.span()})", f"date_trunc('minute', {plain})", f"date_bin({self.span()}, {plain}, {ORIGIN})"])
        if depth > 0 and self.chance(0.3):
            source, inner = self.source(depth - 1, scope)
            if self.chance(0.6):
                result = self.aggregate(inner, kind)
                return f"(SELECT {result} FROM {source} WHERE {self.link(scope, inner)})"
            return f"(SELECT {self.column(inner, kind) or literal} FROM {source} WHERE {self.link(scope, inner)} ORDER BY 1 DESC LIMIT 1)"
        other = self.column(scope, kind) or literal
        forms = [f"coalesce({plain}, {literal})", f"nullif({plain}, {other})", f"CASE WHEN {self.condition(scope, depth)} THEN {plain} ELSE {literal} END"]
        if kind == "text":
            return pick([*forms, f"({plain} || {other})", f"upper({plain})"])
        return pick([*forms, f"({plain} + {other})", f"({plain} % 2)", f"({plain} - {literal})", f"greatest({plain}, {other})"])

    def kind(self, scope: list[Column]) -> str:
        return self.rng.choice(scope)[1]

    def condition(self, scope: list[Column], depth: int) -> str:
        pick = self.rng.choice
        kind = self.kind(scope)
        sign = pick(["=", "<>", "<", "<=", ">", ">="])
        if depth > 0 and self.chance(0.45):
            source, inner = self.source(depth - 1, scope)
            where = f" WHERE {self.link(scope, inner)}" * self.chance(0.75)
            test = pick(["IN", "NOT IN", f"{sign} ANY", f"{sign} ALL"])
            if self.chance(0.6):
                return f"{pick(['', 'NOT '])}EXISTS (SELECT FROM {source}{where})"
            return f"{self.value(scope, kind, 0)} {test} (SELECT {self.value(inner, kind, 0)} FROM {source}{where})"
        if self.chance(0.25):
            return f"({self.condition(scope, depth)} {pick(['AND', 'OR', 'OR NOT'])} {self.condition(scope, 0)})"
        if self.chance(0.2):
            return f"{self.value(scope, kind, depth)} IS {pick(['', 'NOT '])}NULL"
        return f"{self.value(scope, kind, 0)} {pick([sign, sign, 'IS DISTINCT FROM'])} {self.value(scope, kind, depth)}"

    def link(self, left: list[Column], right: list[Column], needs_key: bool = False) -> str:
        """A condition between two sides."""
        pick = self.rng.choice
        parts = []
        if needs_key or self.chance(0.8):
            kind = pick([kind for _, kind in left if self.column(right, kind)] or ["int"])
            kind = "int" if self.chance(0.5) and self.column(left, "int") and self.column(right, "int") else kind
            sign = "=" if needs_key else pick(["=", "=", "=", "=", "<", "IS NOT DISTINCT FROM"])
            parts.append(f"{self.column(left, kind) or 1} {sign} {self.column(right, kind) or 1}")
        early, late = self.column(left, TIME), self.column(right, TIME)
        if early and late and self.chance(0.8):
            parts.append(pick([f"{late} BETWEEN {early} - {self.span()} AND {early}",
                               f"{late} > {early} AND {late} < {early} + {self.span()}",
                               f"{early} - {late} BETWEEN -{self.span()} AND {self.span()}",
                               f"{late} >= {early} + interval '10 s' AND {late} - {self.span()} <= {early}"]))
        if not parts or self.chance(0.3):
            parts.append(self.condition(pick([left, right, left + right]), 0))
        return " AND ".join(parts)

    def aggregate(self, scope: list[Column], kind: str, in_window: bool = False) -> str:
        pick = self.rng.choice
        value = self.column(scope, kind) or f"CASE WHEN {scope[0][0]} IS NULL THEN NULL::{kind} END"
        distinct = "DISTINCT " * (not in_window and self.chance(0.2))
        calls = [f"min({value})", f"max({value})"]
        if kind == "int":
            calls += ["count(*)", f"count({distinct}{pick(scope)[0]})"]
        if kind in ("int", "numeric"):
            calls.append(f"sum({distinct}{value})")
        if kind == "text" and not in_window:
            calls.append(f"string_agg({value}, ',' ORDER BY {value})")
        return pick(calls) + f" FILTER (WHERE {self.condition(scope, 0)})" * self.chance(0.15)

    def source(self, depth: int, outer: list[Column]) -> tuple[str, list[Column]]:
        alias = f"r{next(self.aliases)}"
        if depth > 0 and self.chance(0.55):
            query = self.query(depth - 1, outer)
            return f"({query.text}) {alias}", [(f"{alias}.c{index}", kind) for index, kind in enumerate(query.types)]
        table = self.rng.choice(self.tables)
        columns = [column for column in table.columns if self.timed or column[1] != TIME]
        text = table.name
        if self.timed and table.kind != "static" and self.chance(0.25):
            text = self.rng.choice([f"tumble({text}, ts, {self.span()})", f"hop({text}, ts, interval '60 s', interval '150 s')",
                                    f"session({text}, ts, {self.span()}, k)"])
            columns += [("window_start", TIME), ("window_end", TIME)]
        return f"{text} {alias}", [(f"{alias}.{name}", kind) for name, kind in columns]

    def lateral(self, scope: list[Column], depth: int) -> tuple[str, list[Column]]:
        alias = f"r{next(self.aliases)}"
        source, inner = self.source(0, [])
        now, then = self.column(scope, TIME), self.column(inner, TIME)
        if now and then and self.chance(0.7):
            names = [name for name, _ in inner]
            where = f"{self.column(inner, 'int')} = {self.value(scope, 'int', 0)} AND " * self.chance(0.8)
            where += f"{then} {self.rng.choice(['<', '<='])} {now}" + f" AND {then} > {now} - {self.span()}" * self.chance(0.3)
            query = Query(f"SELECT {named(names)} FROM {source} WHERE {where} ORDER BY {then} DESC, {', '.join(names)} LIMIT 1", [kind for _, kind in inner])
        else:
            query = self.query(depth - 1, scope)
        return f"LATERAL ({query.text}) {alias}", [(f"{alias}.c{index}", kind) for index, kind in enumerate(query.types)]

    def joins(self, depth: int, outer: list[Column]) -> tuple[str, list[Column], list[str]]:
        text, scope = self.source(depth, outer)
        where = []
        for _ in range(self.rng.choice([0, 0, 1, 1, 2]) if depth > 0 else 0):
            how = self.rng.choice(["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN"])
            if how in ("JOIN", "LEFT JOIN") and self.chance(0.3):
                other, more = self.lateral(scope, depth)
                text += f" {how} {other} ON {self.condition(scope + more, 0) if self.chance(0.3) else 'true'}"
            else:
                other, more = self.source(depth - 1, outer)
                link = self.link(scope, more, needs_key=how == "FULL JOIN")
                text += f" {how} {other}" + f" ON {link}" * (how != "CROSS JOIN")
                where += [link] * (how == "CROSS JOIN")
            scope = scope + more
        return text, scope, where

    def over(self, scope: list[Column]) -> tuple[str, str]:
        """A window function whose value no tie can change, unless between equal rows."""
        pick = self.rng.choice
        first = self.column(scope, TIME) if self.chance(0.7) else None
        first = first or pick(scope)[0] + pick(["", " DESC", " NULLS FIRST"])
        partition = f"PARTITION BY {self.value(scope, self.kind(scope), 0)} " * self.chance(0.8)
        total = ", ".join([first, *(name for name, _ in scope)])
        kind = self.kind(scope)
        whole = self.aggregate(scope, kind, in_window=True)
        forms = [(f"{pick(['rank', 'dense_rank'])}() OVER ({partition}ORDER BY {first})", "int"),
                 (f"row_number() OVER ({partition}ORDER BY {total})", "int"),
                 (f"{pick(['lag', 'lead'])}({self.column(scope, kind)}, {pick([1, 2])}) OVER ({partition}ORDER BY {total})", kind),
                 (f"{whole} OVER ({partition}ORDER BY {total} ROWS BETWEEN 2 PRECEDING AND {pick(['CURRENT ROW', '1 FOLLOWING', '1 PRECEDING'])})", kind),
                 (f"{whole} OVER ({partition}{pick(['', 'ORDER BY ' + first])})", kind)]
        if (first, TIME) in scope:
            forms.append((f"{whole} OVER ({partition}ORDER BY {first} RANGE {self.span()} PRECEDING)", kind))
        return pick(forms)

    def query(self, depth: int, outer: list[Column], types: list[str] | None = None) -> Query:
        """Its columns are c0, c1 and so on. It may name the columns of `outer`."""
        pick = self.rng.choice
        if depth > 0 and self.chance(0.1):
            left = self.query(depth - 1, outer, types)
            how = pick(["UNION ALL", "UNION ALL", "UNION", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"])
            return Query(f"({left.text}) {how} ({self.query(depth - 1, outer, left.types).text})", left.types)

        source, scope, where = self.joins(depth, outer)
        where += [self.link(outer, scope)] if outer and self.chance(0.6) else []
        where += [self.condition(scope, depth)] * self.chance(0.4)
        body = f"FROM {source}" + f" WHERE {' AND '.join(where)}" * bool(where)
        is_free = types is None
        types = types or ["int", *(self.kind(scope) for _ in range(self.rng.randrange(1, 4)))]

        if self.chance(0.3):
            keys = {index: self.value(scope, kind, 0) for index, kind in enumerate(types) if self.column(scope, kind) and self.chance(0.8 if kind == TIME else 0.4)}
            groups = ", ".join(keys.values())
            grouping = f" GROUP BY {f'ROLLUP ({groups})' if self.chance(0.1) else groups}" * bool(keys)
            having = f" HAVING count(*) {pick(['>', '<>'])} 1" * self.chance(0.15)
            text = f"SELECT {named([keys.get(index) or self.aggregate(scope, kind) for index, kind in enumerate(types)])} {body}{grouping}{having}"
        else:
            values = [self.value(scope + outer * self.chance(0.2), kind, depth) for kind in types]
            ranks = is_free and self.chance(0.25)
            if ranks:
                call, kind = self.over(scope)
                values, types = [*values, call], [*types, kind]
            text = f"SELECT {'DISTINCT ' * self.chance(0.08)}{named(values)} {body}"
            if ranks and types[-1] == "int" and self.chance(0.6):
                text = f"SELECT * FROM ({text}) ranked WHERE c{len(types) - 1} {pick(['=', '<=', '<'])} {pick([1, 1, 2, 3])}"
        if self.chance(0.1):
            order = ", ".join(f"{index + 1}{pick(['', ' DESC'])}" for index in self.rng.sample(range(len(types)), len(types)))
            text += f" ORDER BY {order} LIMIT {pick([1, 2, 5])} OFFSET {pick([0, 0, 1])}"
        return Query(text, types)


def named(values: list[str]) -> str:
    return ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
