"""Copies tables through the real Debezium, with and without schemas, and compares them with the originals."""

import secrets
from contextlib import ExitStack

from kafka_jobs import Case, run_cases, wait_until
from servers import postgres, sql

# By type: values that are ordinary, and those at its edges.
VALUES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "7"],
    "bigint": ["-9223372036854775808", "9007199254740993"],
    "real": ["0.1", "NaN", "-Infinity", "3.4e38"],
    "double precision": ["0.1", "NaN", "Infinity", "5e-324"],
    "numeric(10,2)": ["12.50", "-0.01", "0", "99999999.99", "-26588.24"],
    "numeric(12,0)": ["14118264", "1", "-2658824"],
    "numeric": ["1.23", "-1e-20", "123456789012345678901234567890"],
    "text": ["plain", "", 'a "quote"\\ and é\n😀', "null", "12"],
    "varchar(5)": ["abc"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "jsonb": ['{"a": [1, 2.50]}', '"text"', "7", "null"],
    "bytea": ["\\xdeadbeef", "\\x", "\\x00", "\\xd76df8"],
    "date": ["2024-02-29", "1969-12-31", "0001-01-01", "9999-12-31", "infinity", "-infinity"],
    "timestamp": ["2024-04-03 01:02:03.456789", "1969-12-31 23:59:59.5", "9999-01-01", "infinity", "-infinity"],
    "timestamp(3)": ["2024-04-03 01:02:03.456", "1900-01-01", "infinity", "-infinity"],
    "timestamptz": ["2024-04-03 01:02:03.456789+02", "1900-01-01 00:00Z", "infinity", "-infinity"],
    "interval": ["00:01:00", "-25:01:00.5"],
    "integer[]": ["{1,NULL,3}", "{}"],
    "text[]": ['{a,"b,c",NULL,"\\""}'],
    "numeric(10,2)[]": ["{1.50,NULL,-2.25}"],
    "date[]": ["{2024-02-29}"],
    "timestamp[]": ['{"2024-04-03 01:02:03.456789"}'],
}

# weir has no such types, but can copy them where a schema says what they are.
OTHER_VALUES = {
    "time": ["01:02:03.456789", "24:00:00"],
    "time(3)": ["01:02:03.456"],
    "timetz": ["01:02:03+00"],
    "inet": ["10.0.0.1/8"],
    "json": ['{"a":  1}'],
    "money": ["12.34"],
    "int4range": ["[1,5)"],
    "bit(10)": ["1000000011", "0000000001"],
}

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1000) n)"
LARGE_VALUES = {
    "text": LARGE,
    "bytea": f"decode({LARGE}, 'hex')",
    "jsonb": f"jsonb_build_object('a', {LARGE})",
    "text[]": f"ARRAY[{LARGE}]",
    "integer[]": "ARRAY(SELECT hashint4(n) FROM generate_series(1, 5000) n)",
    "bigint[]": "ARRAY(SELECT hashint4(n) * 99991::bigint FROM generate_series(1, 5000) n)",
    "bytea[]": f"ARRAY[decode({LARGE}, 'hex')]",
    "uuid[]": "ARRAY(SELECT md5(n::text)::uuid FROM generate_series(1, 1000) n)",
}


def columns_of(types: list[str]) -> str:
    return ", ".join(f"c{index} {name}" for index, name in enumerate(types))


def rows_of(values: dict[str, list[str]], first_id: int) -> str:
    """The last row has only nulls."""
    rows = []
    for index in range(max(map(len, values.values())) + 1):
        cells = [f"$${each[index]}$$" if index < len(each) else "NULL" for each in values.values()]
        rows.append(f"({first_id + index}, {', '.join(cells)})")
    return ", ".join(rows)


TABLES = {
    "typed": f"id int PRIMARY KEY, {columns_of(list(VALUES))}",
    "other": f"id int PRIMARY KEY, {columns_of(list(OTHER_VALUES))}",
    "large": f"id int PRIMARY KEY, n int, {columns_of(list(LARGE_VALUES))}",
    "keyed": "name text, day date, amount numeric(6,1), n int NOT NULL, PRIMARY KEY (name, day, amount)",
    "whole": "id int PRIMARY KEY, n int, large text",
    "emptied": "id int PRIMARY KEY, n int",
}
KEYS = {name: ["name", "day", "amount"] if name == "keyed" else ["id"] for name in TABLES}

BEFORE = f"""
    ALTER TABLE whole REPLICA IDENTITY FULL;
    INSERT INTO typed VALUES {rows_of(VALUES, 0)};
    INSERT INTO other VALUES {rows_of(OTHER_VALUES, 0)};
    INSERT INTO large SELECT id, 0, {", ".join(LARGE_VALUES.values())} FROM generate_series(1, 3) id;
    INSERT INTO keyed SELECT 'k"' || n, date '2024-01-01' + n, n / 2.0, n FROM generate_series(1, 20) n;
    INSERT INTO whole SELECT id, 0, {LARGE} FROM generate_series(1, 3) id;
    INSERT INTO emptied SELECT n, n FROM generate_series(1, 20) n"""

# Each table's last change has this number in its event.
LAST = 987_654_321
DURING = [
    f"INSERT INTO typed VALUES {rows_of(VALUES, 100)}; DELETE FROM typed WHERE id = 106",
    f"INSERT INTO other VALUES {rows_of(OTHER_VALUES, 100)}",
    "UPDATE large SET n = 1; UPDATE large SET n = 2, c0 = 'short' WHERE id = 1; DELETE FROM large WHERE id = 2",
    "UPDATE keyed SET n = -n WHERE n % 2 = 0; DELETE FROM keyed WHERE n % 3 = 0",
    "UPDATE keyed SET day = day + 100 WHERE n % 5 = 0",
    "UPDATE whole SET n = 1; UPDATE whole SET id = 9 WHERE id = 1; DELETE FROM whole WHERE id = 2",
    "TRUNCATE emptied; INSERT INTO emptied VALUES (1, -1), (30, -30)",
    *(f"INSERT INTO {name} (id) VALUES ({LAST})" for name in TABLES if name != "keyed"),
    f"INSERT INTO keyed VALUES ('last', '2000-01-01', 0, {LAST})",
]


def typed_job(case: Case, prefix: str, url: str) -> str:
    return "\n".join(
        f"""CREATE TABLE {name} ({columns}) WITH (format = 'debezium', max_delay = '1s',
              kafka.brokers = '{case.broker.address}', kafka.topic = '{prefix}.public.{name}');
            CREATE MATERIALIZED VIEW {name}_copy WITH (postgres.url = '{url}', postgres.table = '{name}')
              AS SELECT * FROM {name};"""
        for name, columns in TABLES.items()
        if name != "other"
    )


def untyped_job(case: Case, prefix: str, url: str) -> str:
    return "\n".join(
        f"""[source.{name}]
            {case.at(f"{prefix}.public.{name}")}
            format = "debezium"
            key = {key}
            max_delay = "1s"
            [sink.{name}_copy]
            from = "{name}"
            postgres = {{ url = "{url}", table = "{name}", key = {key} }}"""
        for name, key in KEYS.items()
    )


def cells_of(url: str, table: str) -> set[str]:
    cell = f"{', '.join(KEYS[table])}, key, left(value::text, 60), md5(value::text)"
    return set(sql(url, f"SELECT {cell} FROM {table} t, json_each(to_json(t))"))


def copies_equal_the_originals(case: Case) -> None:
    broker = case.broker
    with_schemas, without = (f"d{secrets.token_hex(4)}" for _ in range(2))
    jobs = {
        "typed_with": (typed_job, with_schemas),
        "typed_without": (typed_job, without),
        "untyped_with": (untyped_job, with_schemas),
    }
    topics = [f"{prefix}.public.{name}" for prefix in (with_schemas, without) for name in TABLES]
    with postgres("wal_level=logical", "fsync=off") as server:
        for database in "origin", *jobs:
            sql(f"{server}/postgres", f"CREATE DATABASE {database}")
            sql(f"{server}/{database}", ";".join(f"CREATE TABLE {name} ({each})" for name, each in TABLES.items()))
        origin = f"{server}/origin"
        sql(origin, BEFORE)
        for topic in topics:
            broker.create(topic)

        with ExitStack() as connectors:
            for prefix, schemas in (with_schemas, True), (without, False):
                settings = {f"{part}.converter.schemas.enable": str(schemas) for part in ("key", "value")}
                settings["skipped.operations"] = "none"
                connectors.enter_context(broker.debezium(origin, prefix, settings))
            streaming = "SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'"
            wait_until(lambda: sql(origin, streaming) == ["2"], "the snapshots")
            for statement in DURING:
                sql(origin, statement)
            for topic in topics:
                wait_until(lambda: any(b":%d" % LAST in (each.value or b"") for each in broker.read(topic)), topic)
        events = [row for topic in topics[len(TABLES) :] for row in broker.rows(topic)]
        assert {row["op"] for row in events} == set("rcudt") and "__debezium_unavailable_value" in str(events)
        runs = {
            name: case.start(job(case, prefix, f"{server}/{name}"), "--once", name=name)
            for name, (job, prefix) in jobs.items()
        }
        wrong = []
        for name, run in runs.items():
            run.succeeds()
            for table in TABLES.keys() - ({"other"} if name.startswith("typed") else set()):
                there, here = cells_of(origin, table), cells_of(f"{server}/{name}", table)
                wrong += [f"{name}.{table} {'lacks' if each in there else 'has'} {each}" for each in there ^ here]
        assert not wrong, "\n".join(sorted(wrong))


run_cases([copies_equal_the_originals])
