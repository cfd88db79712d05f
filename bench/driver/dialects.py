"""The Nexmark tables and queries, as weir, DuckDB and Flink spell them."""

import re
from pathlib import Path

from .bench import ROOT

HERE = ROOT / "bench/nexmark"
TABLES = (HERE / "tables.sql").read_text()
QUERIES = dict(re.findall(r"^-- (q\d+):[^\n]*\n(.*?);$", (HERE / "queries.sql").read_text(), re.M | re.S))
COLUMNS = {name: dict(column.split() for column in columns.split(", "))
           for name, columns in re.findall(r"CREATE TABLE (\w+) \((.*)\)\n", TABLES)}
NOT_IN_FLINK = {"q6": "it has no OVER on an updating input", "q13": "it has no lookup join on a file"}

SECONDS = r"interval '(\d+)' second"
TUMBLE = rf"tumble\((\w+), ts, {SECONDS}\)"
HOP = rf"hop\((\w+), ts, {SECONDS}, {SECONDS}\)"
SESSION = rf"session\((\w+), ts, {SECONDS}, (\w+)\)"
PATTERN = r"substring\(url FROM ('[^']*')\)"


def rewritten(query: str, rules: dict[str, str]) -> str:
    for pattern, replacement in rules.items():
        query = re.sub(pattern, replacement, query)
    return query


def for_weir(name: str) -> str:
    return f"{TABLES}CREATE MATERIALIZED VIEW result WITH (path = 'out', format = 'csv') AS\n{QUERIES[name]};\n"


def duckdb_tables(data: Path) -> str:
    return "".join(f"CREATE VIEW {table} AS FROM read_csv('{data}/{table}/*.csv', header = true, auto_detect = false, columns = {columns});\n"
                   for table, columns in COLUMNS.items())


def for_duckdb(name: str) -> str:
    return rewritten(QUERIES[name], {
        TUMBLE: r"(SELECT *, time_bucket(interval \2 second, ts) AS window_start, window_start + interval \2 second AS window_end FROM \1)",
        HOP: r"""(SELECT \1.*, time_bucket(interval \2 second, ts) - to_seconds(\2 * i) AS window_start,
                  window_start + interval \3 second AS window_end FROM \1, range(\3 // \2) r(i))""",
        SESSION: r"""(SELECT *, min(ts) OVER w AS window_start, max(ts) OVER w + interval \2 second AS window_end FROM (
                      SELECT *, count(*) FILTER (opens) OVER (PARTITION BY \3 ORDER BY ts) AS serial FROM (
                      SELECT *, ts > lag(ts) OVER (PARTITION BY \3 ORDER BY ts) + interval \2 second AS opens FROM \1))
                      WINDOW w AS (PARTITION BY \3, serial))""",
        r"to_char\(ts, 'YYYY-MM-DD'\)": "strftime(ts, '%Y-%m-%d')",
        r"to_char\(ts, 'HH24:MI'\)": "strftime(ts, '%H:%M')",
        PATTERN: r"nullif(regexp_extract(url, \1, 1), '')",
    })


def for_flink(name: str, headless: Path) -> str:
    types = {"bigint": "BIGINT", "text": "STRING", "timestamp": "TIMESTAMP(3)"}
    tables = "".join(
        f"CREATE TABLE {table} ({', '.join(f'`{column}` {types[kind]}' for column, kind in columns.items())}, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)"
        f" WITH ('connector' = 'filesystem', 'path' = '{headless / table}', 'format' = 'csv');\n"
        for table, columns in COLUMNS.items() if "ts" in columns)
    query = rewritten(QUERIES[name], {
        TUMBLE: r"TABLE(TUMBLE(TABLE \1, DESCRIPTOR(ts), INTERVAL '\2' SECOND))",
        HOP: r"TABLE(HOP(TABLE \1, DESCRIPTOR(ts), INTERVAL '\2' SECOND, INTERVAL '\3' SECOND))",
        SESSION: r"TABLE(SESSION(TABLE \1 PARTITION BY \3, DESCRIPTOR(ts), INTERVAL '\2' SECOND))",
        r"to_char\(ts, 'YYYY-MM-DD'\)": "DATE_FORMAT(ts, 'yyyy-MM-dd')",
        r"to_char\(ts, 'HH24:MI'\)": "DATE_FORMAT(ts, 'HH:mm')",
        PATTERN: r"REGEXP_EXTRACT(url, \1, 1)",
        r"split_part\(url, '/', (\d)\)": r"SPLIT_INDEX(url, '/', \1 - 1)",
    })
    return f"{tables}CREATE TABLE discarded WITH ('connector' = 'blackhole') AS {query};\n"
